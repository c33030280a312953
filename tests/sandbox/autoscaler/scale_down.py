"""Finds the nodes that are not needed, and removes them: taint, evict, terminate with a decrement."""

import time
from collections import Counter

from tests.sandbox.autoscaler.clock import NEVER
from tests.sandbox.autoscaler.fit import GPU, place
from tests.sandbox.kube.api import KubeError, is_ready, path_of
from tests.sandbox.kube.kubelet import unless_refused

CANDIDATE = {"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}
TO_BE_DELETED = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
_ANNOTATION = "cluster-autoscaler.kubernetes.io/"
_CONTROLLERS = {"Job", "ReplicaSet", "ReplicationController", "StatefulSet"}
_MOST_AT_ONCE = 10


class ScaleDown:
    def __init__(self, api, cache, flags, clock):
        self._api, self._cache, self._flags, self._clock = api, cache, flags, clock
        # Each has a time, by the node's name.
        self.unneeded, self._unremovable, self._removing = {}, {}, {}
        self._failed_at = NEVER

    def run(self, trackers, cluster, cooling_down):
        """`cluster` also has the upcoming nodes, and the waiting pods where they would fit."""
        groups = {host: tracker.group for tracker in trackers for host in tracker.hosts}
        leaving = Counter(group for host, group in groups.items() if host.name in self._removing)
        self._find_unneeded([host for host, group in groups.items() if group.size > group.min_size], cluster)
        pause = self._flags["scale-down-delay-after-failure"]
        cooling_down = cooling_down or not self._clock.has_passed(pause, self._failed_at)
        draining = any(_to_move(host) for host in groups if host.name in self._removing)
        for host, group in groups.items():
            may_go = not cooling_down and self._is_overdue(host) and not (draining and _to_move(host))
            if may_go and group.size - leaving[group] > group.min_size and leaving.total() < _MOST_AT_ONCE:
                if self._set_taint(host, TO_BE_DELETED, True):
                    self._removing[host.name] = self._clock.now()
                    leaving[group] += 1
                    draining = draining or bool(_to_move(host))
            elif host.name not in self._removing:
                self._set_taint(host, CANDIDATE, host.name in self.unneeded)

    def _is_overdue(self, host):
        wait = self._flags["scale-down-unneeded-time" if is_ready(host.node) else "scale-down-unready-time"]
        return host.name in self.unneeded and self._clock.has_passed(wait, self.unneeded[host.name])

    def _find_unneeded(self, hosts, cluster):
        candidates = [host for host in hosts if self._is_candidate(host)]
        budgets = self._api.items("/apis/policy/v1/poddisruptionbudgets") if any(map(_to_move, candidates)) else []
        staying, unneeded = {host: host.copy() for host in cluster if host.node}, {}
        for host in sorted(candidates, key=lambda host: (bool(_to_move(host)), host.name not in self.unneeded)):
            rest = {other: copy.copy() for other, copy in staying.items() if other is not host}
            pods = _to_move(staying[host])
            if all(not self._pins_its_node(pod, budgets) and place(pod, list(rest.values())) for pod in pods):
                staying, unneeded[host.name] = rest, self.unneeded.get(host.name, self._clock.now())
            else:
                self._unremovable[host.name] = self._clock.now()
        self.unneeded = unneeded

    def _is_candidate(self, host):
        recheck = self._flags["unremovable-node-recheck-timeout"]
        names, kind = ([GPU], "gpu-") if host.allocatable[GPU] else (["cpu", "memory"], "")
        utilization = max(host.requested[name] / host.allocatable[name] for name in names)
        return (
            host.name not in self._removing
            and self._clock.has_passed(recheck, self._unremovable.get(host.name, NEVER))
            and host.node["metadata"].get("annotations", {}).get(f"{_ANNOTATION}scale-down-disabled") != "true"
            and utilization < self._flags[f"scale-down-{kind}utilization-threshold"]
        )

    def _pins_its_node(self, pod, budgets):
        safe = pod.metadata.get("annotations", {}).get(f"{_ANNOTATION}safe-to-evict")
        own = [b for b in budgets if pod.is_selected_by(b["spec"].get("selector"), b["metadata"]["namespace"])]
        if safe == "false" or any(budget["status"]["disruptionsAllowed"] < 1 for budget in own):
            return True
        local = any(
            "hostPath" in volume or volume.get("emptyDir", {"medium": "Memory"}).get("medium") != "Memory"
            for volume in pod.spec.get("volumes", ())
        )
        return safe != "true" and (
            not pod.owner_kinds & _CONTROLLERS
            or (self._flags["skip-nodes-with-system-pods"] and pod.metadata["namespace"] == "kube-system" and not own)
            or (self._flags["skip-nodes-with-local-storage"] and local)
        )

    def continue_removals(self, trackers):
        hosts = {host.name: (host, tracker.group) for tracker in trackers for host in tracker.hosts}
        self._removing = {name: since for name, since in self._removing.items() if name in hosts}
        for name, since in list(self._removing.items()):
            host, group = hosts[name]
            ending = group.members[host.instance_id].startswith("Terminat")
            if ending or not self._clock.is_due(self._flags["node-delete-delay-after-taint"], since):
                continue
            if not _to_move(host):
                self._terminate(host, group)
            refused = [pod for pod in _to_move(host) if not self._evict(pod)]
            if refused and self._clock.has_passed(self._flags["max-pod-eviction-time"], since):
                self._give_up(host)

    def _terminate(self, host, group):
        try:
            self._cache.delete(group, [host.instance_id])
        except Exception:
            self._give_up(host)
            raise

    def _give_up(self, host):
        if self._set_taint(host, TO_BE_DELETED, False):
            del self._removing[host.name]
        self._failed_at = self._clock.now()

    def _evict(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.metadata["name"]}}
        try:
            self._api.post(f"{path_of('pods', vars(pod))}/eviction", eviction)
        except KubeError as error:
            return error.status == 404
        return True

    def _set_taint(self, host, taint, wanted):
        """False if someone has changed the node since the scan read it."""
        spec = host.node["spec"]
        others = [found for found in spec.get("taints", ()) if found["key"] != taint["key"]]
        if wanted == (len(others) < len(spec.get("taints", ()))):
            return True
        taints = [*others, taint | {"value": str(int(time.time()))}] if wanted else others
        with unless_refused():
            host.node = self._api.request(
                "PUT", path_of("nodes", host.node), host.node | {"spec": spec | {"taints": taints}}
            )
            return True
        return False


def _to_move(host):
    return [pod for pod in host.pods if not pod.belongs_to_its_node]
