"""Plans a group's next steps from a snapshot. Real runs, check mode and recommendations all come through here."""

from __future__ import annotations

from dataclasses import replace

from . import choice, drain, guards, lever, market, mix, surge
from .batch import Batch
from .market import Decision
from .model import Group, Instance, Situation, market_at
from .reasons import FAILURES, Code, Reason
from .state import State
from .steps import Draft, Plan, Progress, Status, Step

# Someone else acts on the group, or we cannot tell what an earlier run left: not even a fallback is ours to make.
_HANDS_OFF = (Code.LEASE_HELD, Code.MINION_MANAGER_RUNNING, Code.INVALID_STATE)
_STARTING = "Waiting to protect the instances that are still starting."
_STILL_EXPOSED = Reason(
    Code.NODE_HELD,
    "The group has opted out, but AWS would remove some of its nodes undrained at any on-demand percentage, so they "
    "stay protected. Tag it again, or drain and terminate the protected instances.",
)


def plan(situation: Situation) -> Plan:
    group = situation.group
    state = surge.reconcile(group.state or State(), group)
    wanted = market.decide(situation, state)
    if situation.restraint:
        return _restrained(situation, wanted, situation.restraint)

    decision, waiting = _feasible(situation, wanted, state)
    draft = Draft(group.state, decision.state)
    batch = Batch(situation, decision, draft)
    moves, exposed = lever.moves(group, decision), lever.exposed(group, decision)
    lever.keep_shelter(draft, situation, decision)
    guards.let_aws_heal(draft, group)
    if waiting:
        progress = Progress(waiting)
    elif moves and decision.percent == 100 and batch.give_back_unfilled():
        # In this order, or AWS would fill our request for spot with on-demand.
        lever.move(draft, group, decision)
        progress = Progress("Giving back the capacity that we asked for.")
    else:
        if moves:
            lever.move(draft, group, decision)
        progress = batch.advance()

    if situation.left_alone and not (moves or state.sheltering or any(each.guarded for each in group.instances)):
        exposed = []  # not because of us
    if not progress.waiting and draft.state.base is None:
        if situation.left_alone or not (batch.to_replace or decision.undecided or mix.overfull(group)):
            drain.forget_failures(draft, group.instances)
        progress = _settle(draft, situation, decision, exposed) or progress
    elif not waiting:
        guards.protect(draft, exposed)

    if not progress.waiting and not situation.left_alone:
        progress = replace(progress, obstacle=progress.obstacle or decision.undecided)
    progress = replace(progress, unsafe=lever.any_starting(exposed))
    # The tag is how a later run knows to look for our protection.
    keep_tag = not situation.left_alone or any(instance.guarded for instance in (*group.instances, *group.set_aside))
    return _plan(situation, wanted, progress, draft.finish(keep_tag=keep_tag), batch.to_replace)


def _feasible(situation: Situation, decision: Decision, state: State) -> tuple[Decision, str]:
    """The decision as far as it can be carried out now, and what it waits for."""
    group = situation.group
    moves = lever.moves(group, decision)
    stay = replace(decision, percent=group.percent, state=state, keeps_spot=True)
    if situation.run.aborting:
        return replace(stay, undecided=decision.reason), ""
    if not moves and (decision.undecided or not Batch(situation, decision, Draft(state, decision.state)).has_work):
        return decision, ""
    if not situation.left_alone and (hindrance := _other_rollout(group, state) or situation.hindrance()):
        return replace(decision if decision.urgent or not moves else stay, undecided=hindrance), ""
    starting = any(not instance.in_service or instance.market is None for instance in group.instances)
    if moves and starting and not decision.urgent:
        stay = replace(stay, undecided=decision.reason)
        cannot_wait = state.base is not None or any(each.noticed_at is not None for each in group.instances)
        return stay, "" if cannot_wait else _STARTING
    return decision, ""


def _other_rollout(group: Group, state: State) -> Reason | None:
    theirs = group.suspended - ({"Terminate"} if state.no_terminate or state.sheltering else set())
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


def _settle(draft: Draft, situation: Situation, decision: Decision, exposed: list[Instance]) -> Progress | None:
    """With no batch left to do, lifts each guard that can be spared. Returns what that has to wait for."""
    group = situation.group
    guards.protect(draft, exposed)
    keep = [each for each in group.instances if each.guarded] if mix.overfull(group) else exposed
    guards.release(draft, group, keep)
    if lever.any_starting(exposed) or draft.state.sheltering:
        return Progress(_STARTING)
    if situation.left_alone and any(instance.guarded for instance in keep):
        return Progress(obstacle=_STILL_EXPOSED)
    if situation.left_alone:
        _forget(draft, group, decision)
    return None


def _forget(draft: Draft, group: Group, decision: Decision) -> None:
    """Keeps only the owner's share, where the group's policy does not show it."""
    hidden = decision.percent in (100, draft.state.parked)
    kept = State(share=draft.state.share, parked=draft.state.parked) if hidden else State()
    if draft.state.owner_max is None and not lever.moves(group, decision):
        draft.state = kept


def _restrained(situation: Situation, decision: Decision, restraint: Reason) -> Plan:
    """With no view of the nodes, or with a policy in doubt, a fallback is the only thing that is done."""
    group = situation.group
    unrestrained = plan(replace(situation, restraint=None))
    at_rest = unrestrained.status != "in_progress" and not unrestrained.to_replace and decision.state.base is None
    sheds = choice.sheds(situation, decision)
    if at_rest and not sheds and restraint.code not in (Code.INVALID_TAG, Code.INVALID_STATE):
        return unrestrained

    draft, exposed = Draft(group.state, group.state or State()), []
    if decision.urgent and restraint.code not in _HANDS_OFF:
        # No shelter is begun without the Lease: a live run could overwrite its record, and it would stay for good.
        if lever.moves(group, decision) and lever.too_new(group, lever.exposed(group, decision)):
            waits = _plan(situation, decision, Progress(_STARTING, restraint, unsafe=True), (), [])
            return replace(waits, to_replace=unrestrained.to_replace)
        # Without the Lease, an open batch may be a live run's. Its count must not be overwritten.
        if decision.state.base is None:
            draft.state = decision.state
        if lever.moves(group, decision):
            lever.move(draft, group, decision)
        exposed = lever.exposed(group, decision)
    elif restraint.code == Code.KUBERNETES_UNREACHABLE and group.state and not situation.left_alone:
        # Those that were still starting when the lever moved.
        exposed = mix.exposed(group, group.percent, group.desired)
    guards.protect(draft, exposed)
    unsafe = lever.any_starting(exposed)
    if not lever.too_new(group, exposed) and restraint.code == Code.KUBERNETES_UNREACHABLE and not situation.left_alone:
        guards.end_shelter(draft, group)
    progress = Progress(_STARTING if unsafe else "", restraint, unsafe=unsafe)
    return replace(_plan(situation, decision, progress, draft.finish(), []), to_replace=unrestrained.to_replace)


def _plan(
    situation: Situation, decision: Decision, progress: Progress, steps: tuple[Step, ...], to_replace: list[Instance]
) -> Plan:
    status: Status = "skipped" if situation.left_alone else "settled"
    if steps or progress.waiting:
        status = "in_progress"
    elif progress.obstacle:
        status = "failed" if progress.obstacle.code in FAILURES else "blocked"
    ids = tuple(instance.id for instance in to_replace)
    return Plan(
        market_at(decision.percent), decision.percent, decision.reason, status, progress, steps, ids, decision.retry_at
    )
