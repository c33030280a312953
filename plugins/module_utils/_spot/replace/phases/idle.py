"""No batch is open: opens one by asking for successors, or else lets the group rest."""

from __future__ import annotations

from ...._core.times import stamp
from ...model import mix
from ...model.group import units
from ...model.plan import Progress
from ...model.reasons import Code, Reason
from ..candidates import Choice
from ..replacement import NOT_READY, OUT_OF_TIME, Replacement

_OVERFULL = Reason(
    Code.NODE_HELD,
    "The group has more than its desired capacity, and no node may be drained. Our protection keeps AWS from "
    "removing one undrained: drain and terminate those that are too many.",
)


def begin_or_rest(work: Replacement) -> Progress:
    if not work.needs_a_batch:
        return _rest(work)
    if work.run.out_of_time:
        return OUT_OF_TIME
    if work.headroom.arriving or work.headroom.unfilled:
        return Progress("Waiting for the capacity that the group is launching.")
    if work.situation.now < (pause_ends := (work.draft.state.pacing.since or 0) + work.situation.policy.pause):
        return Progress(f"Pausing until {stamp(pause_ends)} before the next batch.")

    leaving = work.next_batch
    unneeded = work.choose_unneeded() if work.must_scale_in else Choice()
    if unneeded.chosen:
        work.open_batch()
        return work.start_draining(unneeded.chosen)
    if leaving.chosen:
        return _ask_for(work, units(leaving.chosen))
    if leaving.waiting:
        return Progress(leaving.waiting)
    if work.must_balance_zones:
        return _balance_zones(work)
    return _rest(work, leaving.obstacle or unneeded.obstacle)


def _ask_for(work: Replacement, surge: int) -> Progress:
    work.open_batch()
    work.capacity.grow(work.draft, surge)
    return Progress(NOT_READY)


def _balance_zones(work: Replacement) -> Progress:
    """AWS launches into the emptiest zone. With no candidate, the batch then removes a node from the fullest."""
    group, rounds_left = work.group, work.draft.state.pacing.zone_rounds_left
    work.draft.note_pacing(zone_rounds_left=rounds_left - 1)
    if rounds_left == mix.zone_rounds(group):
        return _ask_for(work, min(instance.weight for instance in group.instances))
    # A single new node may have been of a market that the fullest zone has none of to give up.
    by_zone = mix.zone_units(group).values()
    return _ask_for(work, max(by_zone) - min(by_zone))


def _rest(work: Replacement, obstacle: Reason | None = None) -> Progress:
    draft = work.draft
    draft.note_pacing(zone_rounds_left=0)
    if not draft.state.pacing.stalled and not work.candidates:
        draft.note_pacing(since=None)
    if not work.capacity.restore_maximum(draft) and draft.state.maximum:
        obstacle = obstacle or Reason(
            Code.MAXIMUM_IN_USE,
            f"The group grew past its maximum of {draft.state.maximum.owners} while we had raised it. "
            "The maximum goes back once the group has shrunk; set one yourself to keep it.",
        )
    return Progress(obstacle=obstacle or (_OVERFULL if mix.scale_in_held_back(work.group) else None))
