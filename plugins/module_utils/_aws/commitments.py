"""Reserved Instances, Savings Plans, and the instances that use them. AWS bills for none of these calls."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from .client import Aws, batches

_LINUX = ("Linux/UNIX", "Linux/UNIX (Amazon VPC)")
_SHARED_HARDWARE = re.compile(r"(?:^|-)BoxUsage:(.+)")


def reserved_instances(aws: Aws) -> list[dict[str, Any]]:
    """The active ones for Linux on shared hardware. The call has no pages."""
    reply = aws.call("ec2:DescribeReservedInstances", Filters=[{"Name": "state", "Values": ["active"]}])
    found = reply.get("ReservedInstances", ())
    return [each for each in found if each["ProductDescription"] in _LINUX and each["InstanceTenancy"] == "default"]


def savings_plans(aws: Aws) -> list[dict[str, Any]]:
    """The account's active plans, of all regions."""
    return list(_items(aws, "savingsplans:DescribeSavingsPlans", "savingsPlans", states=["active"]))


def plan_rates(aws: Aws, plan_id: str) -> dict[str, float]:
    """By instance type: how much of the plan's commitment an hour of Linux on shared hardware uses."""
    linux = [{"name": "operation", "values": ["RunInstances"]}]
    rows = _items(aws, "savingsplans:DescribeSavingsPlanRates", "searchResults", savingsPlanId=plan_id, filters=linux)
    return {found[1]: float(row["rate"]) for row in rows if (found := _SHARED_HARDWARE.search(row["usageType"]))}


def on_demand_usage(aws: Aws, families: Sequence[str]) -> Counter[tuple[str, str]]:
    """All of the region's on-demand Linux instances of these families, by type and zone."""
    return Counter(
        (each["InstanceType"], each["Placement"]["AvailabilityZone"])
        for batch in batches(families, 100)
        for each in aws.items(
            "ec2:DescribeInstances",
            "Reservations[].Instances[]",
            Filters=[
                {"Name": "instance-type", "Values": [f"{family}.*" for family in batch]},
                {"Name": "instance-state-name", "Values": ["pending", "running"]},
            ],
            MaxResults=1000,
        )
        if "InstanceLifecycle" not in each
        and each.get("PlatformDetails") in _LINUX
        and each["Placement"].get("Tenancy") == "default"
    )


def _items(aws: Aws, action: str, key: str, **request: Any) -> Iterator[dict[str, Any]]:
    """botocore has no paginator for Savings Plans."""
    while True:
        reply = aws.call(action, maxResults=1000, **request)
        yield from reply.get(key, ())
        if not reply.get("nextToken"):
            return
        request["nextToken"] = reply["nextToken"]
