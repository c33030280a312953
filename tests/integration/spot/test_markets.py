"""Capacity and price decide the market."""

import pytest

from tests.integration.spot.helpers import (
    AUTO,
    ON_SPOT,
    assert_at_rest,
    bounds,
    ids,
    marks,
    only_group,
    percent,
    scale,
    standing,
    switch,
    wait_for_failed_launch,
    writes,
)
from tests.support.running import run_module


def run_short(sandbox, name):
    sandbox.market(type="m5.large", spot_capacity=0)
    scale(sandbox, name, +1)
    wait_for_failed_launch(sandbox, name)


def test_s3_a_shortage_falls_back_though_the_autoscaler_has_given_up(sandbox):
    sandbox.create_group("web", distribution=ON_SPOT, tags=AUTO)
    sandbox.create_deployment("shop", group="web")
    running = ids(sandbox, "web")
    run_short(sandbox, "web")
    scale(sandbox, "web", -1)

    assert standing(switch()) == {"web": ("on-demand", "settled", "spot_shortage")}

    assert percent(sandbox, "web") == 100
    assert_at_rest(sandbox)
    assert ids(sandbox, "web") == running, "running spot nodes are still the cheaper ones"


def test_the_return_is_a_small_batch_after_a_hold_off_that_grows(sandbox):
    sandbox.create_group("web", size=3, zones="a", tags=AUTO)
    sandbox.create_deployment("shop", group="web")
    sandbox.market(type="m5.large", spot_capacity=0)
    running, holds = ids(sandbox, "web"), []
    for _ in range(2):
        assert standing(switch(max_simultaneous="all")) == {"web": ("on-demand", "settled", "spot_shortage")}
        assert (ids(sandbox, "web"), bounds(sandbox, "web"), marks(sandbox, "web")) == (running, (0, 3, 6), [])
        holds.append(int(sandbox.tags("web")["nodetide/state"].partition("hold=")[2].split()[0]))
        assert_at_rest(sandbox)
        sandbox.age(holds[-1] + 1)
    assert holds[1] > holds[0]

    sandbox.market(type="m5.large", spot_capacity=None)
    group = only_group(switch(max_simultaneous="all"))

    assert [step for step in group["steps"] if step.startswith("ask")] == [f"ask for {n} more capacity" for n in (2, 1)]
    assert (sandbox.markets("web"), marks(sandbox, "web")) == ({"spot": 3}, [])
    assert f"hold={holds[1] // 4}" in sandbox.tags("web")["nodetide/state"]


@pytest.mark.parametrize("recorded", [False, True])
def test_one_dry_zone_is_no_shortage(sandbox, recorded):
    sandbox.settings(record_zone_failures=recorded)
    sandbox.create_group("web", size=2, tags=AUTO)
    sandbox.market(type="m5.large", zone="us-east-1a", spot_capacity=0)
    assert standing(switch(max_simultaneous=2)) == {"web": ("spot", "settled", "price_low")}
    assert (sandbox.markets("web"), marks(sandbox, "web")) == ({"spot": 2}, [])


@pytest.mark.parametrize("cause", ["quota", "price cap"])
def test_on_demand_cures_a_spot_quota_and_a_price_cap(sandbox, cause):
    sandbox.settings(spot_quota=0 if cause == "quota" else 100)
    capped = ON_SPOT | ({"SpotMaxPrice": "0.001"} if cause == "price cap" else {})
    sandbox.create_group("web", size=1, distribution=capped, tags=AUTO, wait=False)
    wait_for_failed_launch(sandbox, "web")
    assert only_group(switch())["reason"] == "spot_shortage"
    sandbox.wait_until(lambda: sandbox.markets("web") == {"on-demand": 1})


@pytest.mark.parametrize("start", [0, 100], ids=["on spot", "on on-demand"])
def test_s4_a_deleted_key_pair_is_reported_and_nothing_switches(sandbox, start):
    start_at = {"OnDemandPercentageAboveBaseCapacity": start}
    sandbox.create_group("web", size=1, distribution=start_at, launch={"KeyName": "ops"}, tags=AUTO)
    sandbox.aws("ec2").delete_key_pair(KeyName="ops")
    if start == 0:
        scale(sandbox, "web", +1)
        wait_for_failed_launch(sandbox, "web")
    before = bounds(sandbox, "web")

    group = only_group(switch())

    assert (group["status"], group["reason"]) == ("blocked", "launch_failed")
    assert "ops" in group["message"]
    assert (percent(sandbox, "web"), bounds(sandbox, "web"), marks(sandbox, "web")) == (start, before, [])
    assert_at_rest(sandbox)


def test_s5_junk_rows_do_not_hide_the_price(sandbox):
    result = run_module("spot_price_info", instance_types=[" T2.Medium", "z9.nothing"], zones=["us-east-1a"])
    known, unknown = result["prices"]
    assert (known["on_demand_price"], known["price_percent"], result["currency"]) == (0.0464, 30, "USD")
    assert (unknown["on_demand_price"], unknown["spot_price"], result["changed"]) == (None, None, False)
    assert "z9.nothing" in result["warnings"][0]


@pytest.mark.parametrize("listed", [None, 0, [0.0464, 0.05]])
def test_s5_a_price_that_is_not_sure_moves_nothing(sandbox, listed):
    sandbox.create_group("web", size=0, instance_type="t2.medium", tags=AUTO)
    sandbox.market(type="t2.medium", on_demand_price=listed, spot_price=0.01)
    assert standing(switch()) == {"web": ("on-demand", "blocked", "price_unknown")}
    assert writes(sandbox) == []
    assert only_group(switch(on_demand_prices={"t2.medium": "$0.0464"}))["market"] == "spot"


def test_s6_a_price_that_hovers_moves_the_lever_once_and_no_node(sandbox):
    sandbox.create_group("web", size=1, distribution=ON_SPOT, tags=AUTO)
    sandbox.create_deployment("shop", group="web")
    running, markets = ids(sandbox, "web"), []
    for share in (79, 81, 79, 82, 76, 81, 71):
        sandbox.market(type="m5.large", spot_price=0.096 * share / 100)
        sandbox.age(600)
        markets.append(only_group(switch())["market"])
    assert markets == ["spot", *["on-demand"] * 5, "spot"]
    assert (ids(sandbox, "web"), marks(sandbox, "web")) == (running, [])


def test_spot_nodes_are_replaced_once_that_pays(sandbox):
    sandbox.create_group("web", size=1, zones="a", distribution=ON_SPOT, tags=AUTO)
    sandbox.market(type="m5.large", spot_price=0.1)
    assert standing(switch()) == {"web": ("on-demand", "settled", "price_high")}
    assert (sandbox.markets("web"), marks(sandbox, "web")) == ({"on-demand": 1}, [])


def test_s7_throttled_history_is_retried_and_an_empty_zone_holds_up_no_other_group(sandbox):
    sandbox.create_group("priced", size=0, zones="a", tags=AUTO)
    sandbox.create_group("unpriced", size=0, zones="ab", tags=AUTO)
    sandbox.market(zone="us-east-1b", spot_price=None)
    sandbox.fault("DescribeSpotPriceHistory", "Throttling", times=2)
    result = switch()
    assert standing(result) == {
        "priced": ("spot", "settled", "price_low"),
        "unpriced": ("on-demand", "blocked", "price_unknown"),
    }
    assert "us-east-1b" in result["groups"][1]["message"]


def test_s7_with_no_prices_at_all_a_shortage_still_falls_back(sandbox):
    sandbox.create_group("short", size=0, distribution=ON_SPOT, tags=AUTO)
    sandbox.create_group("waiting", size=0, tags=AUTO)
    run_short(sandbox, "short")
    sandbox.fault("DescribeSpotPriceHistory", "Throttling", times=-1)
    result = switch(aws_config={"retries": {"total_max_attempts": 1}})
    assert not result["failed"]
    assert standing(result) == {
        "short": ("on-demand", "settled", "spot_shortage"),
        "waiting": ("on-demand", "blocked", "price_unknown"),
    }


def test_s8_each_region_has_its_own_prices(sandbox):
    for region in ("us-east-1", "eu-west-1"):
        sandbox.create_group("web", size=0, region=region, tags=AUTO)
    sandbox.market(type="m5.large", region="eu-west-1", on_demand_price=0.107, spot_price=0.1)
    east, west = (only_group(switch(region=region)) for region in ("us-east-1", "eu-west-1"))
    assert (east["market"], east["on_demand_price"]) == ("spot", 0.096)
    assert (west["market"], west["on_demand_price"], west["reason"]) == ("on-demand", 0.107, "price_high")


def test_rule_6_without_kubernetes_only_a_shortage_moves(sandbox):
    sandbox.create_group("short", size=1, distribution=ON_SPOT, tags=AUTO)
    sandbox.create_group("cheap", size=1, instance_type="c5.large", tags=AUTO)
    sandbox.create_deployment("shop", group="short")
    run_short(sandbox, "short")

    result = switch(kubernetes={"host": "https://127.0.0.1:1", "api_key": "unused-token"})

    assert standing(result)["cheap"] == ("on-demand", "blocked", "kubernetes_unreachable")
    assert (percent(sandbox, "short"), percent(sandbox, "cheap")) == (100, 100)
    assert "TerminateInstanceInAutoScalingGroup" not in writes(sandbox)
    sandbox.wait_until(lambda: sandbox.markets("short") == {"spot": 1, "on-demand": 1})
    sandbox.age(10)
