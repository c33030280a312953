"""What Auto Scaling does by itself: boot, launch, scale in, replace and rebalance."""

import json
from collections import Counter

from tests.sandbox.aws import launching, safety
from tests.sandbox.aws.cloud import Replacement
from tests.sandbox.aws.safety import units

MIX, ZONES = "purchase-option replacement", "AZRebalance"
FOUND_DEAD = (
    "an instance was taken out of service in response to an EC2 health check indicating it has been terminated or "
    "stopped."
)
_HEALING = {"HealthCheck", "ReplaceUnhealthy", "Terminate"}
_DIFFERENCE = "in response to a difference between desired and actual capacity"
_CAUSES = {
    MIX: "in response to a difference between the desired and actual mix of purchase options",
    ZONES: "to aid in balancing the group's zones",
}


def tick(cloud):
    with cloud.lock:
        for group in list(cloud.awake):
            _advance(cloud, group)
            if not any(instance.state in ("Pending", "Terminating") for instance in group.instances):
                cloud.awake.discard(group)
                if _is_waiting(group):
                    cloud.waiting.add(group)


def wake_waiting(cloud):
    with cloud.lock:
        cloud.awake |= cloud.waiting
        cloud.waiting.clear()


def _is_waiting(group):
    under_notice = any(instance.reclaim_at or instance.retiring for instance in group.instances)
    return under_notice or group.replacement or group.uneven_since or group.capacity < group.desired


def wake_all(cloud):
    cloud.awake.update(group for region in cloud.regions.values() for group in region.groups.values())
    tick(cloud)


def terminate(cloud, instance, cause):
    """Starts the termination, and returns its activity. The caller has had it judged, where the rules apply."""
    group = instance.group
    if instance.state == "Pending":
        _finish_activity(cloud, instance, "Cancelled")
    elif group.nodegroup:
        instance.held = bool(cloud.settings.hook_seconds or (cloud.cluster and cloud.cluster.pods_to_drain(instance)))
    instance.state, instance.ended = "Terminating", cloud.now()
    details = json.dumps({"Availability Zone": instance.zone})
    instance.activity = cloud.record(group, f"Terminating EC2 instance: {instance.id}", cause, Details=details)
    group.region.spot_instances.discard(instance)
    cloud.awake.add(group)
    return instance.activity


def _advance(cloud, group):
    for instance in list(group.instances):
        _advance_instance(cloud, instance)
    if not group.suspended.keys() & _HEALING:
        group.dead.clear()
    _finish_replacement(cloud, group)
    _scale_out(cloud, group)
    _scale_in(cloud, group)
    if not _surplus(group):
        safety.forget_finished_switch(group)
    _begin_replacement(cloud, group)


def _advance_instance(cloud, instance):
    now, settings = cloud.now(), cloud.settings
    if instance.is_live and instance.reclaim_at and now >= instance.reclaim_at:
        terminate(cloud, instance, FOUND_DEAD)["StartTime"] = instance.reclaim_at
        instance.reclaimed, instance.ended = True, instance.reclaim_at
        instance.group.dead.append(instance)
    if instance.held:
        if not (instance.reclaim_at and now >= instance.reclaim_at):
            return
        instance.held, instance.reclaimed = False, True
    if instance.state == "Pending" and now >= instance.launched + settings.boot_seconds:
        instance.state = "InService"
    elif instance.state == "Terminating" and (instance.reclaimed or now >= instance.ended + settings.shutdown_seconds):
        instance.state = "Terminated"
        instance.group.instances.remove(instance)
    else:
        return
    _finish_activity(cloud, instance, "Successful")
    cloud.revision += 1


def _finish_activity(cloud, instance, status):
    instance.activity.update(StatusCode=status, Progress=100, EndTime=cloud.now())


def _staying(group):
    leaving = group.replacement and group.replacement.old
    return [instance for instance in group.live if instance is not leaving and not instance.retiring]


def _is_recent(cloud, failed_at):
    return failed_at is not None and cloud.now() < failed_at + cloud.settings.retry_seconds


def _scale_out(cloud, group):
    before = units(_staying(group))
    cause = f"an instance was started {_DIFFERENCE}, increasing the capacity from {before} to {group.desired}."
    if any(instance.retiring for instance in group.live):
        cause = "an instance was launched in response to an EC2 instance rebalance recommendation."
    while "Launch" not in group.suspended and units(staying := _staying(group)) + units(group.dead) < group.desired:
        if not launching.launch(cloud, group, staying, cause, quietly=_is_recent(cloud, group.failed_at)):
            return


def _surplus(group):
    """The instances that could each go, and leave the desired capacity."""
    staying = _staying(group)
    spare = units(staying) - group.desired
    return [instance for instance in staying if instance.units <= spare]


def _scale_in(cloud, group):
    while "Terminate" not in group.suspended and (free := [i for i in _surplus(group) if not i.is_protected]):
        instance, before = _first_to_go(group, free), group.capacity
        safety.judge(cloud, instance, "scale-in", group.floor.lowered_by_others)
        shrinking = f"shrinking the capacity from {before} to {before - instance.units}"
        terminate(cloud, instance, f"an instance was taken out of service {_DIFFERENCE}, {shrinking}.")


def _first_to_go(group, candidates):
    """The market that the policy has too much of, then the fullest zone, then the termination policy."""
    staying = _staying(group)
    zones = Counter(instance.zone for instance in staying)
    spot_goes = launching.on_demand_excess(group, staying) <= 0 if launching.distribution(group) else None
    direction = -1 if group.config["TerminationPolicies"][:1] == ["NewestInstance"] else 1
    return min(candidates, key=lambda i: (i.spot != spot_goes, -zones[i.zone], direction * i.launched))


def _is_shielded(cloud, instance, reason):
    return instance.is_protected and (reason == ZONES or cloud.settings.protection_stops_replacement)


def _misplaced(cloud, group):
    """(reason, instances to replace, zones for the new one), or None."""
    live = [instance for instance in group.live if not instance.retiring]
    if launching.distribution(group) and (excess := launching.on_demand_excess(group, live)):
        wrong = [i for i in live if (i.spot if excess < 0 else not i.spot and i.units <= excess)]
        if exposed := [instance for instance in wrong if not _is_shielded(cloud, instance, MIX)]:
            return MIX, exposed, None
        could_scale_in = any(instance.state == "InService" and not instance.is_protected for instance in live)
        if wrong and could_scale_in and cloud.settings.replacement_scales_in:
            return MIX, wrong, None
    if "AZRebalance" not in group.suspended:
        counts, zones = Counter(instance.zone for instance in live), group.config["AvailabilityZones"]
        fewest = min(counts[zone] for zone in zones)
        crowded = [i for i in live if not i.is_protected and (i.zone not in zones or counts[i.zone] > fewest + 1)]
        if crowded:
            return ZONES, crowded, [zone for zone in zones if counts[zone] == fewest]
    return None


def _begin_replacement(cloud, group):
    able = not group.replacement and not group.suspended.keys() & {"Launch", "Terminate"}
    misplaced = able and group.capacity >= group.desired and _misplaced(cloud, group)
    group.uneven_since = (group.uneven_since or cloud.now()) if misplaced else None
    if not misplaced or cloud.now() < group.uneven_since + cloud.settings.replacement_seconds:
        return
    reason, candidates, zones = misplaced
    old = _first_to_go(group, candidates)
    staying = [instance for instance in group.live if instance is not old]
    if reason == ZONES:
        quietly = not cloud.settings.record_balancing_failures or _is_recent(cloud, group.balancing_failed_at)
    else:
        quietly = _is_recent(cloud, group.failed_at)
    if new := launching.launch(cloud, group, staying, f"an instance was launched {_CAUSES[reason]}.", zones, quietly):
        group.replacement = Replacement(old, new, reason)


def _finish_replacement(cloud, group):
    if not (swap := group.replacement):
        return
    due = swap.new.launched + cloud.settings.boot_seconds + cloud.settings.replacement_seconds
    shielded = _is_shielded(cloud, swap.old, swap.reason)
    scales_in = swap.reason == MIX and cloud.settings.replacement_scales_in
    if not (swap.old.is_live and swap.new.is_live) or (shielded and not scales_in):
        group.replacement = None
    elif cloud.now() >= due and "Terminate" not in group.suspended and _has_had_time_to_join(cloud, swap.new):
        group.replacement = None
        if free := [i for i in _surplus(group) if not i.is_protected] if shielded else [swap.old]:
            leaving = _first_to_go(group, free)
            safety.judge(cloud, leaving, swap.reason, removed_by_others=False)
            terminate(cloud, leaving, f"an instance was taken out of service {_CAUSES[swap.reason]}.")


def _has_had_time_to_join(cloud, instance):
    """After /age or on a busy machine, the stand-in may lag behind a node that would long have joined."""
    return not cloud.cluster or cloud.cluster.kubelet.has_seen(instance)
