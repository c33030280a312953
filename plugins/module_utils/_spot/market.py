"""Decides where a group's new capacity goes: by the owner's wish, then by capacity, then by price."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._core.times import stamp
from . import capacity, mix
from .model import ON_DEMAND, SPOT, Group, Situation
from .reasons import Code, Reason
from .state import State

# A group that left spot over the price returns below this part of the threshold.
RETURN_BELOW = 0.9
STALL_SECONDS = 30 * capacity.MINUTE


@dataclass(frozen=True)
class Decision:
    percent: int
    reason: Reason
    state: State
    urgent: bool = False  # a fallback, for which nothing may hold the lever back
    keeps_spot: bool = False  # running spot nodes stay while they are the cheaper ones
    undecided: Reason | None = None  # why no new work may start
    retry_at: float | None = None


def owners_share(group: Group, state: State) -> int:
    return state.share if group.percent == 100 or state.parked is not None else group.percent


def decide(situation: Situation, state: State) -> Decision:
    group, now = situation.group, situation.now
    if state.stalled and state.base is None and now >= (state.since or 0) + STALL_SECONDS:
        state = replace(state, stalled=False)
    # While we still protect instances, a killed run may have been on its way from one such percentage to another.
    if state.parked not in (None, group.percent) and not any(instance.guarded for instance in group.instances):
        state = replace(state, parked=None)
    if situation.left_alone:
        return _withdraw(group, state, situation.left_alone)

    fault = _launch_trouble(situation, state)
    if situation.policy.wish == "on-demand":
        reason = Reason(Code.OWNER_WISH, "Its tag asks for on-demand.")
        return Decision(
            100, reason, replace(state, away=None), urgent=_short_of_spot(situation, state), undecided=fault
        )

    failure = capacity.spot_failure(group, state, now)
    if failure:
        state = capacity.after_failure(state, failure.code, now)
    until = capacity.holding_until(state, now)
    by_price = _by_price(situation, state)
    cured = fault and _cured_by_spot(situation, state, by_price)
    # Short-lived nodes are better than none.
    if until and state.away and not (cured and now - (state.failed_at or 0) >= capacity.LONGEST_HOLD):
        cause = failure.message if failure else _PAST_FAILURES[state.away]
        reason = Reason(state.away, f"{cause} Spot is tried again after {stamp(until)}.")
        return Decision(100, reason, state, urgent=True, keeps_spot=True, undecided=fault, retry_at=until)

    if fault and not cured:
        # A switch that could not bring a single spot node is taken back whole.
        begun_in_vain = mix.exposed(group, group.percent, group.desired) and not any(
            instance.market == SPOT for instance in group.instances
        )
        return Decision(100 if begun_in_vain else group.percent, fault, state, keeps_spot=True, undecided=fault)
    return by_price


_PAST_FAILURES = {
    Code.SPOT_SHORTAGE: "AWS could not launch spot.",
    Code.SPOT_INTERRUPTED: "AWS took spot nodes back soon after launch.",
}


def _short_of_spot(situation: Situation, state: State) -> bool:
    group = situation.group
    return group.percent != 100 and capacity.spot_failure(group, state, situation.now) is not None


def _cured_by_spot(situation: Situation, state: State, decision: Decision) -> bool:
    """On-demand has run out, and under that decision the group would launch no more of it."""
    group, launch = situation.group, capacity.launch_fault(situation.group, situation.now)
    if state.stalled or not launch or not capacity.lacks_on_demand(launch) or decision.percent == 100:
        return False
    return mix.excess(group, decision.percent, group.desired)[ON_DEMAND] >= 0


def _by_price(situation: Situation, state: State) -> Decision:
    group, threshold, percent = situation.group, situation.policy.threshold, situation.quote.percent
    if percent is None:
        doubt = situation.quote.doubt or Reason(Code.PRICE_UNKNOWN, "The price is unknown.")
        return Decision(group.percent, doubt, state, keeps_spot=group.percent == 100, undecided=doubt)

    costs = f"Spot costs {percent:.3g}% of on-demand"
    limit = threshold * RETURN_BELOW if state.away == Code.PRICE_HIGH else threshold
    if percent > limit or percent >= 100:
        # A group that was never on spot has not left it, and gets no state.
        away = Code.PRICE_HIGH if group.percent != 100 else state.away
        wanted = f"it returns at {limit:.3g}%" if away == Code.PRICE_HIGH and percent <= threshold else None
        reason = Reason(Code.PRICE_HIGH, f"{costs}; {wanted or f'the threshold is {threshold:g}%'}.")
        return Decision(100, reason, replace(state, away=away), keeps_spot=True)

    reason = Reason(Code.PRICE_LOW, f"{costs}; the threshold is {threshold:g}%.")
    if state.trial and mix.exposed(group, owners_share(group, state), group.desired):
        reason = Reason(Code.SPOT_TRIAL, f"{costs}. The hold-off is over, so a small batch tries spot.")
    return Decision(owners_share(group, state), reason, replace(state, away=None))


def _launch_trouble(situation: Situation, state: State) -> Reason | None:
    if state.stalled:
        return Reason(
            Code.NODE_NOT_READY,
            f"A new node was not Ready for the old one's pods within {situation.policy.ready_timeout:g} s, so the old "
            "one stays. Check that new instances can join the cluster, and that they get no taint and lack no device "
            f"that would keep those pods off. The next try is after {stamp((state.since or 0) + STALL_SECONDS)}.",
        )
    if launch := capacity.launch_fault(situation.group, situation.now):
        return Reason(
            Code.LAUNCH_FAILED,
            f"Launches fail, and not for lack of spot: {launch.failure} Mend that; the switch goes on "
            f"after a launch has succeeded, or after {stamp(launch.time + capacity.FAULT_MEMORY)}.",
        )
    return None


def _withdraw(group: Group, state: State, reason: Reason) -> Decision:
    """Our protection can only go once the policy matches what runs. Otherwise AWS would replace nodes undrained."""
    percent = group.percent
    if state.base is None and group.has_policy and any(instance.guarded for instance in group.instances):
        share = owners_share(group, state)
        fitting = mix.fitting_percent(group, (percent, share, 100))
        if fitting is not None and fitting != percent:
            percent = fitting
            state = replace(state, share=share, parked=state.parked if fitting in (share, 100) else fitting)
    if state.parked is not None and state.parked == percent:
        note = f" Its on-demand percentage is {percent} to match the nodes that run; it was {state.share}."
        reason = Reason(reason.code, reason.message + note)
    state = replace(state, away=None, failed_at=None, hold=0, churn=0, trial=False, evening=0)
    return Decision(percent, reason, state, keeps_spot=True, undecided=reason)
