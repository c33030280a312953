"""Reserved Instances and Savings Plans, to buy and to list. They change no price. An offering's id holds its terms."""

import uuid
from datetime import UTC, datetime

from tests.sandbox.aws import catalogue
from tests.sandbox.aws.calls import AwsError, handles, page
from tests.sandbox.aws.lookup import ec2_filtered

YEAR = 31536000
PLAN_SHARE = 0.6  # of the list price
_USAGE = {"BoxUsage": 1, "DedicatedUsage": 1.06}
_OPERATIONS = {"RunInstances": 1, "RunInstances:0002": 2.5}  # Linux, Windows


@handles("ec2")
def describe_reserved_instances_offerings(call):
    terms = [call.params["InstanceType"], call.params.get("AvailabilityZone", "")]
    offering = "|".join([*terms, call.params.get("ProductDescription", "Linux/UNIX")])
    return {"ReservedInstancesOfferings": [{"ReservedInstancesOfferingId": offering, "InstanceType": terms[0]}]}


@handles("ec2")
def purchase_reserved_instances_offering(call):
    instance_type, zone, product = call.params["ReservedInstancesOfferingId"].split("|")
    bought = {
        "ReservedInstancesId": str(uuid.uuid4()),
        "InstanceType": instance_type,
        "InstanceCount": call.params["InstanceCount"],
        "InstanceTenancy": "default",
        "ProductDescription": product,
        "Scope": "Availability Zone" if zone else "Region",
        "AvailabilityZone": zone or None,
        "Duration": YEAR,
        "Start": call.cloud.now(),
        "End": call.cloud.now() + YEAR,
    }
    call.region.extra.setdefault("reserved_instances", []).append(bought)
    return {"ReservedInstancesId": bought["ReservedInstancesId"]}


@handles("ec2")
def describe_reserved_instances(call):
    rows = [
        row | {"State": "active" if row["End"] > call.cloud.now() else "retired"}
        for row in call.region.extra.get("reserved_instances", ())
    ]
    return {"ReservedInstances": ec2_filtered(call, rows, {"state": lambda row: row["State"]})}


@handles("savingsplans")
def describe_savings_plans_offerings(call):
    wanted = {each["name"]: each["values"][0] for each in call.params.get("filters", ())}
    kind = call.params["planTypes"][0]
    offering = "|".join([kind, wanted.get("region", ""), wanted.get("instanceFamily", "")])
    return {"searchResults": [{"offeringId": offering, "planType": kind}]}


@handles("savingsplans")
def create_savings_plan(call):
    kind, region, family = call.params["savingsPlanOfferingId"].split("|")
    plan = {
        "savingsPlanId": str(uuid.uuid4()),
        "savingsPlanType": kind,
        "state": "active",
        "region": region or None,
        "ec2InstanceFamily": family or None,
        "commitment": call.params["commitment"],
        "currency": "USD",
        "end": f"{datetime.fromtimestamp(call.cloud.now() + YEAR, UTC):%Y-%m-%dT%H:%M:%S}.000Z",
    }
    call.cloud.extra.setdefault("savings_plans", {})[plan["savingsPlanId"]] = plan
    return {"savingsPlanId": plan["savingsPlanId"]}


@handles("savingsplans")
def describe_savings_plans(call):
    plans = call.cloud.extra.get("savings_plans", {}).values()
    return _paged(
        call, "savingsPlans", [each for each in plans if each["state"] in call.params.get("states", ["active"])]
    )


@handles("savingsplans")
def describe_savings_plan_rates(call):
    if not (plan := call.cloud.extra.get("savings_plans", {}).get(call.params["savingsPlanId"])):
        raise AwsError("ResourceNotFoundException", "The Savings Plan was not found.", status=404)
    wanted = {each["name"]: each["values"] for each in call.params.get("filters", ())}
    region = plan["region"] or "us-east-1"
    prefix = "" if region == "us-east-1" else f"{region[:2].upper()}-"
    rates = [
        {
            "rate": f"{catalogue.list_price(region, name) * PLAN_SHARE * tenancy * system:.6f}",
            "usageType": f"{prefix}{usage}:{name}",
            "operation": operation,
        }
        for name in catalogue.TYPES
        if plan["ec2InstanceFamily"] in (None, name.partition(".")[0])
        for usage, tenancy in _USAGE.items()
        for operation, system in _OPERATIONS.items()
        if operation in wanted.get("operation", _OPERATIONS)
    ]
    return {"savingsPlanId": plan["savingsPlanId"], **_paged(call, "searchResults", rates)}


def _paged(call, key, rows):
    found, token = page(rows, call.params.get("nextToken"), call.params.get("maxResults", 1000))
    return {key: found, "nextToken": token}
