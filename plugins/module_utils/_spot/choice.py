"""Chooses the nodes that are to leave a group, passing over those that must not or cannot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import drain, guards, mix
from .market import Decision
from .model import ON_DEMAND, SPOT, Instance, Market, Situation, market_at
from .reasons import Code, Reason
from .roster import Roster

# For each node and hour. A successor from the same pool is often at risk too.
MOST_REBALANCES = 2


@dataclass
class Choice:
    chosen: list[Instance] = field(default_factory=list)
    waiting: str = ""  # why one that was passed over can go soon
    obstacle: Reason | None = None  # why one cannot


def misplaced(situation: Situation, decision: Decision, roster: Roster) -> list[Instance]:
    """The instances that could do with replacing, those of the fullest zones first."""
    if not situation.policy.replace:
        return []
    group = situation.group
    beyond = surplus(situation, decision, roster)
    dear = situation.quote.dear_pools

    def in_wrong_market(instance: Instance) -> bool:
        if instance.market is None or instance.weight > beyond[instance.market]:
            return False
        if instance.market == market_at(decision.percent):
            return beyond[SPOT if instance.market == ON_DEMAND else ON_DEMAND] < 0
        return instance.market == ON_DEMAND or not decision.keeps_spot or (instance.type, instance.zone) in dear

    staying = (*roster.serving, *roster.idle, *roster.arriving)
    rebalances = group.rebalanced < MOST_REBALANCES * len(group.instances)
    wanted = [instance for instance in staying if (instance.at_risk and rebalances) or in_wrong_market(instance)]
    if len(wanted) < 2:
        return wanted
    held = mix.zone_units(group)
    depth = {}
    for instance in sorted(wanted, key=lambda instance: (instance.launched, instance.id)):
        depth[instance.id] = held[instance.zone]
        held[instance.zone] -= instance.weight
    return sorted(wanted, key=lambda each: (not each.at_risk, -depth[each.id], each.launched, each.id))


def surplus(situation: Situation, decision: Decision, roster: Roster) -> dict[Market, int]:
    """Capacity beyond each market's target, once those that are leaving have left."""
    beyond = mix.excess(situation.group, decision.percent, roster.base)
    for instance in (*roster.doomed, *roster.draining):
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


def sheds(situation: Situation, decision: Decision) -> bool:
    """Our protection keeps AWS from scaling in, so it falls to us to drain what is too much."""
    return situation.policy.replace and not decision.undecided and guards.hold_back_scale_in(situation.group)


def spares(situation: Situation, decision: Decision, roster: Roster, *, extra: int) -> list[Instance]:
    """Candidates for when the group has more than it needs and nothing to replace. As a rule, the newest first."""
    group = situation.group
    if decision.undecided or not situation.policy.replace:
        new = [instance for instance in (*roster.serving, *roster.draining) if roster.is_new(instance)]
        return sorted(new, key=lambda instance: (-instance.launched, instance.id))
    beyond = surplus(situation, decision, roster)
    held = mix.zone_units(group) if decision.state.no_rebalance else Counter()

    def order(instance: Instance) -> tuple[bool, int, float, str]:
        plenty = instance.market is not None and instance.weight <= beyond[instance.market]
        preferred = plenty and (not extra or instance.market == market_at(decision.percent))
        return not preferred, -held[instance.zone], -instance.launched, instance.id

    return sorted(roster.serving, key=order)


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
    if instance.protected and not instance.guarded and not situation.group.protects_all:
        cause = "is protected from scale-in by its owner"
    elif node.unschedulable:
        cause = "was cordoned by someone else"
    elif node.held_by or node.claimed_by:
        cause = f"is marked {node.held_by or node.claimed_by}"
    else:
        return None
    return Reason(Code.NODE_HELD, f"Node {node.name} ({instance.id}) {cause}, and stays until that is lifted.")
