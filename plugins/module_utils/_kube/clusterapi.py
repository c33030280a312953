"""Cluster API's objects in a management cluster, at whichever API version it prefers."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.errors import InputError
from .client import Json, Kube

GROUP = "cluster.x-k8s.io"
INFRASTRUCTURE = f"infrastructure.{GROUP}"
CLUSTER_NAME = f"{GROUP}/cluster-name"
MIN_SIZE = f"{GROUP}/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = f"{GROUP}/cluster-api-autoscaler-node-group-max-size"


@dataclass(frozen=True)
class ManagedCluster:
    name: str
    namespace: str
    api: str  # the path of Cluster API's resources in that namespace
    machine_deployments: list[Json]
    remote: bool  # whether its nodes belong to another API server than the one that manages it

    @property
    def made_by_magnum(self) -> bool:
        """Magnum's drivers keep their clusters in magnum-system, or in magnum-<project ID>."""
        rest = self.namespace.removeprefix("magnum-")
        return rest != self.namespace and (rest == "system" or len(rest) == 32)

    @property
    def kubeconfig_secret(self) -> str:
        return f"{self.name}-kubeconfig"


def find_managed_cluster(kube: Kube, name: str, namespace: str = "") -> ManagedCluster | None:
    """None where there is no Cluster API, or no MachineDeployment of that cluster."""
    root = _root(kube, GROUP)
    if root is None:
        return None
    scope = f"/namespaces/{namespace}" if namespace else ""
    found = [item for item in kube.items(f"{root}{scope}/machinedeployments") if item["spec"]["clusterName"] == name]
    namespaces = sorted({item["metadata"]["namespace"] for item in found})
    if len(namespaces) > 1:
        raise InputError(f"The namespaces {', '.join(namespaces)} each have a cluster {name}. Give cluster_namespace.")
    if not found:
        return None
    own_nodes = any(
        node["metadata"].get("annotations", {}).get(CLUSTER_NAME) == name for node in kube.items("/api/v1/nodes")
    )
    remote = not own_nodes and kube.get(f"/api/v1/namespaces/{namespaces[0]}/secrets/{name}-kubeconfig") is not None
    return ManagedCluster(name, namespaces[0], f"{root}/namespaces/{namespaces[0]}", found, remote)


def machine_template(kube: Kube, machine_deployment: Json) -> Json | None:
    root = _root(kube, INFRASTRUCTURE)
    namespace, name = machine_deployment["metadata"]["namespace"], _template_reference(machine_deployment)["name"]
    return kube.get(f"{root}/namespaces/{namespace}/{template_resource(machine_deployment)}/{name}") if root else None


def template_resource(machine_deployment: Json) -> str:
    return f"{_template_reference(machine_deployment)['kind'].lower()}s"


def _template_reference(machine_deployment: Json) -> Json:
    return dict(machine_deployment["spec"]["template"]["spec"]["infrastructureRef"])


def _root(kube: Kube, group: str) -> str | None:
    served = kube.request("GET", "/apis")["groups"]
    return next(
        (f"/apis/{found['preferredVersion']['groupVersion']}" for found in served if found["name"] == group), None
    )
