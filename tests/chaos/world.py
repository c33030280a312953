"""Groups, their instances and nodes, and what AWS and Kubernetes do with them unasked. It knows no product code."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field

from tests.chaos.clock import START, Clock

STEP = 5
BOOT, JOIN, SHUTDOWN, NOTICE = 10, 25, 20, 120
# How long AWS puts up with a wrong mix or uneven zones.
REPLACES_AFTER = 120
NO_SPOT = "Could not launch Spot Instances. InsufficientInstanceCapacity - There is no Spot capacity available."
NO_ON_DEMAND = "Could not launch On-Demand Instances. VcpuLimitExceeded - You have requested more vCPU capacity."


@dataclass(eq=False)
class Instance:
    id: str
    group: "Group"
    zone: str
    spot: bool
    launched: float
    state: str = "Pending"  # then InService, Terminating
    protected: bool = False
    tags: dict = field(default_factory=dict)
    ended: float | None = None
    reclaim_at: float | None = None
    reclaimed: bool = False
    exposed_since: float | None = None
    exposed_by: object = None  # the run whose write left it at AWS's mercy
    # Its node
    joined: bool = False
    unschedulable: bool = False
    annotations: dict = field(default_factory=dict)
    labels: dict = field(default_factory=dict)
    version: int = 1
    pods: dict = field(default_factory=dict)  # name: when it will be gone, once evicted
    held_by: str = ""  # what refuses evictions: budget or webhook
    owners_marks: set = field(default_factory=set)  # protection, cordon, annotation

    @property
    def schedulable(self):
        return self.joined and not self.unschedulable

    @property
    def lingers(self):
        """While Terminate is suspended, a group neither removes nor replaces an instance that has died."""
        return self.reclaimed and "Terminate" in self.group.suspended


@dataclass(eq=False)
class Group:
    name: str
    zones: list
    desired: int
    minimum: int
    maximum: int
    percent: int | None  # None: a plain launch template
    base: int
    suspended: set
    tags: dict
    configured: bool = False  # a launch configuration, in place of the plain template
    instances: list = field(default_factory=list)
    failed_at: float = 0
    foreign_at: float = 0  # the last change that was not the product's
    resized_at: float = 0  # by the autoscaler or the owner
    last_look: float = 0  # when the product last read this group by name
    looked_at_by: object = None
    floor: int = 0  # the Ready capacity that rule 2 defends
    doubt: str = ""  # what happened, after which the group may rightly end up larger than `wanted`
    opted_out: bool = False  # at any time

    def __post_init__(self):
        self.wanted, self.share = self.desired, (self.percent or 0) % 100
        self.owners_maximum, self.owners_suspended = self.maximum, set(self.suspended)

    @property
    def live(self):
        return [each for each in self.instances if each.state != "Terminating"]

    @property
    def ready(self):
        return sum(each.joined for each in self.instances)

    def surplus(self, *, spot):
        base = min(self.base, self.desired)
        on_demand = base + math.ceil((self.desired - base) * (100 if self.percent is None else self.percent) / 100)
        return sum(each.spot == spot for each in self.live) - (self.desired - on_demand if spot else on_demand)

    def note_doubt(self, cause, arose):
        self.doubt = self.doubt or cause * arose

    def in_zone(self, zone):
        return sum(each.zone == zone for each in self.live)

    def at_mercy(self):
        """What AWS may remove by itself for its market. Too many in all are too many in one market."""
        too_many = {spot: self.surplus(spot=spot) > 0 for spot in (True, False)}
        able = "Terminate" not in self.suspended
        return [each for each in self.live if able and too_many[each.spot] and not each.protected]

    def crowded(self):
        """What AZRebalance may remove."""
        if self.suspended & {"AZRebalance", "Terminate"}:
            return []
        fewest = min(map(self.in_zone, self.zones))
        return [each for each in self.live if not each.protected and self.in_zone(each.zone) > fewest + 1]


class World:
    def __init__(self, dice):
        self.dice, self.clock, self.ids = dice, Clock(), itertools.count(1)
        self.groups, self.instances, self.activities, self.processes = {}, {}, [], []
        self.spot_price, self.price_known, self.spot_available, self.nodes_join = 0.03, True, True, True
        self.on_demand_available = True
        self.objects, self.lease_holder, self.templates = {}, None, set()
        self.story, self.violations, self.excluded = [], [], []
        self.revision, self.faults = 0, Counter()

    @property
    def now(self):
        return self.clock.now

    def tell(self, line):
        self.story.append(f"{self.now - START:8.2f} {line}")

    def require(self, holds, breach):
        if not holds:
            self.violations.append(breach)
            self.tell(f"!!! {breach}")

    def add(self, group):
        self.groups[group.name] = group
        self._scale_out(group)
        for each in group.instances:
            each.launched -= 7200
            each.state, each.joined = "InService", True
            self.land_pod(each)
        self.activities.clear()
        group.floor = group.ready

    def step(self):
        for group in self.groups.values():
            for each in list(group.instances):
                self._advance(each)
            self._scale_out(group)
            self._replace(group)
            if group.desired == group.wanted:
                group.floor = max(group.floor, min(group.ready, group.wanted))

    def land_pod(self, instance):
        instance.pods[f"pod-{next(self.ids)}"] = None

    def end(self, instance):
        instance.state, instance.ended, instance.joined, instance.pods = "Terminating", self.now, False, {}
        self.revision += 1

    def lose(self, instance):
        """By another's hand."""
        group = instance.group
        self.end(instance)
        group.floor, group.foreign_at = min(group.floor, group.ready), self.now

    def in_last_look(self, group):
        """A stated limit: nothing guards the round trip between the product's last look and its write."""
        return self.now - group.last_look < 1

    def _advance(self, each):
        age = self.now - each.launched
        if each.state == "Terminating":
            if self.now - each.ended >= SHUTDOWN and not each.lingers:
                each.group.instances.remove(each)
                self.revision += 1
        elif each.reclaim_at and self.now >= each.reclaim_at and not self.in_last_look(each.group):
            self.tell(f"AWS reclaims {each.id}")
            each.reclaimed = True
            self.lose(each)
        elif each.state == "Pending" and age >= BOOT:
            each.state = "InService"
            self.revision += 1
        elif not each.joined and age >= JOIN and self.nodes_join and not self.in_last_look(each.group):
            self.tell(f"{each.id} joins")
            each.joined = True
        each.pods = {name: gone for name, gone in each.pods.items() if gone is None or gone > self.now}
        if each.schedulable and len(each.pods) < 2 and self.dice.random() < 0.5:
            self.land_pod(each)

    def _scale_out(self, group):
        while len(group.live) + sum(each.lingers for each in group.instances) < group.desired and self._launch(group):
            pass

    def _launch(self, group):
        spot = group.surplus(spot=False) >= 0
        if not (self.spot_available if spot else self.on_demand_available):
            if self.now - group.failed_at >= 30:
                group.failed_at = self.now
                self.activities.append((self.now, group.name, None, NO_SPOT if spot else NO_ON_DEMAND))
                self.tell(f"AWS finds no {'spot' if spot else 'on-demand'} for {group.name}")
            return False
        zone = min(self.dice.sample(group.zones, len(group.zones)), key=group.in_zone)
        new = Instance(f"i-{next(self.ids):08x}", group, zone, spot, self.now)
        group.instances.append(new)
        self.instances[new.id] = new
        self.activities.append((self.now, group.name, new.id, ""))
        self.tell(f"AWS launches {new.id} in {group.name}, {zone}, {'spot' if spot else 'on-demand'}")
        self.revision += 1
        return True

    def _replace(self, group):
        """Scale-in comes at once. Neither it nor a replacement drains."""
        exposed, overfull = group.at_mercy(), len(group.live) > group.desired
        for each in group.live:
            each.exposed_since = (each.exposed_since or self.now) if each in exposed else None
            each.exposed_by = each.exposed_by if each in exposed else None
        due = [each for each in exposed if overfull or self.now - each.exposed_since >= REPLACES_AFTER]
        if not due or self.in_last_look(group) or not (overfull or due[0].spot or self.spot_available):
            return
        victim = due[0]
        self.tell(f"AWS removes {victim.id} by itself")
        if victim.pods and victim.exposed_by:
            self.require(False, f"rule 1: AWS removed {victim.id} undrained, because of {victim.exposed_by}")
        group.note_doubt("AWS removed a node during a batch", group.desired != group.wanted)
        self.lose(victim)
