"""What a switch costs: settled, beside its floor and amazon.aws; for 20 groups beside one; and in pods' moves."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from tests.benchmarks.measure import Report, measure, peer_collections
from tests.integration.spot.helpers import AUTO, ON_SPOT, PodLog
from tests.integration.spot.test_pods import launches
from tests.support.running import run_module
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws", "--kube"]
TYPES = ["m5.large", "c5.xlarge", "t2.medium", "r5.large"]
SWITCH = ["ansible-playbook", "nodetide.autoscale.switch", "-e", "cluster_name=prod"]
Run = namedtuple("Run", "cost own_seconds calls")


def playbook(folder, name, tasks):
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    path = Path(folder, f"{name}.yml")
    path.write_text(json.dumps([play | {"vars": {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}}]))
    return path


def add_settled(sandbox, numbers):
    for number in numbers:
        kind = TYPES[number % len(TYPES)]
        sandbox.create_group(f"group-{number}", size=2, instance_type=kind, distribution=ON_SPOT, tags=AUTO, wait=False)
    for number in numbers:
        sandbox.wait_for_group(f"group-{number}")


def less_the_simulator(sandbox, *command):
    """The command's cost, the seconds of it that were not the simulator's, and its calls."""
    sandbox.clear_calls()
    cost = measure(*command)
    calls = sandbox.calls()
    return Run(cost, cost.seconds - sum(call["seconds"] for call in calls), calls)


def pod_listings():
    """How many the API server has answered so far, by its own metrics."""
    lines = subprocess.check_output(["kubectl", "get", "--raw", "/metrics"], text=True).splitlines()
    marks = ("apiserver_request_total{", ',resource="pods"', 'verb="LIST"')
    return sum(float(line.split()[-1]) for line in lines if all(mark in line for mark in marks))


def settled(sandbox, report, folder):
    add_settled(sandbox, range(10))
    report.show("AWS calls, 10 settled groups", len(less_the_simulator(sandbox, *SWITCH).calls))
    add_settled(sandbox, range(10, 100))
    commands = {
        "switch": SWITCH,
        "ping": ["ansible-playbook", playbook(folder, "ping", [{"ansible.builtin.ping": {}}])],
        "boto3": [sys.executable, "-m", "tests.benchmarks.bare_boto3"],
    }
    listed_before = pod_listings()
    rounds = [{name: less_the_simulator(sandbox, *command) for name, command in commands.items()} for _ in range(5)]
    own = {name: statistics.median(each[name].own_seconds for each in rounds) for name in commands}
    runs = [each["switch"] for each in rounds]
    seconds = statistics.median(run.cost.seconds for run in runs)
    report.at_most("AWS calls, 100 settled groups", max(len(run.calls) for run in runs), 15)
    report.at_most("of them writes", sum(call["write"] for run in runs for call in run.calls), 0)
    report.at_most("listings of pods", pod_listings() - listed_before, 0)
    report.at_most("peak memory, MB", max(run.cost.megabytes for run in runs), 200)
    report.show("seconds, median of 5", seconds)
    report.show("less the simulator's", own["switch"])
    report.show("the same for a playbook with one ping", own["ping"])
    report.show("the same for boto3's listings alone", own["boto3"])
    report.at_most("our time over the sum of those two", own["switch"] / (own["ping"] + own["boto3"]), 1.5)
    return seconds


def beside_amazon_aws(sandbox, report, folder, seconds):
    unchanged = {
        "name": "{{ item.name }}",
        "launch_template": {"launch_template_name": "{{ item.name }}"},
        "mixed_instances_policy": {
            "instance_types": ["{{ item.type }}"],
            "instances_distribution": {"on_demand_percentage_above_base_capacity": 0},
        },
    }
    groups = [{"name": f"group-{number}", "type": TYPES[number % len(TYPES)]} for number in range(100)]
    task = {"amazon.aws.autoscaling_group": unchanged, "loop": groups}
    sandbox.clear_calls()
    peer = measure(
        "ansible-playbook", playbook(folder, "peer", [task]), env={"ANSIBLE_COLLECTIONS_PATH": peer_collections()}
    )
    report.show("amazon.aws loop: seconds", peer.seconds)
    report.show("amazon.aws loop: calls", len(sandbox.calls()))
    report.at_most("our time over the loop's", seconds / peer.seconds, 1 / 20)


def switching(sandbox, groups):
    """A node takes 5 s to boot here, and minutes on AWS."""
    sandbox.reset()
    for number in range(groups):
        sandbox.create_group(f"group-{number}", size=2, zones="a", tags=AUTO)
        sandbox.create_deployment(f"group-{number}", group=f"group-{number}", budget={"maxUnavailable": 1})
    sandbox.settings(boot_seconds=5)
    started = time.perf_counter()
    result = run_module("spot_switch", cluster_name="prod")
    assert [group["instances"]["spot"] for group in result["groups"]] == [2] * groups
    assert not sandbox.violations()
    return time.perf_counter() - started


def moves(sandbox, report):
    nodes, apps = 6, [f"app{number}" for number in range(10)]
    pods = 2 * len(apps)
    sandbox.reset()
    sandbox.create_group("web", size=nodes, tags=AUTO)
    for app in apps:
        sandbox.create_deployment(app, group="web", replicas=2, requests={"cpu": "200m"})
    log, listed_before = PodLog(sandbox, *apps), pod_listings()
    run_module("spot_switch", cluster_name="prod")
    assert pod_listings() > listed_before, "the count that judges a settled run sees a switch's listings"
    sandbox.wait_until(lambda: len(sandbox.running_pods()) == pods <= len(log.starts))
    assert sandbox.markets("web") == {"spot": nodes}
    assert not sandbox.violations()
    report.at_most(f"switching {nodes} nodes with {pods} pods: starts for each pod", len(log.starts) / pods, 1.05)
    report.at_most("launches for each node", (launches(sandbox, "web") - nodes) / nodes, 1.2)


def main():
    sandbox, report = Sandbox(), Report()
    with tempfile.TemporaryDirectory() as folder:
        beside_amazon_aws(sandbox, report, folder, settled(sandbox, report, folder))
    one, twenty = switching(sandbox, 1), switching(sandbox, 20)
    report.show("switching 1 group of 2 nodes: seconds", one)
    report.at_most("switching 20 such groups, over 1", twenty / one, 2)
    moves(sandbox, report)
    report.exit()


if __name__ == "__main__":
    main()
