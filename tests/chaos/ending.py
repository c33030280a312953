"""What must hold of a group once the faults have stopped and the runs have converged."""

from tests.chaos.others import MARKET


def shed_doubt(world, group):
    """A stated limit: in doubt the group stays larger, until the autoscaler finds the node unneeded."""
    while group.doubt and group.desired > group.wanted and "extra=" not in str(group.tags):
        world.excluded.append(f"{group.doubt}, and the group stayed larger")
        group.desired -= 1
        if spare := [each for each in group.live if each.weight <= group.capacity - group.desired]:
            world.lose(max(spare, key=lambda each: group.surplus(spot=each.spot)))
        group.floor = min(group.floor, group.desired)
        world.changed(group, "the autoscaler removes capacity that was kept in doubt")


def check(group, status):
    wish = group.tags.get(MARKET)
    protected = [each.id for each in group.live if each.protected or "nodetide/protected" in each.tags]
    marked = [each.id for each in group.live if each.unschedulable or each.annotations or each.labels or each.taints]
    # With weights, no percentage may fit the nodes of a group that has opted out. It then keeps its protection.
    stranded = bool(
        not wish and group.weighted and protected and (group.surplus(spot=False) or group.surplus(spot=True))
    )
    percent = 100 if group.percent is None else group.percent
    spare = group.capacity - group.wanted
    light = [each for each in group.live if each.weight <= spare]
    # The only nodes that are light enough to spare may be the owner's on-demand share. Protection keeps those.
    share_only = bool(wish and light) and all(
        not each.spot and each.weight > group.surplus(spot=False) for each in light
    )
    kept = stranded or (share_only and percent != 100)
    expected = {
        "status": (status, "settled" if wish else "blocked" if stranded else "skipped"),
        "percentage": (percent, {"auto": group.share, "on-demand": 100, None: percent}[wish]),
        "desired capacity": (group.desired, group.wanted),
        "missing capacity": (max(0, -spare), 0),
        "spare instances": ([each.id for each in light if not kept], []),
        "maximum": (group.maximum, group.owners_maximum),
        "suspended": (group.suspended, group.owners_suspended),
        "marked": (marked + ([] if kept else protected), []),
    }
    if wish:
        beyond = group.surplus(spot=False)
        expected["missing on-demand capacity"] = (max(0, -beyond), 0)
        expected["needless on-demand"] = (
            [each.id for each in group.live if not each.spot and each.weight <= beyond],
            [],
        )
    for what, (found, right) in expected.items():
        if found != right:
            yield f"rule 3: at the end, {what} of {group.name} is {found}, not {right}"
