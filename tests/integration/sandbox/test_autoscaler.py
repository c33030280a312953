"""How cluster-autoscaler behaves. These run against the stand-in or, with CLUSTER_AUTOSCALER, the real one."""

import pytest

from tests.sandbox.kube.api import path_of

NODE = {"cpu": "1500m"}  # one such pod fills an m5.large
SPOT = {"OnDemandPercentageAboveBaseCapacity": 0}
UNFULFILLABLE = "placeholder-cannot-be-fulfilled"
SPOT_FIRST = {50: ["spot"], 10: [".*"]}


@pytest.fixture
def start(sandbox, autoscaler):
    """Time is the real one's, but for quick scans. The stand-in's caches then expire only through `let_pass`."""
    sandbox.settings(autoscaler_speed=1)
    return lambda flags=None, **options: autoscaler.start({"scan-interval": "200ms"} | (flags or {}), **options)


@pytest.fixture
def load(sandbox, autoscaler):
    """Adds a Deployment, and lets the two seconds pass for which the autoscaler ignores a new pod."""

    def add(name, replicas=1, requests=NODE, **options):
        sandbox.settings(autoscaler_speed=0)  # a real one cannot be paused, and may ask in two steps
        sandbox.create_deployment(name, replicas=replicas, requests=requests, wait=False, **options)
        sandbox.wait_until(lambda: sum("conditions" in pod["status"] for pod in sandbox.pods(name)) == replicas)
        sandbox.settings(autoscaler_speed=1)
        autoscaler.wait_for_scans()
        autoscaler.let_pass(3)

    return add


def wait_for_pods(sandbox, name, count):
    sandbox.autoscaler.wait_until(lambda: len(sandbox.running_pods(name)) == count, what=f"{count} pods of {name}")


def test_waiting_pods_get_nodes_once_and_within_the_maximum(sandbox, autoscaler, start, load):
    sandbox.create_group("web", size=1, max_size=4, autoscaled=True)
    sandbox.create_group("untagged", size=0)
    start()
    sandbox.settings(nodes_become_ready="unregistered")
    load("shop", 3)
    autoscaler.wait_for_scans(2)
    asked = autoscaler.writes()
    assert asked in ([("web", 3)], [("web", 2), ("web", 3)])
    assert [(row["name"], row["scaleUp"]["status"]) for row in autoscaler.status()["nodeGroups"]] == [
        ("web", "InProgress")
    ]
    sandbox.settings(nodes_become_ready=True)
    wait_for_pods(sandbox, "shop", 3)

    # Until its cache knows the new nodes, it counts them twice: as they are, and as still to come, empty.
    load("more", 2)
    assert autoscaler.writes() == asked
    autoscaler.let_pass(60)
    wait_for_pods(sandbox, "more", 1)
    assert autoscaler.writes() == [*asked, ("web", 4)]


def test_a_group_grows_from_zero_by_its_tags(sandbox, autoscaler, start, load):
    sandbox.create_group("web", size=0, autoscaled=True)
    sandbox.create_group("arm", size=0, autoscaled=True, instance_type="m6g.xlarge", taints={"arm": "yes:NoSchedule"})
    start()
    arm = {"nodeSelector": {"kubernetes.io/arch": "arm64"}}
    load("intolerant", spec=arm)
    assert autoscaler.writes() == []
    load("shop", 3, spec=arm | {"tolerations": [{"key": "arm", "operator": "Exists"}]})
    wait_for_pods(sandbox, "shop", 3)
    assert autoscaler.writes() in ([("arm", 2)], [("arm", 1), ("arm", 2)])


def test_no_node_comes_for_a_pod_that_fits_none_or_is_expendable(sandbox, autoscaler, start, load):
    sandbox.create_group("web", size=0, autoscaled=True)
    for name, value in (("expendable", -11), ("low", -10)):
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        sandbox.kube.apply(kind | {"metadata": {"name": name}, "value": value})
    start()
    load("huge", requests={"cpu": "3"})
    load("filler", spec={"priorityClassName": "expendable"})
    assert autoscaler.writes() == []
    load("batch", spec={"priorityClassName": "low"})
    wait_for_pods(sandbox, "batch", 1)
    assert autoscaler.writes() == [("web", 1)]


def test_it_writes_an_absolute_size_from_a_stale_cache(sandbox, autoscaler, autoscaling, start, load):
    sandbox.create_group("web", size=1, max_size=6, autoscaled=True, zones="a", TerminationPolicies=["NewestInstance"])
    start()
    sandbox.settings(boot_seconds=600)
    autoscaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=5)
    load("shop", 2)
    assert autoscaler.writes() == [("web", 2)]
    assert sandbox.group("web")["DesiredCapacity"] == 2


def test_a_write_above_a_lowered_maximum_is_a_failed_scale_up(sandbox, autoscaler, autoscaling, start, load):
    sandbox.create_group("web", size=1, autoscaled=True)
    start()
    autoscaling.update_auto_scaling_group(AutoScalingGroupName="web", MaxSize=1)
    load("shop", 2)
    assert autoscaler.backoff("web") == "cloudProviderError"
    assert autoscaler.writes() == [("web", 2)]


def test_it_withdraws_a_request_that_fails_and_backs_off_ever_longer(sandbox, autoscaler, start, load):
    sandbox.create_group("web", size=1, autoscaled=True, distribution=SPOT)
    sandbox.market(spot_capacity=0)
    start({"initial-node-group-backoff-duration": "90s"})
    load("shop", 2)
    assert autoscaler.writes() == [("web", 2)]
    autoscaler.let_pass(60)
    assert autoscaler.writes() == [("web", 2), ("web", 1)]
    status = autoscaler.status("web")
    assert (status["scaleUp"]["status"], autoscaler.backoff("web")) == ("Backoff", UNFULFILLABLE)
    assert status["health"].items() >= {"status": "Healthy", "cloudProviderTarget": 1, "maxSize": 4}.items()
    assert status["health"]["nodeCounts"]["registered"] == {"total": 1, "ready": 1, "notStarted": 0}

    autoscaler.let_pass(90)
    autoscaler.let_pass(60)
    assert autoscaler.writes() == [("web", 2), ("web", 1)] * 2
    sandbox.market(spot_capacity=None)
    autoscaler.let_pass(95)
    assert (autoscaler.backoff("web"), len(autoscaler.writes())) == (UNFULFILLABLE, 4)
    autoscaler.let_pass(85)
    wait_for_pods(sandbox, "shop", 2)


def test_it_withdraws_the_request_of_another_and_does_not_back_off(sandbox, autoscaler, autoscaling, start):
    sandbox.create_group("web", size=1, autoscaled=True, distribution=SPOT)
    sandbox.create_deployment("shop", replicas=1, requests=NODE)
    sandbox.market(spot_capacity=0)
    start()
    autoscaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=3)
    autoscaler.let_pass(65)
    assert autoscaler.status("web")["health"]["cloudProviderTarget"] == 3
    assert autoscaler.writes() == []
    autoscaler.let_pass(60)
    assert autoscaler.writes() == [("web", 1)]
    assert autoscaler.backoff("web") is None


def test_it_follows_priorities_and_falls_back_to_the_second_group(sandbox, autoscaler, start, load):
    sandbox.create_group("spot", size=0, autoscaled=True, distribution=SPOT, instance_type="m5.xlarge")
    sandbox.create_group("steady", size=0, autoscaled=True)
    sandbox.market(spot_capacity=0)
    start(priorities=SPOT_FIRST)
    load("shop")
    assert autoscaler.writes() == [("spot", 1)]
    autoscaler.let_pass(60)
    wait_for_pods(sandbox, "shop", 1)
    assert autoscaler.writes() == [("spot", 1), ("spot", 0), ("steady", 1)]


def test_with_equal_priorities_it_wastes_least(sandbox, autoscaler, start, load):
    for size in ("2xlarge", "large", "xlarge"):
        sandbox.create_group(size, size=0, autoscaled=True, instance_type=f"m5.{size}")
    start()
    load("shop")
    assert autoscaler.writes() == [("large", 1)]


@pytest.mark.parametrize(
    ("label", "grown"), [("lifecycle", ("steady", 1)), ("eks.amazonaws.com/capacityType", ("spot", 2))]
)
def test_balancing_overrules_priorities_between_similar_groups(sandbox, autoscaler, start, load, label, grown):
    sandbox.create_group("spot", size=1, autoscaled=True, distribution=SPOT, labels={label: "SPOT"})
    sandbox.create_group("steady", size=0, autoscaled=True, labels={label: "ON_DEMAND"})
    start(priorities=SPOT_FIRST)
    load("shop", 2)
    assert autoscaler.writes() == [grown]


def test_it_removes_unneeded_nodes_down_to_the_minimum(sandbox, autoscaler, start):
    sandbox.create_group("web", size=3, min_size=1, autoscaled=True)
    start({"scale-down-unneeded-time": "20s"})
    autoscaler.wait_for_scans()
    assert autoscaler.status("web")["scaleDown"]["candidates"] == 3
    assert {taint["key"] for node in sandbox.nodes() for taint in node["spec"]["taints"]} == {
        "DeletionCandidateOfClusterAutoscaler"
    }
    assert autoscaler.writes() == []
    autoscaler.let_pass(20)
    autoscaler.let_pass(5)
    autoscaler.wait_until(lambda: len(sandbox.nodes()) == 1)
    autoscaler.wait_for_scans(2)
    assert [what for _, what in autoscaler.writes()] == ["terminate"] * 2
    assert sandbox.group("web")["DesiredCapacity"] == 1


def test_it_drains_only_a_node_that_nothing_keeps(sandbox, autoscaler, start):
    sandbox.create_group("web", size=5, autoscaled=True)
    workloads = {
        "busy": {"requests": {"cpu": "1"}},
        "pinned": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}},
        "guarded": {"budget": {"maxUnavailable": 0}},
        "on-marked-node": {},
        "movable": {},
    }
    nodes = dict(zip(workloads, sandbox.nodes(), strict=True))
    for name, options in workloads.items():
        others = [node for key, node in nodes.items() if key != name]
        for node in nodes.values():
            sandbox.kube.patch(path_of("nodes", node), {"spec": {"unschedulable": node in others}})
        sandbox.create_deployment(name, replicas=1, **options)
    for node in nodes.values():
        sandbox.kube.patch(path_of("nodes", node), {"spec": {"unschedulable": False}})
    mark = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    sandbox.kube.patch(path_of("nodes", nodes["on-marked-node"]), {"metadata": {"annotations": mark}})

    start({"scale-down-unneeded-time": "1s", "node-delete-delay-after-taint": "1s"})
    autoscaler.wait_until(lambda: len(sandbox.nodes()) == 4)
    autoscaler.let_pass(10)
    assert autoscaler.writes() == [(nodes["movable"]["spec"]["providerID"].rpartition("/")[2], "terminate")]
    wait_for_pods(sandbox, "movable", 1)


def test_it_gives_up_an_instance_that_never_joins(sandbox, autoscaler, start, load):
    sandbox.create_group("web", size=0, autoscaled=True)
    sandbox.settings(nodes_become_ready="unregistered")
    start({"max-node-provision-time": "70s"})
    load("shop")
    (instance,) = sandbox.instances("web")
    autoscaler.let_pass(60)
    autoscaler.let_pass(75)
    assert autoscaler.backoff("web") == "timeout"
    assert autoscaler.writes() == [("web", 1), (instance["InstanceId"], "terminate")]


def test_it_grows_the_group_in_the_zone_of_a_pods_volume(sandbox, autoscaler, start, load):
    for zone in "abc":
        sandbox.create_group(zone, size=0, zones=zone, autoscaled=True)
    start()
    load("db", volume_zones=["us-east-1b"])
    wait_for_pods(sandbox, "db", 1)
    assert autoscaler.writes() == [("b", 1)]
