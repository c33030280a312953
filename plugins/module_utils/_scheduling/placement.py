"""Whether a set of pods would find nodes: those that the cluster has, and those that a group would launch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .certainty import certain_pods
from .cluster import Cluster
from .filters import Filter, unjudged
from .model import CPU, MEMORY, Pod, Template
from .verdicts import Cause, Reason, Verdict

_ATTEMPTS = 4
_BY_LUCK = Reason(Cause.PACKING, "has room only if the scheduler places the pods that move with it in a lucky way")


@dataclass(frozen=True, slots=True)
class Misfit:
    pod: Pod
    verdict: Verdict
    cause: Cause
    reason: str
    """Completes a sentence that starts with the pod's name."""

    @classmethod
    def of(cls, pod: Pod, reason: Reason, verdict: Verdict) -> Misfit:
        """Nothing can be said against a pod that another scheduler places."""
        if pod.spec.unknown and pod.spec.unknown.cause is Cause.SCHEDULER:
            reason, verdict = pod.spec.unknown, Verdict.UNKNOWN
        return cls(pod, verdict, reason.cause, reason.text)

    def __str__(self) -> str:
        return f"pod {self.pod.ref} {self.reason}"


@dataclass(frozen=True, slots=True)
class Placement:
    nodes: Mapping[str, str]
    """One way to place the pods: a node's name by each pod's `ref`. The scheduler may take another."""
    misfits: tuple[Misfit, ...]
    """Each pod that is not sure of a node, and first those that get none."""

    @property
    def verdict(self) -> Verdict:
        return self.misfits[0].verdict if self.misfits else Verdict.FITS


def place(cluster: Cluster, pods: Iterable[Pod], *, first: Sequence[str] = ()) -> Placement:
    """Takes the pods off their nodes and schedules them anew. They stay where they were put, until that is undone.

    The nodes named `first` are tried first, and a misfit's reason speaks of them.
    """
    pods = sorted(pods, key=_largest_first)
    for pod in pods:
        cluster.remove_pod(pod)
    by_likeness: dict[object, Filter] = {}
    filters = [
        by_likeness.get(pod.likeness) or by_likeness.setdefault(pod.likeness, Filter(pod, cluster)) for pod in pods
    ]
    certain = certain_pods(filters, cluster, first)
    nodes, doubts, stuck = _pack(cluster, pods, first)
    misfits = [Misfit.of(pod, Filter(pod, cluster).why_not(first), Verdict.NO) for pod in stuck]
    for pod, own in zip(pods, filters, strict=True):
        if pod.ref in nodes:
            unknown = unjudged(pod, cluster) or (None if own in certain else doubts[pod.ref] or _BY_LUCK)
            if unknown:
                misfits.append(Misfit.of(pod, unknown, Verdict.UNKNOWN))
    return Placement(nodes, tuple(sorted(misfits, key=lambda misfit: misfit.verdict is not Verdict.NO)))


def drain(
    cluster: Cluster,
    leaving: Iterable[str],
    templates: Iterable[Template] = (),
    *,
    first: Sequence[str] = (),
    also: Iterable[Pod] = (),
) -> Placement:
    """Adds a node for each template, cordons the leaving nodes, and places their pods. The cluster stays so.

    The leaving nodes remain, as they do during a real drain, and so still count as domains of a spread. `also` are
    other pods that look for a node at the same time.
    """
    added = [cluster.add(template) for template in templates]
    moving = list(also)
    for name in leaving:
        cluster.cordon(name)
        for pod in cluster.pods_on(name):
            if pod.belongs_to_node:
                continue
            # A terminating pod's successor is already there, but for a StatefulSet, which waits for the name.
            if pod.terminating and not (pod.owner and pod.owner.kind == "StatefulSet"):
                cluster.remove_pod(pod)
            else:
                moving.append(replace(pod, terminating=False) if pod.terminating else pod)
    return place(cluster, moving, first=[*added, *first])


def can_drain(
    cluster: Cluster,
    leaving: Iterable[str],
    templates: Iterable[Template] = (),
    *,
    first: Sequence[str] = (),
    also: Iterable[Pod] = (),
) -> Placement:
    """What `drain` would answer. The cluster is left as it was."""
    with cluster.trial():
        return drain(cluster, leaving, templates, first=first, also=also)


def can_drain_by_zone(
    cluster: Cluster, leaving: Sequence[str], templates: Iterable[Template], count: int = 1
) -> dict[str, Placement]:
    """For each zone, given one template of it: the answer if `count` such nodes came."""
    return {template.node.zone: can_drain(cluster, leaving, [template] * count) for template in templates}


def _largest_first(pod: Pod) -> tuple[int, int, str]:
    requests = dict(pod.spec.requests)
    return -requests.get(CPU, 0), -requests.get(MEMORY, 0), pod.ref


def _pack(
    cluster: Cluster, pods: list[Pod], first: Sequence[str]
) -> tuple[dict[str, str], dict[str, Reason | None], list[Pod]]:
    """First fit. Where some pods are left over, it starts again with those in front."""
    mark, tried = cluster.mark(), []
    while True:
        tried.append([pod.ref for pod in pods])
        nodes: dict[str, str] = {}
        doubts: dict[str, Reason | None] = {}
        queue, placed = pods, -1
        while len(nodes) > placed:
            placed = len(nodes)
            for pod in queue:
                if found := _choose(Filter(pod, cluster), first):
                    nodes[pod.ref], doubts[pod.ref] = found
                    cluster.bind(pod, found[0])
            # Only these can gain by another pod's arrival.
            queue = [pod for pod in queue if pod.ref not in nodes and (pod.spec.affinity or pod.spec.spreads)]
        stuck = [pod for pod in pods if pod.ref not in nodes]
        pods = [*stuck, *(pod for pod in pods if pod.ref in nodes)]
        if len(tried) == _ATTEMPTS or [pod.ref for pod in pods] in tried:
            return nodes, doubts, stuck
        cluster.undo(mark)


def _choose(own: Filter, first: Sequence[str]) -> tuple[str, Reason | None] | None:
    """A node that takes the pod, and what is unknown about that."""
    host = next(own.feasible(first, {}), None)
    return (host.node.name, own.unknown_on(host.node)) if host else None
