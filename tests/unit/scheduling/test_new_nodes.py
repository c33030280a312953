import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.cluster import Cluster
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.labels import ARCHITECTURE, HOSTNAME, ZONE
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.model import GPU
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.placement import place
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.scale_up import nodes_needed
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.taints import Taint
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.templates import (
    Shape,
    from_scratch,
    from_sibling,
)

from tests.scheduling.objects import apart, daemon_set, near, node, pod, spread, storage

GIB, MIB = 2**30, 2**20
ZONE_ID = "topology.k8s.aws/zone-id"
TEMPLATES = [from_sibling(node("n"), [], zone=zone) for zone in "ab"]


def verdict_on(template, **wish):
    cluster = Cluster()
    cluster.add(template)
    return place(cluster, [pod("web", **wish)]).verdict


def replicas(count, app="web", **wish):
    return [pod(f"{app}-{number}", **wish) for number in range(count)]


def test_a_sibling_hands_down_what_lasts():
    keys = (
        "gpu",
        "node.kubernetes.io/unschedulable",
        "ToBeDeletedByClusterAutoscaler",
        "ebs.csi.aws.com/agent-not-ready",
    )
    labels = {
        "topology.ebs.csi.aws.com/zone": "a",
        "tier": "a",
        ZONE_ID: "use1-az1",
        "beta.kubernetes.io/arch": "amd64",
    }
    sibling = node(
        "n", labels=labels, taints=[{"key": key, "effect": "NoSchedule"} for key in keys], unschedulable=True
    )
    anywhere = {"tolerations": [{"operator": "Exists"}], "owner": "DaemonSet"}
    pods = [
        pod("web", "n"),
        pod("log", "n", **anywhere),
        pod("intel", "n", nodeSelector={ARCHITECTURE: "amd64"}, **anywhere),
        pod("proxy", "n", owner="Node", metadata={"annotations": {"kubernetes.io/config.mirror": "1"}}),
    ]
    template = from_sibling(sibling, pods, zone="b", shape=Shape("m6g.large", 2, 8 * GIB, "arm64"))
    assert [each.name for each in template.pods] == ["log", "proxy"]
    assert (template.node.taints, template.node.unschedulable) == ((Taint("gpu"),), False)
    cluster = Cluster()
    name = cluster.add(template)
    assert cluster.node(name).labels == {
        HOSTNAME: name,
        ZONE: "b",
        "topology.ebs.csi.aws.com/zone": "b",
        "tier": "a",
        "node.kubernetes.io/instance-type": "m6g.large",
        ARCHITECTURE: "arm64",
        "beta.kubernetes.io/arch": "arm64",
    }
    assert verdict_on(template, nodeSelector={ZONE_ID: "use1-az1"}, tolerations=anywhere["tolerations"]) == "unknown"


@pytest.mark.parametrize(
    ("shape", "cpu", "memory", "pods"),
    [
        (Shape("m5.large", 99, GIB), 1930, 7000, 29),
        (Shape("m5a.large", 2, 8 * GIB), 1930, 7000, 29),
        (Shape("c5.large", 2, 4 * GIB), 1930, 3088, 29),
        (Shape("m5.4xlarge", 16, 64 * GIB, pod_limit=234), 15890, 57665, 234),
    ],
)
def test_another_type_keeps_back_at_least_what_the_sibling_does(shape, cpu, memory, pods):
    room = dict(from_sibling(node("n"), [], shape=shape).node.allocatable)
    assert (room["cpu"], room["memory"] // MIB, room["pods"]) == (cpu, memory, pods)


@pytest.mark.parametrize(("had", "gets", "verdict"), [("1", 1, "fits"), ("1", 0, "no"), ("0", 1, "unknown")])
def test_gpus_count_where_a_plugin_is_known_to_offer_them(had, gets, verdict):
    template = from_sibling(node("n", room={GPU: had}), [], shape=Shape("other", 4, 16 * GIB, gpus=gets))
    assert verdict_on(template, asks={GPU: "1"}) == verdict


def test_a_daemon_set_counts_once_at_the_larger_of_its_sizes():
    sets = [daemon_set("log", {"cpu": "300m"}), daemon_set("gpu", {"cpu": "1"}, nodeSelector={"gpu": "yes"})]
    template = from_sibling(
        node("n"), [pod("log-x", "n", {"cpu": "100m", "memory": "1"}, owner="DaemonSet")], daemon_sets=sets
    )
    assert [dict(each.spec.requests) for each in template.pods] == [{"cpu": 300, "memory": 1, "pods": 1}]


@pytest.mark.parametrize(
    ("wish", "verdict"),
    [
        ({"asks": {"cpu": "1430m"}, "nodeSelector": {"tier": "web", ARCHITECTURE: "amd64"}}, "fits"),
        ({"asks": {"cpu": "1431m"}}, "no"),
        ({"asks": {GPU: "1"}}, "no"),
        ({"nodeSelector": {"disk": "ssd"}}, "no"),
        ({"nodeSelector": {ZONE: "a"}}, "unknown"),
        ({"asks": {"ephemeral-storage": "1Gi"}}, "unknown"),
        (spread("web"), "unknown"),
    ],
)
def test_a_node_from_scratch(wish, verdict):
    sets = [daemon_set("log", {"cpu": "500m"})]
    assert (
        verdict_on(from_scratch({"tier": "web"}, (), Shape("m5.large", 2, 8 * GIB), daemon_sets=sets), **wish)
        == verdict
    )


def test_a_node_from_scratch_promises_nothing_without_a_shape_or_the_daemon_sets():
    assert verdict_on(from_scratch({}, daemon_sets=[])) == "unknown"
    assert verdict_on(from_scratch({}, shape=Shape("m5.large", 2, 8 * GIB))) == "unknown"
    assert verdict_on(from_scratch({}, [Taint("gpu")])) == "no"


def test_the_largest_pods_go_first_and_upcoming_nodes_are_used_up():
    pods = [*replicas(3, "a", asks={"cpu": "600m"}), *replicas(3, "b", asks={"cpu": "1300m"})]
    assert [nodes_needed(pods, TEMPLATES, upcoming=count).count for count in (0, 1, 3, 5)] == [3, 2, 0, 0]
    assert nodes_needed([], TEMPLATES).count == 0


def test_a_pod_that_no_new_node_takes_needs_none():
    pods = [
        pod("big", asks={"cpu": "10"}),
        pod("picky", nodeSelector={"disk": "ssd"}),
        pod("lonely", affinity=near("db")),
    ]
    need = nodes_needed(pods, TEMPLATES)
    assert (need.count, need.served) == (0, ())
    assert {each.pod.name: each.cause for each in need.refused} == {
        "big": "resources",
        "picky": "selector",
        "lonely": "affinity",
    }


@pytest.mark.parametrize(
    ("pods", "count", "unknown"),
    [
        (replicas(3, port=80), 3, 0),
        (replicas(3, affinity=apart("web")), 3, 0),
        (replicas(3, **spread("web", HOSTNAME)), 3, 0),
        ([pod("a", affinity=near("db")), pod("db")], 1, 0),
        (replicas(3, **spread("web")), 1, 3),
        (replicas(3, affinity=near("db", ZONE)), 1, 3),
        (replicas(1, claims=["data"]), 1, 1),
    ],
)
def test_the_need_where_the_other_pods_are_not_known(pods, count, unknown):
    need = nodes_needed(pods, TEMPLATES)
    assert (need.count, len(need.unknown), need.refused) == (count, unknown, ())


def test_the_need_in_a_known_cluster():
    cluster = Cluster([node("n")], [pod("web-x", "n")], storage=storage({"data": "b", "far": "c"}))
    pods = [pod("web-1", **spread("web")), pod("db-0", claims=["data"]), pod("db-1", claims=["far"])]
    need = nodes_needed(pods, TEMPLATES, cluster=cluster)
    assert ([each.node.zone for each in need.new_nodes], need.unknown) == (["b"], ())
    assert [each.pod.name for each in need.refused] == ["db-1"]
    assert list(cluster.hosts) == ["n"]
