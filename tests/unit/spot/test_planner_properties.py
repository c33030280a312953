"""Over random groups, markets and failures, the planner breaks no rule, and converges once the trouble stops."""

import os
import random
from dataclasses import replace

import pytest

from tests.unit.spot.world import World

SEEDS = int(os.environ.get("PLANNER_SEEDS", 300))


def disturb(world):
    dice = world.dice
    if dice.random() > 0.15:
        return
    serving = [each for each in world.instances.values() if each.serving]
    match dice.randrange(10):
        case 0:
            world.spot_available = not world.spot_available
        case 1:
            world.price = dice.choice([None, 30, 30, 79, 81, 95])
        case 2:
            world.scale(world.weights[0] * dice.randint(1, 2))
        case 3:
            world.scale(-1)
        case 4:
            world.interrupt()
        case 5 if serving:
            world.stuck ^= {dice.choice(serving).id}
        case 6:
            world.nodes_join = dice.random() < 0.7
        case 7:
            world.reachable = dice.random() < 0.7
        case 8:
            world.policy = replace(world.policy, wish=dice.choice(["auto", "auto", "on-demand", None]))
        case 9 if serving and not (chosen := dice.choice(serving)).protected:
            world.change(chosen.id, protected=True)
            world.owners_protected.add(chosen.id)


def calm(world, wish):
    world.spot_available = world.nodes_join = world.reachable = True
    world.price, world.policy = 30, replace(world.policy, wish=wish)
    world.stuck.clear()
    for name in world.owners_protected & world.instances.keys():
        world.change(name, protected=False)
    world.owners_protected.clear()
    for _ in range(10):
        world.advance()
    world.now += 5 * 3600


@pytest.mark.parametrize("seed", range(SEEDS))
def test_it_breaks_no_rule_and_converges(seed):
    dice = random.Random(seed)
    world = World(dice)
    for _ in range(12):
        world.run(lambda: disturb(world), killed=lambda: dice.random() < 0.04, ticks=dice.choice([3, 60]))
        for _ in range(dice.choice([3, 15])):
            disturb(world)
            world.advance()

    wish = dice.choice(["auto", "auto", "on-demand", None])
    calm(world, wish)
    world.run()
    if not world.exact:
        world.shrink_to_wanted()
    calm(world, wish)  # a stall that the first run came upon
    last = world.run()

    # An opted-out group whose nodes fit no percentage keeps its protection, and says so.
    exposed = not wish and any(each.guarded for each in world.instances.values())
    if exposed:
        assert world.units("on-demand") != world.target("on-demand") or world.units() > world.desired
    assert (last.status, last.steps) == ("settled" if wish else "blocked" if exposed else "skipped", ())
    assert world.percent == {"auto": world.share, "on-demand": 100, None: world.percent}[wish]
    assert world.desired == world.wanted
    assert (world.maximum, world.suspended) == (world.owners_maximum, world.owners_suspended)
    for each in world.instances.values():
        assert (each.node.unschedulable, each.node.pinned) == (False, False)
        assert exposed or not (each.protected or each.guarded)
    if wish and world.weights == (1,):
        assert world.units("on-demand") == world.target("on-demand")
    assert world.run().steps == ()


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_a_round_trip_leaves_the_zones_even(seed):
    world = World(random.Random(seed))
    for wish in ("auto", "on-demand", "auto"):
        calm(world, wish)
        assert world.run(ticks=400).status == "settled"
        held = world.zone_units().values()
        if not world.owners_suspended and len(world.weights) == 1:
            assert max(held) - min(held) <= world.weights[0], "rule 1: AZRebalance would now move a node undrained"
