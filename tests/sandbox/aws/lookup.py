"""What several handlers share: finding a call's group, paging, and matching filters."""

from fnmatch import fnmatchcase

from tests.sandbox.aws.calls import AwsError, invalid, page, page_size

MOST_FILTER_VALUES = 200


def group_of(call, name=None):
    name = name or call.params["AutoScalingGroupName"]
    if name not in call.region.groups:
        raise invalid(f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")
    return call.region.groups[name]


def paged(call, key, rows, describe=lambda row: row, default=50, most=100, size_key="MaxRecords"):
    found, token = page(rows, call.params.get("NextToken"), page_size(call.params, default, most, size_key))
    return {key: [describe(row) for row in found], "NextToken": token}


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_values(tags, name):
    """What a tag filter is compared with, or None if `name` is not a tag filter."""
    if name.startswith("tag:"):
        return [tags[name[4:]]] if name[4:] in tags else []
    return {"tag-key": tags.keys(), "tag-value": tags.values()}.get(name)


def ec2_filtered(call, rows, fields, tags_of=lambda row: {}):
    """The rows that pass all of the call's filters. `fields` has a getter for each filter that is not about tags."""
    filters = call.params.get("Filters", ())
    if sum(len(entry.get("Values", ())) for entry in filters) > MOST_FILTER_VALUES:
        message = f"The maximum number of filter values specified on a single call is {MOST_FILTER_VALUES}"
        raise AwsError("FilterLimitExceeded", message)
    for entry in filters:
        name, wanted = entry["Name"], set(entry.get("Values", ()))
        if name not in fields and tag_values({}, name) is None:
            raise AwsError("InvalidParameterValue", f"The filter '{name}' is invalid")
        patterns = [value.replace("[", "[[]") for value in wanted if "*" in value or "?" in value]
        rows = [
            row
            for row in rows
            for values in [[fields[name](row)] if name in fields else tag_values(tags_of(row), name)]
            if any(value in wanted or any(fnmatchcase(value, pattern) for pattern in patterns) for value in values)
        ]
    return rows
