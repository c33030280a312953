"""Groups of each shape switch, and come back as they were."""

import pytest

from tests.integration.spot.helpers import (
    AUTO,
    assert_at_rest,
    bounds,
    distribution,
    ids,
    marks,
    only_group,
    standing,
    switch,
    tag,
    writes,
)


def test_s1_templates_and_mixed_policies_switch_side_by_side(sandbox):
    for kind in ("template", "mixed"):
        sandbox.create_group(kind, kind=kind, tags=AUTO)
        sandbox.create_deployment(kind, group=kind, replicas=4, budget={"maxUnavailable": 1})
    sandbox.create_group("untagged")
    old = ids(sandbox, "template")

    result = switch()

    assert result["changed"]
    assert standing(result) == {
        "mixed": ("spot", "settled", "price_low"),
        "template": ("spot", "settled", "price_low"),
        "untagged": ("on-demand", "skipped", "not_tagged"),
    }
    group = result["groups"][1]
    assert (group["on_demand_price"], group["spot_price"], group["price_percent"]) == (0.096, 0.0288, 30)
    assert (group["instances"], group["saving_per_hour"]) == ({"spot": 2, "on_demand": 0}, 0.1344)
    assert set(old) <= set(group["terminated"])
    for name in ("template", "mixed"):
        assert (sandbox.markets(name), marks(sandbox, name), bounds(sandbox, name)) == ({"spot": 2}, [], (0, 2, 5))
    assert "untagged" not in str(sandbox.calls(product=True, write=True))
    assert not [each for each in sandbox.group("mixed")["Tags"] if "state" in each["Key"] and each["PropagateAtLaunch"]]
    terminations = [
        call["params"]["InstanceId"] for call in sandbox.calls(action="TerminateInstanceInAutoScalingGroup")
    ]
    assert len(set(terminations[:2]) & set(old)) == 1, "neither group waited for the other to finish"
    assert_at_rest(sandbox)


@pytest.mark.parametrize("partial_update", ["keeps", "drops"])
def test_s2_base_share_overrides_and_weights_survive_a_round_trip(sandbox, partial_update):
    sandbox.settings(partial_policy_update=partial_update)
    owners = {
        "OnDemandBaseCapacity": 2,
        "OnDemandPercentageAboveBaseCapacity": 25,
        "SpotAllocationStrategy": "capacity-optimized",
    }
    overrides = {"m5.large": 1, "c5.large": 1}
    before = sandbox.create_group("web", size=6, distribution=owners, overrides=overrides, tags=AUTO)
    sandbox.create_deployment("shop", group="web", replicas=6, budget={"maxUnavailable": 2})
    assert not switch()["changed"]

    tag(sandbox, "web", "nodetide/market", "on-demand")
    assert standing(switch(max_simultaneous="all")) == {"web": ("on-demand", "settled", "owner_wish")}
    assert sandbox.markets("web") == {"on-demand": 6}
    tag(sandbox, "web", "nodetide/market", "auto")
    switch(max_simultaneous="all")

    assert sandbox.group("web")["MixedInstancesPolicy"] == before["MixedInstancesPolicy"]
    assert (sandbox.markets("web"), marks(sandbox, "web")) == ({"on-demand": 3, "spot": 3}, [])
    assert_at_rest(sandbox)


def test_capacity_is_counted_in_weights(sandbox):
    before = sandbox.create_group("web", size=4, zones="a", overrides={"m5.xlarge": 2}, tags=AUTO)
    sandbox.create_deployment("shop", group="web")
    switch()
    assert (sandbox.markets("web"), bounds(sandbox, "web"), marks(sandbox, "web")) == ({"spot": 2}, (0, 4, 7), [])
    assert (
        sandbox.group("web")["MixedInstancesPolicy"]["LaunchTemplate"]
        == before["MixedInstancesPolicy"]["LaunchTemplate"]
    )


def test_s13_a_group_of_fixed_size_switches(sandbox):
    sandbox.create_group("web", size=3, min_size=3, max_size=3, zones="abc", tags=AUTO)
    sandbox.create_deployment("shop", group="web", replicas=3, budget={"minAvailable": 2})
    switch(max_simultaneous=2)
    assert (sandbox.markets("web"), bounds(sandbox, "web"), marks(sandbox, "web")) == ({"spot": 3}, (3, 3, 3), [])
    assert_at_rest(sandbox)


def test_s19_a_launch_configuration_is_copied_once_without_its_bid(sandbox):
    secret = "join-token-4f9a"
    launch = {"SpotPrice": "0.03", "UserData": f"#!/bin/sh\njoin {secret}", "KeyName": "ops"}
    sandbox.create_group("web", kind="configuration", size=1, zones="a", launch=launch, tags=AUTO)
    sandbox.market(type="m5.large", spot_price=0.05)

    result = switch(diff=True)
    tag(sandbox, "web", "nodetide/market", "on-demand")
    switch()

    template = sandbox.group("web")["MixedInstancesPolicy"]["LaunchTemplate"]["LaunchTemplateSpecification"]
    versions = sandbox.aws("ec2").describe_launch_template_versions(LaunchTemplateId=template["LaunchTemplateId"])
    data = versions["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    original = sandbox.aws("autoscaling").describe_launch_configurations()["LaunchConfigurations"][0]
    assert all(data[key] == original[key] for key in ("ImageId", "InstanceType", "KeyName", "UserData"))
    assert "InstanceMarketOptions" not in data
    assert not distribution(sandbox, "web").get("SpotMaxPrice")
    assert writes(sandbox).count("CreateLaunchTemplate") == 1
    assert (only_group(result)["terminated"], sandbox.markets("web")) == ([], {"on-demand": 1})
    assert secret not in str(result)
    assert original["UserData"] not in str(result)


def test_an_empty_group_only_has_its_lever_moved(sandbox):
    sandbox.create_group("gpu", size=0, tags=AUTO)
    assert standing(switch()) == {"gpu": ("spot", "settled", "price_low")}
    assert writes(sandbox) == ["CreateOrUpdateTags", "UpdateAutoScalingGroup"]
    assert_at_rest(sandbox)


def test_groups_that_cannot_use_spot_are_left_alone_with_the_reason(sandbox):
    spot = {"InstanceMarketOptions": {"MarketType": "spot"}}
    sandbox.create_group("eks", size=1, tags=AUTO | {"eks:nodegroup-name": "default"})
    sandbox.create_group("own-spot", size=1, launch=spot, tags=AUTO)
    sandbox.create_group("own-spot-empty", size=0, launch=spot, tags=AUTO)
    sandbox.create_group("warm", size=1, tags=AUTO)
    sandbox.aws("autoscaling").put_warm_pool(AutoScalingGroupName="warm")

    reasons = [group["reason"] for group in switch()["groups"]]

    assert reasons == ["managed_by_eks", "template_requests_spot", "template_requests_spot", "warm_pool"]
    assert writes(sandbox) == []


def test_s12_the_clusters_groups_are_found_among_250(sandbox):
    for number in range(245):
        sandbox.create_group(f"a-{number}", size=0, cluster="other", tags=AUTO, wait=False)
    ways = ["KubernetesCluster", "kubernetes.io/cluster/prod", "k8s.io/cluster-autoscaler/prod"]
    for number, key in enumerate(ways):
        sandbox.create_group(f"z-{number}", size=0, cluster=None, tags={key: "prod", **AUTO})
    sandbox.create_group("z-longer-name", size=0, cluster="prod-2", tags=AUTO)
    sandbox.create_group("z-no-cluster", size=0, cluster=None, tags=AUTO)

    assert standing(switch()) == {f"z-{number}": ("spot", "settled", "price_low") for number in range(3)}
    assert len(switch(cluster_name="other", check_mode=True)["groups"]) == 245
