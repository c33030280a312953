"""Scenarios with one fault, placed where chance would rarely put it."""

import itertools
import re

from tests.chaos import others, pod_stories, protection_stories
from tests.chaos.catalogue import LARGE, XLARGE


def _short_of_spot(scenario, group):
    scenario.world.spot_available = False
    scenario.changed(group, others.scale_up(scenario.world, group))
    scenario.clock.sleep(5)


def _fall_back_with_one_pending(scenario, *, wish="auto", outage=0, timeout=900, killed=False, lagging=""):
    """The run stays to protect the spot instance that is still pending."""
    group, world = scenario.add_group(percent=0), scenario.world
    others.set_wish(world, group, wish)
    scenario.wire.lags[lagging] = world.now + 4
    scenario.changed(group, others.scale_up(world, group))
    scenario.clock.sleep(5)
    _short_of_spot(scenario, group)
    group.desired = group.wanted = 3
    scenario.changed(group, "the autoscaler withdraws its last request")
    scenario.outage(outage)
    scenario.wire.before_call = lambda action: "kill" if killed and group.percent == 100 else None
    scenario.run(timeout=timeout)
    scenario.wire.before_call = lambda action: None
    world.require(group.percent == 100, "rule 6: a shortage did not fall back")
    world.require(killed or "Terminate" not in group.suspended, "rule 3: the run left Terminate suspended")
    scenario.clock.sleep(600)


def shortage_without_kubernetes(scenario):
    _fall_back_with_one_pending(scenario, outage=600)


def wish_without_kubernetes(scenario):
    _fall_back_with_one_pending(scenario, wish="on-demand", outage=600)


def shortage_as_time_runs_out(scenario):
    _fall_back_with_one_pending(scenario, timeout=1)


def killed_after_a_fallback(scenario):
    _fall_back_with_one_pending(scenario, killed=True)


def killed_after_a_fallback_without_kubernetes(scenario):
    _fall_back_with_one_pending(scenario, killed=True, outage=600)


def killed_after_a_fallback_that_ec2_lags_behind(scenario):
    _fall_back_with_one_pending(scenario, killed=True, lagging="DescribeInstances")


def _overlook_an_instance(scenario, *, wish="auto", outage=0, killed_at_look=None):
    """The snapshot and the last look are both older than its launch. Looks are counted from the lever's move."""
    group, world = scenario.add_group(percent=0), scenario.world
    others.set_wish(world, group, wish)
    _short_of_spot(scenario, group)
    scenario.outage(outage)
    world.spot_available = True

    def before_call(action):
        if action == "UpdateAutoScalingGroup":
            world.step()
        elif group.percent == 100 and action == "DescribeAutoScalingGroups" and next(looks) == killed_at_look:
            return "kill"
        return None

    looks, scenario.wire.before_call = itertools.count(), before_call
    scenario.run()
    if outage and killed_at_look is not None:
        looks = itertools.count(-3)
        scenario.run()
    world.require(sum(each.spot for each in group.live) == 3, "the story did not bring its spot instance")
    scenario.clock.sleep(600)


def killed_after_overlooking_an_instance(scenario):
    """The run that moves the lever has no Lease. The next one has, and is killed too."""
    _overlook_an_instance(scenario, outage=5, killed_at_look=0)


def overlooked_without_kubernetes(scenario):
    _overlook_an_instance(scenario, wish="on-demand", outage=600)


def killed_as_the_lever_moves_past_a_launch(scenario):
    _overlook_an_instance(scenario, killed_at_look=0)


def stale_read_after_a_handover(scenario):
    """The next run starts at once, and AWS shows it the group as it was before the last run's resize."""
    group, world, moments = scenario.add_group(), scenario.world, []

    def before_call(action):
        if "add=" in str(group.tags):
            moments.append(world.now)
        return "expired credentials" if "extra=" in str(group.tags) else None

    scenario.wire.before_call = before_call
    first = scenario.start()
    while first.running:
        scenario.clock.sleep(0.1)
    scenario.wire.before_call = lambda action: None
    scenario.wire.lags["DescribeAutoScalingGroups"] = moments[0]
    world.price_known = False  # so that it closes the batch
    scenario.run()


def notice_for_a_watch_that_is_killed(scenario):
    group, scenario.watching = scenario.add_group(percent=0), True
    scenario.interrupt(group.live[0], notice=True)
    scenario.wire.before_call = lambda action: "kill" if action == "CreateTags" else None
    scenario.run(duration=10)
    scenario.wire.before_call = lambda action: None
    scenario.run(duration=100)
    scenario.world.require(not any(each.reclaim_at for each in group.live), "the next watch did not act on the notice")


def shortage_at_an_unknown_price(scenario):
    group, world = scenario.add_group(percent=0), scenario.world
    world.price_known = False
    _short_of_spot(scenario, group)
    scenario.run()
    world.require(group.percent == 100, "rule 5: a shortage did not fall back")


def unknown_price(scenario):
    scenario.add_group()
    scenario.world.price_known = False
    scenario.world.require(not scenario.run().changed, "rule 5: an unknown price moved something")


def check_mode(scenario):
    scenario.add_group()
    scenario.world.require(scenario.run(check_mode=True).changed, "check mode foresaw no change")


def slow_fallback_beside_a_live_run(scenario):
    """The run that is cut off from Kubernetes has planned its fallback before the other opens a batch."""
    group, world = scenario.add_group(percent=0, zones=2), scenario.world
    _short_of_spot(scenario, group)
    scenario.changed(group, others.set_wish(world, group, "on-demand"))
    slow = scenario.start()
    slow.cut_off_until, looks = world.now + 600, itertools.count()

    def before_call(action):
        if scenario.clock.process is slow and re.search("ScalingGroups|UpdateTags", action) and next(looks) == 2:
            scenario.start(timeout=45)
            scenario.clock.sleep(100)

    scenario.wire.before_call = before_call
    scenario.wait()


def two_runners(scenario):
    scenario.add_group(size=3)
    scenario.start()
    scenario.run()


def frozen_at_the_last_look(scenario):
    """It wakes with a resize in hand, after another run has taken the Lease over and been killed."""
    group, world = scenario.add_group(), scenario.world
    frozen = scenario.start()

    def before_call(action):
        if scenario.clock.process is not frozen:
            return "kill" if action == "DescribeScalingActivities" and world.lease_holder is not frozen else None
        if action == "DescribeAutoScalingGroups" and "add=" in str(group.tags) and not frozen.frozen_until:
            scenario.clock.after(70, scenario.start)
            return "freeze"
        return None

    scenario.wire.before_call = before_call
    scenario.wait()


def new_maximum_after_a_kill(scenario):
    """The autoscaler's node looks like the one that the killed run meant to add."""
    group, world = scenario.add_group(), scenario.world
    scenario.wire.before_call = lambda action: "kill" if "add=" in str(group.tags) else None
    scenario.run()
    scenario.changed(group, others.set_maximum(world, group))
    scenario.changed(group, others.scale_up(world, group))


def owners_marks(scenario):
    group = scenario.add_group(size=4, zones=2, suspended=["AZRebalance"])
    for each, kind in zip(group.live, ("protection", "cordon", "annotation"), strict=False):
        scenario.changed(group, others.mark(scenario.world, group, each, kind))
    scenario.run(max_simultaneous="all")


def node_joins_as_it_is_given_up(scenario):
    group, world = scenario.add_group(), scenario.world
    world.nodes_join = False

    def before_call(action):
        if "stall=1" in str(group.tags) and action == "CreateOrUpdateTags" and not group.live[-1].joined:
            group.live[-1].joined = True
            world.scheduler.land_pod(group.live[-1])

    scenario.wire.before_call = before_call
    scenario.run()


def outage_with_a_node_that_is_late(scenario):
    """Unseen, the new node looks like one that never joined."""
    group = scenario.add_group()
    scenario.run(timeout=5)
    scenario.outage(900)
    scenario.clock.sleep(200)
    scenario.run(timeout=200)
    scenario.world.require(len(group.live) == 3, "rule 6: the group was changed without Kubernetes")
    scenario.clock.sleep(700)


def spot_comes_heavier_than_its_share(scenario):
    """Of three units two are to be on-demand, and the only spot nodes to be had weigh two."""
    world = scenario.world
    world.choose_type = lambda group, spot: XLARGE if spot else LARGE
    group = scenario.add_group(size=3, percent=25, weighted=(LARGE, XLARGE))
    group.percent = group.share = 50
    scenario.changed(group, "the owner raises the on-demand percentage")
    scenario.run()


def notice_about_an_instance_that_ec2_does_not_list_yet(scenario):
    group, world = scenario.add_group(percent=0), scenario.world
    scenario.watching = True
    scenario.start(duration=100)
    scenario.clock.sleep(2)
    scenario.wire.lags["DescribeInstances"] = world.now
    scenario.changed(group, others.scale_up(world, group))
    scenario.clock.sleep(4)
    scenario.interrupt(victim := group.live[-1], notice=True)
    scenario.wait()
    world.require("nodetide/interruption" in victim.tags, "the notice was never acted on")


def parked_percentage_and_a_second_opt_out(scenario):
    """The state tag goes while the group is on on-demand, and the Lease is what knows the owner's share."""
    group, world = scenario.add_group(size=3), scenario.world
    scenario.changed(group, others.mark(world, group, group.live[0], "cordon"))
    for wish in ("auto", None, "on-demand", None, "auto"):
        scenario.changed(group, others.set_wish(world, group, wish))
        scenario.run()
        world.require(wish or group.percent, "the story did not park the percentage")
        if wish is None:
            others.lift_marks(group)
    world.require(group.percent == 0, f"rule 3: a parked {group.percent}% was taken for the owner's share")


def overwritten_surge_found_hours_later(scenario):
    """The launches that would tell whose the new nodes are have dropped out of the run's window."""
    group, world = scenario.add_group(autoscaled=True), scenario.world
    workload = scenario.add_workload("api", group, 4)
    scenario.wire.before_call = lambda action: "kill" if "extra=" in str(group.tags) else None
    scenario.run()
    workload.replicas = 8
    scenario.changed(group, "the load rises")
    scenario.clock.sleep(60)
    world.require(group.desired == group.wanted == 4, "the autoscaler did not overwrite the surge")


def notice_for_the_node_that_pods_wait_for(scenario):
    group = scenario.add_group(percent=0, autoscaled=True)
    scenario.add_workload("api", group, 5)
    scenario.world.nodes_join = False
    scenario.clock.sleep(40)
    scenario.interrupt(group.live[2], notice=True)
    scenario.clock.sleep(10)
    scenario.world.nodes_join = True


def note_of_a_failed_drain_outlives_the_switch(scenario):
    """The owner turns back while launches fail, which leaves a run nothing to see in AWS."""
    group, world = scenario.add_group(size=1), scenario.world
    (old,) = group.live
    old.held_by = "webhook"
    scenario.run()
    world.require("nodetide/drain-failed" in old.annotations, "the story left no note")
    scenario.changed(group, others.set_wish(world, group, "on-demand"))
    world.on_demand_available = False
    world.launch(group, group.zones[0], "a user request launched an instance.", spot=False)
    scenario.run()


STORIES = {
    story.__name__: story
    for story in (
        *(shortage_without_kubernetes, shortage_at_an_unknown_price, unknown_price, check_mode, two_runners),
        *(slow_fallback_beside_a_live_run, node_joins_as_it_is_given_up, outage_with_a_node_that_is_late),
        *(frozen_at_the_last_look, owners_marks, wish_without_kubernetes, shortage_as_time_runs_out),
        *(new_maximum_after_a_kill, killed_after_a_fallback),
        *(killed_after_a_fallback_without_kubernetes, killed_after_a_fallback_that_ec2_lags_behind),
        *(killed_after_overlooking_an_instance, overlooked_without_kubernetes, notice_for_a_watch_that_is_killed),
        *(killed_as_the_lever_moves_past_a_launch, stale_read_after_a_handover, spot_comes_heavier_than_its_share),
        *(notice_about_an_instance_that_ec2_does_not_list_yet, notice_for_the_node_that_pods_wait_for),
        *(parked_percentage_and_a_second_opt_out, overwritten_surge_found_hours_later),
        note_of_a_failed_drain_outlives_the_switch,
        *protection_stories.STORIES,
        *pod_stories.STORIES,
    )
}
