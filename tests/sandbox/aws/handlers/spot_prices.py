"""Spot price history."""

from tests.sandbox.aws import catalogue
from tests.sandbox.aws.calls import handles
from tests.sandbox.aws.lookup import ec2_filtered, paged

WINDOWS_SURCHARGE = 0.092
_FILTERS = {
    "availability-zone": lambda row: row["AvailabilityZone"],
    "instance-type": lambda row: row["InstanceType"],
    "product-description": lambda row: row["ProductDescription"],
}


@handles("ec2")
def describe_spot_price_history(call):
    params, cloud = call.params, call.cloud
    surcharges = {cloud.settings.spot_product: 0, "Windows": WINDOWS_SURCHARGE}
    rows = [
        {
            "AvailabilityZone": zone,
            "InstanceType": name,
            "ProductDescription": product,
            "SpotPrice": f"{price + surcharge:.6f}",
            "Timestamp": since,
        }
        for name in params.get("InstanceTypes") or cloud.market.types()
        for zone in catalogue.zones(call.region.name)
        if params.get("AvailabilityZone", zone) == zone
        for since, price in _within_period(call, cloud.market.spot_history(call.region.name, zone, name))
        for product, surcharge in surcharges.items()
        if product in params.get("ProductDescriptions", surcharges)
    ]
    rows = sorted(ec2_filtered(call, rows, _FILTERS), key=lambda row: -row["Timestamp"])
    reply = paged(call, "SpotPriceHistory", rows, default=1000, most=1000, size_key="MaxResults")
    return reply | {"NextToken": reply["NextToken"] or ""}


def _within_period(call, history):
    """The price in force at the start, and each change up to the end."""
    start, end = (
        call.params[key].timestamp() + call.cloud.ahead if key in call.params else default
        for key, default in (("StartTime", 0), ("EndTime", float("inf")))
    )
    # AWS counts in whole seconds, so an EndTime of "now", cut to a second, still sees a price that was just set.
    history = [entry for entry in history if entry[0] < end + 1]
    return [entry for entry in history if entry[0] <= start][-1:] + [entry for entry in history if entry[0] > start]
