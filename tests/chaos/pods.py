"""Workloads, their controllers and the scheduler. It knows no product code."""

import itertools
from dataclasses import dataclass, field

from tests.chaos.catalogue import Resources

# The autoscaler's default: it adds no node for a pod of a lower priority.
EXPENDABLE_BELOW = -10
# Such pods fit beside any others.
TINY = Resources(5, 16)


@dataclass(eq=False)
class Workload:
    name: str
    group: object  # what its node selector names, or None
    replicas: int
    request: Resources
    budget: bool = False  # of maxUnavailable: 1
    priority: int = 0
    stateful: bool = False  # then a successor has the pod's name, and comes only when that is gone
    startup: float = 8
    in_order: bool = False  # a StatefulSet's OrderedReady
    zone: str = ""  # that its node selector names
    lost_claim: bool = False  # its pods name a claim that does not exist
    refused: bool = False  # admission lets no new pod in
    new_pods_crash: bool = False
    pods: list = field(default_factory=list)
    owed: dict = field(default_factory=dict)  # names of pods that are gone: whether the product chose that

    @property
    def expendable(self):
        return self.priority < EXPENDABLE_BELOW

    @property
    def active(self):
        return [pod for pod in self.pods if not pod.gone_at]

    def ready(self, now):
        return [pod for pod in self.pods if pod.is_ready(now)]

    def could_run_in(self, group):
        admitted = self.group in (None, group.family) and not self.lost_claim
        return admitted and any(kind.allocatable.holds(self.request) for kind in group.types)


@dataclass(eq=False)
class Pod:
    name: str
    uid: str
    workload: Workload
    created: float
    displaced: bool = False  # it succeeds a pod that the product evicted by choice
    node: object = None
    placed_at: float = 0
    gone_at: float | None = None  # the end of its grace period
    evicted_by_choice: bool = False
    crashes: bool = False

    def is_ready(self, now):
        started = bool(self.node) and now >= self.placed_at + self.workload.startup
        return started and not self.gone_at and not self.crashes


def room_on(node, workload, *, preempting=False):
    """How many more of the workload's pods the node would take. No pod has a toleration."""
    if not node.schedulable or workload.group not in (None, node.group.family):
        return 0
    if workload.lost_claim or workload.zone not in ("", node.zone):
        return 0
    others = (pod.workload for pod in node.pods.values())
    held = [other.request for other in others if not preempting or other.priority >= workload.priority]
    return node.type.allocatable.less(held).holds(workload.request)


def nodes_needed(pods, allocatable):
    """Packs the largest first."""
    nodes = []
    for request in sorted((pod.workload.request for pod in pods), reverse=True):
        index = next((index for index, free in enumerate(nodes) if free.holds(request)), len(nodes))
        nodes[index : index + 1] = [(nodes[index] if index < len(nodes) else allocatable).less([request])]
    return len(nodes)


class Scheduler:
    """With the controllers. Both act at once, so a pod that has no node is one that fits none."""

    def __init__(self, world):
        self.world, self.workloads, self.waiting = world, [], []
        self.room_taken_at = 0  # by a pod that did not come straight from an eviction

    def deploy(self, workload):
        self.workloads.append(workload)
        self.settle()
        return workload

    def land_pod(self, node):
        """A workload of one tiny pod, which starts on this node."""
        workload = Workload(f"task{next(self.world.ids)}", node.group.family, 1, TINY)
        self.workloads.append(workload)
        self._bind(pod := self._create(workload), node)
        return pod

    def waiting_for(self, group):
        """The pods that are worth a new node of this group."""
        return [pod for pod in self.waiting if not pod.workload.expendable and pod.workload.could_run_in(group)]

    def evict(self, pod, grace, *, by_choice):
        pod.gone_at, pod.evicted_by_choice = self.world.now + grace, by_choice
        if not pod.workload.stateful and not pod.workload.refused:
            self._place(self._create(pod.workload, displaced=by_choice))

    def remove(self, pod):
        workload = pod.workload
        workload.pods.remove(pod)
        if workload.stateful:
            workload.owed[pod.name] = pod.evicted_by_choice
        if pod.node:
            del pod.node.pods[pod.name]
        else:
            self.waiting.remove(pod)

    def settle(self):
        now = self.world.now
        for workload in self.workloads:
            for pod in [pod for pod in workload.pods if pod.gone_at and pod.gone_at <= now]:
                self.remove(pod)
            self._scale(workload)
        self.workloads = [each for each in self.workloads if each.pods or each.request is not TINY]
        unplaceable = set()
        for pod in sorted(self.waiting, key=lambda pod: -pod.workload.priority):
            if pod.workload not in unplaceable and self._place(pod):
                self.room_taken_at = now
            else:
                unplaceable.add(pod.workload)

    def _scale(self, workload):
        counted = workload.pods if workload.stateful else workload.active
        beyond = len(counted) - workload.replicas
        held_up = workload.refused or (workload.in_order and any(pod.crashes for pod in counted))
        for _ in range(0 if held_up else -beyond):
            self._create(workload)
        if beyond > 0:
            for pod in sorted(counted, key=lambda pod: (bool(pod.node), -pod.placed_at))[:beyond]:
                self.remove(pod)

    def _create(self, workload, *, displaced=False):
        uid = name = f"{workload.name}-{next(self.world.ids)}"
        if workload.stateful:
            names = (f"{workload.name}-{ordinal}" for ordinal in itertools.count())
            name = next(name for name in names if all(pod.name != name for pod in workload.pods))
            displaced = workload.owed.pop(name, False)
        pod = Pod(name, uid, workload, self.world.now, displaced, crashes=workload.new_pods_crash)
        workload.pods.append(pod)
        self.waiting.append(pod)
        return pod

    def _place(self, pod):
        workload, nodes = pod.workload, self.world.nodes
        fitting = [node for node in nodes if room_on(node, workload)]
        fitting = fitting or [node for node in nodes if room_on(node, workload, preempting=True)]
        if not fitting:
            return False
        node = min(fitting, key=lambda node: (node.tainted("PreferNoSchedule"), len(node.pods) / node.type.size))
        while not room_on(node, workload):
            self.remove(min(node.pods.values(), key=lambda other: other.workload.priority))
        self._bind(pod, node)
        return True

    def _bind(self, pod, node):
        pod.node, pod.placed_at, node.pods[pod.name] = node, self.world.now, pod
        self.waiting.remove(pod)
