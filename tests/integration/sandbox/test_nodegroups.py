"""Managed node groups, pairs and target groups behave as AWS documents them."""

import pytest
from botocore.exceptions import ClientError

APPS = {"clusterName": "prod", "nodegroupName": "apps"}


def ids(sandbox, group):
    return [instance["InstanceId"] for instance in sandbox.instances(group)]


def hosts(sandbox, deployment):
    return {pod["spec"]["nodeName"] for pod in sandbox.running_pods(deployment)}


def test_a_node_group_has_a_group_and_labelled_nodes_and_keeps_its_tags(sandbox):
    made = sandbox.create_nodegroup("apps", size=1, tags={"team": "shop"}, taints={"gpu": "yes:NoSchedule"})
    eks, tagging = sandbox.aws("eks"), sandbox.aws("resourcegroupstaggingapi")

    (node,) = sandbox.nodes("apps", ready=True)
    assert node["metadata"]["labels"]["eks.amazonaws.com/capacityType"] == "ON_DEMAND"
    assert {"key": "gpu", "value": "yes", "effect": "NoSchedule"} in node["spec"]["taints"]
    assert made["resources"]["autoScalingGroups"] == [{"name": sandbox.group("apps")["AutoScalingGroupName"]}]
    assert "team" not in sandbox.tags("apps")
    eks.tag_resource(resourceArn=made["nodegroupArn"], tags={"tier": "1"})
    for lists, expected in ((True, [made["nodegroupArn"]]), (False, [])):
        sandbox.settings(tagging_lists_nodegroups=lists)
        found = tagging.get_resources(ResourceTypeFilters=["eks:nodegroup"], TagFilters=[{"Key": "tier"}])
        assert [row["ResourceARN"] for row in found["ResourceTagMappingList"]] == expected
    with pytest.raises(ClientError, match="both the launch template"):
        sandbox.create_nodegroup("typed", launch={"InstanceType": "m5.large"}, instanceTypes=["m5a.large"])
    with pytest.raises(ClientError, match="nodegroups attached"):
        eks.delete_cluster(name="prod")
    eks.delete_nodegroup(**APPS)
    sandbox.wait_until(lambda: not eks.list_nodegroups(clusterName="prod")["nodegroups"] and not sandbox.nodes())


def test_eks_rebalances_spot_whatever_the_budget_and_upgrades_with_a_surge(sandbox):
    sandbox.create_nodegroup("apps", size=1, max_size=1, zones="a", spot=True)
    sandbox.create_deployment("shop", group="apps", replicas=1, budget={"maxUnavailable": 0})
    first = hosts(sandbox, "shop")

    sandbox.interrupt(ids(sandbox, "apps")[0], kind="rebalance")
    second = sandbox.wait_until(lambda: hosts(sandbox, "shop") - first)

    sandbox.kube.delete("/apis/policy/v1/namespaces/default/poddisruptionbudgets/shop")
    sandbox.settings(upgrade_seconds=600)
    sandbox.aws("eks").update_nodegroup_version(**APPS, releaseVersion="1.34.1-20260101")
    during = sandbox.nodegroup("apps")
    assert (during["status"], during["scalingConfig"]) == ("UPDATING", {"minSize": 0, "maxSize": 3, "desiredSize": 3})
    sandbox.age(600)
    assert sandbox.wait_for_nodegroup("apps")["scalingConfig"] == {"minSize": 0, "maxSize": 1, "desiredSize": 1}
    sandbox.wait_until(lambda: hosts(sandbox, "shop") - second)


@pytest.mark.parametrize("managed", [True, False])
def test_a_pair_has_one_floor(sandbox, managed):
    sandbox.violations_expected = True
    sandbox.create_pair("apps", managed=managed, zones="a")
    product = sandbox.aws("autoscaling", product=True)
    first, second = ids(sandbox, "apps")

    product.set_desired_capacity(
        AutoScalingGroupName=sandbox.group("apps-spot")["AutoScalingGroupName"], DesiredCapacity=1
    )
    sandbox.wait_for_group("apps-spot")
    product.terminate_instance_in_auto_scaling_group(InstanceId=first, ShouldDecrementDesiredCapacity=True)
    assert (sandbox.violations(), sandbox.markets("apps-spot")) == ([], {"spot": 1})

    product.terminate_instance_in_auto_scaling_group(InstanceId=second, ShouldDecrementDesiredCapacity=True)
    assert [(found["rule"], found["ready"], found["floor"]) for found in sandbox.violations()] == [(2, 1, 2)]


def test_only_new_targets_are_unhealthy(sandbox, autoscaling):
    arn = sandbox.create_target_group("ingress")
    sandbox.create_group("web", size=1, TargetGroupARNs=[arn])
    sandbox.settings(targets_become_healthy=False)
    autoscaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=2)
    sandbox.wait_for_group("web")

    found = sandbox.aws("elbv2").describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]

    states = {row["Target"]["Id"]: row["TargetHealth"]["State"] for row in found}
    assert states == dict(zip(ids(sandbox, "web"), ("healthy", "unhealthy"), strict=True))
