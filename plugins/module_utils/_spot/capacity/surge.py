"""Keeps count of the surge, the desired capacity that is ours, among the autoscaler's changes and across killed runs.

Each write leaves a receipt that a later run can read. A resize moves the maximum size in the same call, which the
autoscaler never touches. A termination removes the instance.
"""

from __future__ import annotations

from dataclasses import replace

from ..model.group import Group, Instance
from ..model.plan import Draft
from ..model.state import Batch, RaisedMaximum, State
from ..model.steps import Resize, Terminate


def reconcile(state: State, group: Group) -> State:
    """Settles the intents of earlier runs by their receipts, and takes in what others have changed since."""
    maximum, resized = _check_resize(state.maximum, group) if state.maximum else (None, 0)
    if not (batch := state.batch):
        return replace(state, maximum=maximum)
    surge = batch.surge + resized - (batch.terminating_units if _was_terminated(batch, group) else 0)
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


def _was_terminated(batch: Batch, group: Group) -> bool:
    not_by_us = [*(each.id for each in group.instances), *(each.reclaimed_id for each in group.interruptions)]
    return batch.terminating not in not_by_us


def resize(draft: Draft, group: Group, change: int) -> None:
    """The maximum moves by as much as desired capacity, which leaves the autoscaler the room that it had."""
    maximum = group.maximum + change
    owners = draft.state.maximum.owners if draft.state.maximum else group.maximum
    draft.note(maximum=RaisedMaximum(owners, maximum, resizing=change))
    draft.do(Resize(change, maximum))
    draft.note(maximum=RaisedMaximum(owners, maximum))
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
