"""What docs/permissions.md grants is enough, and none of it is idle. What the first release granted still works."""

import json
import re

import pytest
import yaml

from tests.integration.spot.helpers import AUTO, ids, percent, scale, switch, tag, wait_for_failed_launch
from tests.sandbox.aws.policy_evaluation import Request, decide
from tests.support.running import CHECKOUT, run_module
from tools import permissions_page

# Checked by Auto Scaling in the caller's name, and never called.
INDIRECT = {"ec2:RunInstances", "iam:PassRole", "ssm:GetParameters"}
# Frozen: never edit them.
RELEASED = CHECKOUT / "tests/support/released"


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", permissions_page.PAGE.read_text())[1]


def actions_of(policy, *, optional):
    statements = [each for each in policy["Statement"] if each["Sid"].startswith("Optional") == optional]
    return {action for statement in statements for action in statement["Action"]}


def resources_of(rbac):
    return {name for each in yaml.safe_load_all(rbac) for rule in each.get("rules", ()) for name in rule["resources"]}


def runner_with(sandbox, rbac):
    """The options of a runner that has only this RBAC."""
    metadata = {"name": "spot-switch", "namespace": "kube-system"}
    for manifest in ({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}, *yaml.safe_load_all(rbac)):
        sandbox.kube.apply(manifest)
    return {"kubernetes": {"kubeconfig": sandbox.kubeconfig_for("spot-switch", "kube-system")}}


def requests_of(call, group_tags):
    """The call as IAM sees it."""
    service = "tag" if call["service"] == "tagging" else call["service"]
    action, params = f"{service}:{call['action']}".removesuffix("Batch"), call["params"]
    arn = f"arn:aws:{call['service']}:us-east-1:123456789012:"
    if action in ("ec2:CreateTags", "ec2:DeleteTags"):
        keys = {"aws:tagkeys": [each["Key"] for each in params["Tags"]]}
        return [Request(action, f"{arn}instance/{each}", keys) for each in params["Resources"]]
    if action == "ec2:CreateLaunchTemplate":
        given = {f"aws:requesttag/{each['Key']}": [each["Value"]] for each in params["TagSpecifications"][0]["Tags"]}
        tagging = Request("ec2:CreateTags", f"{arn}launch-template/*", {"ec2:createaction": ["CreateLaunchTemplate"]})
        return [Request(action, f"{arn}launch-template/*", given), tagging]
    if call["service"] == "sqs":
        return [Request(action, arn + (params.get("QueueName") or params["QueueUrl"].rpartition("/")[2]), {})]
    tags = {f"aws:resourcetag/{key}".lower(): [value] for key, value in group_tags.items()}
    return [Request(action, "*", tags if call["write"] else {})]


def test_the_page_is_current():
    assert permissions_page.PAGE.read_text() == permissions_page.current_page(), "run tools/permissions_page.py"


def test_a_switch_and_a_watch_need_nothing_more(sandbox):
    runner = runner_with(sandbox, block("yaml"))
    sandbox.create_group("web", kind="configuration", size=1, tags=AUTO)
    sandbox.create_group("empty", size=0, tags=AUTO)
    sandbox.create_deployment("shop", group="web", budget={"minAvailable": 1})
    run_module("spot_queue", cluster_name="prod")
    sandbox.clear_calls()

    results = [switch(**runner)]
    sandbox.interrupt(ids(sandbox, "web")[0])
    results.append(run_module("spot_watch", cluster_name="prod", duration=1, **runner))
    tag(sandbox, "empty", "nodetide/market", None)
    results.append(switch(**runner))

    assert [(result["failed"], result["changed"], result["warnings"]) for result in results] == [(False, True, [])] * 3
    assert sandbox.markets("web") == {"spot": 1}
    policies, calls = {"runner": json.loads(block("json"))}, sandbox.calls(product=True)
    for membership in (
        {"KubernetesCluster": "prod"},
        {"kubernetes.io/cluster/prod": "owned"},
        {"k8s.io/cluster-autoscaler/prod": ""},
    ):
        requests = [request for call in calls for request in requests_of(call, membership)]
        assert [request for request in requests if decide(policies, request)[0] != "allowed"] == []
    assert actions_of(policies["runner"], optional=False) - INDIRECT <= {request.action for request in requests}

    writes = [call for call in calls if call["write"] and call["service"] == "autoscaling"]
    elsewhere = [request for call in writes for request in requests_of(call, {"KubernetesCluster": "staging"})]
    assert {decide(policies, request)[0] for request in elsewhere} == {"implicitDeny"}


def test_a_runner_with_the_released_rights_switches_watches_and_falls_back(sandbox):
    policy, rbac = json.loads((RELEASED / "0.1.0-policy.json").read_text()), (RELEASED / "0.1.0-rbac.yml").read_text()
    runner = runner_with(sandbox, rbac)
    newer = actions_of(json.loads(block("json")), optional=True)
    for action in newer:
        for spelling in (action, f"{action}Batch"):
            sandbox.fault(spelling, "AccessDenied", times=-1, caller="product")
    sandbox.create_group("web", kind="configuration", size=1, zones="a", tags=AUTO)
    sandbox.create_deployment("shop", group="web", budget={"minAvailable": 1})
    url = run_module("spot_queue", cluster_name="prod")["queue"]["url"]
    sandbox.clear_calls()

    results = [switch(**runner)]
    assert sandbox.markets("web") == {"spot": 1}
    (victim,) = ids(sandbox, "web")
    sandbox.interrupt(victim, seconds=600)
    results += [run_module("spot_watch", cluster_name="prod", duration=1, **runner), switch(**runner)]
    assert (victim in ids(sandbox, "web"), sandbox.aws("sqs").receive_message(QueueUrl=url).get("Messages")) == (
        False,
        None,
    )
    sandbox.age(5)
    sandbox.market(spot_capacity=0)
    scale(sandbox, "web", 1)
    wait_for_failed_launch(sandbox, "web")
    results.append(switch(**runner))
    assert (percent(sandbox, "web"), [result["failed"] for result in results]) == (100, [False] * 4)
    sandbox.wait_until(lambda: sandbox.markets("web").get("on-demand") and sandbox.running_pods("shop"))

    requests = [
        each for call in sandbox.calls(product=True) for each in requests_of(call, {"KubernetesCluster": "prod"})
    ]
    denied = {request.action for request in requests if decide({"released": policy}, request)[0] != "allowed"}
    warnings = [warning for result in results for warning in result["warnings"]]
    assert "sqs:ListQueueTags" in denied
    assert denied <= newer, "Only the rights of a statement whose name starts with Optional may be new."
    assert [action for action in denied if not any(action in warning for warning in warnings)] == []
    rights = newer | (resources_of(block("yaml")) - resources_of(rbac))
    assert [warning for warning in warnings if not any(right in warning for right in rights)] == []


def test_no_action_has_become_necessary_since_the_release():
    released = json.loads((RELEASED / "0.1.0-policy.json").read_text())
    assert actions_of(json.loads(block("json")), optional=False) == actions_of(released, optional=False)


@pytest.mark.parametrize(
    ("resource", "decision"),
    [
        ("license-manager:us-east-1:123456789012:license-configuration:lic-0123", "allowed"),
        ("resource-groups:us-east-1:123456789012:group/hosts", "allowed"),
        ("ec2:us-east-1:123456789012:spot-instances-request/*", "allowed"),
        ("ec2:us-east-1:123456789012:instance/*", "implicitDeny"),
    ],
)
def test_n16_what_a_template_names_is_allowed_with_no_key_for_the_template(resource, decision):
    request = Request("ec2:RunInstances", f"arn:aws:{resource}", {})
    assert decide({"runner": json.loads(block("json"))}, request)[0] == decision
