"""The kubelet stand-in, and the control plane's own rules."""

import pytest

from tests.sandbox.kube.api import Api, KubeError, is_ready, path_of

TEMPLATE = "k8s.io/cluster-autoscaler/node-template"


def test_a_node_describes_its_instance_and_goes_with_it(sandbox, autoscaling):
    tags = {f"{TEMPLATE}/label/pool": "gpu", f"{TEMPLATE}/taint/gpu": "yes:NoSchedule"}
    (member,) = sandbox.create_group(
        "web", size=1, tags=tags, launch={"InstanceMarketOptions": {"MarketType": "spot"}}
    )["Instances"]
    (node,) = sandbox.nodes()
    assert node["spec"]["providerID"] == f"aws:///us-east-1a/{member['InstanceId']}"
    assert node["spec"]["taints"] == [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]
    assert node["metadata"]["labels"].items() >= {"pool": "gpu", "node.kubernetes.io/instance-type": "m5.large"}.items()

    sandbox.create_deployment("shop", replicas=1, spec={"tolerations": [{"key": "gpu", "operator": "Exists"}]})
    autoscaling.suspend_processes(AutoScalingGroupName="web")
    sandbox.interrupt(member["InstanceId"], seconds=0)
    sandbox.wait_until(lambda: [pod["spec"].get("nodeName") for pod in sandbox.pods()] == [None])
    assert sandbox.nodes() == []


@pytest.mark.parametrize(("setting", "registered"), [(False, 1), ("unregistered", 0)])
def test_nodes_can_be_kept_from_becoming_ready(sandbox, setting, registered):
    sandbox.settings(nodes_become_ready=setting)
    sandbox.create_group("web", size=1, wait=False)
    sandbox.create_deployment("shop", replicas=1, wait=False)
    sandbox.wait_until(lambda: sandbox.pods() and len(sandbox.nodes()) == registered)
    assert sandbox.nodes(ready=True) == []
    sandbox.settings(nodes_become_ready=True)
    sandbox.wait_until(lambda: is_ready(sandbox.pods()[0]))


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        ({"annotations": {"sandbox/waiting": "CrashLoopBackOff"}}, "CrashLoopBackOff"),
        ({"spec": {"containers": [{"name": "main", "image": "example.invalid/missing:1"}]}}, "ImagePullBackOff"),
    ],
)
def test_a_pod_can_be_kept_waiting(sandbox, pod, reason):
    sandbox.create_group("web", size=1)
    sandbox.create_deployment("shop", replicas=1, wait=False, **pod)
    (found,) = sandbox.wait_until(lambda: [pod for pod in sandbox.pods() if "containerStatuses" in pod["status"]])
    assert found["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == reason
    assert not is_ready(found)


def test_a_budget_blocks_an_eviction(sandbox):
    sandbox.create_group("web", size=1)
    sandbox.create_deployment("shop", group="web", replicas=1, budget={"maxUnavailable": 0}, namespace="store")
    (pod,) = sandbox.pods("shop")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
    with pytest.raises(KubeError, match=r"^429"):
        sandbox.kube.post(f"{path_of('pods', pod)}/eviction", eviction)


def test_daemon_and_finished_pods_do_not_count_for_rule_1(sandbox, autoscaling):
    sandbox.create_group("web", size=1)
    labels, spec = {"app": "logs"}, {"containers": [{"name": "main", "image": "example.invalid/app:1"}]}
    daemons = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
    sandbox.kube.apply({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "logs"}, "spec": daemons})
    finished = {"name": "done", "annotations": {"sandbox/phase": "Succeeded"}}
    sandbox.kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": finished, "spec": spec})
    sandbox.wait_until(lambda: {pod["status"]["phase"] for pod in sandbox.pods()} == {"Running", "Succeeded"})
    autoscaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=0)
    assert sandbox.instances("web") == []
    assert sandbox.violations() == []


def test_a_service_account_has_only_its_own_rights(sandbox):
    sandbox.kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}})
    with pytest.raises(KubeError, match=r"^403.*system:serviceaccount:default:runner"):
        Api(sandbox.kubeconfig_for("runner")).get("/api/v1/nodes")


@pytest.mark.parametrize(
    ("instance_type", "architecture", "allocatable"),
    [
        ("m5.large", "amd64", {"cpu": "1930m", "memory": "7108Mi", "pods": "29"}),
        ("t2.small", "amd64", {"cpu": "940m", "pods": "11"}),
        ("m6g.4xlarge", "arm64", {"cpu": "15890m", "pods": "234"}),
        ("g4dn.xlarge", "amd64", {"cpu": "3920m", "pods": "29", "nvidia.com/gpu": "1"}),
    ],
)
def test_a_node_has_the_room_of_its_type(sandbox, instance_type, architecture, allocatable):
    sandbox.create_group("web", size=1, instance_type=instance_type)
    (node,) = sandbox.nodes()
    assert node["metadata"]["labels"]["kubernetes.io/arch"] == architecture
    assert node["status"]["allocatable"].items() >= allocatable.items()


def test_a_pod_waits_when_its_node_is_full(sandbox):
    sandbox.create_group("web", size=1)
    sandbox.create_deployment("shop", requests={"cpu": "1"}, wait=False)
    sandbox.wait_until(lambda: "Insufficient cpu" in str(sandbox.pods()) and len(sandbox.running_pods()) == 1)
