"""Builds the result of a switch, and its diff."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from ..._core.runner import Outcome
from ..._core.times import stamp
from ..market.pricing import Prices
from ..model.group import ON_DEMAND, SPOT, Group, market_at
from ..model.plan import Plan, Staying
from ..model.reasons import Reason
from ..model.steps import SaveState, Terminate
from ..observe.notices import Notice
from .engine import Engine
from .group_run import GroupRun

_MOST_NAMED = 10
_STANDING = {"failed": "has failed", "blocked": "is blocked", "in_progress": "is in progress", "skipped": "is skipped"}


def outcome(
    engine: Engine, warn: Callable[[str], None], fail_on: Collection[str], *, planned: bool, failure: str
) -> Outcome:
    """`planned`: nothing was applied, so the result tells what would be."""
    groups, before, after, failures = [], {}, {}, [each for each in (failure, engine.refusal) if each]
    for warning in list(engine.warnings):  # the Events' thread may still add one
        warn(warning)
    changed, alarms = False, []
    for run in engine.groups.values():
        entry = entry_of(run, engine.observer.prices, planned=planned)
        groups.append(entry)
        for warning in run.warnings:
            warn(f"{entry['name']}: {warning}")
        name, status, message = entry["name"], entry["status"], entry["message"]
        if status == "failed" and status in fail_on:
            failures.append(f"{name}: {message}")
        elif status in fail_on:
            alarms.append(f"{name} {_STANDING[status]}: {message}")
        elif status in ("blocked", "failed"):
            warn(f"{name} {_STANDING[status]}: {message}")
        if run.plan.steps if planned else run.done:
            changed = True
            before[entry["name"]] = _shape(run.first)
            after[entry["name"]] = _foreseen(run) if planned else _shape(run.group)
    failures += alarms
    more = f" And {len(failures) - 3} more: see groups." if len(failures) > 3 else ""
    return Outcome({"groups": groups}, changed, before, after, " ".join(failures[:3]) + more)


def with_notices(result: Outcome, notices: Sequence[Notice]) -> Outcome:
    listed = [
        {"instance_id": each.instance_id, "kind": each.tag.removeprefix("nodetide/"), "time": stamp(each.time)}
        for each in notices
    ]
    return replace(result, values={**result.values, "notices": listed}, changed=result.changed or bool(listed))


def entry_of(run: GroupRun, prices: Prices, *, planned: bool) -> dict[str, Any]:
    plan, group, quote = run.plan, run.group, run.observation.quote
    reason = run.error or plan.progress.obstacle or plan.reason
    steps = plan.steps if planned else run.done
    waiting = plan.progress.waiting if not planned and not run.error else ""
    priced = [each for each in group.instances if each.market == SPOT]
    savings = [
        prices.on_demand[each.type] - prices.spot[each.type, each.zone]
        for each in priced
        if each.type in prices.on_demand and (each.type, each.zone) in prices.spot
    ]
    return {
        "name": group.name,
        "market": plan.market if planned else market_at(group.percent),
        "previous_market": market_at(run.first.percent),
        "status": "failed" if run.error else plan.status,
        "reason": str(reason.code),
        "message": " ".join(filter(None, (reason.message, waiting, *_others_staying(plan, reason)))),
        "spot_price": quote.spot,
        "on_demand_price": quote.on_demand,
        "price_percent": None if quote.percent is None else round(quote.percent, 1),
        "saving_per_hour": round(sum(savings), 4) if len(savings) == len(priced) else None,
        "instances": _counts(group),
        "to_replace": len(plan.to_replace),
        "staying": [_staying(each) for each in plan.staying],
        "terminated": [step.instance_id for step in run.done if isinstance(step, Terminate)],
        "steps": [str(step) for step in steps if not isinstance(step, SaveState)],
    }


def _staying(staying: Staying) -> dict[str, str]:
    instance, reason = staying
    node = instance.node.name if instance.node else ""
    return {"instance_id": instance.id, "node": node, "reason": str(reason.code), "message": reason.message}


def _others_staying(plan: Plan, said: Reason) -> list[str]:
    others = [each.reason.message for each in plan.staying if each.reason != said]
    more = len(others) - _MOST_NAMED
    return others[:_MOST_NAMED] + [f"And {more} more: see staying."] * (more > 0)


def _counts(group: Group) -> dict[str, int]:
    markets = [instance.market for instance in group.instances]
    return {"spot": markets.count(SPOT), "on_demand": markets.count(ON_DEMAND)}


def _shape(group: Group) -> dict[str, Any]:
    return {"market": market_at(group.percent), "on_demand_percentage": group.percent, "instances": _counts(group)}


def _foreseen(run: GroupRun) -> dict[str, Any]:
    """Takes each replacement to go through, and to be of the size of the node that it replaces."""
    plan, counts = run.plan, _counts(run.group)
    if not plan.progress.obstacle:
        leaving = set(plan.to_replace) - {each.instance.id for each in plan.staying}
        moving = sum(each.id in leaving and each.market != plan.market for each in run.group.instances)
        towards_spot = moving if plan.market == SPOT else -moving
        counts = {"spot": counts["spot"] + towards_spot, "on_demand": counts["on_demand"] - towards_spot}
    return {"market": plan.market, "on_demand_percentage": plan.percent, "instances": counts}
