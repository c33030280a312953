"""Reads EKS managed node groups, whose tags do not reach their Auto Scaling groups."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .client import Aws
from .groups import RawGroup, tags_of
from .iam import unless_missing

NODE_GROUP_TAG = "eks:nodegroup-name"
CLUSTER_TAG = "eks:cluster-name"


def name_of(raw: RawGroup) -> str:
    """The managed node group that this Auto Scaling group belongs to, if any."""
    return tags_of(raw).get(NODE_GROUP_TAG, "")


def describe(aws: Aws, raw: RawGroup) -> dict[str, Any]:
    """The node group of a managed Auto Scaling group. Empty once it has been deleted."""
    request = {"clusterName": tags_of(raw).get(CLUSTER_TAG, ""), "nodegroupName": name_of(raw)}
    reply = unless_missing(aws, "eks:DescribeNodegroup", **request) if all(request.values()) else None
    return dict(reply["nodegroup"]) if reply else {}


def tags_by_arn(aws: Aws) -> dict[str, dict[str, str]]:
    """Of all node groups in the region that have ever had a tag, 100 in a call. It can lag behind EKS."""
    found = aws.items(
        "tag:GetResources", "ResourceTagMappingList", ResourceTypeFilters=["eks:nodegroup"], ResourcesPerPage=100
    )
    return {each["ResourceARN"]: tags_of(each) for each in found}


def tags_among(listed: Mapping[str, dict[str, str]], raw: RawGroup) -> dict[str, str]:
    """A deleted namesake may still be listed. The id that ends the ARN also ends the Auto Scaling group's name."""
    path = f":nodegroup/{tags_of(raw).get(CLUSTER_TAG)}/{name_of(raw)}/"
    namesakes = [arn for arn in listed if path in arn]
    own = [arn for arn in namesakes if raw["AutoScalingGroupName"].endswith(arn.rpartition("/")[2])]
    return next((listed[arn] for arn in own or namesakes), {})
