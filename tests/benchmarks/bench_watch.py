"""The time from a notice's sending until the watch has asked for the replacement."""

import os
import statistics
import time

from tests.benchmarks.measure import Report
from tests.integration.spot.helpers import AUTO, ON_SPOT, bounds, ids, in_background, marks
from tests.support.running import run_module
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws", "--kube"]
GROUPS, NOTICES = 10, 30


def main():
    sandbox, report, waits = Sandbox(os.environ), Report(), []
    run_module("spot_queue", cluster_name="prod")
    for number in range(GROUPS):
        sandbox.create_group(f"g{number}", size=3, zones="a", distribution=ON_SPOT, tags=AUTO)
        sandbox.create_deployment(f"g{number}", group=f"g{number}", replicas=3, budget={"maxUnavailable": 1})
    sandbox.age(7200)
    sandbox.clear_calls()
    with in_background("spot_watch"):
        sandbox.wait_until(lambda: sandbox.calls(action="DescribeInstances", product=True))
        for number in range(NOTICES):
            name = f"g{number % GROUPS}"
            # Most notices arrive while the one before is still being handled.
            sandbox.wait_until(lambda name=name: bounds(sandbox, name) == (0, 3, 6) and not marks(sandbox, name))
            victim, started = ids(sandbox, name)[0], time.perf_counter()
            sandbox.interrupt(victim)
            while bounds(sandbox, name)[2] == 6:
                assert time.perf_counter() - started < 60
                time.sleep(0.03)
            waits.append(time.perf_counter() - started)
    assert not sandbox.violations()
    report.show(f"notice to request, median of {NOTICES}: seconds", statistics.median(waits))
    report.at_most("95th percentile: seconds", statistics.quantiles(waits, n=20, method="inclusive")[-1], 2)
    report.exit()


if __name__ == "__main__":
    main()
