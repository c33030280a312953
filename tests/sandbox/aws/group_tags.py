"""A group's tags, within AWS's limits."""

from tests.sandbox.aws.calls import AwsError, invalid


def check_tags(group, tags):
    for tag in tags:
        if len(tag["Key"]) > 128 or len(tag.get("Value", "")) > 256:
            raise invalid(f"Tag {tag['Key']}: a key may have 128 characters at most, and a value 256.")
        if tag["Key"].startswith("aws:"):
            raise invalid("Tag keys starting with 'aws:' are reserved for internal use")
    if len(group.tags.keys() | {tag["Key"] for tag in tags}) > 50:
        raise AwsError("LimitExceeded", f"You may not have more than 50 tags on the group {group.name}.")


def write_tags(group, tags):
    for tag in tags:
        group.tags[tag["Key"]] = tag.get("Value", "")
        if tag.get("PropagateAtLaunch", True):
            group.propagated.add(tag["Key"])
        else:
            group.propagated.discard(tag["Key"])


def described_tags(group):
    resource = {"ResourceId": group.name, "ResourceType": "auto-scaling-group"}
    return [
        resource | {"Key": key, "Value": value, "PropagateAtLaunch": key in group.propagated}
        for key, value in sorted(group.tags.items())
    ]
