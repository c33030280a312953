"""Rule 3, and the Lease."""

import json
import subprocess
import sys

import pytest

from tests.integration.spot.helpers import (
    AUTO,
    ON_SPOT,
    bounds,
    cordoned,
    in_background,
    lease_path,
    marks,
    only_group,
    percent,
    result_of,
    switch,
    writes,
)
from tests.support.running import CHECKOUT


def run_all(jobs):
    command = [sys.executable, "-m", "tests.integration.spot.killer"]
    return json.loads(subprocess.check_output(command, input=json.dumps(jobs).encode(), cwd=CHECKOUT, timeout=900))


@pytest.mark.parametrize("goal", ["spot", pytest.param("on-demand", marks=pytest.mark.slow)])
def test_killed_after_each_write_in_turn_the_next_run_ends_clean(sandbox, goal):
    # Each write gets a cluster of its own. One group of fixed size over two zones makes every kind of write.
    sandbox.settings(replacement_scales_in=True)  # under which AWS ends any new node that is not protected
    start = {"kind": "configuration", "tags": AUTO}
    if goal == "on-demand":
        start = {"distribution": ON_SPOT, "tags": {"nodetide/market": "on-demand"}}

    def make(names):
        for name in names:
            sandbox.create_group(name, cluster=name, size=1, min_size=1, max_size=1, wait=False, **start)
        for name in names:
            sandbox.wait_for_group(name)
            sandbox.create_deployment(name, group=name, replicas=1, budget={"maxUnavailable": 1})

    make(["whole"])
    count = run_all([["whole", 0]])["whole"]["writes"]
    assert count > 20
    names = [f"killed-{write}" for write in range(1, count + 1)]
    make(names)

    first = run_all([[name, write] for write, name in enumerate(names, 1)])
    # A Lease renewal or a retry can shift the last few writes.
    assert [first[name] for name in names[:-3]] == [None] * (count - 3)
    sandbox.age(60)
    second = run_all([[name, 0] for name in names])

    sandbox.age(10)
    for name in names:
        assert only_group(second[name])["status"] == "settled", name
        assert (sandbox.markets(name), bounds(sandbox, name), marks(sandbox, name)) == ({goal: 1}, (1, 1, 1), []), name
        assert percent(sandbox, name) == (0 if goal == "spot" else 100)
    assert writes(sandbox).count("TerminateInstanceInAutoScalingGroup") == count + 1


def test_a_run_that_finds_the_lease_held_writes_nothing_until_it_expires(sandbox):
    sandbox.create_group("web", size=1, zones="a", tags=AUTO)
    sandbox.create_deployment("shop", group="web", replicas=1, annotations={"sandbox/stop-seconds": "8"})
    with in_background("spot_switch"):
        sandbox.wait_until(lambda: cordoned(sandbox, "web"))
    sandbox.clear_calls()
    lease = sandbox.kube.get(lease_path())

    result = switch()

    assert (result["changed"], result["failed"], only_group(result)["reason"]) == (False, False, "lease_held")
    assert lease["spec"]["holderIdentity"] in result["warnings"][0]
    assert (writes(sandbox), sandbox.kube.get(lease_path())) == ([], lease)
    sandbox.age(60)
    assert only_group(switch())["status"] == "settled"


def test_two_runs_at_once_replace_each_node_once(sandbox):
    sandbox.create_group("web", size=2, zones="a", tags=AUTO)
    with in_background("spot_switch") as one, in_background("spot_switch") as other:
        results = [result_of(one), result_of(other)]
    assert sorted(result["changed"] for result in results) == [False, True]
    assert (sandbox.markets("web"), writes(sandbox).count("TerminateInstanceInAutoScalingGroup")) == ({"spot": 2}, 2)
