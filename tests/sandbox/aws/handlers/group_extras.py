"""Instance refreshes, warm pools, lifecycle hooks and metrics. They are there to be seen, and move no instance."""

import uuid

from tests.sandbox.aws.calls import AwsError, handles
from tests.sandbox.aws.group_config import check_warm_pool
from tests.sandbox.aws.lookup import group_of, paged


def _active_refresh(call, group):
    for refresh in group.refreshes:
        end = refresh["StartTime"] + call.cloud.settings.refresh_seconds
        if refresh["Status"] == "InProgress":
            if call.cloud.now() < end:
                return refresh
            refresh.update(Status="Successful", EndTime=end, PercentageComplete=100, InstancesToUpdate=0)
    return None


@handles("autoscaling")
def start_instance_refresh(call):
    group = group_of(call)
    if _active_refresh(call, group):
        message = "An Instance Refresh is already in progress and blocks the execution of this Instance Refresh."
        raise AwsError("InstanceRefreshInProgress", message)
    refresh = call.params | {
        "InstanceRefreshId": str(uuid.uuid4()),
        "Status": "InProgress",
        "StartTime": call.cloud.now(),
        "PercentageComplete": 0,
        "InstancesToUpdate": len(group.live),
    }
    group.refreshes.insert(0, refresh)
    return refresh


@handles("autoscaling")
def cancel_instance_refresh(call):
    group = group_of(call)
    if not (refresh := _active_refresh(call, group)):
        message = f"No in progress or pending Instance Refresh found for Auto Scaling group {group.name}"
        raise AwsError("ActiveInstanceRefreshNotFound", message)
    refresh.update(Status="Cancelled", EndTime=call.cloud.now())
    return refresh


@handles("autoscaling")
def describe_instance_refreshes(call):
    group, ids = group_of(call), call.params.get("InstanceRefreshIds")
    _active_refresh(call, group)
    return paged(call, "InstanceRefreshes", [r for r in group.refreshes if not ids or r["InstanceRefreshId"] in ids])


@handles("autoscaling")
def put_warm_pool(call):
    group = group_of(call)
    check_warm_pool(group.config)
    group.config.update(WarmPoolConfiguration={"MinSize": 0, "PoolState": "Stopped"} | call.params, WarmPoolSize=0)


@handles("autoscaling")
def describe_warm_pool(call):
    return {"WarmPoolConfiguration": group_of(call).config.get("WarmPoolConfiguration"), "Instances": []}


@handles("autoscaling")
def delete_warm_pool(call):
    for key in ("WarmPoolConfiguration", "WarmPoolSize"):
        group_of(call).config.pop(key, None)


@handles("autoscaling")
def put_lifecycle_hook(call):
    group_of(call).hooks[call.params["LifecycleHookName"]] = call.params


@handles("autoscaling")
def describe_lifecycle_hooks(call):
    group, names = group_of(call), call.params.get("LifecycleHookNames")
    defaults = {"AutoScalingGroupName": group.name, "HeartbeatTimeout": 3600, "DefaultResult": "ABANDON"}
    return {"LifecycleHooks": [defaults | hook for name, hook in group.hooks.items() if not names or name in names]}


@handles("autoscaling")
def delete_lifecycle_hook(call):
    group_of(call).hooks.pop(call.params["LifecycleHookName"], None)


@handles("autoscaling")
def enable_metrics_collection(call):
    config = group_of(call).config
    metrics = {entry["Metric"] for entry in config["EnabledMetrics"]} | set(call.params.get("Metrics", ()))
    config["EnabledMetrics"] = [{"Metric": metric, "Granularity": "1Minute"} for metric in sorted(metrics)]


@handles("autoscaling")
def disable_metrics_collection(call):
    config, metrics = group_of(call).config, call.params.get("Metrics")
    config["EnabledMetrics"] = [e for e in config["EnabledMetrics"] if metrics and e["Metric"] not in metrics]


@handles("autoscaling")
def describe_policies(call):
    return {"ScalingPolicies": []}


@handles("autoscaling")
def describe_scheduled_actions(call):
    return {"ScheduledUpdateGroupActions": []}
