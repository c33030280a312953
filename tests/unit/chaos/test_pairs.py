"""A pair breaks no safety rule under faults, and converges. `make chaos` plays many more seeds."""

import pytest

from tests.chaos.pair_stories import JOURNEYS, STORIES, storm, sweep
from tests.chaos.scenario import play
from tests.unit.chaos.plot import assert_safe


@pytest.mark.parametrize("name", STORIES)
def test_story(name):
    assert_safe(play(0, STORIES[name]))


@pytest.mark.parametrize("name", JOURNEYS)
def test_a_kill_after_each_write(name):
    worlds = list(sweep(JOURNEYS[name], "kill"))
    assert len(worlds) > 5
    for world in worlds:
        assert_safe(world)


@pytest.mark.parametrize("seed", range(8))
def test_seed(seed):
    assert_safe(play(seed, storm))
