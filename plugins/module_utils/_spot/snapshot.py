"""Turns what AWS and Kubernetes describe into the planner's model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._aws.fleet import GROUP_TAG
from .._aws.groups import RawGroup, tags_of
from .._core.times import moment_or
from .._core.values import word
from .._kube.client import Json
from . import tags
from .launch_source import distribution_of
from .model import ON_DEMAND, SPOT, FailedDrain, Group, Instance, Interruption, Launch, Market, Node, Taint
from .pods import devices_in
from .state import State

CORDONED = "nodetide/cordoned"
PINNED = "nodetide/pinned"
DRAIN_FAILED = "nodetide/drain-failed"
NO_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
NO_SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

_HOLDS = (NO_SCALE_DOWN, "karpenter.sh/do-not-disrupt")
_CLAIMS = ("ToBeDeletedByClusterAutoscaler", "kops.k8s.io/scheduled-for-update")
# Such a node is Ready, and yet takes no pods.
_STARTUP_TAINTS = re.compile(
    r"node\.kubernetes\.io/not-ready|.*/uninitialized|.*/agent-not-ready|(startup|ignore)-taint\..*"
)
# An instance that dies as it starts, of a KMS key or a volume quota, leaves a cancelled activity and no failed one.
_DIED_AT_LAUNCH = re.compile(r"Termination Reason: Client\.(?!UserInitiated|InstanceInitiated)")
_SET_ASIDE = ("EnteringStandby", "Standby", "Detaching")
_ENDED_AT = re.compile(r"\((\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) GMT\)")


@dataclass(frozen=True, slots=True)
class Machine:
    """The little that is needed of what EC2 says about an instance."""

    id: str
    group: str
    type: str
    zone: str
    market: Market
    launched: float
    running: bool
    ended_at: float | None
    reclaimed: bool
    guarded: bool
    noticed_at: float | None
    at_risk: bool


def read_machine(raw: Mapping[str, Any]) -> Machine:
    marks = tags_of(raw)
    ended = _ENDED_AT.search(raw.get("StateTransitionReason", ""))
    running = raw["State"]["Name"] in ("pending", "running")
    return Machine(
        id=raw["InstanceId"],
        group=marks.get(GROUP_TAG, ""),
        type=raw["InstanceType"],
        zone=raw["Placement"]["AvailabilityZone"],
        market=SPOT if raw.get("InstanceLifecycle") == "spot" else ON_DEMAND,
        launched=raw["LaunchTime"].timestamp(),
        running=running,
        ended_at=moment_or(f"{ended[1]}T{ended[2]}Z", 0) if ended and not running else None,
        reclaimed=raw.get("StateReason", {}).get("Code") == "Server.SpotInstanceTermination",
        guarded=tags.GUARDED in marks,
        noticed_at=moment_or(marks.get(tags.INTERRUPTION), 0) or None,
        at_risk=tags.REBALANCE in marks,
    )


def read_launch(activity: Mapping[str, Any], machines: Mapping[str, Machine]) -> Launch | None:
    description = activity.get("Description", "")
    if not description.startswith("Launching a new EC2 instance"):
        return None
    time = activity["StartTime"].timestamp()
    said = activity.get("StatusMessage") or description
    if activity["StatusCode"] == "Failed" or (activity["StatusCode"] == "Cancelled" and _DIED_AT_LAUNCH.search(said)):
        return Launch(time, failure=said)
    launched = re.search(r"\bi-[0-9a-f]+", description)
    if not launched or activity["StatusCode"] == "Cancelled":
        return None
    return Launch(time, market=machines[launched[0]].market if launched[0] in machines else None)


def read_nodes(nodes: Iterable[Json]) -> dict[str, Node]:
    """By instance id. Host names are reused, so they are never relied on."""
    by_instance: dict[str, Node] = {}
    for raw in nodes:
        provider = raw["spec"].get("providerID", "")
        if provider.startswith("aws://"):
            instance_id, node = provider.rpartition("/")[2], _read_node(raw)
            if node.ready or instance_id not in by_instance:  # an instance that registered again leaves a dead node
                by_instance[instance_id] = node
    return by_instance


def _read_node(raw: Json) -> Node:
    annotations = raw["metadata"].get("annotations", {})
    taints = [Taint(each["key"], each.get("value", ""), each["effect"]) for each in raw["spec"].get("taints", ())]
    status = raw.get("status", {})
    conditions = {each["type"]: each["status"] for each in status.get("conditions", ())}
    pinned = PINNED in annotations
    holds = [key for key in _HOLDS if word(annotations.get(key)) == "true" and not (pinned and key == NO_SCALE_DOWN)]
    return Node(
        name=raw["metadata"]["name"],
        ready=conditions.get("Ready") == "True"
        and conditions.get("NetworkUnavailable") != "True"
        and not any(_STARTUP_TAINTS.fullmatch(taint.key) for taint in taints),
        unschedulable=raw["spec"].get("unschedulable", False),
        cordoned_at=moment_or(annotations[CORDONED], 0) if CORDONED in annotations else None,
        pinned=pinned,
        held_by=next(iter(holds), ""),
        claimed_by=next((taint.key for taint in taints if taint.key in _CLAIMS), ""),
        taints=tuple(taint for taint in taints if taint.effect != "PreferNoSchedule"),
        devices=devices_in(status.get("allocatable", {})),
        has_volumes=bool(status.get("volumesAttached")),
        balancer_label=raw["metadata"].get("labels", {}).get(NO_BALANCERS),
        failed_drain=_read_failed_drain(annotations.get(DRAIN_FAILED, "")),
        version=raw["metadata"]["resourceVersion"],
    )


def _read_failed_drain(text: str) -> FailedDrain | None:
    match text.split(maxsplit=2):
        case [time, standing, cause]:
            return FailedDrain(moment_or(time, 0), standing, cause)
    return None


def counts_as_capacity(member: Mapping[str, Any]) -> bool:
    return bool(member["LifecycleState"].startswith(("Pending", "InService", "ReplacingRootVolume", "RootVolume")))


def percent_of(raw: RawGroup, *, has_bid: bool) -> int:
    if "MixedInstancesPolicy" in raw:
        return int(distribution_of(raw).get("OnDemandPercentageAboveBaseCapacity", 100))
    return 0 if has_bid else 100


def read_group(
    raw: RawGroup,
    state: State | None,
    machines: Mapping[str, Machine],
    launches: Iterable[Launch],
    nodes: Mapping[str, Node],
    *,
    has_bid: bool,
    now: float,
) -> Group:
    """`machines` and `launches` are the group's own."""
    instances, set_aside, has_dead_member = [], [], False
    for member in raw["Instances"]:
        machine = machines.get(member["InstanceId"])
        if machine and not machine.running:
            has_dead_member |= counts_as_capacity(member)
            continue  # the group notices a minute or two later
        instance = _read_instance(member, machine, nodes.get(member["InstanceId"]), now)
        if counts_as_capacity(member):
            instances.append(instance)
        elif member["LifecycleState"] in _SET_ASIDE:
            set_aside.append(instance)

    interrupted = [(each, each.noticed_at or (each.reclaimed and each.ended_at)) for each in machines.values()]
    return Group(
        name=raw["AutoScalingGroupName"],
        desired=raw["DesiredCapacity"],
        minimum=raw["MinSize"],
        maximum=raw["MaxSize"],
        zones=tuple(sorted(raw["AvailabilityZones"])),
        percent=percent_of(raw, has_bid=has_bid),
        on_demand_base=distribution_of(raw).get("OnDemandBaseCapacity", 0),
        has_policy="MixedInstancesPolicy" in raw,
        instances=tuple(instances),
        set_aside=tuple(set_aside),
        suspended=frozenset(each["ProcessName"] for each in raw.get("SuspendedProcesses", ())),
        protects_all=raw.get("NewInstancesProtectedFromScaleIn", False),
        launches=tuple(launches),
        interruptions=tuple(
            Interruption(time, time - each.launched, each.id if each.reclaimed else "")
            for each, time in interrupted
            if time
        ),
        state=state,
        has_dead_member=has_dead_member,
        rebalanced=sum(each.at_risk and now - (each.ended_at or 0) < 3600 for each in machines.values()),
    )


def _read_instance(member: Mapping[str, Any], machine: Machine | None, node: Node | None, now: float) -> Instance:
    return Instance(
        id=member["InstanceId"],
        type=member.get("InstanceType") or (machine.type if machine else ""),
        zone=member["AvailabilityZone"],
        market=machine.market if machine else None,
        launched=machine.launched if machine else now,
        weight=int(member.get("WeightedCapacity") or 1),
        in_service=member["LifecycleState"] == "InService",
        protected=member.get("ProtectedFromScaleIn", False),
        guarded=bool(machine and machine.guarded),
        noticed_at=machine.noticed_at if machine else None,
        at_risk=bool(machine and machine.at_risk),
        node=node,
    )
