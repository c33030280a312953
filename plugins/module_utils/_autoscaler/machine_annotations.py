"""The annotations that make a MachineDeployment a node group, and describe its nodes while it has none."""

from __future__ import annotations

from .._core import values
from .._core.errors import InputError
from .._core.runner import Params
from .._kube.client import Json
from .._kube.clusterapi import CAPACITY, MAX_SIZE, MIN_SIZE, flavor_of, machine_template
from .._magnum.references import resolve
from .._openstack.cloud import Cloud
from .._openstack.resources import Resources
from . import names
from .provider import Target
from .tag_keys import TAINT_EFFECTS

_QUANTITY = r"\d+(\.\d+)?([KMGT]i|[kMGT])"


def build(target: Target, wanted: Params, live: Json) -> dict[str, str | None]:
    """None takes an annotation off. One that the task says nothing about stays."""
    name = live["metadata"]["name"]
    least = values.count(wanted["min_size"], f"min_size of {name}")
    most = values.count(wanted["max_size"], f"max_size of {name}", least=max(least, 1))
    if notice := outside_bounds(live, least, most):
        target.request.warn(f"The MachineDeployment {name} {notice}")
    capacity = _given_capacity(wanted, name)
    if least == 0 and not capacity.keys() >= {"cpu", "memory"}:
        capacity = _flavor_capacity(target, live) | capacity
    emptied = {CAPACITY + key: None for key in ("labels", "taints") if wanted[key] is not None and not wanted[key]}
    described = {CAPACITY + key: value for key, value in capacity.items()}
    return {MIN_SIZE: str(least), MAX_SIZE: str(most), **described, **emptied}


def outside_bounds(live: Json, least: int, most: int) -> str:
    """The end of a sentence about the MachineDeployment, or empty."""
    replicas = live["spec"].get("replicas")
    if replicas is None or least <= replicas <= most:
        return ""
    if replicas > most:
        return (
            f"has {replicas} replicas, above its maximum of {most}. The autoscaler adds no node to it, and removes "
            "only those that are not needed."
        )
    return (
        f"has {replicas} replicas, below its minimum of {least}. Without --enforce-node-group-min-size, the "
        "autoscaler adds nodes only for pods that wait."
    )


def _given_capacity(wanted: Params, name: str) -> dict[str, str]:
    capacity = {}
    for option, key in (("cpu", "cpu"), ("gpu_count", "gpu-count")):
        if wanted[option] is not None:
            capacity[key] = str(values.count(wanted[option], f"{option} of {name}", least=1))
    for option, key in (("memory", "memory"), ("disk", "ephemeral-disk")):
        if wanted[option] is not None:
            capacity[key] = names.checked(wanted[option], f"{option} of {name}", _QUANTITY, "Give a unit, as in 16Gi.")
    if "gpu-count" in capacity:
        capacity["gpu-type"] = names.label_key(wanted["gpu_type"], f"gpu_type of {name}")
    if labels := names.labels(wanted["labels"], f"labels of {name}"):
        capacity["labels"] = ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
    if wanted["taints"]:
        pattern, advice = rf"[\w./-]+=[\w.-]*:({'|'.join(TAINT_EFFECTS)})", "Write it as key=value:NoSchedule."
        capacity["taints"] = ",".join(
            names.checked(one, f"A taint of {name}", pattern, advice) for one in wanted["taints"]
        )
    return capacity


def _flavor_capacity(target: Target, live: Json) -> dict[str, str]:
    template = machine_template(target.kube, live) or {}
    if template.get("status", {}).get("capacity"):  # the autoscaler reads that by itself
        return {}
    if reference := flavor_of(template):
        flavor = resolve(Resources(Cloud(target.request.params)), "flavor_id", reference)
        return {"cpu": str(flavor["vcpus"]), "memory": f"{flavor['ram']}Mi"}
    raise InputError(
        f"To grow {live['metadata']['name']} from 0, the autoscaler must know its nodes: give cpu and memory."
    )
