"""The autoscaler that fits one cluster, and whether it is there."""

from __future__ import annotations

from ..._autoscaler.routes import Route
from ..._core.findings import Finding, FindingKind
from .commands import Commands

ROUTE = FindingKind("autoscaler_route", "info", "The autoscaler that fits the cluster.")
NOT_TAKEN = FindingKind(
    "autoscaler_route_not_taken", "warning", "An autoscaler fits the cluster, but is not installed."
)
NO_ROUTE = FindingKind("autoscaler_route_missing", "warning", "No autoscaler can scale the cluster as it was made.")


def route_finding(name: str, route: Route, lacking: bool, commands: Commands) -> Finding:
    subject, install = f"Cluster {name}", commands.playbook("openstack_autoscaler", cluster_name=name)
    if route.name == "none":
        return NO_ROUTE.about(subject, route.message, commands.openstack("catalog", "list"))
    if lacking:
        return NOT_TAKEN.about(subject, f"{route.message} It is not installed.", install)
    return ROUTE.about(subject, route.message, install)
