"""Plans a group's next steps from a snapshot. Real runs, check mode and the backtest all come through here."""

from __future__ import annotations

from dataclasses import replace

from ..capacity.interface import Capacity
from ..capacity.mixed_policy import MixedPolicy
from ..market.decision import Decision, decide, without_expired_stall
from ..model import mix
from ..model.group import Group, Instance, any_starting
from ..model.plan import Draft, Plan, Progress
from ..model.reasons import Code, Reason
from ..model.situation import Situation
from ..model.state import MarketHistory, State
from . import drain, phase
from .fallback import plan_fallback_only
from .replacement import GIVING_BACK, Replacement
from .status import STARTING, summed_up

_STILL_EXPOSED = Reason(
    Code.NODE_HELD,
    "The group has opted out, but AWS would remove some of its nodes undrained at any on-demand percentage, so they "
    "stay protected. Tag it again, or drain and terminate the protected instances.",
)


def plan(situation: Situation) -> Plan:
    capacity = MixedPolicy(situation.group)
    found = capacity.reconcile(situation.group.state or State())
    state = without_expired_stall(found, situation.now)
    wanted = decide(situation, state)
    state = replace(state, market=wanted.history)
    if situation.skip_reason:
        state = replace(state, pacing=replace(state.pacing, zone_rounds_left=0))

    full = _plan_all(replace(situation, fallback_only=None), capacity, wanted, found, state)
    if situation.fallback_only:
        return plan_fallback_only(situation, situation.fallback_only, capacity, wanted, state, full)
    return full


def _plan_all(situation: Situation, capacity: Capacity, wanted: Decision, found: State, state: State) -> Plan:
    """Steers, takes the replacement a step further, and lifts the protection that is no longer needed.

    `found` is the state before the decision, and `state` is with it.
    """
    group, skipped = situation.group, bool(situation.skip_reason)
    decision, waiting = _feasible(situation, capacity, wanted, found, state)
    draft = Draft(group.state, found if decision.postponed else state)
    work = Replacement(situation, capacity, decision, draft)
    capacity.cover_starting(draft, decision, skipped=skipped)
    progress = Progress(waiting) if waiting else _steer_and_advance(work)

    exposed = capacity.exposed(decision)
    ours = capacity.needs_steering(decision) or found.suspended.terminate_for_boot or group.has_our_protection
    if skipped and not ours:
        exposed = []  # the owner's own policy exposes them
    if not progress.waiting and not draft.state.batch:
        progress = _settle(work, exposed) or progress
    elif not waiting:
        capacity.protect(draft, exposed)

    if not progress.waiting and not skipped:
        progress = replace(progress, obstacle=progress.obstacle or decision.blocked_by)
    progress = replace(progress, unsafe=any_starting(exposed))
    # The state tag is how a later run knows to look for our protection.
    keep_tag = not skipped or any(each.protected_by_us for each in (*group.instances, *group.set_aside))
    return summed_up(situation, wanted, progress, draft.finish(keep_tag=keep_tag), work.to_replace)


def _steer_and_advance(work: Replacement) -> Progress:
    if work.capacity.needs_steering(work.decision):
        # The surge goes back first, or AWS would fill our request for spot with on-demand.
        gave_back = work.decision.percent == 100 and work.give_back_unfilled()
        work.capacity.steer(work.draft, work.decision)
        if gave_back:
            return GIVING_BACK
    return phase.advance(work)


def _feasible(
    situation: Situation, capacity: Capacity, wanted: Decision, found: State, state: State
) -> tuple[Decision, str]:
    """The decision as far as it can be carried out now, and what it waits for."""
    group, steers = situation.group, capacity.needs_steering(wanted)
    postponed = replace(wanted, percent=group.percent, keeps_spot=True, blocked_by=wanted.reason, postponed=True)
    if situation.run.aborting:
        return postponed, ""
    if not steers and (wanted.blocked_by or not Replacement(situation, capacity, wanted, Draft(None, state)).has_work):
        return wanted, ""
    if not situation.skip_reason and (rollout := _other_rollout(group, found) or situation.blocked_by()):
        return replace(wanted if wanted.urgent or not steers else postponed, blocked_by=rollout), ""
    starting = any(not instance.in_service or instance.market is None for instance in group.instances)
    if steers and starting and not wanted.urgent:
        cannot_wait = found.batch or any(each.noticed_at is not None for each in group.instances)
        return postponed, "" if cannot_wait else STARTING
    return wanted, ""


def _other_rollout(group: Group, state: State) -> Reason | None:
    ours = {"Terminate"} if state.suspended.terminate or state.suspended.terminate_for_boot else set()
    theirs = group.suspended - ours
    signs = [
        *(f"the process {process} is suspended" for process in sorted(theirs & {"Launch", "Terminate"})),
        *(f"instance {instance.id} is on standby or being detached" for instance in group.set_aside),
        *(
            f"node {each.node.name} has the taint {each.node.claimed_by}"
            for each in group.instances
            if each.node and each.node.claimed_by
        ),
    ]
    if not signs:
        return None
    return Reason(Code.ROLLING_UPDATE, f"Another tool is at work on the group: {signs[0]}. We wait until it is done.")


def _settle(work: Replacement, exposed: list[Instance]) -> Progress | None:
    """With no batch left to do, removes each mark of ours that can be spared. Returns what that has to wait for."""
    group, draft, skipped = work.group, work.draft, work.situation.skip_reason
    if skipped or not (work.to_replace or work.decision.blocked_by or mix.overfull(group)):
        drain.forget_failures(draft, group.instances)
    work.capacity.protect(draft, exposed)
    keep = [each for each in group.instances if each.protected_by_us] if mix.overfull(group) else exposed
    work.capacity.release(draft, keep)
    if any_starting(exposed) or draft.state.suspended.terminate_for_boot:
        return Progress(STARTING)
    if skipped and any(instance.protected_by_us for instance in keep):
        return Progress(obstacle=_STILL_EXPOSED)
    if skipped and not draft.state.maximum and not work.capacity.needs_steering(work.decision):
        # Only the owner's percentage is kept, and only where the group's policy does not show it.
        history = draft.state.market
        hidden = work.decision.percent in (100, history.parked_percent)
        draft.state = State(MarketHistory(history.owner_percent, history.parked_percent)) if hidden else State()
    return None
