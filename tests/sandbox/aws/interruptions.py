"""Spot interruption warnings and rebalance recommendations, sent through moto's EventBridge rules."""

import json
import uuid

from tests.sandbox.aws import moto_bridge, scaling

_DETAIL_TYPES = {
    "interruption": "EC2 Spot Instance Interruption Warning",
    "rebalance": "EC2 Instance Rebalance Recommendation",
}


def announce(cloud, instance_id, seconds, kind):
    if kind not in _DETAIL_TYPES:
        raise ValueError(f"kind must be one of {', '.join(_DETAIL_TYPES)}, not {kind!r}")
    spot = (instance for region in cloud.regions.values() for instance in region.spot_instances)
    instance = next((instance for instance in spot if instance.id == instance_id), None)
    if not instance:
        raise ValueError(f"{instance_id!r} is not a running spot instance")
    detail = {"instance-id": instance.id}
    if kind == "interruption":
        detail["instance-action"] = "terminate"
        instance.reclaim_at = min(instance.reclaim_at or float("inf"), cloud.now() + seconds)
    if moto_bridge.is_loaded("events"):  # else nobody has made a rule
        _publish(cloud, instance, _DETAIL_TYPES[kind], detail)
    cloud.awake.add(instance.group)
    scaling.tick(cloud)


def _publish(cloud, instance, detail_type, detail):
    region = instance.group.region
    event = {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": detail_type,
        "source": "aws.ec2",
        "account": moto_bridge.ACCOUNT,
        "time": cloud.written(cloud.now()),
        "region": region.name,
        "resources": [f"arn:{region.partition}:ec2:{instance.zone}:instance/{instance.id}"],
        "detail": detail,
    }
    sqs = moto_bridge.backend("sqs", region.name)
    queues = {queue.queue_arn: queue for queue in sqs.queues.values()}
    for rule in moto_bridge.backend("events", region.name).event_buses["default"].rules.values():
        if rule.state != "DISABLED" and rule.event_pattern.get_pattern() and rule.event_pattern.matches_event(event):
            for target in rule.targets:
                if (queue := queues.get(target["Arn"])) and _admits_eventbridge(queue):
                    sqs.send_message(queue.name, json.dumps(event))


def _admits_eventbridge(queue):
    """moto would deliver to any queue. AWS drops the event unless the queue's policy lets it in."""

    def listed(value):
        return value if isinstance(value, list) else [value]

    for statement in listed(json.loads(queue.policy or "{}").get("Statement", [])):
        principal = statement.get("Principal", {})
        senders = listed(principal.get("Service", principal.get("AWS")) if isinstance(principal, dict) else principal)
        actions = {action.lower() for action in listed(statement.get("Action", []))}
        sends = actions & {"sqs:sendmessage", "sqs:*", "*"}
        if statement.get("Effect") == "Allow" and sends and {"events.amazonaws.com", "*"} & set(senders):
            return True
    return False
