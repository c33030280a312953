"""Safety rule 9: a workload with no budget loses one pod at a time, and never its last running one."""

from __future__ import annotations

from ..model.node import Pod
from ..model.plan import Draft
from ..model.situation import Situation
from ..model.workloads import Eviction, Replica

# How long after an evicted pod has stopped its controller may take to make the next.
_SUCCESSOR_WITHIN = 30


class Workload:
    """A pod's siblings in the whole cluster, given what this run has evicted or is about to."""

    def __init__(self, situation: Situation, pod: Pod, draft: Draft | None = None) -> None:
        self._situation, self._pod = situation, pod
        view = situation.cluster
        replicas = view.inventory().replicas.get(pod.workload, []) if view and pod.workload else []
        self._uids = frozenset(each.uid for each in replicas)
        evictions = [
            each
            for known in (situation.run.disruptions.evictions, draft.evictions if draft else {})
            for each in known.get(pod.workload, ())
            if each.uid != pod.uid and situation.now < each.expected_until
        ]
        evicted = {each.uid for each in evictions}
        siblings = [each for each in replicas if each.uid != pod.uid and each.uid not in evicted]
        self._is_running = any(each.uid == pod.uid and each.running for each in replicas)
        self._others_running = any(each.running for each in siblings)
        self._unanswered = [each.pod for each in evictions if self._uids <= each.siblings]
        self._down = [each for each in siblings if not each.running and not _has_successor(each, siblings)]

    @property
    def is_last_running(self) -> bool:
        """Of several."""
        return self._is_running and not self._others_running and bool(self._down or self._unanswered)

    @property
    def is_broken(self) -> bool:
        """Its other pods have been down for so long that waiting will not help."""
        return not self._unanswered and not self._recently_down(self._situation.now)

    def awaited(self, draining_since: float) -> str:
        """The sibling that has to run again before this pod may go by choice. Empty if there is none."""
        if self._pod.has_budget or not self._is_running:
            return ""
        down = self._down if self.is_last_running else self._recently_down(draining_since)
        return next(iter([*self._unanswered, *(each.name for each in down)]), "")

    def note_eviction(self, draft: Draft) -> None:
        pod = self._pod
        if pod.workload:
            eviction = Eviction(pod.name, pod.uid, self._uids, self._situation.now + pod.grace + _SUCCESSOR_WITHIN)
            draft.evictions[pod.workload] = (*draft.evictions.get(pod.workload, ()), eviction)

    def _recently_down(self, draining_since: float) -> list[Replica]:
        """A pod that was broken anyway, long before the drain, is not waited for."""
        broken_before = min(draining_since, self._situation.now - self._situation.policy.ready_timeout)
        return [each for each in self._down if each.since >= broken_before]


def _has_successor(replica: Replica, siblings: list[Replica]) -> bool:
    """A ReplicaSet replaces a pod as soon as that begins to stop. From then on, the successor is what counts."""
    return replica.terminating and any(not each.terminating and each.created >= replica.since for each in siblings)
