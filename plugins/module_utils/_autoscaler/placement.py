"""Whether a pod may go to a node, by its node selector, required node affinity and tolerations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from .._kube.client import Json
from .._kube.provider_id import provider_id
from .._kube.taints import tolerated

_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
)


def instance_id(node: Json) -> str:
    """Empty for a node that is no EC2 instance, such as Fargate's."""
    machine = provider_id(node).machine
    return machine if machine.startswith("i-") else ""


def lasting_taints(node: Json) -> list[Json]:
    """Without those that tell of the node's present state, such as a cordon."""
    return [
        taint
        for taint in node["spec"].get("taints") or ()
        if not taint["key"].startswith(_PASSING_TAINTS) and "-taint.cluster-autoscaler." not in taint["key"]
    ]


def fits(
    spec: Json, labels: Mapping[str, str], taints: Iterable[Json], unknown: Callable[[str], bool] = lambda key: False
) -> bool:
    """A demand on a label that is `unknown` counts as met."""

    def met(demand: Json) -> bool:
        return (demand["key"] not in labels and unknown(demand["key"])) or _matches(demand, labels.get(demand["key"]))

    barring = [taint for taint in taints if taint["effect"] != "PreferNoSchedule"]
    admitted = all(tolerated(taint, spec.get("tolerations") or ()) for taint in barring)
    return admitted and any(all(map(met, demands)) for demands in label_demands(spec))


def label_demands(spec: Json) -> list[list[Json]]:
    """A node must meet all the demands in any one of these lists."""
    selector = (spec.get("nodeSelector") or {}).items()
    always = [{"key": key, "operator": "In", "values": [value]} for key, value in selector]
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms") or [{}]
    return [[*always, *term.get("matchExpressions", ())] for term in terms]


def _matches(demand: Json, value: str | None) -> bool:
    operator, listed = demand.get("operator"), demand.get("values") or ()
    if operator in ("Gt", "Lt"):
        if not (value and value.isdecimal() and listed and str(listed[0]).isdecimal()):
            return False
        return int(value) > int(listed[0]) if operator == "Gt" else int(value) < int(listed[0])
    if operator in ("Exists", "DoesNotExist"):
        return bool((value is not None) == (operator == "Exists"))
    return bool((value in listed) == (operator == "In"))
