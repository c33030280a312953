"""A pair of groups. Rules 2, 4 and 10 are about the two together. It knows no product code."""

import json

from tests.chaos.group import Group


class Side(Group):
    """Its `wanted` and `floor` are the pair's, less what the other side has. So a surge shows on both."""

    status = "ACTIVE"  # of the node group

    @property
    def family(self):
        return self.pair or self

    @property
    def other(self):
        return self.pair.spot if self is self.pair.source else self.pair.source

    @property
    def wanted(self):
        return self.pair.wanted - self.other.desired if self.pair else self.desired

    @wanted.setter
    def wanted(self, size):
        if self.pair:
            self.pair.wanted = size + self.other.desired

    @property
    def floor(self):
        return self.pair.floor - self.other.ready if self.pair else 0

    @floor.setter
    def floor(self, size):
        if self.pair:
            self.pair.floor = size + self.other.ready

    @property
    def least_wanted(self):
        return self.pair.source.minimum + self.pair.spot.minimum - self.other.desired

    @property
    def node_group_tags(self):
        return {key: value for key, value in self.tags.items() if self.node_group and key.startswith("nodetide/")}

    def note_doubt(self, cause, arose):
        self.family.doubt = self.family.doubt or cause * arose

    def forgive_round_trip(self):
        desired, _ = self.left_by_product
        if self.desired == desired and self.pair.surge_left:
            self.pair.wanted = min(self.pair.wanted, self.pair.desired - self.pair.surge_left)


class Pair:
    """To the judge and the scheduler, it is one group."""

    def __init__(self, world, name, source, spot):
        self.world, self.name, self.source, self.spot, self.sides = world, name, source, spot, (source, spot)
        self.wanted, self.floor, self.doubt, self.surge_left = self.desired, self.ready, "", 0
        self.types, self.weight_of, self.tags, self.family = source.types, source.weight_of, spot.tags, self
        source.pair = spot.pair = self

    @property
    def desired(self):
        return self.source.desired + self.spot.desired

    @property
    def capacity(self):
        return self.source.capacity + self.spot.capacity

    @property
    def ready(self):
        return self.source.ready + self.spot.ready

    @property
    def live(self):
        return self.source.live + self.spot.live

    @property
    def owners_maximum(self):
        return self.source.owners_maximum + self.spot.owners_maximum

    @property
    def not_coming(self):
        """What the spot group lacks is on its way only until a launch has failed."""
        spot = self.spot
        failed = spot.last_failure and spot.last_failure.time >= spot.launched_at
        return max(0, spot.desired - spot.capacity) if failed else 0

    def outlook(self, has_spot):
        refused, on_spot, _ = self.spot.outlook(has_spot)
        _, on_demand, is_full = self.source.outlook(has_spot)
        return refused, on_spot + on_demand, is_full

    @property
    def record(self):
        """What the Lease says of it, to tell the product's surge from capacity for waiting pods."""
        notes = (self.world.objects.get("lease") or {}).get("metadata", {}).get("annotations", {})
        records = (json.loads(text) for key, text in notes.items() if key.startswith("nodetide/pair-"))
        return next((each for each in records if each["spot"] == self.spot.name), {"state": ""})

    def note_doubts(self):
        """Stated limits. A resize's only receipt is the size, which the autoscaler may write too."""
        resized_at, record = max(side.resized_at for side in self.sides), self.record
        near_a_write = "intended" in record and self.world.now - resized_at < 130
        self.spot.note_doubt("another set a size close to our own write", near_a_write)
        in_a_batch = resized_at == self.world.now and self.desired > self.wanted
        self.spot.note_doubt("another set a size during a batch", in_a_batch and bool(self.spot.node_group))
        self.note_wiped_receipt()
        in_use = all(each.pods for each in self.live if each.schedulable)
        dropped = self.desired > self.wanted and "extra=" not in record["state"] and "intended" not in record
        self.spot.note_doubt(
            "pods took the successor", dropped and in_use and self.spot in self.world.autoscaler.records
        )

    def note_wiped_receipt(self):
        """AWS has taken the instance that we meant to end. Either may have come first."""
        reclaimed = any(each.reclaimed and f"end={each.id}" in self.record["state"] for each in self.spot.instances)
        self.spot.note_doubt("another's change wiped out a receipt", reclaimed)

    def resize(self, side, request):
        """The product's write."""
        world, process, more = self.world, self.world.clock.process, request["DesiredCapacity"] - side.desired
        # A run whose call to Kubernetes has just failed cannot tell that it holds the Lease.
        unsure = world.now < process.cut_off_until or process.missed_kubernetes_at > process.listed_nodes_at
        intended = self.record.get("intended", {}).get("spot" if side is self.spot else "on-demand", [None])
        has_no_lease = world.lease_holder is not process or (unsure and intended[0] != request["DesiredCapacity"])
        if has_no_lease:
            falls_back = self.spot.last_failure and (not more or (more > 0) == (side is self.source))
            world.require(falls_back, f"the Lease: {process} resized {side.name} without it, in no fallback")
            side.note_doubt("a fallback had no Lease to keep its count in", arose=True)
        elif more > 0 and "intended" not in self.record:
            world.report(world.judge.on_raise(self, more))
            world.faults["raises for waiting pods"] += 1
            self.wanted, side.asked = self.wanted + more, side.asked + more
        if more > 0 and side is self.spot and not any(each.reclaim_at for each in side.instances):
            world.require(process.knows_price, "rule 5: moved to spot at an unknown price")
        limits = f"min: {side.minimum}, max: {side.maximum}, desired: {side.desired + more}"
        side.request(
            side.desired + more, f"a user request update of AutoScalingGroup constraints to {limits}", world.now
        )
        self.left_by_product(side)
        if has_no_lease:
            self._forgive_return_to_the_record()
        world.require(process.read_at[side.name] >= side.resized_at, "rule 4: a remembered size was written back")
        world.require(self.desired >= self.wanted, "rule 4: a resize took capacity that is the autoscaler's")

    def _forgive_return_to_the_record(self):
        """A stated limit: a fallback with no Lease that undoes another's change leaves no trace of either."""
        sizes = self.record.get("sides", {}).values()
        if [desired for desired, _ in sizes] == [side.desired for side in self.sides]:
            self.wanted = min(self.wanted, self.desired - sum(surge for _, surge in sizes))

    def left_by_product(self, side):
        side.left_by_product, self.surge_left = (side.desired, 0), self.desired - self.wanted
