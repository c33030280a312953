"""Whether a kubeconfig leads to the cluster that a task names.

An autoscaler that gets the groups of another cluster finds none of their instances among its nodes, and removes them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .._aws.groups import RawGroup, clusters_of, tags_of
from .._kube.client import Json
from .placement import instance_id


def names_cluster(tags: Mapping[str, str], cluster: str) -> bool:
    """In any letter case, so that the doctor finds a tag in the wrong one and reports it."""
    return cluster.lower() in {name.strip().lower() for name in clusters_of(tags)}


def wrong_context(cluster: str, groups: Iterable[RawGroup], nodes: Sequence[Json]) -> str:
    """The evidence, if there is any. `groups` are all in the region."""
    joined = set(map(instance_id, nodes))
    others: set[str] = set()
    absent = []
    for group in groups:
        tags, members = tags_of(group), {member["InstanceId"] for member in group["Instances"]}
        if not names_cluster(tags, cluster):
            others |= clusters_of(tags) if members & joined else set()
        elif members & joined:
            return ""
        elif members:
            absent.append(group["AutoScalingGroupName"])
    if others:
        return f"The kubeconfig's nodes are in the groups of {', '.join(sorted(others))}, not of {cluster}."
    if absent and nodes:
        return (
            f"No instance of {min(absent)}, nor of any other group of {cluster}, is among the kubeconfig's nodes. "
            "It leads to another cluster, or they have all failed to join."
        )
    return ""
