"""Events, as `kubectl describe` shows them."""

from __future__ import annotations

import hashlib
from typing import Literal, NamedTuple

from .._core.times import stamp
from .client import FIELD_MANAGER, Kube

_LONGEST_MESSAGE = 1024
_LONGEST_STEM = 200


class Subject(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


class Event(NamedTuple):
    type: Literal["Normal", "Warning"]
    reason: str
    topic: str  # with the subject and the reason, what makes it a repeat, whatever the message
    message: str


def node_subject(name: str) -> Subject:
    """As from the kubelet. Older releases of kubectl find only those whose UID is the node's name."""
    return Subject("v1", "Node", "", name, name)


def record(kube: Kube, subject: Subject, event: Event, time: float) -> None:
    """A repeat has the same name, and so adds to the count. Fails with status 409 if another writer came between."""
    folder = f"/api/v1/namespaces/{subject.namespace or 'default'}/events"
    digest = hashlib.sha256(f"{subject.uid} {event.reason} {event.topic}".encode()).hexdigest()[:16]
    name = f"{subject.name[:_LONGEST_STEM].rstrip('.-')}.{digest}"
    latest = {"message": event.message[:_LONGEST_MESSAGE], "lastTimestamp": stamp(time)}

    if earlier := kube.get(f"{folder}/{name}"):
        version = {"resourceVersion": earlier["metadata"]["resourceVersion"]}
        if kube.patch(f"{folder}/{name}", {"metadata": version, "count": earlier.get("count", 1) + 1, **latest}):
            return
    involved = dict(zip(("apiVersion", "kind", "namespace", "name", "uid"), subject, strict=True))
    about = {"metadata": {"name": name}, "involvedObject": involved, "type": event.type, "reason": event.reason}
    source = {"source": {"component": FIELD_MANAGER}, "reportingComponent": FIELD_MANAGER}
    kube.create(folder, {**about, **source, "count": 1, "firstTimestamp": stamp(time), **latest})
