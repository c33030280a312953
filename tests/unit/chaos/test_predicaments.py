"""Troubles that last for minutes or hours, on the virtual clock. Each must end well, and break no rule on the way."""

from tests.chaos import others, world
from tests.chaos.aws import RefusedError
from tests.unit.chaos.plot import lower_desired, only, run_short, when


def test_a_fallback_that_finds_no_on_demand_returns_to_spot(scenario):
    group = scenario.add_group(percent=0)
    scenario.world.on_demand_available = False
    run_short(scenario, group)
    scenario.run()
    scenario.world.spot_available = True
    scenario.clock.sleep(300)
    assert (group.percent, group.ready) == (100, 2)
    assert only(scenario.run())["status"] == "settled"
    scenario.clock.sleep(60)
    assert (group.percent, group.ready) == (0, 3)


def test_on_demand_that_runs_out_is_no_reason_to_pay_more_than_the_threshold(scenario):
    group = scenario.add_group()
    scenario.world.on_demand_available, scenario.world.spot_price = False, 0.09
    scenario.changed(group, others.scale_up(scenario.world, group))
    scenario.clock.sleep(10)
    assert (only(scenario.run())["reason"], group.percent) == ("launch_failed", None)


def test_our_suspension_does_not_keep_aws_from_replacing_a_dead_instance(scenario):
    group = scenario.add_group(size=4)
    scenario.clock.after(70, lambda: lower_desired(scenario, group, 3))
    spot = []

    def between_batches():
        spot[:] = [each for each in group.live if each.spot]
        return spot and "Terminate" in group.suspended and "base=" not in group.tags["nodetide/state"]

    when(scenario, between_batches, lambda: scenario.interrupt(spot[0], notice=False))
    assert only(scenario.run(pause=60))["status"] == "settled"
    assert (scenario.world.faults["interruption"], group.ready, group.suspended) == (1, 3, set())


def test_a_notice_does_not_wait_for_an_instance_in_a_launch_hook(scenario, monkeypatch):
    monkeypatch.setattr(world, "BOOT", 240)
    monkeypatch.setattr(world, "JOIN", 245)
    group, scenario.watching = scenario.add_group(percent=0), True
    run_short(scenario, group)
    scenario.start(duration=300, ready_timeout=600)
    scenario.clock.sleep(130)  # the hold-off is over, and the lever waits for the instance
    victim, desired = group.live[0], group.desired
    scenario.interrupt(victim, notice=True)
    scenario.clock.sleep(5)
    seen = (victim.unschedulable, group.desired - desired)
    scenario.wait()
    assert seen == (True, 1)


def test_a_watch_retries_and_books_while_another_group_keeps_it_busy(scenario, monkeypatch):
    scenario.add_group("big", size=3)
    web, write = scenario.add_group("web", percent=0), scenario.wire.cloud.write
    throttled_until = scenario.world.now + 160

    def throttled(service, action, request):
        if request.get("AutoScalingGroupName") == "web" and scenario.world.now < throttled_until:
            raise RefusedError("Rate exceeded", "Throttling")
        write(service, action, request)

    monkeypatch.setattr(scenario.wire.cloud, "write", throttled)
    scenario.start(duration=500, pause=600)
    scenario.clock.sleep(60)
    scenario.changed(web, others.set_wish(scenario.world, web, "on-demand"))
    scenario.clock.sleep(300)
    seen = (web.percent, scenario.world.faults["ledger entries"])
    scenario.wait()
    assert seen == (100, 2)


def test_nodes_that_our_protection_keeps_from_a_scale_in_are_drained(scenario):
    group = scenario.add_group(size=4, percent=0)
    scenario.world.spot_price = 0.09
    scenario.run()
    lower_desired(scenario, group, 2)
    assert (only(scenario.run())["status"], len(group.live)) == ("settled", 2)


def test_they_are_reported_where_no_node_may_be_replaced(scenario):
    group = scenario.add_group(size=4)
    group.tags["nodetide/replace"] = "false"
    scenario.changed(group, "the owner forbids replacements")
    scenario.run()
    lower_desired(scenario, group, 2)
    entry = only(scenario.run())
    assert (entry["status"], entry["reason"], len(group.live)) == ("blocked", "node_held", 4)


def test_a_drain_that_has_begun_outlasts_an_unknown_price(scenario):
    group = scenario.add_group()
    old = group.live[0]
    scenario.wire.before_call = lambda action: "kill" if old.unschedulable else None
    scenario.run()
    scenario.wire.before_call, scenario.world.price_known = lambda action: None, False
    scenario.clock.sleep(60)
    entry = only(scenario.run())
    assert (entry["reason"], entry["terminated"]) == ("price_unknown", [old.id])


def test_successors_that_are_at_risk_too_are_not_replaced_for_ever(scenario):
    group = scenario.add_group(percent=0)

    def unwarned():
        return [each for each in group.live if "nodetide/rebalance" not in each.tags]

    def recommend():
        for each in unwarned():
            each.tags["nodetide/rebalance"] = "2027-01-15T08:00:00Z"
        scenario.changed(group, "AWS recommends a rebalance")
        when(scenario, unwarned, recommend)

    recommend()
    entry = only(scenario.run())
    assert (entry["status"], len(entry["terminated"])) == ("settled", 4)


def test_a_long_hold_off_ends_early_for_a_group_that_gets_no_on_demand(scenario):
    group = scenario.add_group(percent=100)
    group.tags["nodetide/state"] = "v=1 away=spot_interrupted at=2027-01-15T08:00:00Z churn=5 trial=1"
    scenario.world.on_demand_available = False
    scenario.changed(group, others.scale_up(scenario.world, group))
    scenario.clock.sleep(10)
    scenario.run()
    assert group.percent == 100
    scenario.clock.sleep(900)
    scenario.run()
    assert (group.percent, group.ready) == (0, 3)


def test_a_group_that_never_opted_in_is_not_sheltered(scenario):
    group = scenario.add_group(percent=0)
    others.set_wish(scenario.world, group, None)
    scenario.changed(group, others.scale_up(scenario.world, group))
    scenario.clock.sleep(6)
    group.percent = 100
    scenario.changed(group, "the owner moves the lever while a spot instance is pending")
    assert not scenario.run().changed


def test_a_run_that_began_in_an_outage_takes_the_lease_once_it_can(scenario, monkeypatch):
    monkeypatch.setattr(world, "BOOT", 600)
    monkeypatch.setattr(world, "JOIN", 605)
    group = scenario.add_group(percent=0)
    scenario.changed(group, others.scale_up(scenario.world, group))
    scenario.clock.sleep(10)
    run_short(scenario, group)
    scenario.outage(20)
    scenario.start(timeout=100)
    scenario.clock.sleep(60)
    percent = group.percent
    scenario.wait()
    assert (percent, scenario.world.lease_holder) == (100, None)
