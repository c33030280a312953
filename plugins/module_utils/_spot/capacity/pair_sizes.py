"""Counts which part of each side's desired capacity is our surge.

A pair's maximum sizes are the owner's, so the only receipt of a resize is the new size itself.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..market.shortage import ACTIVITY_WINDOW
from ..model.group import CLOCK_SKEW, MARKETS, ON_DEMAND, Group, Instance, Market, other_market
from ..model.plan import Draft
from ..model.state import Batch, SideSize, State
from ..model.steps import ResizeSide, Step, Terminate
from .surge import was_overwritten, was_terminated

Sizes = Mapping[str, SideSize]


def as_seen(group: Group) -> Sizes:
    return {market: SideSize(group.side(market).desired) for market in MARKETS}


def of(state: State, group: Group) -> Sizes:
    return (state.batch and state.batch.sides) or as_seen(group)


def reconcile(state: State, group: Group, now: float) -> State:
    """Settles the intent of an earlier run, and takes in what others have changed since. In doubt, it is theirs."""
    if not (batch := state.batch):
        return state
    left = batch.intended if batch.intended and _landed(state, batch, group, now) else of(state, group)
    surge = {market: left[market].surge for market in MARKETS}
    for market in MARKETS:
        side = group.side(market)
        change = side.desired - left[market].desired
        if change and was_overwritten(state, side, change, now):
            surge[market] = 0
        # Capacity that someone has taken away counts against ours first, on whichever side that is.
        beyond = max(0, -change - left[market].surge)
        surge[market] = max(0, surge[market] + min(0, change))
        surge[other_market(market)] = max(0, surge[other_market(market)] - beyond)
    sizes: Sizes = {market: SideSize(group.side(market).desired, surge[market]) for market in MARKETS}
    return replace(state, batch=_with(batch, sizes))


def _landed(state: State, batch: Batch, group: Group, now: float) -> bool:
    if batch.terminating:
        return was_terminated(batch, group)
    since = (state.pacing.since or 0) - CLOCK_SKEW
    for market in MARKETS:
        side, before, after = group.side(market), batch.sides[market].desired, batch.intended[market].desired
        if after < before:
            return side.desired != before
        if after > before:
            # The autoscaler may have written the same size. AWS words its call differently from ours, in activities
            # that we see for only so long.
            by_another = any(each.set_explicitly and each.time >= since for each in side.launches)
            return side.desired == after and not by_another and now - since < ACTIVITY_WINDOW
    return False


def resize(draft: Draft, market: Market, change: int, *, surge_of: Market | None = None) -> None:
    """The surge of the same side changes with it, unless another is named."""
    after = _changed(draft.batch.sides, market, change, surge_of or market)
    _write(draft, after, ResizeSide(market, change, after[market].desired))


def terminate(draft: Draft, instance: Instance, surge_of: Market | None) -> None:
    """Its side's desired capacity goes down with it if a side is named whose surge it uses up."""
    step = Terminate(instance.id, int(bool(surge_of)), instance.node.name if instance.node else "")
    if surge_of:
        draft.note_batch(terminating=instance.id)
        _write(draft, _changed(draft.batch.sides, instance.market or ON_DEMAND, -1, surge_of), step)
    else:
        draft.do(step)


def scale_up(draft: Draft, group: Group, units: int) -> None:
    """Of the source, for good."""
    desired = group.side(ON_DEMAND).desired + units
    draft.do(ResizeSide(ON_DEMAND, units, desired, for_pods=True))
    if (batch := draft.state.batch) and batch.sides:
        source = batch.sides[ON_DEMAND]
        draft.note(batch=_with(batch, {**batch.sides, ON_DEMAND: source._replace(desired=source.desired + units)}))


def _write(draft: Draft, after: Sizes, step: Step) -> None:
    draft.note_batch(intended=after)
    draft.do(step)
    draft.note(batch=_with(draft.batch, after))


def _changed(sizes: Sizes, market: Market, change: int, surge_of: Market) -> Sizes:
    return {
        each: SideSize(size.desired + change * (each == market), size.surge + change * (each == surge_of))
        for each, size in sizes.items()
    }


def _with(batch: Batch, sizes: Sizes) -> Batch:
    desired, surge = map(sum, zip(*sizes.values(), strict=True))
    return Batch(desired - surge, surge, batch.slack, sides=sizes)
