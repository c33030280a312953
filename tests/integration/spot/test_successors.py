"""Pods, volumes and traffic have somewhere to go before a node does."""

from tests.integration.spot.helpers import (
    AUTO,
    bounds,
    ids,
    marks,
    meanwhile,
    node_of,
    only_group,
    pods_that_do_not_come_back,
    switch,
    tag,
)

NO_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"


def one_node(sandbox):
    sandbox.create_group("web", size=1, zones="a", tags=AUTO)
    (old,) = ids(sandbox, "web")
    return old, f"/api/v1/nodes/{node_of(sandbox, old)['metadata']['name']}"


def test_a_successor_whose_taint_keeps_the_pods_off_replaces_nothing(sandbox):
    old, _ = one_node(sandbox)
    sandbox.create_deployment("shop", group="web")
    running = {pod["metadata"]["uid"] for pod in sandbox.pods("shop")}
    tag(sandbox, "web", "k8s.io/cluster-autoscaler/node-template/taint/cni.istio.io/not-ready", "true:NoSchedule")

    group = only_group(switch(ready_timeout=3))

    assert (group["status"], group["reason"]) == ("blocked", "node_not_ready")
    assert (ids(sandbox, "web"), bounds(sandbox, "web"), marks(sandbox, "web")) == (
        [old],
        (0, 1, 4),
        ["nodetide/drain-failed"],
    )
    again = switch(ready_timeout=3)
    assert (again["changed"], "cni.istio.io/not-ready" in only_group(again)["message"]) == (False, True)
    assert {pod["metadata"]["uid"] for pod in sandbox.pods("shop")} == running


def test_an_empty_node_leaves_its_load_balancers_and_stays_until_its_volumes_are_detached(sandbox, tmp_path):
    old, path = one_node(sandbox)
    attached = [{"name": "kubernetes.io/csi/ebs.csi.aws.com^vol-1", "devicePath": ""}]
    sandbox.kube.patch(f"{path}/status", {"status": {"volumesAttached": attached}})
    progress, seen = tmp_path / "progress", []
    progress.touch()

    def detach():
        seen.extend([old in ids(sandbox, "web"), sandbox.kube.get(path)["metadata"]["labels"].get(NO_BALANCERS)])
        sandbox.kube.patch(f"{path}/status", {"status": {"volumesAttached": None}})

    with meanwhile(sandbox, lambda: "to be detached" in progress.read_text(), detach):
        assert only_group(switch(progress_file=str(progress)))["terminated"] == [old]
    assert seen == [True, "nodetide"]


def test_a_failed_drain_keeps_the_owners_label_and_is_retried_once_the_budget_changes(sandbox):
    old, path = one_node(sandbox)
    sandbox.kube.patch(path, {"metadata": {"labels": {NO_BALANCERS: ""}}})
    pods_that_do_not_come_back(sandbox, "shop")

    assert only_group(switch(drain_timeout=2))["reason"] == "drain_blocked"
    assert sandbox.kube.get(path)["metadata"]["labels"][NO_BALANCERS] == ""
    again = switch(drain_timeout=2)
    assert (again["changed"], "disruption budget shop" in only_group(again)["message"]) == (False, True)

    sandbox.kube.delete("/apis/policy/v1/namespaces/default/poddisruptionbudgets/shop")
    assert only_group(switch())["terminated"] == [old]
