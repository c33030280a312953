"""Reads every pod with its budgets in one listing. The switch asks node by node, since it looks at only a few."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

from ..._kube import nodes as node_api
from ..._kube import scheduling as scheduling_api
from ..._kube.client import Json, Kube
from ..._scheduling.labels import Labels, LabelSelector
from ..._scheduling.reader import read_selector
from ..model.node import Pod
from ..observe.pods import must_leave, read_pod
from .model import Workloads, key_of

_NO_DATA = ("Socket", "CharDevice", "BlockDevice")


def read_workloads(kube: Kube) -> Workloads:
    by_namespace: dict[str, list[tuple[LabelSelector, Json]]] = defaultdict(list)
    for raw in kube.items("/apis/policy/v1/poddisruptionbudgets"):
        by_namespace[raw["metadata"]["namespace"]].append((read_selector(raw["spec"].get("selector")), raw))

    @lru_cache(maxsize=4096)
    def covering(namespace: str, labels: Labels) -> list[Json]:
        return [budget for selector, budget in by_namespace[namespace] if selector.matches(labels)]

    on_node: dict[str, list[Pod]] = defaultdict(list)
    budgets, host_paths = {}, {}
    for raw in filter(must_leave, node_api.unfinished_pods(kube)):
        if node := raw["spec"].get("nodeName"):
            own = covering(raw["metadata"]["namespace"], Labels(raw["metadata"].get("labels", {})))
            on_node[node].append(pod := read_pod(raw, own, is_runner=False))
            if own:
                budgets[key_of(pod)] = tuple(each["metadata"]["name"] for each in own)
            if path := _written_host_path(raw["spec"]):
                host_paths[key_of(pod)] = path
    return Workloads({node: tuple(pods) for node, pods in on_node.items()}, budgets, host_paths, _selectors(kube))


def _written_host_path(spec: Json) -> str:
    mounts = (mount for container in spec["containers"] for mount in container.get("volumeMounts", ()))
    writable = {mount["name"] for mount in mounts if not mount.get("readOnly")}
    paths = (each["hostPath"] for each in spec.get("volumes", ()) if "hostPath" in each and each["name"] in writable)
    return next((each["path"] for each in paths if each.get("type") not in _NO_DATA), "")


def _selectors(kube: Kube) -> dict[str, str]:
    """Empty where a selector has expressions."""
    listings = {"ReplicaSet": scheduling_api.list_deployments, "StatefulSet": scheduling_api.list_stateful_sets}
    return {
        f"{kind} {raw['metadata']['namespace']}/{raw['metadata']['name']}": ""
        if raw["spec"]["selector"].get("matchExpressions")
        else str(read_selector(raw["spec"]["selector"]))
        for kind, listing in listings.items()
        for raw in listing(kube)
    }
