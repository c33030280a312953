"""The autoscaler's IAM policy, and the comparison of policies by what they mean."""

from __future__ import annotations

from itertools import product
from typing import Any

from ..._aws.iam import Json
from .. import tag_keys

VERSION = "2012-10-17"
READS = (
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeAutoScalingInstances",
    "autoscaling:DescribeLaunchConfigurations",
    "autoscaling:DescribeScalingActivities",
    "ec2:DescribeImages",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeLaunchTemplateVersions",
    "ec2:GetInstanceTypesFromInstanceRequirements",
)
NODE_GROUP_READ = "eks:DescribeNodegroup"
WRITES = ("autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup")


def autoscaler_policy(cluster: str, partition: str, region: str, account: str) -> Json:
    """The writes need the cluster's tag, with any value, since discovery too looks only at the key."""
    statements = [
        allow("Read", list(READS), "*"),
        allow("ReadNodeGroups", [NODE_GROUP_READ], f"arn:{partition}:eks:{region}:{account}:nodegroup/{cluster}/*"),
        allow("Scale", list(WRITES), f"arn:{partition}:autoscaling:{region}:{account}:autoScalingGroup:*")
        | {"Condition": {"Null": {f"aws:ResourceTag/{tag_keys.PREFIX}{cluster}": "false"}}},
    ]
    return document(statements)


def allow(name: str, actions: list[str], resource: str | list[str]) -> Json:
    return {"Sid": name, "Effect": "Allow", "Action": actions, "Resource": resource}


def document(statements: list[Json]) -> Json:
    return {"Version": VERSION, "Statement": statements}


def listed(value: Any) -> list[Any]:
    """IAM writes a list of one as its only item."""
    return [] if value is None else value if isinstance(value, list) else [value]


def meaning(policy: Json) -> frozenset[object]:
    """Equal for policies that differ only in order, names, the case of actions, or how statements are divided."""
    grants: set[object] = set()
    for statement in listed(policy.get("Statement")):
        rest = _frozen({key: value for key, value in statement.items() if key not in ("Sid", "Action", "Resource")})
        actions = [action.lower() for action in listed(statement.get("Action"))]
        grants.update(product(actions or [""], listed(statement.get("Resource")) or [""], [rest]))
    return frozenset(grants)


def _frozen(value: Any) -> frozenset[object]:
    if isinstance(value, dict):
        return frozenset((key.lower(), _frozen(inner)) for key, inner in value.items())
    return frozenset(str(item).lower() if isinstance(item, bool) else str(item) for item in listed(value))
