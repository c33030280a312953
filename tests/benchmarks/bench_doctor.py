"""The doctor on 2, 100 and 1,000 groups of 5 nodes, half of them underused, while 500 pods wait.

AWS is the sandbox's. Two cores cannot run 50,000 pods, so Kubernetes is a server of canned replies.
"""

import json
import threading
from collections import Counter

from tests.benchmarks import canned_cluster
from tests.benchmarks.canned_cluster import CannedCluster, Place
from tests.benchmarks.measure import Report, measure
from tests.integration.aws_autoscaler.clusters import foreign_autoscaler
from tests.integration.aws_autoscaler.faults import DISCOVERY, OURS
from tests.scheduling.objects import raw_pod
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws"]
NODES, WAITING, WORKLOADS = 5, 500, 20
DOCTOR = ["ansible", "localhost", "-m", "nodetide.autoscale.aws_doctor_info", "-a", "cluster_name=prod"]
UNSCHEDULABLE = [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "No room."}]


def is_underused(place):
    return int(place.group[1:]) % 2 == 1


def pods(place):
    """An underused node's pods ask for a tenth. In every other such group, one of them has no controller."""
    made = canned_cluster.pods(place)
    for pod in made if is_underused(place) else ():
        requests = pod["spec"]["containers"][0]["resources"]["requests"]
        pod["spec"]["containers"][0]["resources"] = {"requests": requests | {"cpu": "20m", "memory": "50Mi"}}
        pod["spec"].pop("nodeSelector", None)
    if is_underused(place):
        del made[1]  # its host port is taken on every other node
    if int(place.group[1:]) % 4 == 1:
        del made[-1]["metadata"]["ownerReferences"]
    return made


def waiting_pods():
    status = {"phase": "Pending", "conditions": UNSCHEDULABLE}
    return [raw_pod(f"new{n % WORKLOADS}-{n}", asks={"cpu": "1800m"}, status=status) for n in range(WAITING)]


class ClusterWithAutoscaler(CannedCluster):
    def listing(self, kind, query):
        if kind == "version":
            return {"gitVersion": "v1.34.1"}
        if kind == "deployments":
            deployment = foreign_autoscaler(flags=[DISCOVERY + OURS])
            deployment["metadata"]["creationTimestamp"] = "2025-01-01T00:00:00Z"
            return {"items": [deployment]}
        if kind == "subjectaccessreviews":
            return {"status": {"allowed": True}}
        if kind == "default":
            return {"metadata": {"name": "default"}}
        if kind == "pods" and "labelSelector" in query:
            return {"items": []}
        page = super().listing(kind, query)
        if kind == "pods" and "continue" not in query:
            page["items"] += waiting_pods()
        return page


def grow(sandbox, cluster, groups):
    for number in range(len(cluster.places) // NODES, groups):
        sandbox.create_group(f"g{number}", size=NODES, zones="abc", autoscaled=True, wait=False)
    sandbox.wait_for_group(f"g{groups - 1}")
    pages = sandbox.aws("autoscaling").get_paginator("describe_auto_scaling_groups").paginate(MaxRecords=100)
    cluster.places = {
        each["InstanceId"]: Place(each["InstanceId"], each["AvailabilityZone"], group["AutoScalingGroupName"])
        for group in pages.search("AutoScalingGroups")
        for each in group["Instances"]
    }
    sandbox.age(7200)


def examine(sandbox, cluster):
    sandbox.clear_calls()
    cost = measure(
        *DOCTOR, env={"K8S_AUTH_HOST": f"http://127.0.0.1:{cluster.server_port}", "K8S_AUTH_API_KEY": "canned"}
    )
    result = json.JSONDecoder().raw_decode(cost.output.partition("SUCCESS => ")[2])[0]
    verdicts = Counter(code for row in result["idle_nodes"] for code in row["kept_by"] or ["none"])
    assert len(result["idle_nodes"]) == sum(map(is_underused, cluster.places.values())), verdicts
    assert all(row["cost_per_month"] for row in result["idle_nodes"])
    assert {"node_kept_by_pod", "pods_blocked"} <= {finding["code"] for finding in result["findings"]}
    calls = sandbox.calls(product=True)
    return cost, len(calls), sum(not call["params"].get("NextToken") for call in calls), verdicts["none"]


def main():
    sandbox, report, first_pages = Sandbox(), Report(), []
    canned_cluster.FOR_EACH_NODE["pods"] = pods
    with ClusterWithAutoscaler() as cluster:
        threading.Thread(target=cluster.serve_forever, daemon=True).start()
        for groups in (2, 100, 1000):
            grow(sandbox, cluster, groups)
            cost, calls, without_pages, removable = examine(sandbox, cluster)
            first_pages.append(without_pages)
            report.show(f"{groups:,} groups, {groups * NODES:,} nodes: seconds", cost.seconds)
            report.show("CPU seconds, without the simulators'", cost.cpu_seconds)
            report.show("nodes that nothing keeps", removable)
            report.show("AWS calls", calls)
            report.at_most("the same, without further pages", without_pages, first_pages[0])
            report.at_most("peak memory, MB", cost.megabytes, 400)
        cluster.shutdown()
    report.exit()


if __name__ == "__main__":
    main()
