"""Reads a queue of EventBridge events."""

from __future__ import annotations

from .._core.errors import InputError, ServiceError
from .client import Aws
from .routing import NO_QUEUE

LONGEST_POLL = 20
# How soon a message comes back if its reader was killed. A notice is only good for two minutes.
_HIDDEN_FOR = 10


def queue_url(aws: Aws, queue: str) -> str:
    if "://" in queue:
        return queue
    try:
        return str(aws.call("sqs:GetQueueUrl", QueueName=queue)["QueueUrl"])
    except ServiceError as error:
        if error.code not in NO_QUEUE:
            raise
        raise InputError(f"There is no queue {queue!r} in {aws.region}. Make it with the module spot_queue.") from error


def receive(aws: Aws, url: str, wait: int) -> list[tuple[str, str]]:
    """Each message's body and receipt."""
    reply = aws.call(
        "sqs:ReceiveMessage", QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=wait, VisibilityTimeout=_HIDDEN_FOR
    )
    return [(message["Body"], message["ReceiptHandle"]) for message in reply.get("Messages", ())]


def delete(aws: Aws, url: str, receipts: list[str]) -> None:
    """One that is not deleted comes again, which is harmless."""
    entries = [{"Id": str(index), "ReceiptHandle": receipt} for index, receipt in enumerate(receipts)]
    aws.call("sqs:DeleteMessageBatch", QueueUrl=url, Entries=entries)
