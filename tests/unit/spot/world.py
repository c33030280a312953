"""A small model of one group, its nodes and AWS's own behaviour, which checks the safety rules as it goes."""

import itertools
import math
from collections import Counter
from dataclasses import replace

from ansible_collections.nodetide.autoscale.plugins.module_utils._spot import state, steps
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.model import (
    Group,
    Instance,
    Interruption,
    Launch,
    Node,
    Pod,
    Quote,
    Run,
    Situation,
)
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.planner import plan
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.policy import Limit, Policy
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.reasons import Code, Reason

TICK = 20
NO_SPOT = "Could not launch Spot Instances. InsufficientInstanceCapacity - There is no Spot capacity available."


class World:
    def __init__(self, dice):
        self.dice, self.now, self.ids = dice, 1_800_000_000, itertools.count(1)
        self.zones = tuple("abc"[: dice.randint(1, 3)])
        self.weights = dice.choice([(1,), (1,), (1,), (2,), (1, 2, 4)])
        self.desired = dice.randint(0, 7) * self.weights[0]
        self.minimum = dice.choice([0, self.desired])
        self.maximum = self.owners_maximum = self.desired + dice.choice([0, 4])
        self.on_demand_base = dice.choice([0, 0, 1, 2]) * self.weights[0]
        self.percent = dice.choice([100, 100, 0, 25, 50])
        self.share = self.percent % 100
        self.owners_suspended = dice.choice([set(), {"AZRebalance"}])
        self.suspended = set(self.owners_suspended)
        limit = dice.choice([Limit(1), Limit(2), Limit(100, relative=True)])
        self.policy = Policy("auto", max_simultaneous=limit, pause=dice.choice([0, 60]), drain_timeout=100)
        self.price, self.spot_available, self.nodes_join, self.reachable = 30, True, True, True
        self.instances, self.pods, self.stuck, self.owners_protected = {}, Counter(), set(), set()
        self.launches, self.interruptions, self.tag, self.log = [], [], None, []
        self.wanted = self.desired  # by the autoscaler
        self.exact = True  # nothing has happened after which the group may rightly end up larger than that
        self.floor = 0
        while self._short():
            self._launch()
        self.now += 7200
        self.advance()
        self.pods.update(dict.fromkeys(self.instances, 2))

    # What AWS and Kubernetes do

    def advance(self):
        self.now += TICK
        for each in list(self.instances.values()):
            age = self.now - each.launched
            if each.noticed_at and self.now - each.noticed_at >= 120:
                self._reclaim(each)
            elif age >= 3 * TICK and not (each.node and each.node.ready):
                node = replace(each.node or Node(each.id), ready=self.nodes_join)
                self.change(each.id, in_service=True, node=node)
            elif age >= TICK:
                self.change(each.id, in_service=True)
        while self._short() and self._launch():
            pass
        self.floor = max(self.floor, min(self.ready(), self.wanted)) if self.desired == self.wanted else self.floor

    def _short(self):
        return self.units() < self.desired

    def units(self, market=None):
        return sum(each.weight for each in self.instances.values() if market in (None, each.market))

    def ready(self):
        return sum(each.weight for each in self.instances.values() if each.node and each.node.ready)

    def target(self, market):
        base = min(self.on_demand_base, self.desired)
        on_demand = base + math.ceil((self.desired - base) * self.percent / 100)
        return on_demand if market == "on-demand" else self.desired - on_demand

    def _launch(self):
        market = "on-demand" if self.units("on-demand") < self.target("on-demand") else "spot"
        if market == "spot" and not self.spot_available:
            self.launches = [*self.launches[-20:], Launch(self.now, failure=NO_SPOT)]
            return False
        held = self.zone_units()
        zone = min(self.dice.sample(self.zones, len(self.zones)), key=held.__getitem__)
        name, weight = f"i-{next(self.ids):x}", self.dice.choice(self.weights)
        self.instances[name] = Instance(name, "m5.large", zone, market, self.now, weight, in_service=False)
        self.launches.append(Launch(self.now, market=market))
        return True

    def zone_units(self):
        return {zone: sum(each.weight for each in self.instances.values() if each.zone == zone) for zone in self.zones}

    def change(self, name, **changes):
        self.instances[name] = replace(self.instances[name], **changes)

    def change_node(self, name, **changes):
        self.change(name, node=replace(self.instances[name].node, **changes))

    def remove(self, name):
        self.floor = min(self.floor, self.ready() - self.instances.pop(name).weight)
        self.stuck.discard(name)
        self._reschedule(self.pods.pop(name, 0))

    def _reschedule(self, count):
        homes = [each.id for each in self.instances.values() if each.serving]
        self.pods.update(self.dice.choices(homes, k=count) if homes else ())

    def at_aws_mercy(self):
        """Nodes with pods that AWS could now remove by itself, for having too much of their market."""
        return [
            each.id
            for each in self.instances.values()
            if self.pods[each.id]
            and not each.protected
            and self.units(each.market) - each.weight >= self.target(each.market)
        ]

    # What others do

    def scale(self, change):
        if change > 0 and self.desired + change <= self.maximum and self.wanted + change <= self.owners_maximum:
            self.desired += change
            self.wanted += change
        elif change < 0 and (serving := [each for each in self.instances.values() if each.serving]):
            victim = self.dice.choice(serving)
            if self.wanted - victim.weight >= self.minimum:
                self.exact &= self.desired == self.wanted
                self.desired -= victim.weight
                self.wanted -= victim.weight
                self.remove(victim.id)
                self.floor = min(self.floor, self.wanted)

    def shrink_to_wanted(self):
        """The autoscaler removes what we kept in doubt."""
        for each in list(self.instances.values()):
            if self.desired - each.weight >= self.wanted:
                self.desired -= each.weight
                self.remove(each.id)
        self.desired = self.wanted

    def interrupt(self):
        spot = [each for each in self.instances.values() if each.market == "spot" and not each.noticed_at]
        if spot:
            victim = self.dice.choice(spot)
            if self.dice.random() < 0.5:
                self.interruptions.append(Interruption(self.now, self.now - victim.launched))
                self.change(victim.id, noticed_at=self.now)
            else:
                self._reclaim(victim)

    def _reclaim(self, victim):
        time = victim.noticed_at or self.now
        notice = Interruption(time, time - victim.launched)
        self.interruptions = [each for each in self.interruptions if each != notice]
        self.interruptions.append(replace(notice, reclaimed_id=victim.id))
        self.remove(victim.id)

    # What the product sees and does

    def situation(self, run):
        instances = [each if self.reachable else replace(each, node=None) for each in self.instances.values()]
        group = Group(
            "workers", self.desired, self.minimum, self.maximum, self.zones, self.percent, self.on_demand_base,
            instances=tuple(instances), suspended=frozenset(self.suspended), launches=tuple(self.launches),
            interruptions=tuple(self.interruptions), state=self.tag and state.decode(self.tag),
        )  # fmt: skip
        return Situation(
            group, self.policy, Quote(self.price), self.now, run,
            left_alone=None if self.policy.wish else Reason(Code.NOT_TAGGED, ""),
            restraint=None if self.reachable else Reason(Code.KUBERNETES_UNREACHABLE, ""),
            pods=self._pods_on,
        )  # fmt: skip

    def _pods_on(self, node):
        blocker = "is held by a budget" if node.name in self.stuck else ""
        return tuple(Pod("shop", f"pod-{n}", blocker=blocker) for n in range(self.pods[node.name]))

    def run(self, disturb=lambda: None, killed=lambda: False, ticks=150):
        """One run of the product. Returns its last plan, or None if it was killed."""
        given_up, started = {}, self.now
        for tick in range(ticks + 3):
            current = plan(self.situation(Run(started, closing=tick >= ticks, given_up=given_up)))
            for step in current.steps:
                exposed = set(self.at_aws_mercy())
                self.log.append((self.now, step))
                self._apply(step, given_up)
                self._check_exposure(step, exposed)
                if killed():
                    return None
            if current.status != "in_progress":
                break
            disturb()
            self.advance()
        return current

    def _check_exposure(self, step, before):
        newly = set(self.at_aws_mercy()) - before
        if not isinstance(step, steps.Evict):
            assert not newly, f"rule 1: {step} lets AWS remove {newly} undrained"

    def _apply(self, step, given_up):
        match step:
            case steps.SaveState(saved):
                self.tag = saved and state.encode(saved)
                assert len(self.tag or "") <= 256
            case steps.Guard(ids, on):
                assert not self.owners_protected & set(ids), "rule 3: the owner's protection"
                for name in ids:
                    assert self.instances[name].in_service
                    self.change(name, protected=on, guarded=on)
            case steps.Suspend(process, on):
                assert process not in self.owners_suspended, "rule 3: the owner's suspension"
                (self.suspended.add if on else self.suspended.discard)(process)
            case steps.MoveLever(percent):
                assert percent in (100, self.share) or not self.policy.wish
                assert self.price is not None or percent == 100 or not self.policy.wish, "rule 5"
                self.percent = percent
            case steps.Resize(change, maximum):
                self.desired, self.maximum = self.desired + change, maximum
                assert max(self.minimum, self.wanted) <= self.desired <= self.maximum, "rule 4"
            case steps.Terminate(name, decrement):
                self._terminate(self.instances[name], decrement)
            case steps.Cordon(node, on):
                assert (self.instances[node.name].node.cordoned_at is None) == on
                self.change_node(node.name, unschedulable=on, cordoned_at=self.now if on else None)
            case steps.Pin(node, on):
                self.change_node(node.name, pinned=on)
            case steps.Evict(node, _) if node.name not in self.stuck:
                leaving = math.ceil(self.pods[node.name] * 0.7)
                self.pods[node.name] -= leaving
                self._reschedule(leaving)
            case steps.GiveUp(name, reason):
                given_up[name] = reason

    def _terminate(self, victim, decrement):
        assert self.reachable, "rule 6"
        assert not self.pods[victim.id], "rule 1"
        assert victim.node is None or victim.node.unschedulable, "rule 1: pods could still land there"
        if not victim.noticed_at:
            assert victim.id not in self.owners_protected
            if victim.node and victim.node.ready:
                assert self.ready() - victim.weight >= self.floor, "rule 2"
        self.desired -= decrement
        assert self.desired >= max(self.minimum, self.wanted), "rule 4"
        self.remove(victim.id)
