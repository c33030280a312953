"""The least that any switch built on boto3 does: it lists groups, instances, activities and prices, and ends."""

import gc
import os
from datetime import UTC, datetime


def main():
    gc.disable()
    import boto3  # once the collector is off

    autoscaling, ec2 = boto3.client("autoscaling"), boto3.client("ec2")
    for client, listing, request in (
        (autoscaling, "describe_auto_scaling_groups", {"MaxRecords": 100}),
        (autoscaling, "describe_scaling_activities", {"MaxRecords": 100}),
        (ec2, "describe_instances", {}),
        (ec2, "describe_spot_price_history", {"InstanceTypes": ["m5.large"], "StartTime": datetime.now(UTC)}),
    ):
        list(client.get_paginator(listing).paginate(**request))
    os._exit(0)


if __name__ == "__main__":
    main()
