"""A group's load balancers and target groups, and the health of its instances there. Target groups are moto's."""

from tests.sandbox.aws.calls import AwsError, handles, invalid
from tests.sandbox.aws.lookup import group_of, paged

_FIELDS = {"elbv2": "TargetGroupARNs", "elb": "LoadBalancerNames"}


def _attach(call, key, names):
    if len(names) > 10:
        raise invalid("At most 10 can be attached in one call.")
    if key == "TargetGroupARNs" and (unknown := set(names) - call.moto("elbv2").target_groups.keys()):
        raise invalid(f"Provided Target Groups may not be valid. Please ensure they exist: {sorted(unknown)}")
    config = group_of(call).config
    config[key] = list(dict.fromkeys([*config[key], *names]))


def _detach(call, key, names):
    config = group_of(call).config
    if unknown := set(names) - set(config[key]):
        raise invalid(f"Trying to remove what is not part of the group: {sorted(unknown)}")
    config[key] = [name for name in config[key] if name not in names]


@handles("autoscaling")
def attach_load_balancer_target_groups(call):
    _attach(call, "TargetGroupARNs", call.params["TargetGroupARNs"])


@handles("autoscaling")
def detach_load_balancer_target_groups(call):
    _detach(call, "TargetGroupARNs", call.params["TargetGroupARNs"])


@handles("autoscaling")
def attach_load_balancers(call):
    _attach(call, "LoadBalancerNames", call.params["LoadBalancerNames"])


@handles("autoscaling")
def detach_load_balancers(call):
    _detach(call, "LoadBalancerNames", call.params["LoadBalancerNames"])


@handles("autoscaling")
def describe_load_balancer_target_groups(call):
    rows = [
        {"LoadBalancerTargetGroupARN": arn, "State": "InService"} for arn in group_of(call).config["TargetGroupARNs"]
    ]
    return paged(call, "LoadBalancerTargetGroups", rows, default=100)


@handles("autoscaling")
def describe_traffic_sources(call):
    config, wanted = group_of(call).config, call.params.get("TrafficSourceType")
    rows = [
        {"Identifier": name, "Type": kind, "State": "InService"}
        for kind, key in _FIELDS.items()
        for name in config[key]
        if wanted in (None, kind)
    ]
    return paged(call, "TrafficSources", rows, most=50)


def _health(cloud, instance):
    if instance is None or instance.state == "Pending":
        return {"State": "unused", "Reason": "Target.NotRegistered"}
    if not instance.is_live:
        return {"State": "draining", "Reason": "Target.DeregistrationInProgress"}
    if cloud.now() < instance.launched + cloud.settings.boot_seconds + cloud.settings.target_seconds:
        return {"State": "initial", "Reason": "Elb.InitialHealthChecking"}
    instance.healthy_target = instance.healthy_target or cloud.settings.targets_become_healthy
    return {"State": "healthy"} if instance.healthy_target else {"State": "unhealthy", "Reason": "Target.Timeout"}


def note_healthy_targets(cloud):
    """Call before the settings change, so that a target which is healthy by now stays so."""
    for region in cloud.regions.values():
        for instance in region.instances.values():
            _health(cloud, instance)


@handles("elasticloadbalancing")
def describe_target_health(call):
    arn = call.params["TargetGroupArn"]
    target_group = call.moto("elbv2").target_groups.get(arn)
    if not target_group:
        raise AwsError("TargetGroupNotFound", f"Target groups '{arn}' not found")
    groups = [group for group in call.region.groups.values() if arn in group.config["TargetGroupARNs"]]
    members = {i.id: i for group in groups for i in group.instances if i.state != "Pending"}
    asked = [target["Id"] for target in call.params.get("Targets", ())] or members
    return {
        "TargetHealthDescriptions": [
            {"Target": {"Id": key, "Port": target_group.port}, "TargetHealth": _health(call.cloud, members.get(key))}
            for key in asked
        ]
    }
