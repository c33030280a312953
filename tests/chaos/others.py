"""What the autoscaler, the owner and the market do meanwhile. Each returns what it did, if it could."""

from tests.chaos.kube import NO_SCALE_DOWN

MARKET = "nodetide/market"


def _pick(world, instances):
    instances = list(instances)
    return world.dice.choice(instances) if instances else None


def scale_up(world, group):
    if group.desired < group.maximum and group.wanted < group.owners_maximum:
        group.desired += 1
        group.wanted += 1
        group.resized_at = world.now
        return "the autoscaler adds a node"
    return None


def scale_down(world, group):
    victim = _pick(world, (each for each in group.live if each.schedulable and NO_SCALE_DOWN not in each.annotations))
    if victim and group.wanted > max(1, group.minimum):
        group.note_doubt("the autoscaler removed a node during a batch", group.desired != group.wanted)
        group.desired -= 1
        group.wanted -= 1
        group.resized_at, group.floor = world.now, min(group.floor, group.wanted)
        world.lose(victim)
        return f"the autoscaler drains and removes {victim.id}"
    return None


def set_maximum(world, group):
    # Well apart from any that the product may have set, since it could not tell those from its own.
    group.maximum = group.owners_maximum = group.maximum + 20
    group.resized_at = world.now
    return f"the owner sets the maximum to {group.maximum}"


def set_wish(world, group, wish="any"):
    wish = world.dice.choice(["auto", "on-demand", "on-demand", None]) if wish == "any" else wish
    group.tags.pop(MARKET, None)
    group.tags |= {MARKET: wish} if wish else {}
    group.opted_out |= not wish
    return f"the owner asks for {wish}"


def mark(world, group, each=None, kind=None):
    """Never on top of the product's mark of the same kind, where it would leave no trace."""
    each = each or _pick(world, (each for each in group.live if each.schedulable))
    kind = kind or world.dice.choice(["protection", "cordon", "annotation"])
    tagging = any(process.running and process.calling == "CreateTags" for process in world.processes)
    if each and kind == "protection" and not each.protected and not each.tags and not tagging:
        each.protected = True
    elif each and kind == "cordon" and "nodetide/cordoned" not in each.annotations:
        each.unschedulable = True
    elif each and kind == "annotation" and not each.annotations:
        each.annotations[NO_SCALE_DOWN] = "true"
    else:
        return None
    each.owners_marks.add(kind)
    each.version += kind != "protection"
    return f"the owner puts a {kind} on {each.id}"


def lift_marks(group):
    for each in group.live:
        each.protected &= "protection" not in each.owners_marks
        each.unschedulable &= "cordon" not in each.owners_marks
        if "annotation" in each.owners_marks:
            each.annotations.pop(NO_SCALE_DOWN, None)
        each.owners_marks, each.held_by = set(), ""


def uncordon(world, group):
    if each := _pick(world, (each for each in group.live if each.unschedulable and not each.owners_marks)):
        each.unschedulable = False
        each.version += 1
        world.land_pod(each)
        return f"the owner uncordons {each.id}"
    return None


def hold_pods(world, group):
    if each := _pick(world, group.live):
        each.held_by = world.dice.choice(["budget", "webhook"])
        return f"a {each.held_by} holds the pods of {each.id}"
    return None


def move_price(world, group):
    world.spot_price = world.dice.choice([0.03, 0.079, 0.081, 0.12])
    return f"spot costs {world.spot_price}"


def toggle_spot(world, group):
    world.spot_available = not world.spot_available
    return f"spot is {'back' if world.spot_available else 'sold out'}"


def toggle_on_demand(world, group):
    world.on_demand_available = not world.on_demand_available
    return f"on-demand is {'back' if world.on_demand_available else 'over its quota'}"


def toggle_joining(world, group):
    world.nodes_join = not world.nodes_join
    return f"new nodes {'join again' if world.nodes_join else 'do not join'}"


DEEDS = [
    *(scale_up, scale_up, scale_down, set_maximum, set_wish, set_wish, mark, mark, uncordon, uncordon),
    *(hold_pods, move_price, toggle_spot, toggle_spot, toggle_on_demand, toggle_joining),
]
