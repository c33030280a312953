"""Keeps count of the desired capacity that is ours, among the autoscaler's changes and across killed runs.

Each write has a receipt that a later run can read. A resize moves the maximum size in the same call, which the
autoscaler never touches. A termination removes the instance.
"""

from __future__ import annotations

from dataclasses import replace

from .model import Group, Instance
from .state import State
from .steps import Draft, Resize, Terminate


def reconcile(state: State, group: Group) -> State:
    """Settles the intents of earlier runs by their receipts, and takes in what others have changed since."""
    extra, our_max = state.extra, state.our_max
    if state.resizing and our_max is not None:
        if group.maximum == our_max - state.resizing:
            our_max = group.maximum
        elif group.maximum == our_max or state.resizing < 0:
            # A new maximum of the owner's wipes out the receipt. In doubt, the capacity is not ours.
            extra += state.resizing
    if state.ending:
        not_by_us = [*(each.id for each in group.instances), *(each.reclaimed_id for each in group.interruptions)]
        extra -= 0 if state.ending in not_by_us else state.ending_units

    # A maximum that is not of our making is the owner's new one, and stands.
    if our_max == group.maximum != state.owner_max:
        state = replace(state, our_max=our_max, resizing=0)
    elif our_max is not None:
        state = replace(state, owner_max=None, our_max=None, resizing=0)
    if state.base is None:
        return state
    # Capacity that someone has taken away counts against ours first: in doubt, the group stays larger.
    extra = max(0, min(extra, group.desired - max(state.base, group.minimum)))
    return replace(state, base=group.desired - extra, extra=extra, ending="", ending_units=0)


def resize(draft: Draft, group: Group, change: int) -> None:
    """The maximum moves by as much as desired capacity, which leaves the autoscaler the room that it had."""
    maximum = group.maximum + change
    owner_max = group.maximum if draft.state.owner_max is None else draft.state.owner_max
    draft.note(resizing=change, owner_max=owner_max, our_max=maximum)
    draft.do(Resize(change, maximum))
    draft.note(resizing=0, extra=draft.state.extra + change)


def terminate(draft: Draft, instance: Instance) -> None:
    decrement = instance.weight if instance.weight <= draft.state.extra else 0
    if decrement:
        draft.note(ending=instance.id, ending_units=decrement)
    draft.do(Terminate(instance.id, decrement, instance.node.name if instance.node else ""))
    draft.note(ending="", ending_units=0, extra=draft.state.extra - decrement)


def restore_maximum(draft: Draft, group: Group) -> bool:
    """False while the autoscaler uses the room: AWS would lower desired capacity along with the maximum."""
    owner_max = draft.state.owner_max
    if owner_max is None:
        return True
    lowest = max(owner_max, group.desired)
    if lowest != group.maximum:
        if lowest != owner_max:
            draft.note(resizing=lowest - group.maximum, our_max=lowest)
        draft.do(Resize(0, lowest))
        draft.note(resizing=0)
    if lowest == owner_max:
        draft.note(owner_max=None, our_max=None)
    return lowest == owner_max
