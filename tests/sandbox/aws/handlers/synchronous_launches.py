"""LaunchInstances: a launch in one zone, which answers at once with the ids or the error."""

from tests.sandbox.aws import launching, safety
from tests.sandbox.aws.calls import AwsError, handles, invalid
from tests.sandbox.aws.lookup import group_of

TOKEN_SECONDS = 8 * 3600
MOST_INSTANCES = 100


@handles("autoscaling")
def launch_instances(call):
    params, now = call.params, call.cloud.now()
    answered = call.region.extra.setdefault("launch_tokens", {})
    since, asked, reply = answered.get(params["ClientToken"], (None, None, None))
    if since is None or now > since + TOKEN_SECONDS:
        reply = {key: params[key] for key in ("AutoScalingGroupName", "ClientToken")} | _launch(call, group_of(call))
        answered[params["ClientToken"]] = now, params, reply
    elif asked != params:
        raise AwsError("IdempotentParameterMismatch", "The client token was already used with other parameters.")
    return reply


def _launch(call, group):
    cloud, wanted = call.cloud, call.params["RequestedCapacity"]
    spot, zone = _is_spot(group), _zone(call, group)
    if group.desired + wanted > group.config["MaxSize"]:
        raise invalid(f"The requested capacity would take the group above its max size of {group.config['MaxSize']}.")
    place = {"AvailabilityZone": zone, "SubnetId": group.subnets.get(zone)}
    launched, errors = [], []
    try:
        while safety.units(launched) < wanted and len(launched) < MOST_INSTANCES:
            launched.append(launching.launch_in(cloud, group, zone, spot, "a user request launched an instance."))
    except launching.RefusedError as error:
        errors.append(place | _pool(error.type, error.spot) | {"ErrorCode": error.code, "ErrorMessage": error.reason})
    except launching.LaunchError as error:
        raise invalid(str(error)) from None
    retried = errors and call.params.get("RetryStrategy") == "retry-with-group-configuration"
    desired = group.desired + (wanted if retried else min(wanted, safety.units(launched)))
    safety.desired_changes(cloud, group, desired, call.by_product)
    group.config["DesiredCapacity"] = desired
    cloud.awake.add(group)
    pools = {}
    for instance in launched:
        pools.setdefault((instance.type, instance.spot), []).append(instance.id)
    return {"Instances": [place | _pool(*pool) | {"InstanceIds": ids} for pool, ids in pools.items()], "Errors": errors}


def _pool(instance_type, spot):
    return {"InstanceType": instance_type, "MarketType": "Spot" if spot else "OnDemand"}


def _is_spot(group):
    if "WarmPoolConfiguration" in group.config:
        raise AwsError("UnsupportedOperation", "LaunchInstances does not support a group with a warm pool.")
    if group.config.get("LaunchConfigurationName"):
        raise invalid("LaunchInstances needs a group that uses a launch template.")
    shares = launching.distribution(group)
    if not shares or shares["OnDemandPercentageAboveBaseCapacity"] == 100:
        return False
    if shares["OnDemandPercentageAboveBaseCapacity"] or shares["OnDemandBaseCapacity"]:
        raise invalid("LaunchInstances needs a mixed instances policy that is fully On-Demand or fully Spot.")
    return True


def _zone(call, group):
    if "AvailabilityZoneIds" in call.params:
        raise AwsError("InvalidAction", "The sandbox lacks zone ids. Give AvailabilityZones or SubnetIds.")
    own, by_subnet = group.config["AvailabilityZones"], {subnet: zone for zone, subnet in group.subnets.items()}
    asked = {*call.params.get("AvailabilityZones", ()), *map(by_subnet.get, call.params.get("SubnetIds", ()))}
    zones = asked or set(own)
    if len(zones) != 1 or not zones <= set(own):
        raise invalid("Specify exactly one of the group's Availability Zones or subnets.")
    return zones.pop()
