"""A cluster to try things on: nodes and pods come and go, and each change can be undone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from .indexes import Host, NodeIndex, PodIndex, Tallies
from .labels import HOSTNAME, Labels
from .model import Node, Pod, Storage, Template
from .taints import CORDON


class Cluster:
    """`storage` and `namespaces` are None where they could not be read: what depends on them is then unknown.

    `pods` must be all that run on `nodes`, unless `has_all_pods` is false. A pod that waits for its nominated node
    counts as being there, since the scheduler keeps that room for it.
    """

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        pods: Iterable[Pod] = (),
        *,
        storage: Storage | None = None,
        namespaces: Mapping[str, Labels] | None = None,
        has_all_pods: bool = True,
    ) -> None:
        self.storage = storage or Storage()
        self.namespaces = namespaces or {}
        self.has_all_pods = has_all_pods
        self.hosts: dict[str, Host] = {}
        self.node_index, self.pod_index, self.tallies = NodeIndex(self.hosts), PodIndex(self.hosts), Tallies()
        self._host_of: dict[str, Host] = {}
        self._undo: list[Callable[[], None]] = []
        self._serials = count(1)
        for node in nodes:
            self._attach(Host(node, dict(node.allocatable)))
        for pod in pods:
            if not pod.finished and (host := self.hosts.get(pod.node or pod.nominated_node)):
                self._bind(pod, host)

    def node(self, name: str) -> Node:
        return self.hosts[name].node

    def pods_on(self, name: str) -> list[Pod]:
        return list(self.hosts[name].pods.values())

    def add(self, template: Template) -> str:
        """Adds one node of that kind, and returns its name."""
        name = f"new node {next(self._serials)}"  # no real node's name has a space
        node = replace(template.node, name=name, labels=Labels(template.node.labels | {HOSTNAME: name}))
        self._add_host(Host(node, dict(node.allocatable)))
        for pod in template.pods:
            self.bind(replace(pod, name=f"{pod.name} on {name}", node=name), name)
        return name

    def remove_node(self, name: str) -> list[Pod]:
        """Returns the pods that it had."""
        host, pods = self.hosts[name], self.pods_on(name)
        for pod in pods:
            self.remove_pod(pod)
        self._detach(host)
        self._undo.append(lambda: self._attach(host))
        return pods

    def cordon(self, name: str) -> None:
        """No pod is placed there, whatever it tolerates. The node and its pods still count for affinity and spread."""
        host, pods = self.hosts[name], self.remove_node(name)
        node = replace(host.node, unschedulable=True, taints=(*host.node.taints, CORDON))
        self._add_host(Host(node, dict(node.allocatable), closed=True))
        for pod in pods:
            self.bind(pod, name)

    def bind(self, pod: Pod, name: str) -> None:
        """Puts the pod on that node, whether or not it fits."""
        self.remove_pod(pod)
        host = self.hosts[name]
        self._bind(pod, host)
        self._undo.append(lambda: self._unbind(pod, host))

    def remove_pod(self, pod: Pod) -> None:
        if host := self._host_of.get(pod.ref):
            bound = host.pods[pod.ref]
            self._unbind(bound, host)
            self._undo.append(lambda: self._bind(bound, host))

    def mark(self) -> int:
        return len(self._undo)

    def undo(self, mark: int) -> None:
        while len(self._undo) > mark:
            self._undo.pop()()

    def commit(self) -> None:
        """Frees what it would take to undo the changes so far. Not within a trial."""
        self._undo.clear()

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undoes all that is done within."""
        mark = self.mark()
        try:
            yield
        finally:
            self.undo(mark)

    def _add_host(self, host: Host) -> None:
        self._attach(host)
        self._undo.append(lambda: self._detach(host))

    def _attach(self, host: Host) -> None:
        self.hosts[host.node.name] = host
        self.node_index.add(host)
        self.tallies.record(None, host.node, 1)

    def _detach(self, host: Host) -> None:
        del self.hosts[host.node.name]
        self.node_index.remove(host)
        self.tallies.record(None, host.node, -1)

    def _bind(self, pod: Pod, host: Host) -> None:
        ref = pod.ref
        host.pods[ref], self._host_of[ref] = pod, host
        self.pod_index.add(pod, host)
        self._account(pod, host, 1)

    def _unbind(self, pod: Pod, host: Host) -> None:
        del host.pods[pod.ref], self._host_of[pod.ref]
        self.pod_index.remove(pod, host)
        self._account(pod, host, -1)

    def _account(self, pod: Pod, host: Host, change: int) -> None:
        self.tallies.record(pod, host.node, change)
        for resource, amount in pod.spec.requests:
            self.node_index.change_room(host, resource, -change * amount)
