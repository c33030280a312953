"""N17: the runner may pass the roles of the worker groups, and no other."""

import pytest

from tests.integration.aws_autoscaler.clusters import ACCOUNT, bare_kops, create_role, instance_profile
from tests.support.running import run_module


def grant(**options):
    return run_module("aws_autoscaler_iam", cluster_name="prod", purpose="spot_switch", **options)


def passed(result):
    statements = [each for each in result["policy"]["Statement"] if "iam:PassRole" in each["Action"]]
    return [arn.partition(":role/")[2] for each in statements for arn in each["Resource"]]


def test_on_kops_the_defaults_name_the_workers_roles(sandbox):
    bare_kops(sandbox)
    instance_profile(sandbox, "old")
    sandbox.create_group("old", kind="configuration", size=0, launch={"IamInstanceProfile": "old"})
    instance_profile(sandbox, "gpu")
    by_arn = {"IamInstanceProfile": {"Arn": f"arn:aws:iam::{ACCOUNT}:instance-profile/gpu"}}
    sandbox.create_group("gpu", kind="mixed", size=0, launch=by_arn)
    sandbox.create_group("bare", size=0)
    sandbox.create_group("theirs", size=0, cluster="staging", launch=instance_profile(sandbox, "staging"))

    result = grant()
    assert (passed(result), result["warnings"]) == (["gpu", "nodes.prod", "old"], [])
    assert not grant()["changed"]
    assert passed(grant(pass_roles=["*"])) == ["*"]


@pytest.mark.parametrize(("denied", "roles", "warning"), [(False, [], "no worker group"), (True, ["*"], "any role")])
def test_roles_that_cannot_be_found_give_a_warning(sandbox, denied, roles, warning):
    create_role(sandbox, "runner")
    if denied:
        sandbox.fault("DescribeAutoScalingGroups", "AccessDenied", times=-1)
    result = grant(mode="node_role", role_name="runner")
    assert (result["failed"], passed(result), [warning in each for each in result["warnings"]]) == (
        False,
        roles,
        [True],
    )
