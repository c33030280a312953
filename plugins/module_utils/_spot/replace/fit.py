"""Whether the new nodes would take the pods that are to be evicted. Ready alone does not say so."""

from __future__ import annotations

from collections.abc import Iterable

from ..._scheduling.taints import tolerates
from ..model.group import Instance
from ..model.node import Node, Pod
from ..model.situation import Situation


def unschedulable(situation: Situation, leaving: Iterable[Instance], arrived: Iterable[Instance]) -> str:
    """Empty if there is none. Only what sets a new node apart from the old one counts."""
    kinds = {(each.node.taints, each.node.devices): each.node for each in arrived if each.node}.values()
    for old in (each.node for each in leaving if each.node):
        for new in kinds:
            for pod in situation.pods(old):
                if flaw := _flaw(new, old, pod):
                    return f"Waiting for node {new.name} to take pod {pod}: it {flaw}."
    return ""


def _flaw(new: Node, old: Node, pod: Pod) -> str:
    if pod.is_runner or pod.terminating:
        return ""
    for taint in new.taints:
        if taint not in old.taints and not tolerates(pod.tolerations, taint):
            return f"has the taint {taint.key}"
    return next(
        (f"has no {device}" for device in pod.devices if device in old.devices and device not in new.devices), ""
    )
