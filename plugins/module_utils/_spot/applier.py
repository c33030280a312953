"""Carries out one plan's steps, in order."""

from __future__ import annotations

import time

from .._aws import fleet, templates
from .._aws.client import Aws
from .._aws.groups import RawGroup, delete_group_tags, describe_groups, set_group_tags
from .._core.errors import ServiceError
from .._core.times import stamp
from .._kube import nodes as node_api
from .._kube.client import Kube
from . import launch_source, snapshot, state, tags
from .observer import Sighting
from .permissions import COPIED_FROM
from .steps import Cordon, Evict, Guard, MoveLever, Pin, Resize, SaveState, Step, Suspend, Terminate


class OvertakenError(Exception):
    """The group has changed since the plan was made, and the step was not carried out."""


class Applier:
    def __init__(self, aws: Aws, kube: Kube | None, sighting: Sighting) -> None:
        self._aws, self._maybe_kube, self._sighting, self._name = aws, kube, sighting, sighting.name
        self._desired: int = sighting.raw["DesiredCapacity"]
        self._maximum: int = sighting.raw["MaxSize"]
        self.refusals: list[str] = []

    def apply(self, step: Step) -> bool:
        """Whether it changed anything."""
        match step:
            case SaveState(None):
                delete_group_tags(self._aws, [(self._name, tags.STATE)])
            case SaveState(state.State() as saved):
                set_group_tags(self._aws, [(self._name, tags.STATE, state.encode(saved))])
            case Guard(ids, True):
                fleet.tag_instances(self._aws, ids, tags.GUARDED, "true")
                fleet.set_protection(self._aws, self._name, ids, on=True)
            case Guard(ids, False):
                protected = {
                    each["InstanceId"] for each in self._sighting.raw["Instances"] if each.get("ProtectedFromScaleIn")
                }
                fleet.set_protection(self._aws, self._name, [each for each in ids if each in protected], on=False)
                fleet.untag_instances(self._aws, ids, tags.GUARDED)
            case Suspend(process, on):
                fleet.set_suspended(self._aws, self._name, process, on=on)
            case MoveLever(percent):
                self._move_lever(percent)
            case Resize(change, maximum):
                self._resize(change, maximum)
            case Terminate(instance_id, decrement):
                self._fresh_group()
                fleet.terminate(self._aws, instance_id, decrement=bool(decrement))
                self._desired -= decrement
            case Cordon(node, on):
                metadata: dict[str, object] = {"annotations": {snapshot.CORDONED: stamp(time.time()) if on else None}}
                if on:
                    metadata["resourceVersion"] = node.version  # a cordon that came in between is not ours to lift
                node_api.patch_node(
                    self._kube, node.name, {"metadata": metadata, "spec": {"unschedulable": on or None}}
                )
            case Pin(node, on):
                marks = dict.fromkeys((snapshot.PINNED, snapshot.NO_SCALE_DOWN), "true" if on else None)
                node_api.patch_node(self._kube, node.name, {"metadata": {"annotations": marks}})
            case Evict(_, pods):
                answers = [node_api.evict(self._kube, pod.namespace, pod.name, pod.uid) for pod in pods]
                self.refusals += filter(None, answers)
                return not all(answers)
            case _:
                return False
        return True

    @property
    def _kube(self) -> Kube:
        assert self._maybe_kube, "a plan made with no view of the nodes has no step on one"
        return self._maybe_kube

    def _fresh_group(self) -> RawGroup:
        """AWS has no conditional write. A last look leaves the autoscaler one round trip to be overwritten in."""
        fresh = next(describe_groups(self._aws, AutoScalingGroupNames=[self._name]), None)
        if fresh is None or (fresh["DesiredCapacity"], fresh["MaxSize"]) != (self._desired, self._maximum):
            raise OvertakenError
        return fresh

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
