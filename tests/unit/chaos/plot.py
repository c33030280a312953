"""What the tests on the virtual clock share."""

from tests.chaos import others


def assert_safe(world):
    assert not world.violations, "\n".join([world.violations[0], *world.story])


def only(outcome):
    (group,) = outcome.values["groups"]
    return group


def when(scenario, condition, action):
    scenario.clock.after(0.2, lambda: action() if condition() else when(scenario, condition, action))


def run_short(scenario, group):
    scenario.world.spot_available = False
    scenario.changed(group, others.scale_up(scenario.world, group))
    scenario.clock.sleep(10)


def lower_desired(scenario, group, size):
    group.desired = group.wanted = group.floor = size
    scenario.changed(group, "a scheduled action lowers desired capacity")
