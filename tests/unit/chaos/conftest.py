import pytest

from tests.chaos.scenario import Scenario
from tests.chaos.wire import connected
from tests.unit.chaos.plot import assert_safe


@pytest.fixture
def scenario():
    made = Scenario(1)
    with connected(made.wire):
        yield made
    assert_safe(made.world)
