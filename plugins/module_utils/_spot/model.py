"""What the planner knows about one group. Plain data: times are epoch seconds, capacity is in the group's units."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal, NamedTuple

from .policy import Policy
from .reasons import Reason
from .state import State

Market = Literal["spot", "on-demand"]
SPOT: Final = "spot"
ON_DEMAND: Final = "on-demand"

Pool = tuple[str, str]  # instance type, zone


def market_at(percent: int) -> Market:
    return ON_DEMAND if percent == 100 else SPOT


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


class FailedDrain(NamedTuple):
    time: float
    standing: str  # that of the pod that did not leave
    cause: str


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    ready: bool = True
    unschedulable: bool = False
    cordoned_at: float | None = None  # by us
    pinned: bool = False  # by us, against scale-down
    held_by: str = ""  # an annotation with which the owner keeps it
    claimed_by: str = ""  # the taint of another tool that is about to remove it
    taints: tuple[Taint, ...] = ()  # that keep pods off
    devices: tuple[str, ...] = ()  # extended resources, such as GPUs
    has_volumes: bool = False
    balancer_label: str | None = None  # the value of the label that takes it out of load balancers
    failed_drain: FailedDrain | None = None
    version: str = field(default="", compare=False)  # changes with each heartbeat


@dataclass(frozen=True, slots=True)
class Instance:
    id: str
    type: str
    zone: str
    market: Market | None  # None: too new for EC2 to list it
    launched: float
    weight: int = 1
    in_service: bool = True
    protected: bool = False
    guarded: bool = False  # the protection is ours
    noticed_at: float | None = None  # AWS will take it back
    at_risk: bool = False  # AWS recommends replacing it
    node: Node | None = None

    @property
    def draining(self) -> bool:
        return self.node is not None and self.node.cordoned_at is not None

    @property
    def serving(self) -> bool:
        node = self.node
        if node is None or self.noticed_at is not None or not self.in_service:
            return False
        return node.ready and not node.unschedulable and not node.claimed_by and node.cordoned_at is None


def units(instances: Iterable[Instance]) -> int:
    return sum(instance.weight for instance in instances)


def ids_of(instances: Iterable[Instance]) -> set[str]:
    return {instance.id for instance in instances}


@dataclass(frozen=True, slots=True)
class Launch:
    """A scaling activity that brought an instance, or failed to."""

    time: float
    failure: str = ""
    market: Market | None = None  # None: EC2 does not list the instance


@dataclass(frozen=True, slots=True)
class Interruption:
    time: float
    lifetime: float
    reclaimed_id: str = ""  # the instance, once AWS itself has ended it


@dataclass(frozen=True)
class Group:
    name: str
    desired: int
    minimum: int
    maximum: int
    zones: tuple[str, ...]
    percent: int  # on-demand, above the base
    on_demand_base: int = 0
    has_policy: bool = True  # a mixed instances policy
    instances: tuple[Instance, ...] = ()  # those that count towards desired capacity
    set_aside: tuple[Instance, ...] = ()  # on standby, or being detached
    suspended: frozenset[str] = frozenset()
    protects_all: bool = False  # new instances are protected from scale-in
    launches: tuple[Launch, ...] = ()
    interruptions: tuple[Interruption, ...] = ()
    state: State | None = None
    has_dead_member: bool = False  # it has ended, and the group still counts it
    rebalanced: int = 0  # instances that were at risk, and ended in the last hour


@dataclass(frozen=True)
class Quote:
    """`percent` is what spot costs of on-demand in the pool that decides. None: `doubt` says why it is unknown."""

    percent: float | None = None
    doubt: Reason | None = None
    spot: float | None = None
    on_demand: float | None = None
    dear_pools: frozenset[Pool] = frozenset()  # spot saves nothing there


@dataclass(frozen=True, slots=True)
class Pod:
    namespace: str
    name: str
    uid: str = ""
    terminating: bool = False
    is_runner: bool = False
    opted_out: bool = False  # it must not be evicted
    blocker: str = ""  # why it cannot be evicted now
    blocked_since: float = 0  # 0: for good
    created: float = 0
    standing: str = ""  # a digest of its workload and of its budget's terms
    tolerations: tuple[dict[str, Any], ...] = ()
    devices: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Run:
    """What only the current run knows."""

    started: float = 0
    closing: bool = False  # time is up: start nothing
    aborting: bool = False  # a call failed: only take back what is safe to
    resident: bool = False  # the runner's pod does not end by itself
    others_busy: bool = False
    given_up: Mapping[str, Reason] = field(default_factory=dict)  # drains, by instance


@dataclass(frozen=True)
class Situation:
    """`pods` and `hindrance` are costly to observe, so they are looked up only where the answer matters."""

    group: Group
    policy: Policy
    quote: Quote
    now: float
    run: Run = field(default_factory=Run)
    left_alone: Reason | None = None  # only our own marks are to be undone
    restraint: Reason | None = None  # only a fallback is allowed
    pods: Callable[[Node], tuple[Pod, ...]] = lambda node: ()  # those that a drain has to remove
    hindrance: Callable[[], Reason | None] = lambda: None
