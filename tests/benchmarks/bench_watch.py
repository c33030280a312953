"""How soon the watch asks for a replacement after a notice, and for on-demand after a failed launch."""

import os
import statistics
import time

from tests.benchmarks.measure import Report
from tests.integration.spot.helpers import AUTO, ON_SPOT, bounds, ids, in_background, marks, percent, scale
from tests.support.running import run_module
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws", "--kube"]
GROUPS, NOTICES = 10, 30
FAILED_LAUNCHES = 20


def seconds_until(condition, started):
    while not condition():
        assert time.perf_counter() - started < 90
        time.sleep(0.03)
    return time.perf_counter() - started


def after_notice(sandbox, name):
    # Most notices arrive while the one before is still being handled.
    sandbox.wait_until(lambda: bounds(sandbox, name) == (0, 3, 6) and not marks(sandbox, name))
    victim, started = ids(sandbox, name)[0], time.perf_counter()
    sandbox.interrupt(victim)
    return seconds_until(lambda: bounds(sandbox, name)[2] != 6, started)


def after_failed_launch(sandbox, name):
    """The sandbox's launch fails within the call that asks for it."""
    started = time.perf_counter()
    scale(sandbox, name, 1)
    return seconds_until(lambda: percent(sandbox, name) == 100, started)


def show(report, title, waits, most):
    report.show(f"{title}, median of {len(waits)}: seconds", statistics.median(waits))
    report.at_most("95th percentile: seconds", statistics.quantiles(waits, n=20, method="inclusive")[-1], most)


def main():
    sandbox, report = Sandbox(os.environ), Report()
    run_module("spot_queue", cluster_name="prod")
    for number in range(GROUPS):
        sandbox.create_group(f"g{number}", size=3, zones="a", distribution=ON_SPOT, tags=AUTO)
        sandbox.create_deployment(f"g{number}", group=f"g{number}", replicas=3, budget={"maxUnavailable": 1})
    for number in range(FAILED_LAUNCHES):
        sandbox.create_group(f"dry{number}", size=0, zones="a", distribution=ON_SPOT, tags=AUTO)
    sandbox.age(7200)
    sandbox.clear_calls()
    with in_background("spot_watch"):
        sandbox.wait_until(lambda: sandbox.calls(action="DescribeInstances", product=True))
        notices = [after_notice(sandbox, f"g{number % GROUPS}") for number in range(NOTICES)]
        # An idle watch is the one that would wait longest for its next look.
        sandbox.wait_until(lambda: not any(marks(sandbox, f"g{number}") for number in range(GROUPS)))
        sandbox.market(spot_capacity=0)
        launches = [after_failed_launch(sandbox, f"dry{number}") for number in range(FAILED_LAUNCHES)]
    assert not sandbox.violations()
    show(report, "notice to request", notices, 2)
    show(report, "failed launch to on-demand", launches, 5)
    report.exit()


if __name__ == "__main__":
    main()
