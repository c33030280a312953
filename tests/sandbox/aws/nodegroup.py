"""An EKS managed node group, and the launch template and Auto Scaling group that EKS makes for it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from tests.sandbox.aws import templates
from tests.sandbox.aws.calls import HANDLERS, AwsError, Call
from tests.sandbox.aws.cloud import Group

EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}
_HOOKS = {"Launch-LC-Hook": "LAUNCHING", "Terminate-LC-Hook": "TERMINATING"}


@dataclass
class Upgrade:
    update: dict  # as DescribeUpdate gives it
    surge: int  # by how much the maximum is raised
    extra: int  # how much of that is still in the desired capacity
    force: bool
    draining_since: float | None = None


@dataclass(eq=False)
class NodeGroup:
    fields: dict  # of DescribeNodegroup
    group: Group = field(init=False)
    template: dict = field(init=False)  # EKS's own, with the version that new instances get
    updates: dict = field(default_factory=dict)  # by id
    upgrade: Upgrade | None = None

    @property
    def name(self):
        return self.fields["nodegroupName"]

    @property
    def key(self):
        return self.fields["clusterName"], self.name

    @property
    def taints(self):
        return [{"value": ""} | taint | {"effect": EFFECTS[taint["effect"]]} for taint in self.fields["taints"]]

    def labels(self, instance):
        return self.fields["labels"] | {
            "eks.amazonaws.com/nodegroup": self.name,
            "eks.amazonaws.com/capacityType": self.fields["capacityType"],
            "eks.amazonaws.com/nodegroup-image": instance.data["ImageId"],
        }

    def is_outdated(self, instance):
        return instance.source["LaunchTemplate"]["Version"] != self.template["Version"]

    def described(self):
        bounds = {"minSize": self.group.config["MinSize"], "maxSize": self.group.config["MaxSize"]}
        return self.fields | {
            "scalingConfig": bounds | {"desiredSize": self.group.desired},
            "resources": {"autoScalingGroups": [{"name": self.group.name}]},
            "taints": self.fields["taints"] or None,
        }


def refused(message):
    return AwsError("InvalidParameterException", message)


def as_eks(call, service, action, **params):
    """A call that EKS makes for itself, which is not in /calls."""
    return HANDLERS[service, action](Call(call.cloud, call.region, params, by_product=False))


def owners_version(region, given):
    """The version of the owner's launch template that a request names."""
    if ("id" in given) == ("name" in given):
        raise refused("Either provide launch template ID or launch template name in the request.")
    reference = {"LaunchTemplateId": given["id"]} if "id" in given else {"LaunchTemplateName": given["name"]}
    version = templates.resolve(region, reference | {"Version": given.get("version")})
    if not version:
        raise refused(f"Launch template could not be found : {given}")
    data = version["LaunchTemplateData"]
    for key in ("IamInstanceProfile", "InstanceMarketOptions", "HibernationOptions"):
        if key in data:
            raise refused(f"Launch template {version['LaunchTemplateId']} should not specify {key}.")
    if any("SubnetId" in interface for interface in data.get("NetworkInterfaces", ())):
        raise refused(f"Launch template {version['LaunchTemplateId']} should not specify a subnet.")
    return version


def reference_to(version):
    names = {"id": version["LaunchTemplateId"], "name": version["LaunchTemplateName"]}
    return names | {"version": str(version["VersionNumber"])}


def _launch_data(region, fields):
    release = hashlib.sha256(f"{fields['amiType']} {fields['releaseVersion']}".encode()).hexdigest()
    data = {
        "ImageId": f"ami-0{release[:16]}",
        "IamInstanceProfile": {"Name": f"eks-{fields['nodegroupArn'].rpartition('/')[2]}"},
        "MetadataOptions": {"HttpPutResponseHopLimit": 2},
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": fields.get("diskSize") or 20}}],
    }
    if given := fields.get("launchTemplate"):
        data |= owners_version(region, {"id": given["id"], "version": given["version"]})["LaunchTemplateData"]
    return data


def build(call, nodegroup, sizes):
    fields, unique = nodegroup.fields, nodegroup.fields["nodegroupArn"].rpartition("/")[2]
    data = _launch_data(call.region, fields)
    nodegroup.template = {"LaunchTemplateName": f"eks-{unique}", "Version": "1"}
    as_eks(call, "ec2", "create_launch_template", LaunchTemplateName=f"eks-{unique}", LaunchTemplateData=data)
    cluster, spot, name = fields["clusterName"], fields["capacityType"] == "SPOT", f"eks-{nodegroup.name}-{unique}"
    tags = {
        "eks:cluster-name": cluster,
        "eks:nodegroup-name": nodegroup.name,
        "k8s.io/cluster-autoscaler/enabled": "true",
        f"k8s.io/cluster-autoscaler/{cluster}": "owned",
        f"kubernetes.io/cluster/{cluster}": "owned",
    }
    as_eks(
        call,
        "autoscaling",
        "create_auto_scaling_group",
        AutoScalingGroupName=name,
        MinSize=sizes["minSize"],
        MaxSize=sizes["maxSize"],
        DesiredCapacity=sizes["desiredSize"],
        VPCZoneIdentifier=",".join(fields["subnets"]),
        CapacityRebalance=spot,
        HealthCheckGracePeriod=15,
        TerminationPolicies=["AllocationStrategy", "OldestLaunchTemplate", "OldestInstance"],
        MixedInstancesPolicy={
            "LaunchTemplate": {
                "LaunchTemplateSpecification": dict(nodegroup.template),
                "Overrides": [{"InstanceType": each} for each in fields["instanceTypes"] or [data["InstanceType"]]],
            },
            "InstancesDistribution": {
                "OnDemandPercentageAboveBaseCapacity": 0 if spot else 100,
                "SpotAllocationStrategy": "price-capacity-optimized" if spot else "lowest-price",
            },
        },
        LifecycleHookSpecificationList=[
            {
                "LifecycleHookName": hook,
                "LifecycleTransition": f"autoscaling:EC2_INSTANCE_{transition}",
                "HeartbeatTimeout": 1800,
                "DefaultResult": "CONTINUE",
            }
            for hook, transition in _HOOKS.items()
        ],
        Tags=[{"Key": key, "Value": value} for key, value in tags.items()],
    )
    nodegroup.group = call.region.groups[name]
    nodegroup.group.nodegroup = nodegroup


def relaunch(call, nodegroup):
    """From now on, new instances have the node group's current image and launch template."""
    named = {"LaunchTemplateName": nodegroup.template["LaunchTemplateName"]}
    data = _launch_data(call.region, nodegroup.fields)
    made = as_eks(call, "ec2", "create_launch_template_version", **named, LaunchTemplateData=data)
    nodegroup.template["Version"] = version = str(made["LaunchTemplateVersion"]["VersionNumber"])
    launch = nodegroup.group.config["MixedInstancesPolicy"]["LaunchTemplate"]
    launch["LaunchTemplateSpecification"]["Version"] = version
    if "InstanceType" in data:
        launch["Overrides"] = [{"InstanceType": data["InstanceType"]}]
