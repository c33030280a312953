"""Counts calls and bytes, which a busy machine does not change."""

import cProfile
import tracemalloc

from tests.scheduling.fleet import plan, read_fleet


def calls_to_plan(groups):
    cluster = read_fleet(groups)
    with cProfile.Profile() as profile:
        assert plan(cluster, groups) == {"no": groups, "fits": groups}
    return sum(entry.callcount for entry in profile.getstats())


def test_the_work_grows_in_step_with_the_cluster():
    assert calls_to_plan(63) <= 1.1 * 3 * calls_to_plan(21)


def test_a_pod_takes_under_2_kb_with_its_share_of_the_nodes_and_indexes():
    read_fleet(1)  # loads the SDK
    tracemalloc.start()
    try:
        plan(read_fleet(20), 20)
        assert tracemalloc.get_traced_memory()[1] / (20 * 50) < 2000
    finally:
        tracemalloc.stop()
