"""Reads launches and interruptions for signs that spot has run out, and sets the hold-off that follows."""

from __future__ import annotations

from dataclasses import replace

from .model import ON_DEMAND, Group, Launch, units
from .reasons import Code, Reason
from .state import State

MINUTE = 60

# How long a sign counts. cluster-autoscaler withdraws a request after 15 minutes, and a schedule may miss a run.
SHORTAGE_MEMORY = 30 * MINUTE
FAULT_MEMORY = 15 * MINUTE
# AWS tries the other zones after a failure. While nothing but our own extra node is missing, it gets this long.
OTHER_ZONES_GRACE = 30
SHORT_LIFE = 30 * MINUTE

# A trial that fails to launch costs nothing, so it is soon repeated. A node that is soon taken back costs a drain
# and a gap in capacity, so the hold-off then grows further.
FIRST_HOLD = 5 * MINUTE
LONGEST_HOLD = {Code.SPOT_SHORTAGE: 20 * MINUTE, Code.SPOT_INTERRUPTED: 240 * MINUTE}
GROWTH = {Code.SPOT_SHORTAGE: 2, Code.SPOT_INTERRUPTED: 4}
FORGIVEN_AFTER = 360 * MINUTE

# No capacity, a price cap or a spot quota: on-demand cures each. It would not cure a broken template.
_CURED_BY_ON_DEMAND = (
    "insufficientinstancecapacity",
    "insufficientcapacity",
    "unfulfillablecapacity",
    "no spot capacity",
    "capacity-not-available",
    "capacity-oversubscribed",
    "spotmaxpricetoolow",
    "price-too-low",
    "lower than the minimum required spot request fulfillment price",
    "maxspotinstancecountexceeded",
    "max spot instance count exceeded",
    "maxspotfleetrequestcountexceeded",
)


def lacks_spot(launch: Launch) -> bool:
    said = launch.failure.lower()
    return "spot" in said and any(sign in said for sign in _CURED_BY_ON_DEMAND)


def spot_failure(group: Group, state: State, now: float) -> Reason | None:
    """A shortage, or a run of interruptions, that the state does not account for yet."""
    # The state keeps whole seconds.
    known_until = -1 if state.failed_at is None else int(state.failed_at) + 1
    return _interrupted(group, state, now, known_until) or _shortage(group, state, now, known_until)


def _shortage(group: Group, state: State, now: float, known_until: float) -> Reason | None:
    failures = [launch for launch in group.launches if launch.time >= known_until and lacks_spot(launch)]
    if not failures:
        return None
    successes = [launch.time for launch in group.launches if not launch.failure and launch.market != ON_DEMAND]
    last_success = max(successes, default=-1)
    failures = sorted((launch for launch in failures if launch.time > last_success), key=lambda launch: launch.time)
    missing = group.desired - units(each for each in group.instances if each.noticed_at is None)
    if not failures or (missing <= 0 and now - failures[-1].time > SHORTAGE_MEMORY):
        return None
    only_ours = 0 < missing <= state.extra and all(each.noticed_at is None for each in group.instances)
    if only_ours and len(failures) < len(group.zones) and now - failures[0].time < OTHER_ZONES_GRACE:
        return None
    return Reason(Code.SPOT_SHORTAGE, f"AWS could not launch spot: {failures[-1].failure}")


def _interrupted(group: Group, state: State, now: float, known_until: float) -> Reason | None:
    early = [each for each in group.interruptions if each.lifetime < SHORT_LIFE and now - each.time < SHORTAGE_MEMORY]
    if not any(each.time >= known_until for each in early):
        return None
    if len(early) < 2 and not _remembered_hold(state, now):
        return None  # one is bad luck
    return Reason(Code.SPOT_INTERRUPTED, f"AWS took spot nodes back within {SHORT_LIFE // MINUTE} minutes of launch.")


def launch_fault(group: Group, now: float) -> Launch | None:
    """The latest launch, if it failed for a cause that no market cures."""
    latest = max(group.launches, key=lambda launch: (launch.time, not launch.failure), default=None)
    if latest is None or not latest.failure or lacks_spot(latest):
        return None
    return latest if now - latest.time < FAULT_MEMORY or units(group.instances) < group.desired else None


def after_failure(state: State, failure: Code, now: float) -> State:
    hold = _remembered_hold(state, now)
    if not holding_until(state, now):  # more news of the same shortage does not count twice
        hold = max(hold, min(hold * GROWTH[failure], LONGEST_HOLD[failure]), FIRST_HOLD)
    return replace(state, away=failure, failed_at=int(now), hold=hold, trial=True)


def after_success(state: State) -> State:
    return replace(state, hold=state.hold // 2, trial=False) if state.trial else state


def holding_until(state: State, now: float) -> float | None:
    until = (state.failed_at or 0) + state.hold
    return until if state.away in LONGEST_HOLD and now < until else None


def _remembered_hold(state: State, now: float) -> int:
    return state.hold if now - (state.failed_at or 0) < FORGIVEN_AFTER else 0
