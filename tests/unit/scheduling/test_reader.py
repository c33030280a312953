import dataclasses

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.model import HostPort, Owner
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.reader import read_quantity, read_selector

from tests.scheduling.objects import apart, daemon_set, pod


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        (None, []),
        ({}, ["web", "db", None]),
        ({"matchLabels": {"app": "web"}}, ["web"]),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}, ["db", None]),
        ({"matchExpressions": [{"key": "app", "operator": "Exists"}]}, ["web", "db"]),
        ({"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}, [None]),
    ],
)
def test_a_budgets_selector(selector, selected):
    assert [
        app for app in ("web", "db", None) if read_selector(selector).matches({"app": app} if app else {})
    ] == selected


def test_quantities():
    assert list(map(read_quantity, ["500m", "2Gi", "1e3", "3k", "1n"])) == [0.5, 2**31, 1000, 3000, 0.001]


def test_what_a_pod_tells_of_itself():
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    status = {"conditions": [refused], "nominatedNodeName": "n"}
    read = pod("web-1", priority=-20, metadata={"creationTimestamp": "1970-01-01T00:01:00Z"}, status=status)
    assert (read.priority, read.created, read.nominated_node, read.unschedulable) == (-20, 60, "n", True)
    assert read.owner == Owner("ReplicaSet", "web", "web")
    assert not pod("web-1", status={"conditions": [refused | {"reason": "SchedulingGated"}]}).unschedulable
    with pytest.raises(dataclasses.FrozenInstanceError):
        read.node = "n"


def test_a_pod_that_is_being_shrunk_holds_its_old_size():
    status = {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]}
    assert dict(pod("web", "n", {"cpu": "1"}, status=status).spec.requests)["cpu"] == 2000


def test_a_daemon_set_on_the_hosts_network_takes_its_ports():
    read = daemon_set("log", {}, hostNetwork=True, containers=[{"name": "main", "ports": [{"containerPort": 9100}]}])
    assert read.spec.host_ports == (HostPort(9100),)


def test_replicas_share_their_parts():
    one, two = (pod(f"web-{name}", name, {"cpu": "1"}, affinity=apart("web")) for name in "ab")
    assert one.spec is two.spec
    assert one.labels is two.labels
    assert one.owner is two.owner
