"""`make demo`: the real switch playbook, against the sandbox."""

import os
import subprocess
import sys
import time

from tests.support.sandbox import Sandbox

SWITCH = ["ansible-playbook", "nodetide.autoscale.switch", "-e", "cluster_name=prod", "-e", "region=us-east-1"]
QUIET = {"ANSIBLE_LOCALHOST_WARNING": "false", "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false"}


def tell(story):
    print(f"\n\n=== {story}\n", flush=True)


def switch(sandbox, **expected):
    print("$", *SWITCH, flush=True)
    sandbox.clear_calls()
    subprocess.run(SWITCH, env=os.environ | QUIET, stdin=subprocess.DEVNULL, check=True)
    for group, markets in expected.items():
        assert sandbox.markets(group) == markets, f"{group} has {sandbox.markets(group)}"
    print(f"The cloud saw {len(sandbox.calls(product=True, write=True))} writes, and", end=" ")
    print(f"{len(sandbox.violations())} breaches of the safety rules.", flush=True)


def main():
    started, sandbox = time.monotonic(), Sandbox()
    auto = {"nodetide/market": "auto"}
    tell("Three groups run on on-demand, each with a workload under a disruption budget.")
    print("  api    a launch template, fixed at 2 nodes")
    print("  batch  a mixed policy with an on-demand base of 1")
    print("  web    a launch configuration with minion-manager's tag", flush=True)
    sandbox.create_group("api", size=2, min_size=2, max_size=2, tags=auto)
    sandbox.create_group(
        "batch", size=3, instance_type="c5.xlarge", distribution={"OnDemandBaseCapacity": 1}, tags=auto
    )
    sandbox.create_group(
        "web", kind="configuration", instance_type="t2.medium", tags={"k8s-minion-manager": "use-spot"}
    )
    for group in ("api", "batch", "web"):
        sandbox.create_deployment(group, group=group, replicas=4, budget={"maxUnavailable": 1})

    tell("1. Spot is cheap, so they go to spot.")
    switch(sandbox, api={"spot": 2}, batch={"on-demand": 1, "spot": 2}, web={"spot": 2})

    tell("2. A second run changes nothing.")
    switch(sandbox)
    assert not sandbox.calls(product=True, write=True)

    tell("3. Spot runs out for api, and AWS takes one of its nodes. The group falls back.")
    sandbox.market(type="m5.large", spot_capacity=0)
    sandbox.interrupt(sandbox.instances("api")[0]["InstanceId"], seconds=0)
    sandbox.wait_until(lambda: any(activity["StatusCode"] == "Failed" for activity in sandbox.activities("api")))
    switch(sandbox, api={"on-demand": 1, "spot": 1})

    tell("4. An hour later spot is back, and so is the group.")
    sandbox.market(type="m5.large", spot_capacity=None)
    sandbox.age(3600)
    switch(sandbox, api={"spot": 2})

    tell(f"Done in {time.monotonic() - started:.0f} s. Kubernetes was real; AWS was simulated.")
    return len(sandbox.violations())


if __name__ == "__main__":
    sys.exit(main())
