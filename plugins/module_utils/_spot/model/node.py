"""A Kubernetes node, and the pods that a drain has to remove from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..._scheduling.taints import Toleration

DEFAULT_GRACE = 30


class FailedDrain(NamedTuple):
    time: float
    workload_digest: str  # of the pod that did not leave
    cause: str


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    ready: bool = True
    unschedulable: bool = False
    cordoned_at: float | None = None  # when we cordoned it
    pinned: bool = False  # we have disabled its scale-down
    held_by: str = ""  # an annotation with which the owner keeps it
    claimed_by: str = ""  # the taint of another tool that is about to remove it
    marked_leaving: bool = False  # it has our taint, which makes the scheduler prefer other nodes
    has_volumes: bool = False
    is_control_plane: bool = False
    balancer_label: str | None = None  # the value of the label that takes it out of load balancers
    failed_drain: FailedDrain | None = None
    ready_at: float | None = None  # when its Ready condition last became true
    version: str = field(default="", compare=False)  # its resourceVersion, which changes with each heartbeat


@dataclass(frozen=True, slots=True)
class Pod:
    namespace: str
    name: str
    uid: str = ""
    terminating: bool = False
    is_runner: bool = False  # this run's own pod
    opted_out: bool = False  # an annotation forbids its eviction
    blocker: str = ""  # why it cannot be evicted now
    blocked_since: float = 0  # 0 where waiting will not help
    created: float = 0
    workload_digest: str = ""  # changes with its controller or with its budget's terms
    tolerations: tuple[Toleration, ...] = ()
    workload: str = ""  # its controller, if it has one
    has_budget: bool = False
    has_claims: bool = False
    grace: float = DEFAULT_GRACE  # seconds that it may take to stop
    allows_unknown_fit: bool = False

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
