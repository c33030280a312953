"""Safety rules 1 and 2, judged from the cloud's side at each termination."""

from dataclasses import dataclass


@dataclass
class Floor:
    """Tells the product's changes of desired capacity from those of the owner or the autoscaler."""

    had: int | None = None  # Ready capacity when the product first changed it; None between switches
    surge: int = 0  # what the product has added and not yet taken back
    added: int = 0  # what others have added since
    lowered_by_others: bool = False  # who is behind a scale-in


def desired_changes(cloud, group, desired, by_product):
    """Call before the group takes its new desired capacity."""
    floor, change = group.floor, desired - group.desired
    if change < 0:
        floor.lowered_by_others = not by_product
    if by_product and change:
        if floor.had is None:
            floor.had = min(units(_ready(cloud, group)), group.desired)
        floor.surge += change
    elif floor.had is not None and change > 0:
        floor.added += change
    elif floor.had is not None:
        # Others first take back what they added, then a surge that never launched, and only then what the group had.
        own = min(-change, floor.added)
        unlaunched = max(0, min(-change - own, group.desired - own - group.capacity, floor.surge))
        floor.added -= own
        floor.surge -= unlaunched
        floor.had = min(desired, floor.had + change + own + unlaunched)


def forget_finished_switch(group):
    if group.floor.surge == 0:
        group.floor = Floor(lowered_by_others=group.floor.lowered_by_others)


def judge(cloud, instance, how, removed_by_others):
    """Call before the instance leaves service. `removed_by_others`: the owner or the autoscaler shrinks the group."""
    group, floor = instance.group, instance.group.floor
    if instance.state != "InService":
        return

    def report(rule, message, **evidence):
        subject = {"group": group.name, "instance_id": instance.id, "node": instance.host_name, "how": how}
        cloud.violations.append({"rule": rule, **subject, "message": f"{instance.id} ({how}) {message}", **evidence})

    if cloud.cluster and (pods := cloud.cluster.evictable_pods(instance)):
        report(1, f"was terminated while it ran {', '.join(pods)}", pods=pods)

    ready = _ready(cloud, group)
    if instance not in ready or instance.reclaim_at is not None:
        return
    left = units(ready) - instance.units
    if removed_by_others:
        if floor.had is not None:
            floor.had = min(floor.had, left)
        return
    least = min(units(ready), group.desired) if floor.had is None else floor.had
    if left < least:
        report(2, f"was terminated, which left {group.name} {left} Ready of its {least}", ready=left, floor=least)


def _ready(cloud, group):
    serving = [instance for instance in group.instances if instance.state == "InService"]
    if not cloud.cluster:
        return serving
    names = cloud.cluster.ready_nodes(group)
    return [instance for instance in serving if instance.host_name in names]


def units(instances):
    return sum(instance.units for instance in instances)
