"""Launch configurations."""

import uuid

from tests.sandbox.aws.calls import AwsError, handles, invalid
from tests.sandbox.aws.lookup import paged

# AWS describes an unset name as an empty string, which a launch template would refuse.
_DEFAULTS = {
    "KeyName": "",
    "KernelId": "",
    "RamdiskId": "",
    "UserData": "",
    "SecurityGroups": [],
    "ClassicLinkVPCSecurityGroups": [],
    "BlockDeviceMappings": [],
    "InstanceMonitoring": {"Enabled": True},
    "EbsOptimized": False,
}


@handles("autoscaling")
def create_launch_configuration(call):
    name = call.params["LaunchConfigurationName"]
    if not call.cloud.settings.launch_configurations_allowed:
        message = "The Launch Configuration creation operation is not available in your account."
        raise AwsError("UnsupportedOperation", message)
    if name in call.region.configurations:
        raise AwsError("AlreadyExists", f"Launch Configuration by this name already exists - {name}")
    if not call.params.keys() >= {"ImageId", "InstanceType"}:
        raise invalid("Valid requests must contain either the InstanceID parameter or both ImageId and InstanceType.")
    arn = call.region.arn("autoscaling", f"launchConfiguration:{uuid.uuid4()}:launchConfigurationName/{name}")
    made = {"LaunchConfigurationARN": arn, "CreatedTime": call.cloud.now()}
    call.region.configurations[name] = _DEFAULTS | call.params | made


@handles("autoscaling")
def describe_launch_configurations(call):
    names = call.params.get("LaunchConfigurationNames", ())
    if len(names) > 50:
        raise invalid("The number of launch configuration names that may be passed in is limited to 50")
    found = [data for name, data in sorted(call.region.configurations.items()) if not names or name in names]
    return paged(call, "LaunchConfigurations", found)


@handles("autoscaling")
def delete_launch_configuration(call):
    name = call.params["LaunchConfigurationName"]
    for group in call.region.groups.values():
        if group.config.get("LaunchConfigurationName") == name:
            message = f"Cannot delete launch configuration {name} because it is attached to {group.name}"
            raise AwsError("ResourceInUse", message)
    if not call.region.configurations.pop(name, None):
        raise invalid(f"Launch configuration name not found - {name}")
