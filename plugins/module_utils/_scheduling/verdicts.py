"""The answers to "would it fit?"."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    FITS = "fits"
    NO = "no"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    # Why not, in the order in which a node is checked.
    NO_NODE = "no_node"
    SELECTOR = "selector"
    TAINT = "taint"
    VOLUME = "volume"
    RESOURCES = "resources"
    HOST_PORT = "host_port"
    ATTACH_LIMIT = "attach_limit"
    AFFINITY = "affinity"
    ANTI_AFFINITY = "anti_affinity"
    SPREAD = "spread"
    # Why it is unknown.
    SCHEDULER = "scheduler"
    GATES = "gates"
    DEVICE_CLAIM = "device_claim"
    UNJUDGED_VOLUME = "unjudged_volume"
    NOT_READ = "not_read"  # it depends on objects that the caller did not give
    NEW_NODE = "new_node"  # it depends on what a node will show only once it has joined
    PACKING = "packing"  # there is room, but the scheduler may use it up in another way

    @property
    def nearness(self) -> int:
        """Higher for a node that has passed more checks."""
        return list(Cause).index(self)


@dataclass(frozen=True, slots=True)
class Reason:
    cause: Cause
    text: str
    """Completes a sentence that starts with the pod's name."""


def nearest(obstacles: Iterable[Reason]) -> Reason:
    """Of several nodes' obstacles, the one that tells the most."""
    return max(obstacles, key=lambda each: each.cause.nearness, default=Reason(Cause.NO_NODE, "has no node to go to"))
