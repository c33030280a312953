"""AWS is about to take nodes: asks for all their successors at once, whatever the batch's size, and empties them."""

from __future__ import annotations

from ...model.group import Instance, units
from ...model.plan import Progress
from ...model.steps import Cordon
from .. import drain
from ..replacement import Replacement
from .draining import drain_and_terminate

# A notice comes 120 s ahead. Ending the instance first spares the group the launch that AWS would answer with.
LAST_MOMENT = 105
_REPLACING = Progress("Replacing the nodes that AWS is taking back.")


def evacuate(work: Replacement) -> Progress:
    headroom = work.headroom
    if not work.draft.state.batch:
        work.open_batch()
    if not work.run.aborting:
        missing = units(headroom.interrupted) - work.draft.batch.surge
        if missing > 0:
            work.capacity.grow(work.draft, missing)
        for instance in headroom.interrupted:
            _empty(work, instance)
        if missing > 0:
            return _REPLACING
    # Drains of our choosing that were under way go on.
    return drain_and_terminate(work) if headroom.draining else _REPLACING


def _empty(work: Replacement, instance: Instance) -> None:
    """An eviction is kinder than the end of its node, even to a pod that has opted out."""
    draft, node, replaced = work.draft, instance.node, work.headroom.spare >= 0
    pods = work.situation.pods(node) if node else ()
    if node and not node.unschedulable:
        draft.do(Cordon(node, on=True))
    else:
        if node and replaced:
            drain.leave_balancers(draft, node, pods)
        unneeded = replaced and not (node and node.has_volumes)
        last_moment = work.situation.now - (instance.noticed_at or 0) >= LAST_MOMENT
        if not pods and instance.in_service and (unneeded or last_moment):
            work.capacity.terminate(draft, instance)
    if node:
        drain.evict(draft, node, tuple(pod for pod in pods if not drain.came_back(pod, node)), runner_too=True)
