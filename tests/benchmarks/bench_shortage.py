"""How long a pod waits in a spot shortage: with a watch beside cluster-autoscaler, and with the autoscaler alone.

No clock is sped up. The two run at the same time, each in a sandbox of its own: an autoscaler grows one group in each
scan, and reads all groups again after a withdrawal, so with a shared one each would change the other's time.
"""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.measure import Report
from tests.integration.spot.helpers import AUTO, ON_SPOT, in_background
from tests.support.running import CHECKOUT, run_module
from tests.support.sandbox import Sandbox

SANDBOX = []
BOOT_SECONDS = 5
# Seconds after the autoscaler's first scan. They lie evenly over its 60 s cache, and over the 10 s between its scans.
PHASES = (5, 17, 29, 41, 53)
GROUP = {"zones": "a", "autoscaled": True}
CAPACITY_TYPE = "eks.amazonaws.com/capacityType"


def with_a_watch(sandbox, phase):
    run_module("spot_queue", cluster_name="prod")
    sandbox.create_group("spot", size=1, distribution=ON_SPOT, tags=AUTO, **GROUP)
    with in_background("spot_watch"):
        sandbox.wait_until(lambda: sandbox.calls(action="DescribeInstances", product=True))
        seconds = seconds_waited(sandbox, phase)
    assert sandbox.markets("spot") == {"spot": 1, "on-demand": 1}
    return seconds


def autoscaler_alone(sandbox, phase):
    # The label makes the groups dissimilar. Otherwise balancing would overrule the priorities.
    sandbox.create_group("spot", size=1, distribution=ON_SPOT, labels={CAPACITY_TYPE: "SPOT"}, **GROUP)
    sandbox.create_group("steady", size=0, labels={CAPACITY_TYPE: "ON_DEMAND"}, **GROUP)
    seconds = seconds_waited(sandbox, phase, priorities={50: ["spot"], 10: [".*"]})
    assert (sandbox.markets("spot"), sandbox.markets("steady")) == ({"spot": 1}, {"on-demand": 1})
    return seconds


def seconds_waited(sandbox, phase, priorities=None):
    sandbox.create_deployment("shop", replicas=1, requests={"cpu": "1500m"})
    sandbox.settings(boot_seconds=BOOT_SECONDS)
    sandbox.market(spot_capacity=0)
    sandbox.autoscaler.start(priorities=priorities)
    time.sleep(phase)
    started = time.perf_counter()
    sandbox.scale_deployment("shop", 2)
    sandbox.autoscaler.wait_until(lambda: len(sandbox.running_pods("shop")) == 2, what="the second pod")
    seconds = time.perf_counter() - started
    assert sandbox.autoscaler.writes()[0] == ("spot", 2), "the autoscaler asks for spot first"
    assert not sandbox.violations()
    return seconds


SIDES = {side.__name__: side for side in (with_a_watch, autoscaler_alone)}


def sample(side):
    sandbox, waits = Sandbox(), []
    for phase in PHASES:
        sandbox.reset()
        waits.append(SIDES[side](sandbox, phase))
        print(f"{side}, {phase} s after the first scan: {waits[-1]:.1f} s", file=sys.stderr, flush=True)
    print(json.dumps([sandbox.autoscaler.kind, waits]))


def in_a_sandbox(side):
    command = [CHECKOUT / "tests/sandbox/run", "--aws", "--kube", "--", sys.executable, "-m", __spec__.name, side]
    return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))


def main():
    report = Report()
    with ThreadPoolExecutor() as pool:
        (kind, ours), (_, alone) = pool.map(in_a_sandbox, SIDES)
    print(f"The autoscaler: {kind}. A node boots in {BOOT_SECONDS} s.")
    for title, waits in (("with a watch", ours), ("the autoscaler alone", alone)):
        report.show(f"{title}, mean of {len(waits)}: seconds", statistics.mean(waits))
        report.show("the longest", max(waits))
    report.at_most("our mean over the autoscaler's", statistics.mean(ours) / statistics.mean(alone), 0.5)
    report.exit()


if __name__ == "__main__":
    sample(*sys.argv[1:]) if sys.argv[1:] else main()
