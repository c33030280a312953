"""The autoscaler's cache of Auto Scaling groups, and its two writes to them."""

from dataclasses import dataclass, field

from tests.sandbox.autoscaler.clock import NEVER

# A placeholder stands for each instance that a group's desired capacity asks for and that it does not have.
PLACEHOLDER, UNFULFILLABLE = "placeholder", "placeholder-cannot-be-fulfilled"


class RefusedError(Exception):
    """The cache says that the write cannot be made."""


@dataclass(eq=False)
class NodeGroup:
    name: str
    described: dict = field(default_factory=dict)
    size: int = 0
    members: dict = field(default_factory=dict)  # by id: its lifecycle state, PLACEHOLDER or UNFULFILLABLE
    instance_type: str | None = None
    written_at: float = NEVER

    @property
    def min_size(self):
        return self.described["MinSize"]

    @property
    def headroom(self):
        return max(0, self.described["MaxSize"] - self.size)

    @property
    def tags(self):
        return {tag["Key"]: tag["Value"] for tag in self.described["Tags"]}


class GroupCache:
    def __init__(self, autoscaling, ec2, discovery, clock):
        self._autoscaling, self._ec2, self._clock = autoscaling, ec2, clock
        tags = [entry.partition("=") for entry in discovery.removeprefix("asg:tag=").split(",")]
        self._filters = [
            {"Name": f"tag:{key}", "Values": [value]} if value else {"Name": "tag-key", "Values": [key]}
            for key, _, value in tags
        ]
        self._refreshed_at = NEVER
        self.groups = {}

    def refresh_if_due(self):
        if not self._clock.is_due(self._clock.cache_seconds, self._refreshed_at):
            return
        started = self._clock.now()
        pages = self._autoscaling.get_paginator("describe_auto_scaling_groups").paginate(
            Filters=self._filters, MaxRecords=100
        )
        self.groups = {
            found["AutoScalingGroupName"]: self._updated(found) for found in pages.search("AutoScalingGroups")
        }
        self._refreshed_at = started

    def _updated(self, described):
        name = described["AutoScalingGroupName"]
        members = {member["InstanceId"]: member["LifecycleState"] for member in described["Instances"]}
        if missing := range(len(members), described["DesiredCapacity"]):
            state = UNFULFILLABLE if name in self.groups and self._failed_since_write(name) else PLACEHOLDER
            members |= {f"i-placeholder-{name}-{number}": state for number in missing}
        group = self.groups.get(name) or NodeGroup(name)
        group.described, group.size, group.members = described, described["DesiredCapacity"], members
        group.instance_type = group.instance_type or self._instance_type(described)
        return group

    def _failed_since_write(self, name):
        """For a group that it has never written to, any failure on the first page counts, however old."""
        for activity in self._autoscaling.describe_scaling_activities(AutoScalingGroupName=name)["Activities"]:
            if self._clock.of(activity["StartTime"]) < self.groups[name].written_at:
                break
            if activity["StatusCode"] == "Failed":
                return True
        return False

    def _instance_type(self, described):
        if name := described.get("LaunchConfigurationName"):
            found = self._autoscaling.describe_launch_configurations(LaunchConfigurationNames=[name])
            return found["LaunchConfigurations"][0]["InstanceType"]
        mixed = described.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
        if types := [entry["InstanceType"] for entry in mixed.get("Overrides", ()) if "InstanceType" in entry]:
            return types[0]
        template = described.get("LaunchTemplate") or mixed["LaunchTemplateSpecification"]
        found = self._ec2.describe_launch_template_versions(
            LaunchTemplateName=template["LaunchTemplateName"], Versions=[template.get("Version", "$Default")]
        )
        return found["LaunchTemplateVersions"][0]["LaunchTemplateData"].get("InstanceType")

    def set_size(self, group, size):
        """An absolute write, whatever others have made of the group since the last refresh."""
        started = self._clock.now()
        self._autoscaling.set_desired_capacity(
            AutoScalingGroupName=group.name, DesiredCapacity=size, HonorCooldown=False
        )
        group.size, group.written_at = size, started

    def delete(self, group, ids):
        """To delete one placeholder withdraws the request for all of them, whoever made it."""
        if group.size <= group.min_size or not set(ids) <= group.members.keys():
            raise RefusedError(f"{group.name} is at its minimum, or no longer has {', '.join(ids)}")
        instances = [each for each in ids if group.members[each] not in (PLACEHOLDER, UNFULFILLABLE)]
        if len(instances) < len(ids):
            found = self._autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=[group.name])
            for described in found["AutoScalingGroups"]:
                self.set_size(group, len(described["Instances"]))
        for instance_id in instances:
            if not group.members[instance_id].startswith("Terminat"):
                self._autoscaling.terminate_instance_in_auto_scaling_group(
                    InstanceId=instance_id, ShouldDecrementDesiredCapacity=True
                )
                group.size -= 1
        self._refreshed_at = NEVER
