"""The world's groups, instances, activities and types, in the shapes of AWS's replies."""

import functools
import json
from datetime import UTC, datetime

TEMPLATE = {"LaunchTemplateId": "lt-1", "Version": "1"}
CONFIGURATION = {"LaunchConfigurationName": "old"}


def date(moment):
    return datetime.fromtimestamp(moment, UTC)


def _tags(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def overrides(group):
    return [{"InstanceType": kind.name, "WeightedCapacity": str(kind.size)} for kind in group.weighted]


def described_group(group):
    distribution = {"OnDemandPercentageAboveBaseCapacity": group.percent, "OnDemandBaseCapacity": group.base}
    source = {"LaunchTemplateSpecification": TEMPLATE, "Overrides": overrides(group)}
    policy = {"LaunchTemplate": source, "InstancesDistribution": distribution}
    plain = CONFIGURATION if group.configured else {"LaunchTemplate": TEMPLATE}
    return {
        "AutoScalingGroupName": group.name,
        "DesiredCapacity": group.desired,
        "MinSize": group.minimum,
        "MaxSize": group.maximum,
        "AvailabilityZones": group.zones,
        "SuspendedProcesses": [{"ProcessName": name} for name in sorted(group.suspended)],
        "Tags": _tags(group.tags),
        "Instances": [_member(each) for each in group.instances],
        **(plain if group.percent is None else {"MixedInstancesPolicy": policy}),
    }


def _member(each):
    return {
        "InstanceId": each.id,
        "InstanceType": each.type.name,
        "AvailabilityZone": each.zone,
        "LifecycleState": "InService" if each.lingers else each.state,
        "ProtectedFromScaleIn": each.protected,
        **({"WeightedCapacity": str(each.weight)} if each.group.weighted else {}),
    }


def described_instance(each):
    described = {
        "InstanceId": each.id,
        "InstanceType": each.type.name,
        "Placement": {"AvailabilityZone": each.zone},
        "LaunchTime": date(each.launched),
        "State": {"Name": "shutting-down" if each.ended else "running"},
        "Tags": _tags({"aws:autoscaling:groupName": each.group.name, **each.tags}),
    }
    if each.spot:
        described["InstanceLifecycle"] = "spot"
    if each.ended:
        described["StateTransitionReason"] = f"Service initiated ({date(each.ended):%Y-%m-%d %H:%M:%S} GMT)"
    if each.reclaimed:
        described["StateReason"] = {"Code": "Server.SpotInstanceTermination"}
    return described


@functools.lru_cache(maxsize=1000)
def described_activity(activity):
    failure = activity.failure
    return {
        "ActivityId": f"00000000-0000-4000-8000-{activity.id:012x}",
        "AutoScalingGroupName": activity.group.name,
        "StartTime": date(activity.time),
        "Description": activity.description,
        "Cause": activity.cause,
        "Details": json.dumps({"Availability Zone": activity.zone}),
        **({"StatusCode": "Failed", "StatusMessage": failure} if failure else {"StatusCode": "Successful"}),
    }


def described_type(kind):
    interfaces, addresses = (3, 10) if kind.size == 1 else (4, 15)
    return {
        "InstanceType": kind.name,
        "VCpuInfo": {"DefaultVCpus": 2 * kind.size},
        "MemoryInfo": {"SizeInMiB": 8192 * kind.size},
        "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
        "NetworkInfo": {"MaximumNetworkInterfaces": interfaces, "Ipv4AddressesPerInterface": addresses},
        "SupportedUsageClasses": ["on-demand", "spot"],
    }
