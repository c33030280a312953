"""Over random groups, markets and kills, the planner breaks no rule, and converges once the trouble stops.

These run on the fault simulation, with a sound network, and with more weights and larger groups than its own seeds.
"""

import os

import pytest

from tests.chaos import clusters, others
from tests.chaos.scenario import play
from tests.unit.chaos.plot import assert_safe, only

SEEDS = int(os.environ.get("PLANNER_SEEDS", 20))


def add_group(scenario):
    dice = scenario.dice
    weighted = clusters.draw_weights(dice) if dice.random() < 0.5 else ()
    return clusters.add_group(scenario, "workers", dice.randint(0, 7), weighted)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_it_breaks_no_rule_and_converges(seed):
    assert_safe(play(seed, lambda scenario: scenario.storm(add_group, rates={"kill at a write": (0.04,)})))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_round_trip_leaves_the_zones_even(seed):
    def round_trip(scenario):
        group, world = add_group(scenario), scenario.world
        scenario.options["max_simultaneous"] = scenario.dice.choice([1, 2, "all"])
        scenario.changed(group, others.ease_load(world, group))
        for wish in ("auto", "on-demand", "auto"):
            scenario.changed(group, others.set_wish(world, group, wish))
            scenario.clock.skip(5 * 3600)
            status = only(scenario.run(timeout=2400, drain_timeout=600))["status"]
            world.require(status == "settled", f"on the way to {wish}, the group is {status}")
            even = len(group.types) > 1 or not group.crowded()
            world.require(even, "rule 1: AZRebalance would now move a node undrained")

    assert_safe(play(seed, round_trip))
