"""Nodes, the pods on them, and eviction."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.errors import ServiceError
from .client import Json, Kube


def list_nodes(kube: Kube) -> Iterator[Json]:
    return kube.items("/api/v1/nodes")


def pods_on(kube: Kube, node: str) -> Iterator[Json]:
    return kube.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}")


def budgets_in(kube: Kube, namespace: str) -> list[Json]:
    return list(kube.items(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"))


def patch_node(kube: Kube, node: str, changes: Json) -> None:
    kube.patch(f"/api/v1/nodes/{node}", changes)


def evict(kube: Kube, namespace: str, name: str, uid: str) -> str:
    """Why it was refused, or nothing if the pod is going or gone."""
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name},
        # A StatefulSet's next pod has the same name, on another node.
        "deleteOptions": {"preconditions": {"uid": uid}},
    }
    try:
        kube.create(f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", eviction)
    except ServiceError as error:
        if error.status in (0, 401) or (error.denied and "cannot create resource" in str(error)):
            raise
        return "" if error.status in (404, 409) else str(error)
    return ""
