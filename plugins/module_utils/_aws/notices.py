"""Reads a queue of EventBridge events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._core.errors import InputError, ServiceError
from .client import Aws, batches
from .routing import NO_QUEUE

LONGEST_POLL = 20
BATCH = 10


@dataclass(frozen=True)
class Message:
    body: str
    receipt: str


def queue_url(aws: Aws, queue: str) -> str:
    if "://" in queue:
        return queue
    try:
        return str(aws.call("sqs:GetQueueUrl", QueueName=queue)["QueueUrl"])
    except ServiceError as error:
        if error.code not in NO_QUEUE:
            raise
        raise InputError(f"There is no queue {queue!r} in {aws.region}. Make it with the module spot_queue.") from error


def queue_tags(aws: Aws, url: str) -> dict[str, str]:
    return dict(aws.call("sqs:ListQueueTags", QueueUrl=url).get("Tags", {}))


def receive(aws: Aws, url: str, wait: int, hidden_for: int) -> list[Message]:
    reply = aws.call(
        "sqs:ReceiveMessage",
        QueueUrl=url,
        MaxNumberOfMessages=BATCH,
        WaitTimeSeconds=wait,
        VisibilityTimeout=hidden_for,
    )
    return [Message(each["Body"], each["ReceiptHandle"]) for each in reply.get("Messages", ())]


def delete(aws: Aws, url: str, messages: Sequence[Message]) -> None:
    """One that is not deleted comes again, which is harmless."""
    _for_each(aws, "sqs:DeleteMessageBatch", url, messages)


def release(aws: Aws, url: str, messages: Sequence[Message]) -> None:
    """Lets the queue's other readers have them now."""
    _for_each(aws, "sqs:ChangeMessageVisibilityBatch", url, messages, VisibilityTimeout=0)


def _for_each(aws: Aws, action: str, url: str, messages: Sequence[Message], **fields: int) -> None:
    for batch in batches(messages, BATCH):
        entries = [{"Id": str(index), "ReceiptHandle": each.receipt, **fields} for index, each in enumerate(batch)]
        aws.call(action, QueueUrl=url, Entries=entries)
