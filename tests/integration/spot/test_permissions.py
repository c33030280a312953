"""What docs/permissions.md grants is enough, and none of it is idle."""

import json
import re

import yaml

from tests.integration.spot.helpers import AUTO, ids, switch, tag
from tests.sandbox.aws.policy_evaluation import Request, decide
from tests.support.running import run_module
from tools import permissions_page

# Checked by Auto Scaling in the caller's name, and never called.
INDIRECT = {"ec2:RunInstances", "iam:PassRole", "ssm:GetParameters"}


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", permissions_page.PAGE.read_text())[1]


def requests_of(call, group_tags):
    """The call as IAM sees it."""
    action, params = f"{call['service']}:{call['action']}".removesuffix("Batch"), call["params"]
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
    account = {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "spot-switch", "namespace": "kube-system"},
    }
    for manifest in (account, *yaml.safe_load_all(block("yaml"))):
        sandbox.kube.apply(manifest)
    runner = {"kubernetes": {"kubeconfig": sandbox.kubeconfig_for("spot-switch", "kube-system")}}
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
    granted = {action for statement in policies["runner"]["Statement"] for action in statement["Action"]}
    assert granted - INDIRECT == {request.action for request in requests}

    writes = [call for call in calls if call["write"] and call["service"] == "autoscaling"]
    elsewhere = [request for call in writes for request in requests_of(call, {"KubernetesCluster": "staging"})]
    assert {decide(policies, request)[0] for request in elsewhere} == {"implicitDeny"}
