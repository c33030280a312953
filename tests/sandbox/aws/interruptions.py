"""Spot interruption warnings and rebalance recommendations."""

from tests.sandbox.aws import events, scaling

_DETAIL_TYPES = {
    "interruption": "EC2 Spot Instance Interruption Warning",
    "rebalance": "EC2 Instance Rebalance Recommendation",
}


def announce(cloud, instance_id, seconds, kind):
    if kind not in _DETAIL_TYPES:
        raise ValueError(f"kind must be one of {', '.join(_DETAIL_TYPES)}, not {kind!r}")
    spot = (instance for region in cloud.regions.values() for instance in region.spot_instances)
    instance = next((instance for instance in spot if instance.id == instance_id), None)
    if not instance:
        raise ValueError(f"{instance_id!r} is not a running spot instance")
    detail = {"instance-id": instance.id}
    if kind == "interruption":
        detail["instance-action"] = "terminate"
        instance.reclaim_at = min(instance.reclaim_at or float("inf"), cloud.now() + seconds)
    if instance.group.nodegroup and (kind == "rebalance" or cloud.settings.warning_starts_rebalancing):
        instance.retiring = True
    region = instance.group.region
    resources = [f"arn:{region.partition}:ec2:{instance.zone}:instance/{instance.id}"]
    events.publish(cloud, region, "aws.ec2", _DETAIL_TYPES[kind], resources, detail)
    cloud.awake.add(instance.group)
    scaling.tick(cloud)
