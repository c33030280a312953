"""Reads EventBridge's notices, and finds those that concern us."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..._aws import fleet
from ..._aws.client import Aws
from ..._aws.groups import clusters_of, describe_groups, tags_of
from ..._core import times
from ..model import keys
from ..model.group import SPOT
from ..model.policy import Policy
from . import eligibility, tags
from .instances import read_ec2_instance

_KINDS = {
    "EC2 Spot Instance Interruption Warning": keys.INTERRUPTION,
    "EC2 Instance Rebalance Recommendation": keys.REBALANCE,
}


@dataclass(frozen=True)
class Notice:
    instance_id: str
    tag: str
    time: float


def read_notices(events: Iterable[object], warn: Callable[[str], None], now: float, *, rebalance: bool) -> list[Notice]:
    """An event is a dict, or that as JSON. What is no notice is dropped with a warning that does not quote it."""
    notices: dict[tuple[str, str], Notice] = {}
    for event in events:
        notice = _read(event, now)
        if notice is None:
            warn("A message was dropped: it is not an EC2 interruption warning or rebalance recommendation in JSON.")
        elif rebalance or notice.tag == keys.INTERRUPTION:
            notices.setdefault((notice.instance_id, notice.tag), notice)
    return list(notices.values())


def _read(event: object, now: float) -> Notice | None:
    try:
        document = json.loads(event) if isinstance(event, str) else event
    except (ValueError, RecursionError):
        return None
    match document:
        case {"detail-type": str(kind), "detail": {"instance-id": str(instance_id)}, **rest} if kind in _KINDS:
            if re.fullmatch(r"i-[0-9a-f]{8,17}", instance_id):
                return Notice(instance_id, _KINDS[kind], min(now, times.moment_or(str(rest.get("time")), now)))
    return None


def concerning(aws: Aws, cluster: str, notices: Sequence[Notice]) -> list[Notice]:
    """Those that are news, about a running spot instance of a group that we serve."""
    found = fleet.instances_by_id(aws, sorted({notice.instance_id for notice in notices}))
    machines = {each.id: each for each in map(read_ec2_instance, found) if each.running and each.market == SPOT}
    served = {name for name in {machine.group for machine in machines.values()} if name and _serves(aws, cluster, name)}
    return [
        notice
        for notice in notices
        if (machine := machines.get(notice.instance_id))
        and machine.group in served
        and machine.noticed_at is None
        and not (notice.tag == keys.REBALANCE and machine.at_risk)
    ]


def _serves(aws: Aws, cluster: str, name: str) -> bool:
    return any(
        cluster in clusters_of(tags_of(group))
        and tags.read_tags(tags_of(group), Policy()).policy.wish
        and not eligibility.obstacle(group)
        for group in describe_groups(aws, AutoScalingGroupNames=[name])
    )
