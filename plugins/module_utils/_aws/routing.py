"""Reads SQS queues and the EventBridge rules that feed them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import ServiceError
from .client import Aws
from .groups import tags_of
from .iam import unless_missing

# SQS has one name for this in each of its two protocols.
NO_QUEUE = ("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist")


@dataclass(frozen=True)
class Queue:
    url: str
    attributes: Mapping[str, str]
    tags: Mapping[str, str]


@dataclass(frozen=True)
class Rule:
    pattern: Mapping[str, Any]
    enabled: bool
    targets: Sequence[Mapping[str, Any]]
    tags: Mapping[str, str]


def find_queue(aws: Aws, name: str) -> Queue | None:
    try:
        url = aws.call("sqs:GetQueueUrl", QueueName=name)["QueueUrl"]
        attributes = aws.call("sqs:GetQueueAttributes", QueueUrl=url, AttributeNames=["All"])["Attributes"]
        return Queue(url, attributes, aws.call("sqs:ListQueueTags", QueueUrl=url).get("Tags", {}))
    except ServiceError as error:
        if error.code in NO_QUEUE:
            return None
        raise


def find_rule(aws: Aws, name: str) -> Rule | None:
    rule = unless_missing(aws, "events:DescribeRule", Name=name)
    if rule is None:
        return None
    return Rule(
        pattern=json.loads(rule.get("EventPattern") or "{}"),
        enabled=rule["State"] != "DISABLED",
        targets=list(aws.items("events:ListTargetsByRule", "Targets", Rule=name)),
        tags=tags_of(aws.call("events:ListTagsForResource", ResourceARN=rule["Arn"])),
    )
