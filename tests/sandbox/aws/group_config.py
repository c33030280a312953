"""Checks a request to create or update a group, and works out the configuration that results."""

from tests.sandbox.aws import catalogue, templates
from tests.sandbox.aws.calls import invalid

SOURCES = ("LaunchConfigurationName", "LaunchTemplate", "MixedInstancesPolicy")
_DEFAULT_DISTRIBUTION = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": "lowest-price",
}


def configured(call, old):
    """The new configuration. `old` is not touched, so a refused request changes nothing."""
    params = {key: value for key, value in call.params.items() if key != "Tags"}
    given = [source for source in SOURCES if source in params]
    if len(given) > 1 or not (given or old.keys() & set(SOURCES)):
        raise invalid(
            "Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or "
            "MixedInstancesPolicy parameter."
        )
    config = {key: value for key, value in old.items() if not (given and key in SOURCES)} | params
    if "LaunchConfigurationName" in params and params["LaunchConfigurationName"] not in call.region.configurations:
        raise invalid(f"Launch configuration name not found - {params['LaunchConfigurationName']}")
    if "LaunchTemplate" in params:
        config["LaunchTemplate"] = _template(call, params["LaunchTemplate"], mixed=False)
    if "MixedInstancesPolicy" in params:
        kept = old.get("MixedInstancesPolicy", {})
        config["MixedInstancesPolicy"] = _policy(call, params["MixedInstancesPolicy"], kept)
        if "WarmPoolConfiguration" in config:
            check_warm_pool(config)
    _size(config, params)
    return config


def check_warm_pool(config):
    shares = config.get("MixedInstancesPolicy", {}).get("InstancesDistribution", _DEFAULT_DISTRIBUTION)
    if shares["OnDemandPercentageAboveBaseCapacity"] < 100:
        raise invalid("Warm pools are not supported with Spot Instances in a mixed instances policy.")


def _size(config, params):
    if "DesiredCapacity" not in params:
        if "MinSize" in params:
            config["DesiredCapacity"] = max(config.get("DesiredCapacity", 0), config["MinSize"])
        config["DesiredCapacity"] = min(config["DesiredCapacity"], config["MaxSize"])
    least, most, desired = config["MinSize"], config["MaxSize"], config["DesiredCapacity"]
    if not 0 <= least <= most:
        raise invalid(f"Max bound, {most}, must be greater than or equal to min bound, {least}")
    if not least <= desired <= most:
        raise invalid(f"Desired capacity:{desired} must be between the specified min size:{least} and max size:{most}")


def placement(call, config):
    """The group's zones, and its subnet in each."""
    subnets = {}
    for subnet_id in filter(None, map(str.strip, config["VPCZoneIdentifier"].split(","))):
        try:
            subnets[call.moto("ec2").get_subnet(subnet_id).availability_zone] = subnet_id
        except Exception as error:
            raise invalid(f"The subnet ID '{subnet_id}' does not exist") from error
    zones = list(subnets) or config.get("AvailabilityZones")
    if not zones:
        raise invalid("At least one Availability Zone or VPC Subnet is required.")
    if unknown := set(zones) - set(catalogue.zones(call.region.name)):
        raise invalid(f"The availability zone(s) {sorted(unknown)} are not valid for the region {call.region.name}")
    return zones, subnets


def _template(call, reference, mixed):
    if ("LaunchTemplateId" in reference) == ("LaunchTemplateName" in reference):
        raise invalid("Valid requests must contain either launchTemplateId or LaunchTemplateName")
    version = templates.resolve(call.region, reference)
    if not version:
        raise invalid(
            "You must use a valid fully-formed launch template. The specified template or version does not exist."
        )
    if mixed and templates.asks_for_spot(version["LaunchTemplateData"]):
        raise invalid(
            "Incompatible launch template: You cannot use a launch template that is set to request Spot Instances "
            "(InstanceMarketOptions) when you configure an Auto Scaling group with a mixed instances policy. "
            "Add a different launch template to the group and try again."
        )
    names = {key: version[key] for key in ("LaunchTemplateId", "LaunchTemplateName")}
    return names | {"Version": reference.get("Version", "$Default")}


def _policy(call, given, old):
    key = "LaunchTemplateSpecification"
    kept = old.get("LaunchTemplate", {})
    if call.cloud.settings.partial_policy_update == "drops":
        old, kept = {}, {key: kept[key]} if kept else {}
    new = given.get("LaunchTemplate", {})
    for holder in (new, *new.get("Overrides", ())):
        if key in holder:
            holder[key] = _template(call, holder[key], mixed=True)
    launch = {"Overrides": []} | kept | new
    if key not in launch:
        raise invalid("A mixed instances policy needs a launch template. It cannot use a launch configuration.")
    weights = [override.get("WeightedCapacity") for override in launch["Overrides"]]
    if any(weights) and not all(weight and weight.isdecimal() and 1 <= int(weight) <= 999 for weight in weights):
        raise invalid("WeightedCapacity must be from 1 to 999, and be given for all instance types or for none.")
    shares = _distribution(given.get("InstancesDistribution", {}), old.get("InstancesDistribution", {}))
    return {"LaunchTemplate": launch, "InstancesDistribution": shares}


def _distribution(given, old):
    shares = _DEFAULT_DISTRIBUTION | old | given
    if not 0 <= shares["OnDemandPercentageAboveBaseCapacity"] <= 100 or shares["OnDemandBaseCapacity"] < 0:
        raise invalid("OnDemandPercentageAboveBaseCapacity must be from 0 to 100, and OnDemandBaseCapacity from 0 up.")
    if shares["SpotAllocationStrategy"] == "lowest-price":
        shares.setdefault("SpotInstancePools", 2)
    elif "SpotInstancePools" in given:
        raise invalid("SpotInstancePools option is only available with the lowest-price allocation strategy.")
    else:
        shares.pop("SpotInstancePools", None)
    if not shares.get("SpotMaxPrice"):
        shares.pop("SpotMaxPrice", None)
    return shares
