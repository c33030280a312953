"""The autoscaler that fits one cluster, and whether it is there."""

from __future__ import annotations

from collections.abc import Iterator

from ..._autoscaler.routes import Route
from ..._core.findings import Finding, FindingKind
from ..._kube.clusterapi import GROUP, MAX_SIZE, MIN_SIZE, ManagedCluster
from ..kubectl import Kubectl
from .commands import Commands

ROUTE = FindingKind("autoscaler_route", "info", "The autoscaler that fits the cluster.")
NOT_TAKEN = FindingKind(
    "autoscaler_route_not_taken", "warning", "An autoscaler fits the cluster, but is not installed."
)
NO_ROUTE = FindingKind("autoscaler_route_missing", "warning", "No autoscaler can scale the cluster as it was made.")
NO_SIZES = FindingKind("machine_deployment_sizes_missing", "warning", "No MachineDeployment has both size annotations.")


def route_finding(name: str, route: Route, lacking: bool, commands: Commands) -> Finding:
    subject, install = f"Cluster {name}", commands.playbook("openstack_autoscaler", cluster_name=name)
    if route.name == "none":
        return NO_ROUTE.about(subject, route.message, commands.openstack("catalog", "list"))
    if lacking:
        return NOT_TAKEN.about(subject, f"{route.message} It is not installed.", install)
    return ROUTE.about(subject, route.message, install)


def check_machine_deployments(cluster: ManagedCluster, kubectl: Kubectl) -> Iterator[Finding]:
    groups = cluster.machine_deployments
    if not any(group["metadata"].get("annotations", {}).keys() >= {MIN_SIZE, MAX_SIZE} for group in groups):
        name, size = groups[0]["metadata"]["name"], groups[0]["spec"].get("replicas") or 1
        cause = f"The autoscaler passes over a MachineDeployment without sizes. The fix lets {name} grow by two."
        sizes = (f"{MIN_SIZE}={size}", f"{MAX_SIZE}={size + 2}")
        fix = kubectl("-n", cluster.namespace, "annotate", "--overwrite", f"machinedeployments.{GROUP}", name, *sizes)
        yield NO_SIZES.about(f"Cluster {cluster.name}", cause, fix)
