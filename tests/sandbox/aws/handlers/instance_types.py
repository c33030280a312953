"""Instance types, the zones that offer them, and images. A type is offered where the market has a spot price for it."""

from tests.sandbox.aws import catalogue, hardware
from tests.sandbox.aws.calls import PASS, AwsError, handles
from tests.sandbox.aws.cloud import new_id
from tests.sandbox.aws.lookup import ec2_filtered, paged

_TYPE_FILTERS = {
    "instance-type": lambda row: row["InstanceType"],
    "vcpu-info.default-vcpus": lambda row: str(row["VCpuInfo"]["DefaultVCpus"]),
}
_OFFERING_FILTERS = {"instance-type": lambda row: row["InstanceType"], "location": lambda row: row["Location"]}
_IMAGE_FIELDS = ("Name", "Architecture", "BootMode", "EnaSupport", "TpmSupport", "VirtualizationType")
_ANY_IMAGE = {"Architecture": "x86_64", "BootMode": "uefi-preferred", "EnaSupport": True, "VirtualizationType": "hvm"}


def _filter_names(call):
    return {entry["Name"] for entry in call.params.get("Filters", ())}


@handles("ec2")
def describe_instance_types(call):
    if _filter_names(call) - _TYPE_FILTERS.keys():
        return PASS
    known, names = hardware.described(), call.params.get("InstanceTypes")
    if unknown := [name for name in names or () if name not in known]:
        message = f"The following supplied instance types do not exist: [{', '.join(unknown)}]"
        raise AwsError("InvalidInstanceType", message)
    rows = ec2_filtered(call, [known[name] for name in names or known], _TYPE_FILTERS)
    return paged(call, "InstanceTypes", rows, default=100, most=100, size_key="MaxResults")


@handles("ec2")
def describe_instance_type_offerings(call):
    region, market, by = call.region.name, call.cloud.market, call.params.get("LocationType", "region")
    if by not in ("region", "availability-zone"):
        return PASS
    offered = {
        (name, region if by == "region" else zone)
        for name in market.types()
        for zone in catalogue.zones(region)
        if market.spot_price(region, zone, name) is not None
    }
    rows = [{"InstanceType": name, "LocationType": by, "Location": place} for name, place in sorted(offered)]
    rows = ec2_filtered(call, rows, _OFFERING_FILTERS)
    return paged(call, "InstanceTypeOfferings", rows, default=1000, most=1000, size_key="MaxResults")


@handles("ec2")
def register_image(call):
    image_id, given = new_id("ami"), {key: call.params[key] for key in _IMAGE_FIELDS if key in call.params}
    call.region.extra.setdefault("images", {})[image_id] = {"Architecture": "i386"} | given
    return {"ImageId": image_id}


@handles("ec2")
def describe_images(call):
    """Any image that is asked for by id exists until it is deleted. A search is moto's."""
    named = call.params.get("ImageIds", [])
    ids = named or [value for entry in call.params.get("Filters", ()) for value in entry["Values"]]
    if not ids or _filter_names(call) - {"image-id"}:
        return PASS
    deleted, registered = call.region.deleted_images, call.region.extra.get("images", {})
    if gone := [image_id for image_id in named if image_id in deleted]:
        raise AwsError("InvalidAMIID.NotFound", f"The image id '[{', '.join(gone)}]' does not exist")
    common = {"State": "available", "RootDeviceType": "ebs", "RootDeviceName": "/dev/xvda"}
    rows = [{"ImageId": each, **common, **registered.get(each, _ANY_IMAGE)} for each in ids if each not in deleted]
    return {"Images": ec2_filtered(call, rows, {"image-id": lambda row: row["ImageId"]})}
