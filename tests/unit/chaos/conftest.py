import pytest

from tests.chaos.scenario import Scenario
from tests.chaos.wire import connected


@pytest.fixture
def scenario():
    made = Scenario(1)
    with connected(made.wire):
        yield made
    assert not made.world.violations, "\n".join([made.world.violations[0], *made.world.story])
