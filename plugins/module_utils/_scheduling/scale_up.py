"""How many new nodes some Pending pods need, by first-fit decreasing, as cluster-autoscaler estimates it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .cluster import Cluster
from .filters import Filter, lacks_room, not_admitted, unjudged
from .model import CPU, MEMORY, Pod, Template
from .placement import Misfit
from .verdicts import Reason, Verdict, nearest


@dataclass(frozen=True, slots=True)
class Need:
    new_nodes: tuple[Template, ...]
    """One entry for each node that is needed beyond the upcoming ones."""
    served: tuple[Pod, ...]
    """The pods that the upcoming and the new nodes take, or may take."""
    refused: tuple[Misfit, ...]
    """The pods that no such node would take."""
    unknown: tuple[Misfit, ...]
    """Those of the served pods of which that is not sure."""

    @property
    def count(self) -> int:
        return len(self.new_nodes)

    @property
    def sure(self) -> tuple[Pod, ...]:
        doubtful = {each.pod.ref for each in self.unknown}
        return tuple(pod for pod in self.served if pod.ref not in doubtful)


def nodes_needed(
    pods: Iterable[Pod], templates: Sequence[Template], *, upcoming: int = 0, cluster: Cluster | None = None
) -> Need:
    """`templates` are the kinds of node that the group launches, at least one: usually one for each zone.

    No pod is placed on a node that the cluster already has, and the cluster is left as it was. Without a cluster,
    what depends on other pods or on volumes is unknown.
    """
    cluster = cluster or Cluster(has_all_pods=False)
    waiting = sorted(pods, key=lambda pod: (-_size(pod, templates[0]), pod.ref))
    with cluster.trial():
        for pod in waiting:
            cluster.remove_pod(pod)
        packing, served = _Packing(cluster, templates, upcoming), -1
        # A pod that must be near another may find a node once that one has.
        while waiting and len(packing.served) > served:
            served = len(packing.served)
            packing.obstacles.clear()
            waiting = [pod for pod in waiting if not packing.take(pod)]
        refused = tuple(Misfit.of(pod, packing.obstacles[pod.likeness], Verdict.NO) for pod in waiting)
    return Need(tuple(packing.added[upcoming:]), tuple(packing.served), refused, tuple(packing.unknown))


def _size(pod: Pod, template: Template) -> float:
    requests, room = dict(pod.spec.requests), dict(template.node.allocatable)
    return sum(requests.get(resource, 0) / room[resource] for resource in (CPU, MEMORY) if room.get(resource))


class _Packing:
    def __init__(self, cluster: Cluster, templates: Sequence[Template], upcoming: int) -> None:
        self._cluster, self._templates = cluster, templates
        self.added = [templates[index % len(templates)] for index in range(upcoming)]
        self._names = [cluster.add(template) for template in self.added]
        self._zones = Counter(template.node.zone for template in self.added)
        self._full_before: dict[object, int] = {}  # by spec: the nodes before this index have no room for it
        self.served: list[Pod] = []
        self.unknown: list[Misfit] = []
        self.obstacles: dict[object, Reason] = {}

    def take(self, pod: Pod) -> bool:
        return pod.likeness not in self.obstacles and (self._on_added_node(pod) or self._on_new_node(pod))

    def _on_added_node(self, pod: Pod) -> bool:
        own, hosts = Filter(pod, self._cluster), self._cluster.hosts
        start = self._full_before.get(pod.spec, 0)
        while start < len(self._names) and lacks_room(pod.spec, hosts[self._names[start]]):
            start += 1
        self._full_before[pod.spec] = start
        name = next((name for name in self._names[start:] if not own.obstacle(hosts[name])), "")
        if name:
            self._bind(own, name)
        return bool(name)

    def _on_new_node(self, pod: Pod) -> bool:
        obstacles = []
        for template in sorted(self._templates, key=lambda each: self._zones[each.node.zone]):
            if obstacle := not_admitted(pod.spec, template.node):
                obstacles.append(obstacle)
                continue
            mark, name = self._cluster.mark(), self._cluster.add(template)
            own = Filter(pod, self._cluster)
            if not (obstacle := own.obstacle(self._cluster.hosts[name])):
                self.added.append(template)
                self._names.append(name)
                self._zones[template.node.zone] += 1
                self._bind(own, name)
                return True
            obstacles.append(obstacle)
            self._cluster.undo(mark)
        self.obstacles[pod.likeness] = nearest(obstacles)
        return False

    def _bind(self, own: Filter, name: str) -> None:
        if reason := unjudged(own.pod, self._cluster) or own.unknown_on(self._cluster.node(name)):
            self.unknown.append(Misfit.of(own.pod, reason, Verdict.UNKNOWN))
        self._cluster.bind(own.pod, name)
        self.served.append(own.pod)
