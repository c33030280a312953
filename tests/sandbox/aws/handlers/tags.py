"""The tags of Auto Scaling groups."""

from tests.sandbox.aws.calls import handles, invalid
from tests.sandbox.aws.group_tags import check_tags, described_tags, write_tags
from tests.sandbox.aws.lookup import group_of, paged

_FILTERS = {
    "auto-scaling-group": lambda tag: tag["ResourceId"],
    "key": lambda tag: tag["Key"],
    "value": lambda tag: tag["Value"],
    "propagate-at-launch": lambda tag: str(tag["PropagateAtLaunch"]).lower(),
}


def _by_group(call):
    found = {}
    for tag in call.params["Tags"]:
        if "ResourceId" not in tag or tag.get("ResourceType") != "auto-scaling-group":
            raise invalid("Incomplete tags information: each tag needs ResourceId and ResourceType.")
        found.setdefault(group_of(call, tag["ResourceId"]), []).append(tag)
    return found.items()


@handles("autoscaling")
def create_or_update_tags(call):
    if not all("PropagateAtLaunch" in tag for tag in call.params["Tags"]):
        raise invalid("Incomplete tags information: each tag needs PropagateAtLaunch.")
    for step in (check_tags, write_tags):
        for group, tags in _by_group(call):
            step(group, tags)


@handles("autoscaling")
def delete_tags(call):
    for group, tags in _by_group(call):
        for tag in tags:
            group.tags.pop(tag["Key"], None)


@handles("autoscaling")
def describe_tags(call):
    tags = [tag for group in call.region.groups.values() for tag in described_tags(group)]
    for entry in call.params.get("Filters", ()):
        if entry["Name"] not in _FILTERS:
            raise invalid(f"Filter type {entry['Name']} is not correct. Allowed Filter types are: {' '.join(_FILTERS)}")
        tags = [tag for tag in tags if _FILTERS[entry["Name"]](tag) in entry.get("Values", ())]
    return paged(call, "Tags", tags)
