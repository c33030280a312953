"""The Kubernetes side of a switch: the Lease, the nodes, and the pods of those that may be drained."""

from __future__ import annotations

import hashlib
import os
import re
import socket
import uuid
from collections.abc import Mapping

from .._core.errors import NodetideError, ServiceError
from .._core.runner import Params
from .._kube import nodes as node_api
from .._kube.client import Json, Kube
from .._kube.lease import Lease
from . import pods, snapshot
from .model import Node, Pod
from .reasons import Code, Reason


def object_name(kind: str, cluster: str, region: str) -> str:
    """A valid name for one of our objects in Kubernetes, whatever the cluster is called."""
    readable = re.sub(r"[^a-z0-9]+", "-", cluster.lower())[:30].strip("-")
    return f"nodetide-{kind}-{readable}-{hashlib.sha256(f'{cluster} {region}'.encode()).hexdigest()[:8]}"


def restraint_from(error: NodetideError) -> Reason:
    """An outage passes. Wrong settings and missing rights do not, so they fail the task."""
    outage = isinstance(error, ServiceError) and error.transient
    return Reason(Code.KUBERNETES_UNREACHABLE if outage else Code.SERVICE_ERROR, f"No node is replaced. {error}")


class Cluster:
    def __init__(self, options: Params, namespace: str, name: str, region: str) -> None:
        self.kube = Kube(options)
        # In a pod, that is the pod's name.
        self._host = os.environ.get("HOSTNAME") or socket.gethostname()
        job = f" job {os.environ['JOB_ID']}" if "JOB_ID" in os.environ else ""
        holder = f"{self._host}{job} run {uuid.uuid4().hex[:8]}"
        self.lease = Lease(self.kube, namespace, object_name("spot", name, region), holder)
        self._pods: dict[str, tuple[Pod, ...]] = {}
        self._budgets: dict[str, list[Json]] = {}

    def look(self) -> Mapping[str, Node]:
        """Pods are read after this, so a node seen cordoned and then empty stays empty."""
        self._pods.clear()
        self._budgets.clear()
        return snapshot.read_nodes(node_api.list_nodes(self.kube))

    def pods(self, node: Node) -> tuple[Pod, ...]:
        if node.name not in self._pods:
            self._pods[node.name] = tuple(
                pods.read_pod(raw, self._budgets_in(raw["metadata"]["namespace"]), is_runner=self._is_runner(raw))
                for raw in node_api.pods_on(self.kube, node.name)
                if pods.must_leave(raw)
            )
        return self._pods[node.name]

    def _is_runner(self, pod: Json) -> bool:
        return bool(pod["metadata"]["name"] == self._host)

    def _budgets_in(self, namespace: str) -> list[Json]:
        if namespace not in self._budgets:
            self._budgets[namespace] = node_api.budgets_in(self.kube, namespace)
        return self._budgets[namespace]
