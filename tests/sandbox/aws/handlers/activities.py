"""Scaling activities."""

from datetime import UTC, datetime

from tests.sandbox.aws.calls import handles, invalid
from tests.sandbox.aws.lookup import paged

KEPT_SECONDS = 6 * 7 * 86400
_FINISHED = ("Successful", "Failed", "Cancelled")  # listed after those under way


@handles("autoscaling")
def describe_scaling_activities(call):
    params, cloud = call.params, call.cloud
    name, ids = params.get("AutoScalingGroupName"), params.get("ActivityIds")
    earliest, latest, statuses = cloud.now() - KEPT_SECONDS, float("inf"), None
    for entry in params.get("Filters", ()):
        if entry["Name"] == "StartTimeLowerBound":
            earliest = max(earliest, _bound(entry) + cloud.ahead)
        elif entry["Name"] == "StartTimeUpperBound":
            latest = _bound(entry) + cloud.ahead
        elif entry["Name"] == "Status" and name:
            statuses = entry["Values"]
        else:
            raise invalid("Filters are StartTimeLowerBound, StartTimeUpperBound and, with a group's name, Status.")
    existing = {group.config["AutoScalingGroupARN"] for group in call.region.groups.values()}
    found = [
        activity
        for activity in reversed(call.region.activities)
        if name in (None, activity["AutoScalingGroupName"])
        and (params.get("IncludeDeletedGroups") or activity["AutoScalingGroupARN"] in existing)
        and (not ids or activity["ActivityId"] in ids)
        and (not statuses or activity["StatusCode"] in statuses)
        and earliest <= activity["StartTime"] <= latest
    ]
    found.sort(key=lambda activity: (activity["StatusCode"] in _FINISHED, -activity["StartTime"]))
    return paged(call, "Activities", found, cloud.described, default=100)


def _bound(entry):
    try:
        moment = datetime.fromisoformat(entry["Values"][0])
    except (LookupError, ValueError) as error:
        raise invalid(f"{entry['Name']} must be an ISO 8601 timestamp.") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
