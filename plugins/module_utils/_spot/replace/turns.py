"""Safety rule 9: a workload with no budget loses one pod at a time, and never its last running one."""

from __future__ import annotations

from ..model.node import Pod
from ..model.plan import Draft
from ..model.situation import Situation
from ..model.workloads import Eviction, Replica

# How long after an evicted pod has stopped its controller may take to make the next.
_SUCCESSOR_WITHIN = 30
# Where the controller cannot be read, only our memory tells that a pod is missing.
_MISSED_FOR = 3600
# After this, a pod that never started counts as broken anyway.
_FAILED_START_COUNTS_FOR = 24 * 3600


class Workload:
    """A pod's siblings in the whole cluster, given what this run has evicted or is about to."""

    def __init__(self, situation: Situation, pod: Pod, draft: Draft | None = None) -> None:
        self._situation, self._pod = situation, pod
        inventory = situation.cluster.inventory() if situation.cluster and pod.workload else None
        self._replicas = replicas = inventory.replicas.get(pod.workload, []) if inventory else []
        self._controller = inventory.controllers.get(pod.workload) if inventory else None
        self._uids = frozenset(each.uid for each in replicas)
        evictions = [
            each
            for known in (situation.run.disruptions.evictions, draft.evictions if draft else {})
            for each in known.get(pod.workload, ())
            if each.uid != pod.uid and situation.now < each.remembered_until
        ]
        evicted = {each.uid for each in evictions}
        siblings = [each for each in replicas if each.uid != pod.uid and each.uid not in evicted]
        self._running = next((each for each in replicas if each.uid == pod.uid and each.running), None)
        self._others_running = any(each.running for each in siblings)
        self._unanswered = [each for each in evictions if self._uids <= each.siblings]
        self._down = [each for each in siblings if not each.running and not _has_successor(each, siblings)]

    @property
    def is_last_running(self) -> bool:
        """Of several."""
        return bool(self._running and not self._others_running and (self._down or self._unanswered))

    @property
    def is_broken(self) -> bool:
        """Whatever is down has been so for so long that waiting will not help."""
        now = self._situation.now
        return all(each.successor_due < now for each in self._unanswered) and not self._recently_down(now)

    @property
    def would_not_return(self) -> str:
        """A sign that the pod's successor would not run. Empty if there is none."""
        if not self._running:
            return ""
        if lost := next((each for each in self._unanswered if each.successor_due < self._situation.now), None):
            return f"nothing has replaced {lost.pod}"
        if self._controller and len(self._replicas) < self._controller.replicas:
            return f"only {len(self._replicas)} of its {self._controller.replicas} pods exist"
        if earlier := self._down_before_it():
            return f"it makes no pod while {earlier.name} is down"
        if failed := self._failed_start(self._running):
            return f"its newest pod, {failed.name}, does not start"
        return ""

    def awaited(self, draining_since: float) -> str:
        """What has to change before this pod may go by choice. Empty if it may go now."""
        if self._pod.has_budget or not self._running:
            return ""
        down = self._down if self.is_last_running else self._recently_down(draining_since)
        names = [*(each.pod for each in self._unanswered), *(each.name for each in down)]
        return f"{names[0]} does not run" if names else self.would_not_return

    @property
    def last_recovery(self) -> float:
        """When a pod last began to run."""
        return max((each.since for each in self._replicas if each.running), default=0)

    def note_eviction(self, draft: Draft) -> None:
        pod = self._pod
        if pod.workload:
            due = self._situation.now + pod.grace + _SUCCESSOR_WITHIN
            eviction = Eviction(pod.name, pod.uid, self._uids, due, due if self._controller else due + _MISSED_FOR)
            draft.evictions[pod.workload] = (*draft.evictions.get(pod.workload, ()), eviction)

    def _recently_down(self, draining_since: float) -> list[Replica]:
        """A pod that was broken anyway, since before the drain and for ready_timeout, is not waited for."""
        broken_before = min(draining_since, self._situation.now - self._situation.policy.ready_timeout)
        return [each for each in self._down if each.since >= broken_before]

    def _down_before_it(self) -> Replica | None:
        """OrderedReady is a StatefulSet's default."""
        in_order = self._controller.in_order if self._controller else self._pod.workload.startswith("StatefulSet ")
        # The names differ only in their ordinals.
        own = (len(self._pod.name), self._pod.name)
        return next((each for each in self._down if in_order and (len(each.name), each.name) < own), None)

    def _failed_start(self, own: Replica) -> Replica | None:
        """It came after all that run, as the successor of one that an earlier run evicted would have."""
        now, timeout = self._situation.now, self._situation.policy.ready_timeout
        latest = max(each.created for each in self._replicas if each.running)
        newer = (each for each in self._down if each.created > max(latest + 1, now - _FAILED_START_COUNTS_FOR))
        alike = (each for each in newer if each.owner == own.owner and each.has_node and not each.terminating)
        return next((each for each in alike if each.since - each.created < timeout), None)


def _has_successor(replica: Replica, siblings: list[Replica]) -> bool:
    """A ReplicaSet replaces a pod as soon as that begins to stop. From then on, the successor is what counts."""
    return replica.terminating and any(not each.terminating and each.created >= replica.since for each in siblings)
