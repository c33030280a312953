"""Holds each entry in the savings ledger against the time that the instances really ran."""

from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.savings.encoding import decode
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.savings.ledger import Cause, total

from tests.chaos.aws import LONGEST_LAG


def audit(world, config_map):
    ledger = decode(config_map["data"]["ledger.json"])
    used = total(usage for day in ledger.days for usage in day.groups.values())
    lives = [(each.launched, each.ended or world.now) for each in world.instances.values()]
    ran = sum(max(0, min(end, ledger.through) - max(start, ledger.since)) for start, end in lives)
    # An entry made from a stale listing may misplace a launch or an end by that listing's age.
    leeway = (LONGEST_LAG + 1) * sum(ledger.since - LONGEST_LAG < at < world.now for life in lives for at in life)
    booked = used.spot_seconds + used.on_demand_seconds
    owned_up = any(gap.cause != Cause.PRICE_UNKNOWN for gap in ledger.gaps)
    world.require(booked <= ran + leeway, f"the ledger has {booked} s, and instances ran {ran:.0f} s")
    world.require(owned_up or booked >= ran - leeway, f"the ledger has {booked} s of {ran:.0f} s, and shows no gap")
