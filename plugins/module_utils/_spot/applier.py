"""Carries out one plan's steps, in order.

A plan can be minutes old by the time a step is reached, since each call before it may have been throttled. So a step
that could do harm has a last look first, and is dropped if what it rests on has changed.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from .._aws import fleet, templates
from .._aws.client import Aws
from .._aws.groups import RawGroup, delete_group_tags, describe_groups, set_group_tags, tags_of
from .._core.errors import ServiceError
from .._core.times import stamp
from .._kube import nodes as node_api
from .._kube.client import Json, Kube
from . import launch_source, pods, snapshot, state, tags
from .model import Node
from .observer import Sighting
from .permissions import COPIED_FROM
from .steps import (
    Cordon,
    Evict,
    Guard,
    LeaveBalancers,
    MoveLever,
    NoteFailedDrain,
    Pin,
    Resize,
    SaveState,
    Step,
    Suspend,
    Terminate,
)

_OUR_LABEL = "nodetide"


class OvertakenError(Exception):
    """The group has changed since the plan was made, and the step was not carried out."""


class Applier:
    """`kube` is None for a run that cannot use it, and so cannot be sure of the Lease either."""

    def __init__(self, aws: Aws, kube: Kube | None, sighting: Sighting, confirm_lease: Callable[[], None]) -> None:
        self.confirm_lease = confirm_lease
        self._aws, self._maybe_kube, self._sighting, self._name = aws, kube, sighting, sighting.name
        self._desired: int = sighting.raw["DesiredCapacity"]
        self._maximum: int = sighting.raw["MaxSize"]
        self._in_service = _in_service(sighting.raw)
        self._state = tags_of(sighting.raw).get(tags.STATE)
        self.refusals: list[str] = []

    def apply(self, step: Step) -> bool:
        """Whether it changed anything."""
        match step:
            case SaveState(saved):
                self._save(state.encode(saved) if saved else None)
            case Guard(ids, True):
                if _protected(self._last_look()).intersection(ids):
                    raise OvertakenError  # that protection is the owner's
                fleet.tag_instances(self._aws, ids, tags.GUARDED, "true")
                fleet.set_protection(self._aws, self._name, ids, on=True)
            case Guard(ids, False):
                self._unguard(ids)
            case Suspend(process, on):
                fleet.set_suspended(self._aws, self._name, process, on=on)
            case MoveLever(percent):
                self._move_lever(percent)
            case Resize(change, maximum):
                self._resize(change, maximum)
            case Terminate():
                self._terminate(step)
            case Cordon(node, on):
                self._cordon(node, on=on)
            case LeaveBalancers(node):
                self._mark(node, {"labels": {snapshot.NO_BALANCERS: _OUR_LABEL}}, on=True)
            case NoteFailedDrain(node, failure):
                note = failure and f"{stamp(failure.time)} {failure.standing} {failure.cause}"
                node_api.patch_node(self._kube, node.name, {"metadata": {"annotations": {snapshot.DRAIN_FAILED: note}}})
            case Pin(node, on):
                self._mark(node, {"annotations": {snapshot.PINNED: "true", snapshot.NO_SCALE_DOWN: "true"}}, on=on)
            case Evict(_, leaving):
                answers = [node_api.evict(self._kube, pod.namespace, pod.name, pod.uid) for pod in leaving]
                self.refusals += filter(None, answers)
                return not all(answers)
            case _:
                return False
        return True

    @property
    def _kube(self) -> Kube:
        assert self._maybe_kube, "a plan made with no view of the nodes has no step on one"
        return self._maybe_kube

    def _last_look(self) -> RawGroup:
        """AWS has no conditional write. This leaves others one round trip to be overwritten in."""
        fresh = next(describe_groups(self._aws, AutoScalingGroupNames=[self._name]), None)
        if fresh is None:
            raise OvertakenError
        self.confirm_lease()  # the call may have outlasted it
        return fresh

    def _fresh_group(self) -> RawGroup:
        fresh = self._last_look()
        if (fresh["DesiredCapacity"], fresh["MaxSize"]) != (self._desired, self._maximum):
            raise OvertakenError
        return fresh

    def _intact_group(self) -> RawGroup:
        fresh = self._fresh_group()
        if not self._in_service <= _in_service(fresh):
            raise OvertakenError
        return fresh

    def _save(self, text: str | None) -> None:
        if self._maybe_kube is None and tags_of(self._last_look()).get(tags.STATE) != self._state:
            raise OvertakenError  # by the run that has the Lease
        if text is None:
            delete_group_tags(self._aws, [(self._name, tags.STATE)])
        else:
            set_group_tags(self._aws, [(self._name, tags.STATE, text)])
        self._state = text

    def _unguard(self, ids: tuple[str, ...]) -> None:
        protected = _protected(self._intact_group())
        # A snapshot can show our tag and not yet the protection, which would then stay for good.
        able = [each for each in ids if each in protected or each in self._in_service]
        try:
            fleet.set_protection(self._aws, self._name, able, on=False)
        except ServiceError as error:
            if not error.denied or protected.intersection(ids):  # else we were not allowed to set it either
                raise
        fleet.untag_instances(self._aws, ids, tags.GUARDED)

    def _cordon(self, node: Node, *, on: bool) -> None:
        marks = {"annotations": {snapshot.CORDONED: stamp(time.time())}}
        if not on and node.balancer_label == _OUR_LABEL:
            marks["labels"] = {snapshot.NO_BALANCERS: _OUR_LABEL}
        self._mark(node, marks, on=on, spec={"unschedulable": on or None})

    def _mark(self, node: Node, marks: dict[str, dict[str, str]], *, on: bool, **changes: Json) -> None:
        metadata: Json = {kind: values if on else dict.fromkeys(values) for kind, values in marks.items()}
        if on:
            metadata["resourceVersion"] = node.version  # the same mark of another's would not be ours to lift
        try:
            node_api.patch_node(self._kube, node.name, {"metadata": metadata, **changes})
        except ServiceError as error:
            if error.status == 409:
                raise OvertakenError from error
            raise

    def _terminate(self, step: Terminate) -> None:
        self._intact_group()
        if not self._still_drained(step):
            raise OvertakenError
        self.confirm_lease()
        fleet.terminate(self._aws, step.instance_id, decrement=bool(step.decrement))
        self._desired -= step.decrement
        self._in_service.discard(step.instance_id)

    def _still_drained(self, step: Terminate) -> bool:
        if not step.node:
            return step.instance_id not in snapshot.read_nodes(node_api.list_nodes(self._kube))
        named = self._kube.items("/api/v1/nodes", fieldSelector=f"metadata.name={step.node}")
        cordoned = any(node["spec"].get("unschedulable") for node in named)
        return cordoned and not any(map(pods.must_leave, node_api.pods_on(self._kube, step.node)))

    def _has_grown(self, fresh: RawGroup) -> bool:
        seen = {member["InstanceId"] for member in self._sighting.raw["Instances"]}
        return any(member["InstanceId"] not in seen for member in fresh["Instances"])

    def _resize(self, change: int, maximum: int) -> None:
        fresh = self._fresh_group()
        if change < 0 and self._has_grown(fresh):
            raise OvertakenError
        desired = {"DesiredCapacity": fresh["DesiredCapacity"] + change} if change else {}
        fleet.update_group(self._aws, self._name, MaxSize=maximum, **desired)
        self._desired += change
        self._maximum = maximum

    def _move_lever(self, percent: int) -> None:
        seen = self._sighting.raw
        template = launch_source.template_of(seen) or self._copy_configuration()
        fresh = self._fresh_group()
        sources = ("MixedInstancesPolicy", "LaunchTemplate", "LaunchConfigurationName")
        if self._has_grown(fresh) or any(fresh.get(source) != seen.get(source) for source in sources):
            raise OvertakenError
        policy = launch_source.policy_with(fresh, percent, template)
        fleet.update_group(self._aws, self._name, MixedInstancesPolicy=policy)

    def _copy_configuration(self) -> dict[str, str]:
        configuration = self._sighting.configuration
        if configuration is None:
            raise ServiceError("Its launch configuration no longer exists. Give it a launch template.", status=404)
        name = launch_source.copy_name(configuration)
        origin = {COPIED_FROM: configuration["LaunchConfigurationName"]}
        templates.create_template(self._aws, name, launch_source.template_from(configuration), origin)
        return {"LaunchTemplateName": name, "Version": "$Latest"}


def _in_service(group: RawGroup) -> set[str]:
    return {each["InstanceId"] for each in group["Instances"] if each["LifecycleState"] == "InService"}


def _protected(group: RawGroup) -> set[str]:
    return {each["InstanceId"] for each in group["Instances"] if each.get("ProtectedFromScaleIn")}
