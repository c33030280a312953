"""Prices and interruption notices."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from botocore.exceptions import ClientError

LINUX = {"operatingSystem": "Linux", "tenancy": "Shared", "preInstalledSw": "NA"}
EXACT = LINUX | {"capacitystatus": "Used", "marketoption": "OnDemand"}


def listed(sandbox, name, region="us-east-1", **fields):
    fields |= {"instanceType": name, "regionCode": region}
    filters = [{"Type": "TERM_MATCH", "Field": field, "Value": value} for field, value in fields.items()]
    rows = sandbox.aws("pricing").get_products(ServiceCode="AmazonEC2", Filters=filters)["PriceList"]
    terms = [term for row in rows for term in json.loads(row)["terms"]["OnDemand"].values()]
    return sorted(float(rate["pricePerUnit"]["USD"]) for term in terms for rate in term["priceDimensions"].values())


def test_only_exact_filters_give_one_price(sandbox):
    assert listed(sandbox, "t2.medium", **LINUX) == [0, 0, 0.0464, 0.0464]
    assert listed(sandbox, "t2.medium", **EXACT) == [0.0464]
    assert listed(sandbox, "m5.large", "eu-west-1", **EXACT) == [0.107]
    with pytest.raises(ClientError, match="no Pricing endpoint"):
        sandbox.aws("pricing", "us-west-2").get_products(ServiceCode="AmazonEC2")


@pytest.mark.parametrize(("price", "rows"), [(0.2, [0.2]), (None, []), ([0.1, 0.2], [0.1, 0.2])])
def test_a_region_can_be_given_its_own_price(sandbox, price, rows):
    sandbox.market(type="m5.large", region="eu-west-1", on_demand_price=price)
    assert listed(sandbox, "m5.large", "eu-west-1", **EXACT) == rows
    assert listed(sandbox, "m5.large", **EXACT) == [0.096]


def test_spot_history_has_each_change_and_the_price_at_its_start(sandbox, ec2):
    def history(zone, **period):
        request = {"InstanceTypes": ["m5.large"], "ProductDescriptions": ["Linux/UNIX"], "AvailabilityZone": zone}
        pages = list(ec2.get_paginator("describe_spot_price_history").paginate(**request, **period, MaxResults=2))
        assert pages[-1]["NextToken"] == ""
        return [float(row["SpotPrice"]) for page in pages for row in page["SpotPriceHistory"]]

    for price in (0.04, 0.05, 0.06):
        sandbox.market(type="m5.large", zone="us-east-1a", spot_price=price)
        sandbox.age(3600)
    sandbox.market(zone="us-east-1c", spot_price=None)
    now = datetime.now(UTC)
    assert history("us-east-1a") == [0.06, 0.05, 0.04, 0.0288]
    assert history("us-east-1a", StartTime=now) == [0.06]
    assert history("us-east-1a", StartTime=now - timedelta(hours=2.5), EndTime=now - timedelta(hours=1.5)) == [
        0.05,
        0.04,
    ]
    assert history("us-east-1b", StartTime=now) == [0.0288]
    assert history("us-east-1c") == []


def test_a_notice_reaches_the_queues_that_a_rule_names_and_that_admit_it(sandbox):
    sqs, events = sandbox.aws("sqs"), sandbox.aws("events")
    allow = {"Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}, "Action": "sqs:SendMessage"}
    urls = {
        "open": sqs.create_queue(QueueName="open", Attributes={"Policy": json.dumps({"Statement": [allow]})}),
        "closed": sqs.create_queue(QueueName="closed"),
    }
    pattern = {"source": ["aws.ec2"], "detail-type": ["EC2 Spot Instance Interruption Warning"]}
    events.put_rule(Name="spot", EventPattern=json.dumps(pattern))
    events.put_targets(Rule="spot", Targets=[{"Id": n, "Arn": f"arn:aws:sqs:us-east-1:123456789012:{n}"} for n in urls])
    group = sandbox.create_group("web", distribution={"OnDemandPercentageAboveBaseCapacity": 0})
    warned, advised = (member["InstanceId"] for member in group["Instances"])
    sandbox.interrupt(warned, seconds=30)
    sandbox.interrupt(advised, kind="rebalance")

    (message,) = sqs.receive_message(QueueUrl=urls["open"]["QueueUrl"], MaxNumberOfMessages=10)["Messages"]
    assert json.loads(message["Body"])["detail"] == {"instance-id": warned, "instance-action": "terminate"}
    assert not sqs.receive_message(QueueUrl=urls["closed"]["QueueUrl"]).get("Messages")
    sandbox.age(600)
    assert {instance["InstanceId"] for instance in sandbox.instances("web")} & {warned, advised} == {advised}
