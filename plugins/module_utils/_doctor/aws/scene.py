"""What the AWS doctor has read of the account and the cluster, in a number of calls that no group adds to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._autoscaler import tag_keys
from ..._autoscaler.context import names_cluster
from ..._aws import launch_source
from ..._aws.groups import RawGroup, clusters_of, tags_of
from ..._kube.client import Json
from ..kubectl import Kubectl
from .cli import Cli


@dataclass(frozen=True)
class Group:
    raw: RawGroup
    nodes: Sequence[Json] = ()
    template: Json | None = None
    """Its launch template's data, where it launches the latest or the default version."""

    @property
    def name(self) -> str:
        return str(self.raw["AutoScalingGroupName"])

    @property
    def subject(self) -> str:
        return f"Group {self.name}"

    @cached_property
    def tags(self) -> dict[str, str]:
        return tags_of(self.raw)

    @property
    def is_eks_managed(self) -> bool:
        return tag_keys.EKS_NODE_GROUP in self.tags

    @property
    def is_fixed(self) -> bool:
        return bool(self.raw["MinSize"] == self.raw["MaxSize"])

    def is_foreign_to(self, cluster: str) -> bool:
        return bool(clusters_of(self.tags)) and not names_cluster(self.tags, cluster)


@dataclass(frozen=True)
class Scene:
    cluster: str
    cli: Cli
    kubectl: Kubectl
    groups: Sequence[Group]
    """All in the region."""
    nodes: Sequence[Json]

    @cached_property
    def own_groups(self) -> list[Group]:
        return [group for group in self.groups if group.nodes or names_cluster(group.tags, self.cluster)]

    @cached_property
    def workers(self) -> list[Group]:
        return [group for group in self.own_groups if tag_keys.is_worker_group(group.tags)]


def template_of(group: RawGroup, versions: Mapping[str, Sequence[Json]]) -> Json | None:
    named = launch_source.template_of(group) or {}
    wanted = named.get("Version", "$Default")
    for version in sorted(versions.get(named.get("LaunchTemplateId", ""), ()), key=lambda one: -one["VersionNumber"]):
        if wanted in ("$Latest", str(version["VersionNumber"])) or (wanted == "$Default" and version["DefaultVersion"]):
            return dict(version["LaunchTemplateData"])
    return None
