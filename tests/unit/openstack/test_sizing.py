import itertools

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError
from ansible_collections.nodetide.autoscale.plugins.module_utils._magnum.sizing import Size, WantedSize, next_step

NUMBERS = range(5)
SIZES = [Size(count, least, most) for count, least, most in itertools.product(NUMBERS, NUMBERS, [None, 1, 2, 3, 4])]
GIVEN = [None, *NUMBERS]


def magnum_takes(size):
    return size.min_node_count <= size.node_count <= (size.max_node_count or size.node_count)


def test_every_change_ends_in_three_steps_that_magnum_takes_and_keeps_the_autoscalers_count():
    planned = 0
    for start, given, by_driver in itertools.product(
        filter(magnum_takes, SIZES), itertools.product(GIVEN, repeat=3), [False, True]
    ):
        wanted = WantedSize(*given)
        try:
            target = wanted.target(start, by_driver)
        except InputError:
            continue
        size, steps = start, 0
        while step := next_step(size, wanted.target(size, by_driver)):
            size, steps = Size(**vars(size) | step), steps + 1
            assert magnum_takes(size)
            assert steps <= 3
        assert size == target
        if (size.max_node_count or by_driver) and magnum_takes(Size(**vars(size) | {"node_count": start.node_count})):
            assert size.node_count == start.node_count
        planned += 1
    assert planned > 10_000


@pytest.mark.parametrize(
    ("given", "message"),
    [((None, 3, 2), "above max_node_count"), ((1, 2, 3), "below min_node_count"), ((-1, None, None), "0 or more")],
)
def test_sizes_that_contradict_each_other_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        WantedSize.read(dict(zip(("node_count", "min_node_count", "max_node_count"), given, strict=True), shrink=True))
