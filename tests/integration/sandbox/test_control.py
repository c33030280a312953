"""The control interface."""

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from tests.sandbox.autoscaler import flags
from tests.sandbox.kube.api import path_of
from tests.sandbox.settings import defaults

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def test_calls_are_logged_with_their_caller(sandbox):
    sandbox.aws("sqs").create_queue(QueueName="notices")
    sandbox.aws("eks").list_clusters(maxResults=5)
    sandbox.aws("autoscaling", "eu-west-1", product=True).describe_auto_scaling_groups(MaxRecords=7)
    keys = ("service", "action", "write", "params", "region", "caller", "status")
    assert [tuple(call[key] for key in keys) for call in sandbox.calls()] == [
        ("sqs", "CreateQueue", True, {"QueueName": "notices"}, "us-east-1", "other", 200),
        ("eks", "ListClusters", False, {"maxResults": 5}, "us-east-1", "other", 200),
        ("autoscaling", "DescribeAutoScalingGroups", False, {"MaxRecords": 7}, "eu-west-1", "product", 200),
    ]
    sandbox.clear_calls()
    assert sandbox.calls() == []


@pytest.mark.parametrize(
    ("service", "action", "method"),
    [
        ("autoscaling", "DescribeTags", "describe_tags"),
        ("ec2", "DescribeInstances", "describe_instances"),
        ("sqs", "ListQueues", "list_queues"),
        ("eks", "ListClusters", "list_clusters"),
    ],
)
def test_a_fault_strikes_as_often_as_asked(sandbox, service, action, method):
    call = getattr(sandbox.aws(service), method)
    sandbox.fault(action, "Throttling", times=2, skip=1, status=429)
    call()
    for _ in range(2):
        with pytest.raises(ClientError, match=r"\(Throttling\)"):
            call()
    call()
    assert [row["status"] for row in sandbox.calls()] == [200, 429, 429, 200]


def test_a_lost_reply_still_takes_effect(sandbox, autoscaling):
    sandbox.create_group("web", size=0)
    sandbox.fault("SetDesiredCapacity", "AccessDenied", times=-1)
    for _ in range(2):
        with pytest.raises(ClientError, match="AccessDenied"):
            autoscaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=1)
    assert sandbox.group("web")["DesiredCapacity"] == 0
    sandbox.fault("SetDesiredCapacity", after=True)
    with pytest.raises(ConnectionClosedError):
        autoscaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=1)
    assert sandbox.group("web")["DesiredCapacity"] == 1


def test_ageing_moves_the_times_in_stored_text(sandbox):
    text = '{"since":"2026-12-25T14:00:00Z","until":"2027-01-01T00:30:00.25+02:00"}'
    aged = '{"since":"2026-12-25T13:00:00Z","until":"2026-12-31T23:30:00.25+02:00"}'
    sandbox.create_group("web", size=1, tags={"state": text})
    node, launched = path_of("nodes", sandbox.nodes()[0]), sandbox.instances("web")[0]["LaunchTime"]
    sandbox.kube.patch(node, {"metadata": {"annotations": {"state": text}}})
    sandbox.kube.post(
        LEASES, {"metadata": {"name": "nodetide-a"}, "spec": {"renewTime": "2026-12-25T14:00:00.123456Z"}}
    )
    for name in ("nodetide-a", "other"):
        sandbox.kube.post(CONFIG_MAPS, {"metadata": {"name": name}, "data": {"state": text}})

    sandbox.age(3600)

    (instance,) = sandbox.instances("web")
    assert (launched - instance["LaunchTime"]).total_seconds() == 3600
    assert {"Key": "state", "Value": aged} in instance["Tags"]
    assert sandbox.tags("web")["state"] == aged
    assert sandbox.kube.get(node)["metadata"]["annotations"]["state"] == aged
    assert sandbox.kube.get(f"{LEASES}/nodetide-a")["spec"]["renewTime"] == "2026-12-25T13:00:00.123456Z"
    assert sandbox.kube.get(f"{CONFIG_MAPS}/nodetide-a")["data"]["state"] == aged
    assert sandbox.kube.get(f"{CONFIG_MAPS}/other")["data"]["state"] == text


def test_reset_leaves_nothing(sandbox, autoscaling):
    sandbox.create_group("web")
    sandbox.create_deployment("shop", budget={"minAvailable": 1}, namespace="store")
    sandbox.kube.post(CONFIG_MAPS, {"metadata": {"name": "stuck", "finalizers": ["example.invalid/hold"]}})
    sandbox.aws("sqs").create_queue(QueueName="notices")
    sandbox.fault("*", "Throttling", times=-1)

    sandbox.reset()

    assert sandbox.calls() == sandbox.nodes() == sandbox.kube.items("/apis/apps/v1/deployments") == []
    assert [found["metadata"]["name"] for found in sandbox.kube.items(CONFIG_MAPS)] == ["kube-root-ca.crt"]
    assert autoscaling.describe_auto_scaling_groups()["AutoScalingGroups"] == []
    assert not sandbox.aws("sqs").list_queues().get("QueueUrls")
    assert sandbox.settings()["boot_seconds"] == 0.3
    sandbox.wait_until(lambda: not sandbox.pods())


@pytest.mark.parametrize(
    ("method", "path", "body", "message"),
    [
        ("PUT", "/market", {"spot_prize": 1}, "Give some of spot_price"),
        ("PUT", "/market", {"spot_price": "low"}, "must be a number"),
        ("PUT", "/market", {"zone": "a", "spot_price": 1}, "such as us-east-1a"),
        ("PUT", "/market", {"type": 5, "spot_price": 1}, "must be text"),
        ("PUT", "/settings", {"boot": 1}, "is no setting"),
        ("POST", "/age", {}, "seconds"),
        ("POST", "/interrupt", {"instance_id": "i-1"}, "not a running spot instance"),
        ("PUT", "/autoscaler", {}, "Deployment first"),
        ("GET", "/nothing", None, "No such request"),
    ],
)
def test_a_bad_request_is_explained(sandbox, method, path, body, message):
    with pytest.raises(ValueError, match=message):
        sandbox.control(method, path, body)


def test_the_environment_sets_the_defaults(monkeypatch):
    monkeypatch.setenv("SANDBOX_SETTINGS", '{"replacement_scales_in": true}')
    assert defaults().replacement_scales_in
    monkeypatch.setenv("SANDBOX_SETTINGS", '{"scales_in": true}')
    with pytest.raises(SystemExit, match="scales_in is no setting"):
        defaults()


@pytest.mark.parametrize(
    ("word", "message"), [("--max-nodes-total=3", "lacks --max-nodes-total"), ("--scan-interval=5", "a duration")]
)
def test_the_autoscalers_stand_in_refuses_a_flag_that_it_would_not_honour(word, message):
    with pytest.raises(ValueError, match=message):
        flags.parse([word])
