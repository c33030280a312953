"""Plans a group's next steps from a snapshot. Real runs, check mode and the backtest all come through here."""

from __future__ import annotations

from dataclasses import replace

from ..._scheduling.verdicts import Cause
from ..capacity.interface import Capacity
from ..capacity.kinds import capacity_of
from ..market.decision import Decision, decide, without_expired_stall
from ..market.reverts import REVERTED
from ..model import mix
from ..model.demand import Demand
from ..model.group import Group, Instance, any_starting
from ..model.plan import Draft, Plan, Progress
from ..model.reasons import Code, Reason
from ..model.situation import Situation
from ..model.state import MarketHistory, State
from ..model.steps import ForgetNotice
from . import drain, phase, waiting_pods
from .fallback import plan_fallback_only
from .replacement import GIVING_BACK, Replacement
from .status import STARTING, summed_up

_STILL_EXPOSED = Reason(
    Code.NODE_HELD,
    "The group has opted out, but AWS would remove some of its nodes undrained at any on-demand percentage, so they "
    "stay protected. Tag it again, or drain and terminate the protected instances.",
)


def plan(situation: Situation) -> Plan:
    capacity = capacity_of(situation.group)
    lost = State(MarketHistory(owner_percent=situation.run.lost_owner_percent))
    found = capacity.reconcile(situation.group.state or lost, situation.now)
    state = without_expired_stall(found, situation.now)
    wanted = decide(situation, state)
    state = replace(state, market=wanted.history)
    if situation.skip_reason:
        state = replace(state, pacing=replace(state.pacing, zone_rounds_left=0))

    may_wait = waiting_pods.may_have_any(situation) and not situation.run.aborting
    demand = situation.demand() if may_wait else Demand()
    result = _plan_all(replace(situation, fallback_only=None), capacity, wanted, demand, found, state)
    if situation.fallback_only:
        result = plan_fallback_only(situation, situation.fallback_only, capacity, wanted, demand, state, result)
    # Nodes may carry our marks between batches, or after the state tag was deleted.
    may_have_marks = found.pacing.since is not None or (
        situation.group.has_our_protection and not situation.group.state
    )
    return replace(result, needs_kubernetes=may_wait or may_have_marks)


def _plan_all(
    situation: Situation, capacity: Capacity, wanted: Decision, demand: Demand, found: State, state: State
) -> Plan:
    """Steers, takes the replacement a step further, and lifts the protection that is no longer needed.

    `found` is the state before the decision, and `state` is with it.
    """
    group, skipped = situation.group, bool(situation.skip_reason)
    foreseen = Replacement(situation, capacity, wanted, Draft(None, state))
    decision, waiting = _feasible(foreseen, demand, found)
    draft = Draft(group.state, found if decision.postponed else state, urgent=decision.urgent)
    work = Replacement(situation, capacity, decision, draft)
    capacity.cover_starting(draft, decision, skipped=skipped)
    if group.has_our_protection and not skipped:
        capacity.halt_replacement(draft, decision)
    if expired := tuple(each.id for each in group.instances if each.notice_expired):
        draft.do(ForgetNotice(expired))
    progress = Progress(waiting) if waiting else _steer_and_advance(work, demand)

    exposed = capacity.exposed(decision)
    ours = capacity.needs_steering(decision) or found.suspended.terminate_for_boot or group.has_our_protection
    if skipped and not ours:
        exposed = []  # the owner's own policy exposes them
    if not progress.waiting and not draft.state.batch:
        progress = _settle(work, exposed) or progress
    elif not waiting:
        capacity.protect(draft, capacity.to_protect(exposed))

    if not progress.waiting and demand.pods:
        progress = Progress(f"{demand}.")
    elif not progress.waiting and not skipped:
        progress = replace(
            progress, obstacle=demand.obstacle or progress.obstacle or _with_pods(decision.blocked_by, group)
        )
    progress = replace(progress, unsafe=any_starting(exposed))
    # The state tag is how a later run knows to look for our protection.
    keep_tag = not skipped or any(each.protected_by_us for each in (*group.instances, *group.set_aside))
    result = summed_up(situation, wanted, progress, draft.finish(keep_tag=keep_tag), work.to_replace)
    return replace(
        result,
        keeps_exposed=bool(exposed),
        staying=tuple((foreseen if decision.postponed else work).staying()),
        evictions=draft.evictions,
        uncounted_waits=draft.uncounted_waits,
    )


def _with_pods(reason: Reason | None, group: Group) -> Reason | None:
    """Where a successor was Ready and yet of no use, the old node has a note that names the pod and the cause."""
    notes = (each.node.failed_drain.cause for each in group.instances if each.node and each.node.failed_drain)
    if reason and reason.code == Code.NODE_NOT_READY:
        return replace(reason, message=f"{reason.message} {next(notes, '')}".strip())
    return reason


def _steer_and_advance(work: Replacement, demand: Demand) -> Progress:
    if work.capacity.needs_steering(work.decision):
        # The surge goes back first, or AWS would fill our request for spot with on-demand.
        gave_back = work.decision.percent == 100 and work.give_back_unfilled()
        work.capacity.steer(work.draft, work.decision)
        if gave_back:
            return GIVING_BACK
    if demand.units and not work.run.out_of_time:
        work.capacity.scale_up(work.draft, demand.units)
        return Progress(f"{demand}.")
    return phase.advance(work)


def _feasible(foreseen: Replacement, demand: Demand, found: State) -> tuple[Decision, str]:
    """The wanted decision as far as it can be carried out now, and what it waits for."""
    situation, group, wanted = foreseen.situation, foreseen.group, foreseen.decision
    steers = foreseen.capacity.needs_steering(wanted)
    postponed = replace(wanted, percent=group.percent, keeps_spot=True, blocked_by=wanted.reason, postponed=True)
    if situation.run.aborting:
        return postponed, ""
    if steers and not wanted.urgent and not situation.skip_reason:
        if situation.run.reverted:
            return replace(postponed, blocked_by=REVERTED), ""
        if demand.pods and wanted.percent != 100:  # they get their on-demand nodes before spot is tried again
            return postponed, ""
    if not steers and (wanted.blocked_by or not foreseen.has_work):
        return wanted, ""
    if not situation.skip_reason and (rollout := _other_rollout(group, found) or situation.blocked_by()):
        return replace(wanted if wanted.urgent or not steers else postponed, blocked_by=rollout), ""
    starting = any(not instance.in_service or instance.market is None for instance in group.instances)
    if steers and starting and not wanted.urgent:
        cannot_wait = found.batch or any(each.noticed_at is not None for each in group.instances)
        return postponed, "" if cannot_wait else STARTING
    if steers and group.percent == 100 and not found.batch and (unfit := _spot_suits_no_node(foreseen)):
        return replace(postponed, blocked_by=unfit), ""
    return wanted, ""


def _spot_suits_no_node(foreseen: Replacement) -> Reason | None:
    """Then new capacity stays on on-demand too: the autoscaler's next node would be of no more use to those pods."""
    choice = foreseen.worth_a_launch
    causes = [judgement.misfit.cause for _, judgement in choice.refused if judgement.misfit]
    every_node = len(causes) == len(foreseen.candidates) > 0
    return choice.obstacle if every_node and set(causes) <= {Cause.RESOURCES, Cause.SELECTOR} else None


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
    keep = work.capacity.to_protect(exposed)
    work.capacity.protect(draft, keep)
    work.capacity.release(draft, group.instances if mix.may_scale_in(group) else keep, skipped=bool(skipped))
    if any_starting(keep) or draft.state.suspended.terminate_for_boot:
        return Progress(STARTING)
    if skipped and ((group.has_our_protection and mix.overfull(group)) or any(each.protected_by_us for each in keep)):
        return Progress(obstacle=_STILL_EXPOSED)
    if skipped and not draft.state.maximum and not work.capacity.needs_steering(work.decision):
        # Only the owner's percentage is kept, and only where the group's policy does not show it.
        history = draft.state.market
        hidden = work.decision.percent in (100, history.parked_percent)
        draft.state = State(MarketHistory(history.owner_percent, history.parked_percent)) if hidden else State()
    return None
