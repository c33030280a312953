"""Moves the on-demand percentage, having first secured the instances that AWS would then replace undrained."""

from __future__ import annotations

from collections.abc import Iterable

from . import guards, market, mix
from .market import Decision
from .model import SPOT, Group, Instance, Situation, units
from .steps import Draft, MoveLever


def moves(group: Group, decision: Decision) -> bool:
    # A launch configuration with a bid is on spot already, but the bid can go stale.
    drops_bid = not group.has_policy and decision.percent != 100 and not decision.undecided
    return decision.percent != group.percent or drops_bid


def exposed(group: Group, decision: Decision) -> list[Instance]:
    if not group.has_policy and not moves(group, decision):
        return []
    return mix.exposed(group, decision.percent, group.desired)


def move(draft: Draft, group: Group, decision: Decision) -> None:
    draft.note(share=market.owners_share(group, draft.state))
    guards.protect(draft, (*exposed(group, decision), *_unlisted(group)))
    draft.do(MoveLever(decision.percent))
    if draft.state.parked != decision.percent:
        draft.note(parked=None)


def keep_shelter(draft: Draft, situation: Situation, decision: Decision) -> None:
    """Begins it for instances that are too new to be protected, and ends it once they are."""
    group = situation.group
    moving, at_risk = moves(group, decision), exposed(group, decision)
    # A stale snapshot may have hidden a spot instance until the lever had moved.
    overlooked = group.percent == 100 and any_starting(each for each in at_risk if each.market == SPOT)
    # A group that is short may launch one at any moment.
    launching = units(group.instances) < group.desired or too_new(group, at_risk)
    if (overlooked and not situation.left_alone) or (moving and launching):
        guards.shelter(draft, group)
    elif draft.state.sheltering and not moving and not too_new(group, at_risk):
        guards.protect(draft, at_risk)
        guards.end_shelter(draft, group)


def any_starting(instances: Iterable[Instance]) -> bool:
    return any(not instance.in_service for instance in instances)


def too_new(group: Group, instances: Iterable[Instance]) -> bool:
    """Whether one of them, or one that may turn out to be among them, cannot be protected yet."""
    return any_starting((*instances, *_unlisted(group)))


def _unlisted(group: Group) -> list[Instance]:
    """Too new for EC2 to list, and so of either market."""
    return [each for each in group.instances if each.market is None]
