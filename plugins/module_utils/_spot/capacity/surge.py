"""Keeps count of the surge, the desired capacity that is ours, among the autoscaler's changes and across killed runs.

Each write leaves a receipt that a later run can read. A resize moves the maximum size in the same call, which the
autoscaler never touches. A termination removes the instance.
"""

from __future__ import annotations

from dataclasses import replace

from ..market.shortage import ACTIVITY_WINDOW
from ..model.group import CLOCK_SKEW, Group, Instance, units
from ..model.plan import Draft
from ..model.state import Batch, RaisedMaximum, State
from ..model.steps import LaunchInZone, Resize, Step, Terminate

# cluster-autoscaler reads the groups once a minute, at one of its scans.
_AUTOSCALER_CACHE = 90


def reconcile(state: State, group: Group, now: float) -> State:
    """Settles the intents of earlier runs by their receipts, and takes in what others have changed since."""
    maximum, resized = _check_resize(state.maximum, group) if state.maximum else (None, 0)
    if not (batch := state.batch):
        return replace(state, maximum=maximum)
    if batch.launching_in:
        resized = _launched_in_zone(state, batch, group, resized)
    surge = batch.surge + resized - (batch.terminating_units if was_terminated(batch, group) else 0)
    others_added = group.desired - batch.baseline - surge
    if others_added and was_overwritten(state, group, others_added, now):
        surge = 0
    # Capacity that someone has taken away counts against ours first: in doubt, the group stays larger.
    surge = max(0, min(surge, group.desired - max(batch.baseline, group.minimum)))
    return replace(state, maximum=maximum, batch=Batch(group.desired - surge, surge, batch.slack))


def _check_resize(maximum: RaisedMaximum, group: Group) -> tuple[RaisedMaximum | None, int]:
    """The maximum if it is still of our making, and by how much the intended resize changed the surge."""
    before = maximum.ours - maximum.resizing
    if group.maximum in (before, maximum.ours):
        still_raised = RaisedMaximum(maximum.owners, group.maximum) if group.maximum != maximum.owners else None
        return still_raised, group.maximum - before
    # The owner has set a new maximum, which stands, and has wiped out the receipt. In doubt, the capacity is not ours.
    return None, min(0, maximum.resizing)


def _launched_in_zone(state: State, batch: Batch, group: Group, room_made: int) -> int:
    """Here the maximum moves in a call of its own. The receipt of the launch is its activity."""
    since = (state.pacing.since or 0) - CLOCK_SKEW
    asked_for = {each.instance_id for each in group.launches if each.time >= since and not each.filled_a_gap}
    new = units(each for each in group.instances if each.zone == batch.launching_in and each.id in asked_for)
    return max(0, min(room_made, new, group.desired - batch.baseline - batch.surge))


def was_overwritten(state: State, group: Group, change: int, now: float) -> bool:
    """Whether someone may have written the whole size that they want, with no regard for our surge.

    We raise 3 to 6. The autoscaler still has 3 in its cache, wants one more, and writes 4. None of those is ours.
    """
    since = state.pacing.since or 0
    launches = [launch for launch in group.launches if launch.time >= since]
    has_failures = any(launch.failure for launch in launches)
    if change < 0:
        # Without an autoscaler, a lower size after a failed launch is taken for the withdrawal of that request.
        return group.tagged_for_autoscaler or not has_failures
    # A write that came after its cache had seen our surge adds to that. An earlier one would have launched early.
    seen_at = since + _AUTOSCALER_CACHE
    early = sum(launch.time <= seen_at for launch in launches)
    grew_again = any(each.time >= since for each in group.interruptions)
    cannot_tell = now <= seen_at or now - since > ACTIVITY_WINDOW or has_failures or grew_again
    return group.tagged_for_autoscaler and (cannot_tell or early > state.surge)


def was_terminated(batch: Batch, group: Group) -> bool:
    not_by_us = [*(each.id for each in group.instances), *(each.reclaimed_id for each in group.interruptions)]
    return batch.terminating not in not_by_us


def resize(draft: Draft, group: Group, change: int) -> None:
    """The maximum moves by as much as desired capacity, which leaves the autoscaler the room that it had."""
    _change_surge(draft, group, change, Resize(change, group.maximum + change))


def launch_in_zone(draft: Draft, group: Group, more: int, zone: str) -> None:
    draft.note_batch(launching_in=zone)
    room = Resize(0, group.maximum + more, makes_room=True)
    _change_surge(draft, group, more, room, LaunchInZone(zone, more, group.desired + more))
    draft.note_batch(launching_in="")


def _change_surge(draft: Draft, group: Group, change: int, *steps: Step) -> None:
    owners = draft.state.maximum.owners if draft.state.maximum else group.maximum
    draft.note(maximum=RaisedMaximum(owners, group.maximum + change, resizing=change))
    for step in steps:
        draft.do(step)
    draft.note(maximum=RaisedMaximum(owners, group.maximum + change))
    draft.note_batch(surge=draft.batch.surge + change)


def terminate(draft: Draft, instance: Instance) -> None:
    decrement = instance.weight if instance.weight <= draft.batch.surge else 0
    if decrement:
        draft.note_batch(terminating=instance.id, terminating_units=decrement)
    draft.do(Terminate(instance.id, decrement, instance.node.name if instance.node else ""))
    draft.note_batch(terminating="", terminating_units=0, surge=draft.batch.surge - decrement)


def restore_maximum(draft: Draft, group: Group) -> bool:
    """False while the autoscaler uses the room: AWS would lower desired capacity along with the maximum."""
    if not draft.state.maximum:
        return True
    owners = draft.state.maximum.owners
    lowest = max(owners, group.desired)
    if lowest != group.maximum:
        if lowest != owners:
            draft.note(maximum=RaisedMaximum(owners, lowest, resizing=lowest - group.maximum))
        draft.do(Resize(0, lowest))
    draft.note(maximum=RaisedMaximum(owners, lowest) if lowest != owners else None)
    return lowest == owners
