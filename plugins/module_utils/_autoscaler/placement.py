"""Whether a pod may go to a node, by its node selector, required node affinity and tolerations."""

from __future__ import annotations

from dataclasses import replace

from .._kube.client import Json
from .._kube.provider_id import provider_id
from .._scheduling.filters import not_admitted
from .._scheduling.model import PodSpec
from .._scheduling.reader import read_node, read_node_selector, read_tolerations


def instance_id(node: Json) -> str:
    """Empty for a node that is no EC2 instance, such as Fargate's."""
    machine = provider_id(node).machine
    return machine if machine.startswith("i-") else ""


def may_run_on(spec: Json, raw: Json) -> bool:
    """Now or later: a cordon and other transient taints do not count."""
    demands = PodSpec(node_selector=read_node_selector(spec), tolerations=read_tolerations(spec.get("tolerations")))
    node = read_node(raw)
    return not not_admitted(demands, replace(node, taints=node.lasting_taints))
