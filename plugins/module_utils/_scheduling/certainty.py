"""Whether a pod finds a node wherever the scheduler puts the other pods of its set, and in whatever order.

The scheduler takes any feasible node, and tries a waiting pod again when others have been placed. So a pod stays
Pending only if its rivals, the other pods of the set, come to block every node that could take it. Blocking a node
takes a certain load: so much CPU, one pod with the same port, so many pods in its zone. If the rivals together are too
few or too small to block them all, the pod is certain. This errs only towards "not certain".
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate, islice

from .cluster import Cluster
from .filters import SEARCH_LIMIT, Filter
from .indexes import Host
from .labels import HOSTNAME
from .spread import Skew
from .volumes import spare_attachments


@dataclass(frozen=True, slots=True, eq=False)
class _Threat:
    """One way in which rivals can block a node."""

    loads: Mapping[int, int]
    """What each rival brings, by its place in the list. One that brings nothing is left out."""
    spare: Callable[[Host], int | None]
    """The most that a node can get and still take the pod. None where no load can block it."""
    topology_key: str = ""
    """Set where a load anywhere in the node's domain counts."""
    skew: Skew | None = None


_Exposure = dict[_Threat, int]  # the least load by which each threat blocks one node


def certain_pods(filters: Sequence[Filter], cluster: Cluster, first: Sequence[str]) -> set[Filter]:
    """Pods that are alike share one filter, which is listed once for each."""
    certain: set[Filter] = set()
    open_questions = list(dict.fromkeys(filters))
    while open_questions:
        known = len(certain)
        for own in open_questions:
            rivals = list(filters)
            rivals.remove(own)
            if _Contest(own, rivals, cluster, first).is_certain(certain):
                certain.add(own)
        # A pod that must follow another may be certain now that the other is.
        followers = [each for each in open_questions if each not in certain and each.pod.spec.affinity]
        open_questions = followers if len(certain) > known else []
    return certain


class _Contest:
    def __init__(self, own: Filter, rivals: Sequence[Filter], cluster: Cluster, first: Sequence[str]) -> None:
        self._own, self._rivals, self._cluster, self._first = own, rivals, cluster, first
        self._threats = [threat for threat in self._all_threats() if threat.loads]

    def is_certain(self, certain: set[Filter]) -> bool:
        own = self._own
        exclusive = {volume.claim for volume in own.volumes if volume.one_pod}
        neighbours = (each.pod for each in self._rivals if each.pod.namespace == own.pod.namespace)
        if any(exclusive.intersection(pod.claims) for pod in neighbours):
            return False
        leaders = {each for each in self._rivals if own.affinity.seeks(each.pod)} if own.pod.spec.affinity else set()
        if not leaders:
            return self._keeps_a_node({})
        if own.affinity.is_first:
            return self._keeps_a_node({}) and all(map(self._can_follow, leaders))
        return self._keeps_a_node({}) or any(map(self._can_follow, leaders & certain))

    def _can_follow(self, leader: Filter) -> bool:
        keys = {term.topology_key for term in self._own.pod.spec.affinity}
        checked = []
        for number, host in enumerate(leader.candidates(self._first)):
            if number > SEARCH_LIMIT:
                return False
            if leader.has_lasting_obstacle(host):
                continue
            domain = {key: host.node.labels[key] for key in keys if key in host.node.labels}
            if domain not in checked and (len(domain) < len(keys) or not self._keeps_a_node(domain)):
                return False
            checked.append(domain)
        return True

    def _keeps_a_node(self, within: Mapping[str, str]) -> bool:
        """`within` is the domain of a pod that this one follows, if any."""
        contested = [threat for threat in self._threats if threat.skew]
        # A look at each zone in turn is quick, and a look at each host is not.
        if any(self._keeps_a_domain(threat, within) for threat in contested if threat.topology_key != HOSTNAME):
            return True
        if self._withstands(self._feasible(within, with_company=bool(within)), self._threats):
            return True
        return any(self._keeps_a_domain(threat, within) for threat in contested if threat.topology_key == HOSTNAME)

    def _keeps_a_domain(self, threat: _Threat, within: Mapping[str, str]) -> bool:
        """A spread always allows the emptiest domain. It blocks the pod only if that one has no node for it."""
        skew, others = threat.skew, [each for each in self._threats if each is not threat]
        if not skew or len(skew.domains) > SEARCH_LIMIT:
            return False
        usable = {
            domain
            for domain in skew.domains
            if within.get(skew.key, domain) == domain
            and self._withstands(self._feasible({**within, skew.key: domain}, bool(within), skew), others)
        }
        lagging = [skew.counts.get(domain, 0) for domain in skew.domains if domain not in usable]
        if not lagging and not skew.has_too_few_domains:
            return True
        fewest = 0 if skew.has_too_few_domains else min(lagging)
        return sum(max(0, skew.spare(domain, fewest) + 1) for domain in usable) > len(threat.loads)

    def _feasible(self, within: Mapping[str, str], with_company: bool, but: Skew | None = None) -> Iterator[Host]:
        hosts = self._own.feasible(self._first, within, with_company=with_company, but=but)
        return (host for host in islice(hosts, len(self._first) + SEARCH_LIMIT) if not self._own.unknown_on(host.node))

    def _withstands(self, hosts: Iterable[Host], threats: Sequence[_Threat]) -> bool:
        """Whether the rivals cannot block all of these nodes."""
        exposures: list[_Exposure] = []
        domains: set[tuple[str, str]] = set()
        for host in hosts:
            admitted: dict[Filter, bool] = {}
            exposure = {threat: least for threat in threats if (least := self._least_to_block(threat, host, admitted))}
            if not exposure:
                return True
            # Nodes that fall together, with their domain, count as one.
            shared = {
                (each.topology_key, host.node.labels[each.topology_key]) for each in exposure if each.topology_key
            }
            if domains.isdisjoint(shared):
                domains |= shared
                exposures.append(exposure)
                if len(exposures) > len(self._rivals) * len(threats):
                    return True
        return bool(exposures) and _outlasts(exposures)

    def _least_to_block(self, threat: _Threat, host: Host, admitted: dict[Filter, bool]) -> int:
        """0 where the rivals do not have that much. `admitted` remembers which of them could go to this node."""
        spare = threat.spare(host)
        if spare is None or sum(threat.loads.values()) <= spare:
            return 0
        if threat.topology_key:
            return spare + 1
        total = 0
        for index, load in threat.loads.items():
            if (rival := self._rivals[index]) not in admitted:
                admitted[rival] = not rival.has_lasting_obstacle(host)
            total += load * admitted[rival]
            if total > spare:
                return spare + 1
        return 0

    def _all_threats(self) -> Iterator[_Threat]:
        own, spec = self._own, self._own.pod.spec

        def loads(of: Callable[[Filter], int]) -> dict[int, int]:
            by_kind = {rival: of(rival) for rival in set(self._rivals)}
            return {index: by_kind[rival] for index, rival in enumerate(self._rivals) if by_kind[rival]}

        for resource, amount in spec.requests:
            yield _Threat(loads(partial(_request, resource)), partial(_spare_room, resource, amount))
        if spec.host_ports:
            yield _Threat(loads(partial(_clashes, own)), lambda host: 0)
        for driver in {volume.driver for volume in own.volumes} - {""}:
            yield _Threat(loads(partial(_attachments, driver)), partial(self._spare_attachments, driver))
        enemies: dict[str, dict[int, int]] = defaultdict(dict)
        for index, rival in enumerate(self._rivals):
            if spec.anti_affinity or rival.pod.spec.anti_affinity:
                for key in own.affinity.keys_against(rival.pod):
                    enemies[key][index] = 1
        for key, pods in enemies.items():
            yield _Threat(pods, partial(_spare_for_enemies, key), key)
        for skew in own.skews:
            yield _Threat(loads(partial(_is_counted, skew)), partial(_spare_skew, skew), skew.key, skew)

    def _spare_attachments(self, driver: str, host: Host) -> int | None:
        return spare_attachments(self._own.volumes, host, self._cluster.storage).get(driver)


def _request(resource: str, rival: Filter) -> int:
    return dict(rival.pod.spec.requests).get(resource, 0)


def _clashes(own: Filter, rival: Filter) -> bool:
    return any(port.clashes_with(other) for port in own.pod.spec.host_ports for other in rival.pod.spec.host_ports)


def _attachments(driver: str, rival: Filter) -> int:
    return sum(volume.driver == driver or not volume.handle for volume in rival.volumes)


def _is_counted(skew: Skew, rival: Filter) -> bool:
    return skew.counts_pod(rival.pod)


def _spare_room(resource: str, amount: int, host: Host) -> int:
    return host.free[resource] - amount


def _spare_for_enemies(key: str, host: Host) -> int | None:
    return 0 if key in host.node.labels else None


def _spare_skew(skew: Skew, host: Host) -> int:
    return skew.spare(host.node.labels[skew.key], skew.fewest)


def _outlasts(exposures: Sequence[_Exposure]) -> bool:
    """Three bounds on what the rivals can block. Any one is enough."""
    threats = list(dict.fromkeys(threat for exposure in exposures for threat in exposure))
    if sum(_most_blocked(threat, exposures) for threat in threats) < len(exposures):
        return True
    # The other two rest on each rival helping to block one node only, which fails where two kinds of domain cross.
    if len({threat.topology_key for threat in threats} - {"", HOSTNAME}) > 1:
        return False
    rivals = {index for threat in threats for index in threat.loads}
    if sum(min(_fewest_pods(*each) for each in exposure.items()) for exposure in exposures) > len(rivals):
        return True
    # Loads of all kinds on one scale: the share that they fill of the roomiest node, and at most all of it.
    scale = {threat: max(exposure.get(threat, 0) for exposure in exposures) for threat in threats}
    needed = sum(min(Fraction(least, scale[threat]) for threat, least in each.items()) for each in exposures)
    sizes = Counter(tuple(min(threat.loads.get(index, 0), scale[threat]) for threat in threats) for index in rivals)
    return needed > sum(number * max(map(Fraction, size, scale.values())) for size, number in sizes.items())


def _most_blocked(threat: _Threat, exposures: Iterable[_Exposure]) -> int:
    total = sum(threat.loads.values())
    cheapest_first = sorted(exposure[threat] for exposure in exposures if threat in exposure)
    return min(len(threat.loads), sum(spent <= total for spent in accumulate(cheapest_first)))


def _fewest_pods(threat: _Threat, least: int) -> int:
    return 1 + sum(load < least for load in accumulate(sorted(threat.loads.values(), reverse=True)))
