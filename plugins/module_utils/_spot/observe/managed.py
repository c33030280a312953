"""What EKS says of managed node groups. It changes seldom, so it is not asked on each tick."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._aws import node_groups
from ..._aws.client import Aws
from ..._aws.groups import RawGroup
from ..._core.clock import Clock
from ..._core.errors import ServiceError
from ..._scheduling.taints import Taint
from ..model.cluster_view import LaunchSpec
from ..model.reasons import Code, Reason
from ..rights.optional import OptionalRights
from .pairs import Side, node_group_tags, sides_of

_TAGS_KEEP, _DESCRIPTION_KEEPS = 30, 2
# Where the answer is slow, as from a subnet with no way to EKS, asking takes at most this share of the time.
_MOST_TIME = 0.1
# A node group whose spot launches fail is DEGRADED, which is no reason to wait.
_AT_WORK = ("CREATING", "UPDATING", "DELETING")
_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}


class ManagedGroups:
    def __init__(self, aws: Aws, clock: Clock, warn: Callable[[str], None]) -> None:
        self._aws, self._clock, self._warn, self._rights = aws, clock, warn, OptionalRights(warn)
        self._tags: Mapping[str, Mapping[str, str]] = {}
        self._due = -math.inf
        self._described: dict[str, tuple[float, Mapping[str, Any]]] = {}

    def sides(self, raws: Sequence[RawGroup]) -> list[Side]:
        """Trouble with EKS must not keep the other groups from falling back."""
        if (asked_at := self._clock.monotonic()) >= self._due:
            try:
                self._tags = node_group_tags(self._aws, raws, self._rights)
            except ServiceError as error:
                self._warn(f"The tags of managed node groups could not be read, so their pairs may wait. {error}")
            now = self._clock.monotonic()
            self._due = now + max(_TAGS_KEEP, (now - asked_at) / _MOST_TIME)
        return sides_of(raws, self._tags)

    def at_work(self, raw: RawGroup) -> Reason | None:
        if (status := self._describe(raw).get("status")) not in _AT_WORK:
            return None
        message = f"EKS is {status.lower()} the node group {node_groups.name_of(raw)}. We wait until it is done."
        return Reason(Code.ROLLING_UPDATE, message)

    def with_labels(self, raw: RawGroup, spec: LaunchSpec) -> LaunchSpec:
        """Those that EKS gives the nodes, and their taints, are in no tag of the Auto Scaling group."""
        if not (found := self._describe(raw)):
            return spec
        labels = {
            "eks.amazonaws.com/nodegroup": found["nodegroupName"],
            "eks.amazonaws.com/capacityType": found.get("capacityType", "ON_DEMAND"),
            **found.get("labels", {}),
        }
        taints = [
            Taint(each["key"], each.get("value", ""), _EFFECTS[each["effect"]]) for each in found.get("taints", ())
        ]
        return replace(spec, managed_labels=labels, taints=tuple(dict.fromkeys((*spec.taints, *taints))))

    def _describe(self, raw: RawGroup) -> Mapping[str, Any]:
        name = raw["AutoScalingGroupName"]
        if not node_groups.name_of(raw):
            return {}
        if name not in self._described or self._clock.monotonic() - self._described[name][0] > _DESCRIPTION_KEEPS:
            purpose = "wait for a node group's upgrade, and to know its labels and taints before a launch"
            found = self._rights.attempt("eks:DescribeNodegroup", purpose, lambda: node_groups.describe(self._aws, raw))
            self._described[name] = (self._clock.monotonic(), found or {})
        return self._described[name][1]
