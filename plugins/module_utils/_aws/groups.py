"""Finds a cluster's Auto Scaling groups and writes their tags."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core import values
from .._core.errors import InputError
from .client import Aws

RawGroup = dict[str, Any]

_NAME_TAG = "KubernetesCluster"
_NAME_PREFIXES = ("kubernetes.io/cluster/", "k8s.io/cluster-autoscaler/")


def tags_of(resource: Mapping[str, Any]) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in resource.get("Tags", [])}


def clusters_of(tags: Mapping[str, str]) -> set[str]:
    """The names of the clusters that a group with these tags belongs to."""
    names = {key.removeprefix(prefix) for key in tags for prefix in _NAME_PREFIXES if key.startswith(prefix)}
    names = {name for name in names if name != "enabled" and "/" not in name}
    return (names | {values.text(tags.get(_NAME_TAG, ""))}) - {""}


def describe_groups(aws: Aws, **request: Any) -> Iterator[RawGroup]:
    return aws.items("autoscaling:DescribeAutoScalingGroups", "AutoScalingGroups", MaxRecords=100, **request)


def cluster_groups(aws: Aws, cluster: str) -> list[RawGroup]:
    """The cluster's groups, by name. None at all is an error, which names the clusters that do exist."""
    keys = [_NAME_TAG, *(prefix + cluster for prefix in _NAME_PREFIXES)]
    tagged = describe_groups(aws, Filters=[{"Name": "tag-key", "Values": keys}])
    found = [group for group in tagged if cluster in clusters_of(tags_of(group))]
    if not found:
        raise InputError(_no_such_cluster(aws, cluster))
    return sorted(found, key=lambda group: group["AutoScalingGroupName"])


def _no_such_cluster(aws: Aws, cluster: str) -> str:
    known = {name for group in describe_groups(aws) for name in clusters_of(tags_of(group))}
    nearest = difflib.get_close_matches(cluster.lower(), known, n=5, cutoff=0)
    return (
        f"No Auto Scaling group in {aws.region} belongs to the cluster {cluster!r}. "
        + (f"Clusters there, nearest first: {', '.join(nearest)}. " if nearest else "No cluster has groups there. ")
        + f"Check cluster_name (letter case counts), region and account, or tag the groups {_NAME_TAG}={cluster}."
    )


def set_group_tags(aws: Aws, tags: Sequence[tuple[str, str, str]], *, propagate: bool = False) -> None:
    """Writes (group, key, value) tags in one call. With `propagate`, new instances get them too."""
    entries = [_tag(group, key) | {"Value": value, "PropagateAtLaunch": propagate} for group, key, value in tags]
    aws.call("autoscaling:CreateOrUpdateTags", Tags=entries)


def delete_group_tags(aws: Aws, tags: Sequence[tuple[str, str]]) -> None:
    aws.call("autoscaling:DeleteTags", Tags=[_tag(group, key) for group, key in tags])


def _tag(group: str, key: str) -> dict[str, Any]:
    return {"ResourceId": group, "ResourceType": "auto-scaling-group", "Key": key}
