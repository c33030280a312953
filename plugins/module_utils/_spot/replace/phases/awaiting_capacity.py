"""We have asked for successors: waits until they are Ready for the pods, and then cordons the old nodes."""

from __future__ import annotations

from ...model.group import ids_of, units
from ...model.plan import Progress
from ...model.steps import Pin
from ..replacement import OUT_OF_TIME, Replacement
from .rolling_back import give_surge_back


def await_capacity(work: Replacement) -> Progress:
    headroom = work.headroom
    if work.run.aborting:
        return OUT_OF_TIME
    _pin_successors(work)
    if work.run.out_of_time:
        return OUT_OF_TIME
    if leaving := work.ready_to_go():
        cause = work.unschedulable(leaving)
        return work.wait_for_capacity(cause) if cause else work.start_draining(leaving)
    if not work.next_batch.chosen:
        return Progress(work.next_batch.waiting)
    if not headroom.arriving and not headroom.unfilled and not headroom.unavailable:
        # The whole surge is here, and it is less than the weight of any candidate.
        return give_surge_back(work, None)
    return work.wait_for_capacity()


def _pin_successors(work: Replacement) -> None:
    """cluster-autoscaler may take a new node for unneeded while it is still empty."""
    beyond, leaving = units(work.group.instances) - work.headroom.baseline, ids_of(work.candidates)
    for instance in sorted(work.group.instances, key=lambda instance: -instance.launched):
        node = instance.node
        beyond -= instance.weight
        if beyond < 0:
            return
        if node and node.ready and not node.pinned and not node.held_by and instance.id not in leaving:
            work.draft.do(Pin(node, on=True))
