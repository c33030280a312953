"""Chooses the nodes that are to leave a group, passing over those that must not or cannot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..market.decision import Decision
from ..model import mix
from ..model.group import ON_DEMAND, SPOT, Instance, Market, market_at
from ..model.reasons import Code, Reason
from ..model.situation import Situation
from ..model.state import State
from . import drain
from .headroom import Headroom

# Replacements after a rebalance recommendation, for each node and hour. A successor is often at risk too.
MOST_REBALANCES = 2


@dataclass
class Choice:
    chosen: list[Instance] = field(default_factory=list)
    waiting: str = ""  # why a node was passed over that can go soon
    obstacle: Reason | None = None  # why a node was passed over that cannot


def to_replace(situation: Situation, decision: Decision, headroom: Headroom) -> list[Instance]:
    """The instances that could do with replacing, those of the fullest zones first."""
    if not situation.policy.replace:
        return []
    group = situation.group
    beyond = surplus(situation, decision, headroom)
    dear = situation.quote.dear_pools

    def in_wrong_market(instance: Instance) -> bool:
        if instance.market is None or instance.weight > beyond[instance.market]:
            return False
        if instance.market == market_at(decision.percent):
            return beyond[SPOT if instance.market == ON_DEMAND else ON_DEMAND] < 0
        return instance.market == ON_DEMAND or not decision.keeps_spot or (instance.type, instance.zone) in dear

    staying = (*headroom.serving, *headroom.unavailable, *headroom.arriving)
    rebalances = group.rebalanced < MOST_REBALANCES * len(group.instances)
    wanted = [instance for instance in staying if (instance.at_risk and rebalances) or in_wrong_market(instance)]
    if len(wanted) < 2:
        return wanted
    by_zone = mix.zone_units(group)
    depth = {}
    for instance in sorted(wanted, key=lambda instance: (instance.launched, instance.id)):
        depth[instance.id] = by_zone[instance.zone]
        by_zone[instance.zone] -= instance.weight
    return sorted(wanted, key=lambda each: (not each.at_risk, -depth[each.id], each.launched, each.id))


def surplus(situation: Situation, decision: Decision, headroom: Headroom) -> dict[Market, int]:
    """Capacity beyond each market's target, once those that are leaving have left."""
    beyond = mix.excess(situation.group, decision.percent, headroom.baseline)
    for instance in (*headroom.interrupted, *headroom.draining):
        if instance.market:
            beyond[instance.market] -= instance.weight
    return beyond


def within_surplus(instances: Iterable[Instance], beyond: dict[Market, int]) -> list[Instance]:
    """As many from the front as can go before their market is down to its target."""
    left = Counter(beyond)
    taken = []
    for instance in instances:
        if instance.market and (instance.at_risk or instance.weight <= left[instance.market]):
            left[instance.market] -= instance.weight
            taken.append(instance)
    return taken


def must_scale_in(situation: Situation, decision: Decision) -> bool:
    """Our protection keeps AWS from scaling in, so it falls to us to drain what is too much."""
    return situation.policy.replace and not decision.blocked_by and mix.scale_in_held_back(situation.group)


def unneeded(situation: Situation, decision: Decision, headroom: Headroom, state: State) -> list[Instance]:
    """Candidates for when the group has more than it needs and nothing to replace. As a rule, the newest first."""
    group = situation.group
    if decision.blocked_by or not situation.policy.replace:
        new = [instance for instance in (*headroom.serving, *headroom.draining) if headroom.is_new(instance)]
        return sorted(new, key=lambda instance: (-instance.launched, instance.id))
    beyond = surplus(situation, decision, headroom)
    by_zone = mix.zone_units(group) if state.suspended.az_rebalance else Counter()

    def order(instance: Instance) -> tuple[bool, int, float, str]:
        plenty = instance.market is not None and instance.weight <= beyond[instance.market]
        preferred = plenty and (not state.surge or instance.market == market_at(decision.percent))
        return not preferred, -by_zone[instance.zone], -instance.launched, instance.id

    return sorted(headroom.serving, key=order)


def choose(situation: Situation, candidates: Iterable[Instance], *, most: int, most_units: float) -> Choice:
    """Looks at no more nodes' pods than it has to. The runner's own node goes when no other is left."""
    choice, own, room = Choice(), None, most_units
    for instance in candidates:
        if len(choice.chosen) >= most:
            break
        if instance.weight > room:
            continue
        held = None if instance.draining else _held(situation, instance)
        pods = situation.pods(instance.node) if instance.node and not held and not instance.draining else ()
        blocked = min((pod for pod in pods if pod.blocker), key=lambda pod: pod.blocked_since, default=None)
        if pods and instance.node:
            held = drain.failed_lately(situation, instance.node, pods)
        if held:
            choice.obstacle = choice.obstacle or held
        elif blocked and instance.node:
            message = f"Node {instance.node.name} cannot be drained: pod {blocked} {blocked.blocker}."
            if situation.now - blocked.blocked_since < situation.policy.drain_timeout:
                choice.waiting = message
            else:
                choice.obstacle = choice.obstacle or Reason(Code.DRAIN_BLOCKED, message)
        elif any(pod.is_runner for pod in pods):
            own = instance
        else:
            choice.chosen.append(instance)
            room -= instance.weight
    if own and not choice.chosen and not choice.waiting:
        if situation.run.others_busy:
            choice.waiting = "The runner's own node goes last."
        else:
            choice.chosen.append(own)
    return choice


def _held(situation: Situation, instance: Instance) -> Reason | None:
    node = instance.node
    if instance.id in situation.run.given_up:
        return situation.run.given_up[instance.id]
    if node is None or not node.ready:
        return Reason(
            Code.NODE_NOT_READY,
            f"Instance {instance.id} is no Ready node of this cluster, so it cannot be drained. Repair or remove it.",
        )
    # Where the group protects every instance, that is to leave scale-in to a tool that drains, as we do.
    if instance.protected and not instance.protected_by_us and not situation.group.protects_all:
        cause = "is protected from scale-in by its owner"
    elif node.unschedulable:
        cause = "was cordoned by someone else"
    elif node.held_by or node.claimed_by:
        cause = f"is marked {node.held_by or node.claimed_by}"
    else:
        return None
    return Reason(Code.NODE_HELD, f"Node {node.name} ({instance.id}) {cause}, and stays until that is lifted.")
