"""Look-ups that keep the cost of one question from growing with the cluster."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from .labels import LabelSelector
from .model import NODE_NAME, AffinityTerm, Node, NodeSelector, Pod

_ANY = ""  # in place of a namespace, a label's key or its value


@dataclass(slots=True, eq=False)
class Host:
    """A node with the pods that it has in the simulation."""

    node: Node
    free: dict[str, int]
    pods: dict[str, Pod] = field(default_factory=dict)
    closed: bool = False


class NodeIndex:
    """Nodes' names by label and by free room."""

    def __init__(self, hosts: Mapping[str, Host]) -> None:
        self._hosts = hosts
        self._by_label: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._vague: dict[str, None] = {}  # nodes that may get labels which they now lack
        self._by_room: dict[str, list[tuple[int, str]]] = {}

    def add(self, host: Host) -> None:
        for names in self._lists_of(host.node):
            names[host.node.name] = None
        for resource, ranking in self._by_room.items():
            insort(ranking, _rank(host, resource))

    def remove(self, host: Host) -> None:
        for names in self._lists_of(host.node):
            del names[host.node.name]
        for resource, ranking in self._by_room.items():
            del ranking[bisect_left(ranking, _rank(host, resource))]

    def change_room(self, host: Host, resource: str, change: int) -> None:
        ranking = self._by_room.get(resource)
        if ranking is not None:
            del ranking[bisect_left(ranking, _rank(host, resource))]
        host.free[resource] = host.free.get(resource, 0) + change
        if ranking is not None:
            insort(ranking, _rank(host, resource))

    def candidates(self, selectors: Iterable[NodeSelector], requests: Iterable[tuple[str, int]] = ()) -> Iterator[Host]:
        """The shortest list at hand that holds each node which matches and has the room. It may hold others too."""
        pools = [self._with_room(*request) for request in requests]
        for selector in selectors:
            lists = [names for term in selector.terms for names in self._labelled(term)]
            pools.append((sum(map(len, lists)), (name for names in lists for name in names)))
        seen = set()
        for name in min([*pools, (len(self._hosts), iter(self._hosts))], key=lambda pool: pool[0])[1]:
            if name not in seen:
                seen.add(name)
                yield self._hosts[name]
        yield from (self._hosts[name] for name in self._vague if name not in seen)

    def _lists_of(self, node: Node) -> list[dict[str, None]]:
        lists = [self._by_label[label] for label in {*node.labels.items(), (NODE_NAME, node.name)}]
        return [*lists, self._vague] if node.unknown_labels or node.unknown_resources else lists

    def _labelled(self, term: LabelSelector) -> Sequence[Collection[str]]:
        choices = [[self._by_label.get((one.key, value), ()) for value in one.values] for one in term.indexable]
        return min(choices, key=lambda lists: sum(map(len, lists))) if choices else [self._hosts]

    def _with_room(self, resource: str, amount: int) -> tuple[int, Iterator[str]]:
        """Their number, and their names from the roomiest down."""
        if resource not in self._by_room:
            self._by_room[resource] = sorted(_rank(host, resource) for host in self._hosts.values())
        count = bisect_left(self._by_room[resource], (1 - amount, ""))
        return count, (name for _, name in islice(self._by_room[resource], count))


def _rank(host: Host, resource: str) -> tuple[int, str]:
    return -host.free.get(resource, 0), host.node.name


class PodIndex:
    """Pods by label, and the anti-affinity terms that they bring to their nodes' domains."""

    def __init__(self, hosts: Mapping[str, Host]) -> None:
        self._hosts = hosts
        # By key, value and namespace. A key is indexed once a selector has used it.
        self._by_label: dict[str, dict[str, dict[str, dict[str, Host]]]] = {}
        self._holders: dict[AffinityTerm, dict[str, set[str]]] = {}
        self._terms: dict[tuple[str, str, str], list[AffinityTerm]] = defaultdict(list)
        self.users: dict[tuple[str, str], set[str]] = defaultdict(set)
        """The pods that use a claim, by namespace and claim."""

    def add(self, pod: Pod, host: Host) -> None:
        ref = pod.ref
        for key in self._by_label:
            self._list_of(pod, key)[ref] = host
        for claim in pod.claims:
            self.users[pod.namespace, claim].add(ref)
        for term in pod.spec.anti_affinity:
            if (domain := host.node.labels.get(term.topology_key)) is not None:
                self._holders_of(term).setdefault(domain, set()).add(ref)

    def remove(self, pod: Pod, host: Host) -> None:
        ref = pod.ref
        for key in self._by_label:
            self._list_of(pod, key).pop(ref, None)
        for claim in pod.claims:
            self.users[pod.namespace, claim].discard(ref)
        for term in pod.spec.anti_affinity:
            if (domain := host.node.labels.get(term.topology_key)) is not None:
                self._holders[term][domain].discard(ref)

    def candidates(self, selector: LabelSelector, namespaces: Collection[str] | None) -> Iterator[tuple[Pod, Node]]:
        """Each pod that matches, and maybe others. None stands for all namespaces."""
        demands = [(one.key, one.values) for one in selector.indexable] or [(_ANY, (_ANY,))]
        choices = [self._lists(key, values, namespaces) for key, values in demands]
        for pods in min(choices, key=lambda lists: sum(map(len, lists))):
            yield from ((host.pods[ref], host.node) for ref, host in pods.items())

    def anti_affinity_to(self, pod: Pod) -> Iterator[tuple[AffinityTerm, Mapping[str, set[str]]]]:
        """The terms that may select this pod, each with the pods that hold it, by domain."""
        for namespace in (pod.namespace, _ANY):
            for key, value in (*pod.labels.items(), (_ANY, _ANY)):
                yield from ((term, self._holders[term]) for term in self._terms.get((namespace, key, value), ()))

    def _holders_of(self, term: AffinityTerm) -> dict[str, set[str]]:
        if term not in self._holders:
            self._holders[term] = {}
            key, values = next(((one.key, one.values) for one in term.selector.indexable), (_ANY, (_ANY,)))
            for namespace in (_ANY,) if term.namespace_selector else term.namespaces:
                for value in values:
                    self._terms[namespace, key, value].append(term)
        return self._holders[term]

    def _list_of(self, pod: Pod, key: str) -> dict[str, Host]:
        value = _ANY if key == _ANY else pod.labels.get(key)
        return {} if value is None else self._by_label[key].setdefault(value, {}).setdefault(pod.namespace, {})

    def _lists(self, key: str, values: Iterable[str], namespaces: Collection[str] | None) -> list[dict[str, Host]]:
        if key not in self._by_label:
            self._by_label[key] = {}
            for host in self._hosts.values():
                for ref, pod in host.pods.items():
                    self._list_of(pod, key)[ref] = host
        found = [self._by_label[key].get(value, {}) for value in set(values)]
        return [each.get(name, {}) for each in found for name in (each if namespaces is None else set(namespaces))]


class Tallies:
    """Counts of pods or nodes by domain. Each catches up with the changes since its last use, or starts afresh."""

    def __init__(self) -> None:
        self._changes: list[tuple[Pod | None, Node, int]] = []
        self._tallies: dict[Hashable, tuple[dict[str, int], int, int]] = {}
        self._recorded = 0
        self._largest = 0  # a tally that is more changes behind than it has members starts afresh

    def record(self, pod: Pod | None, node: Node, change: int) -> None:
        """`pod` is None where the node itself comes or goes."""
        if self._tallies:
            self._changes.append((pod, node, change))
            self._recorded += 1
            if len(self._changes) > 2 * self._largest:
                del self._changes[: len(self._changes) - self._largest]

    def count(
        self,
        question: Hashable,
        members: Iterable[tuple[Pod | None, Node]],
        domain_of: Callable[[Pod | None, Node], str | None],
    ) -> Mapping[str, int]:
        """Holds no zeros, and is good until the next change. `members` is read only to start afresh."""
        counts, position, size = self._tallies.get(question, ({}, 0, -1))
        behind = self._recorded - position
        if behind > size:
            counts, changes = {}, [(pod, node, 1) for pod, node in members]
            size = len(changes)
            self._largest = max(self._largest, size)
        else:
            changes = self._changes[len(self._changes) - behind :]
        for pod, node, change in changes:
            if (domain := domain_of(pod, node)) is not None:
                counts[domain] = counts.get(domain, 0) + change
                if not counts[domain]:
                    del counts[domain]
        self._tallies[question] = counts, self._recorded, size
        return counts
