"""cluster-autoscaler's provider `clusterapi`. It runs in the management cluster, and scales MachineDeployments."""

from __future__ import annotations

from dataclasses import replace

from .._core import values
from .._core.errors import InputError
from .._kube import clusterapi
from .._kube.apply import Change
from .._kube.clusterapi import MAX_SIZE, MIN_SIZE, ManagedCluster
from . import machine_annotations, rbac
from .installed import Installation, find_installations
from .provider import Contribution, Target

_FOLDER = "/etc/workload"
_SCALED = ["machinedeployments", "machinepools", "machinesets"]


def contribute(target: Target) -> Contribution:
    cluster = _find(target)
    if cluster is None:
        raise InputError(
            f"This Kubernetes has no MachineDeployment of a cluster {target.cluster}, so nothing was deployed. "
            "Give the kubeconfig of Cluster API's management cluster. The playbook doctor names the other routes."
        )
    if cluster.made_by_magnum:
        raise InputError(f"Magnum's driver manages {cluster.name} and deploys its autoscaler. A second would fight it.")
    _refuse_rivals(target, cluster)
    _check_sizes(target, cluster)

    templates = sorted({clusterapi.template_resource(group) for group in cluster.machine_deployments})
    contribution = Contribution(
        flags={"node-group-auto-discovery": [f"clusterapi:namespace={cluster.namespace},clusterName={cluster.name}"]},
        cluster_rules=[
            rbac.rule(clusterapi.GROUP, [*_SCALED, "machines"], ["get", "list", "watch", "update", "patch"]),
            rbac.rule(clusterapi.GROUP, [f"{resource}/scale" for resource in _SCALED], ["get", "update", "patch"]),
            rbac.rule(clusterapi.INFRASTRUCTURE, templates, ["get", "list", "watch"]),
        ],
    )
    return _from_afar(target, cluster, contribution) if cluster.remote else contribution


def annotate(target: Target) -> list[Change]:
    """With state=absent, takes the annotations off the MachineDeployments that the task lists."""
    params = target.request.params
    cluster = _find(target) if params["machine_deployments"] else None
    if cluster is None:
        return []
    live = {group["metadata"]["name"]: group for group in cluster.machine_deployments}
    changes = []
    for wanted in params["machine_deployments"]:
        name = values.name(wanted["name"], "A name in machine_deployments")
        if params["state"] == "absent":
            annotations: dict[str, str | None] = dict.fromkeys((MIN_SIZE, MAX_SIZE) if name in live else ())
        elif name in live:
            annotations = machine_annotations.build(target, wanted, live[name])
        else:
            raise InputError(f"The cluster {cluster.name} has no MachineDeployment {name}. It has: {', '.join(live)}.")
        present = live.get(name, {}).get("metadata", {}).get("annotations", {})
        if after := {key: value for key, value in annotations.items() if present.get(key) != value}:
            before = {key: present.get(key) for key in after}
            path, subject = f"{cluster.api}/machinedeployments/{name}", f"MachineDeployment {cluster.namespace}/{name}"
            changes.append(Change("merge", path, subject, before, after, {"metadata": {"annotations": after}}))
    return changes


def _find(target: Target) -> ManagedCluster | None:
    given = target.request.params["cluster_namespace"]
    namespace = values.dns_label(given, "cluster_namespace") if given else ""
    return clusterapi.find_managed_cluster(target.kube, target.cluster, namespace)


def _from_afar(target: Target, cluster: ManagedCluster, contribution: Contribution) -> Contribution:
    """The pod watches the workload cluster through the kubeconfig that Cluster API keeps for it."""
    if target.namespace != cluster.namespace:
        raise InputError(
            f"The nodes of {cluster.name} are in another cluster, which the autoscaler reaches with the Secret "
            f"{cluster.kubeconfig_secret}. It must run beside that: set namespace to {cluster.namespace}."
        )
    flags = {
        "kubeconfig": [f"{_FOLDER}/value"],
        "clusterapi-cloud-config-authoritative": ["true"],
        # These two concern the workload cluster, which has neither our namespace nor our priorities.
        "namespace": ["kube-system"],
        "expander": ["least-waste"],
    }
    return replace(
        contribution,
        flags={**contribution.flags, **flags},
        volumes=[{"name": "workload", "secret": {"secretName": cluster.kubeconfig_secret, "defaultMode": 0o440}}],
        volume_mounts=[{"name": "workload", "mountPath": _FOLDER, "readOnly": True}],
    )


def serves(installation: Installation, cluster: ManagedCluster) -> bool:
    """Whether an installed autoscaler of this provider may pick up that cluster's MachineDeployments."""
    ours = {"namespace": cluster.namespace, "clusterName": cluster.name, clusterapi.CLUSTER_NAME: cluster.name}
    for rule in installation.flags.get("node-group-auto-discovery") or [""]:
        conditions = (condition.partition("=") for condition in rule.removeprefix("clusterapi:").split(","))
        if all(ours.get(key, value) == value for key, _, value in conditions):
            return installation.provider == "clusterapi"
    return False


def _refuse_rivals(target: Target, cluster: ManagedCluster) -> None:
    for other in find_installations(target.kube):
        if (
            other.replicas
            and serves(other, cluster)
            and (other.namespace, other.name) != (target.namespace, target.name)
        ):
            raise InputError(
                f"{other.subject} scales {cluster.name} already. Nothing was changed, since two would fight over the "
                "same machines. Remove that one first."
            )


def _check_sizes(target: Target, cluster: ManagedCluster) -> None:
    annotated = any(MAX_SIZE in group["metadata"].get("annotations", {}) for group in cluster.machine_deployments)
    if not annotated and not target.request.params["machine_deployments"]:
        listed = ", ".join(group["metadata"]["name"] for group in cluster.machine_deployments)
        raise InputError(
            f"The autoscaler would scale nothing. Give machine_deployments the sizes of some of: {listed}."
        )
    topology = (target.kube.get(f"{cluster.api}/clusters/{cluster.name}") or {}).get("spec", {}).get("topology", {})
    for worker in topology.get("workers", {}).get("machineDeployments", ()):
        if "replicas" in worker:
            target.request.warn(
                f"The topology of the Cluster {cluster.name} sets replicas for {worker['name']}, so Cluster API would "
                "undo the autoscaler's changes to it. Remove that field if it is to autoscale."
            )
