"""The autoscaler beside pairs, and what the doctor says of them."""

import pytest
import yaml

from tests.integration.aws_autoscaler import faults
from tests.integration.aws_autoscaler.clusters import CONFIG_MAPS, bare_eks, install, succeed
from tests.integration.aws_autoscaler.shell import paste
from tests.integration.aws_autoscaler.test_doctor import codes, cure, findings, problems
from tests.sandbox.kube.api import GROUP_LABEL

PRIORITIES = f"{CONFIG_MAPS}/cluster-autoscaler-priority-expander"
WHOLE_NODE = {"cpu": "1500m"}


@pytest.mark.parametrize("managed", [True, False])
def test_the_spot_group_grows_first_though_it_is_made_later_and_the_source_in_a_shortage(sandbox, autoscaler, managed):
    create = sandbox.create_nodegroup if managed else sandbox.create_group
    create("apps", size=1, min_size=1, max_size=6, **{} if managed else {"autoscaled": True})
    autoscaler.start({"scan-interval": "1s"})
    succeed("spot_group", source="apps")
    autoscaler.let_pass(61)
    autoscaler.wait_until(lambda: len(autoscaler.status()["nodeGroups"]) == 2)

    def grow(replicas):
        sandbox.scale_deployment("shop", replicas)
        autoscaler.wait_until(lambda: len(sandbox.running_pods("shop")) == replicas)
        autoscaler.let_pass(70)  # it then models the group on its nodes
        return sandbox.markets("apps"), sandbox.markets("apps-spot")

    sandbox.create_deployment("shop", group="apps", replicas=1, requests=WHOLE_NODE)
    assert grow(3) == ({"on-demand": 1}, {"spot": 2})
    assert grow(4) == ({"on-demand": 1}, {"spot": 3})
    assert not [code for code in codes(findings()) if code.startswith("pair_")]
    sandbox.market(spot_capacity=0)
    assert grow(5) == ({"on-demand": 2}, {"spot": 3})


def test_each_fault_of_a_pair_gets_its_code_and_its_printed_fix_cures_it(sandbox):
    bare_eks(sandbox)
    install(extra_args={"expander": "least-waste"})
    sandbox.create_pair("web", managed=False, size=1, min_size=1)
    sandbox.create_pair("apps", size=1, min_size=1, max_size=2)
    assert succeed("spot_pairs_info")["pairs"] == [
        {"name": name, "source_group": sandbox.group(name)["AutoScalingGroupName"], "spot_group": spot}
        for name in ("apps", "web")
        for spot in [sandbox.group(f"{name}-spot")["AutoScalingGroupName"]]
    ]
    cure(sandbox, "pair_spot_not_first", "--expander=least-waste", "apps, web")

    sandbox.kube.patch(PRIORITIES, {"data": {"priorities": '50: [".*apps.*"]\n5: [web]'}})
    cure(sandbox, "pair_spot_not_first", "do not rank", "apps, web")
    assert yaml.safe_load(sandbox.kube.get(PRIORITIES)["data"]["priorities"]).keys() == {51, 50, 6, 5}

    faults.change_flags(sandbox, "--balancing-ignore-label=eks.amazonaws.com/capacityType")
    cure(sandbox, "pair_balanced", "group of apps,", "hides")
    faults.set_tags(sandbox, "web-spot", {f"{faults.TEMPLATE}label/nodetide/capacity-type": None})
    cure(sandbox, "pair_balanced", "group of web,", "No label")

    faults.set_tags(sandbox, "web-spot", {faults.ENABLED: None, faults.OURS: None})
    cure(sandbox, "pair_half_autoscaled", "Group web-spot")

    spot = sandbox.group("apps-spot")["AutoScalingGroupName"]
    sandbox.aws("autoscaling").set_desired_capacity(AutoScalingGroupName=spot, DesiredCapacity=2)
    cure(sandbox, "pair_beyond_maximum", "3 nodes", "full fallback no longer fits")

    arn = sandbox.nodegroup("apps-spot")["nodegroupArn"]
    sandbox.aws("eks").tag_resource(resourceArn=arn, tags={"nodetide/source": "apps-v1"})
    cure(sandbox, "pair_source_missing", spot, "'apps-v1'")
    assert "spot_unavailable" not in codes(findings())
    assert problems() == []

    for action in ("GetResources", "DescribeNodegroup"):
        sandbox.fault(action, "AccessDenied", times=-1)
    assert [(each["code"], each["subject"]) for each in problems()] == [("not_checked", "Pairs of managed node groups")]


def test_a_managed_group_at_zero_is_judged_by_its_node_group_and_grown_through_eks(sandbox):
    bare_eks(sandbox)
    install()
    sandbox.create_nodegroup("gpu", size=0, max_size=1, taints={"gpu": "yes:NoSchedule"})
    chosen = {"nodeSelector": {GROUP_LABEL: "gpu"}}
    faults.pending_pod(sandbox, "intolerant", **chosen)
    cure(sandbox, "pod_fits_no_group", "does not tolerate the taint gpu=yes:NoSchedule")
    sandbox.scale_deployment("intolerant", 0)
    tolerant = chosen | {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
    sandbox.create_deployment("model", replicas=2, requests=WHOLE_NODE, spec=tolerant, wait=False)
    cure(sandbox, "group_at_maximum", "will reach its maximum of 1", "update-nodegroup-config")
    assert problems() == []


def test_a_managed_group_of_fixed_size_is_grown_through_eks_and_one_on_spot_is_sent_to_a_source(sandbox):
    bare_eks(sandbox)
    install()
    sandbox.create_nodegroup("apps", size=1, min_size=1, max_size=1)
    sandbox.create_nodegroup("cheap", size=0, max_size=2, spot=True)
    found = {(each["code"], each["subject"].split("-")[1]): each for each in findings() if "eks-" in each["subject"]}
    assert "cluster_name=prod -e source=apps" in found["spot_unavailable", "apps"]["cause"]
    assert "nodetide/source=" in found["spot_unavailable", "cheap"]["cause"]
    paste(found["group_fixed_size", "apps"]["fix"])
    assert sandbox.nodegroup("apps")["scalingConfig"]["maxSize"] == 3


@pytest.mark.slow
def test_the_fixes_for_a_twin_keep_its_types_and_outlast_spot_group(sandbox):
    bare_eks(sandbox)
    install()
    sandbox.create_group("apps", size=0, max_size=3, autoscaled=True)
    faults.set_tags(sandbox, "apps", {f"{faults.TEMPLATE}label/{GROUP_LABEL}": None})
    succeed("spot_group", source="apps", instance_types="m5a.large")
    faults.pending_pod(sandbox, "picky", nodeSelector={"team": "shop"})
    (of_twin,) = [each for each in problems() if each["subject"] == "Group apps-spot"]
    assert of_twin["code"] == "node_template_missing"
    paste(of_twin["fix"])
    assert not succeed("spot_group", source="apps", instance_types="m5a.large")["changed"]

    sandbox.scale_deployment("picky", 0)
    ec2, newer = sandbox.aws("ec2"), {"ImageId": "ami-0fedcba9876543210"}
    ec2.create_launch_template_version(LaunchTemplateName="apps", SourceVersion="1", LaunchTemplateData=newer)
    latest = {"LaunchTemplateName": "apps", "Version": "$Latest"}
    sandbox.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName="apps", LaunchTemplate=latest)
    cure(sandbox, "pair_out_of_date", newer["ImageId"])
    assert problems() == []
    overrides = sandbox.group("apps-spot")["MixedInstancesPolicy"]["LaunchTemplate"]["Overrides"]
    assert overrides == [{"InstanceType": "m5a.large"}]
