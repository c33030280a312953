"""Safety rules 8 and 9, judged from the order in which pods change."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from tests.sandbox.kube.api import is_ready, is_unschedulable, matches
from tests.sandbox.kube.kubelet import unless_refused

STUCK_SECONDS = 5
_REPLICATED = {"ReplicaSet": "replicasets", "StatefulSet": "statefulsets"}


@dataclass
class Eviction:
    pod: str
    instance: object
    violations: list  # those of its own time, which a reset replaces
    stuck_since: float | None = None

    def report(self, rule, message):
        instance = self.instance
        subject = {"group": instance.group.name, "instance_id": instance.id, "node": instance.host_name}
        message = f"{self.pod} was evicted by choice, {message}"
        self.violations.append({"rule": rule, **subject, "how": "eviction", "message": message, "pods": [self.pod]})


class PodRules:
    def __init__(self, cloud, api):
        self._cloud, self._api = cloud, api
        self._lock = threading.Lock()
        self._pods = {}  # by workload, then by uid
        self._ready_before = {}  # by workload, from an eviction until as many are Ready again
        self._unsucceeded = defaultdict(list)  # evictions, by workload
        self._successors = {}  # evictions, by the uid of a successor that has no node yet

    def see(self, pod, deleted):
        metadata = pod["metadata"]
        owner = next((found for found in metadata.get("ownerReferences", ()) if found.get("controller")), None)
        if not owner:
            return
        uid, workload = metadata["uid"], owner["uid"]
        with self._lock:
            siblings = self._pods.setdefault(workload, {})
            before, siblings[uid] = siblings.get(uid), pod
            if deleted:
                del siblings[uid]
            if not before and self._unsucceeded.get(workload):
                self._successors[uid] = self._unsucceeded[workload].pop(0)
            self._follow_successor(pod, deleted)
            if workload in self._ready_before and _serving(siblings) >= self._ready_before[workload]:
                del self._ready_before[workload]
            leaves = before and not _is_leaving(before) and (deleted or _is_leaving(pod))
            if leaves and self._cloud.settings.watch_pod_rules and (eviction := self._chosen_eviction(pod)):
                self._unsucceeded[workload].append(eviction)
                if is_ready(before) and owner["kind"] in _REPLICATED:
                    with unless_refused():
                        self._judge_rule_9(eviction, pod, owner, _serving(siblings))

    def _chosen_eviction(self, pod):
        """None unless the pod was evicted, from a node with no notice that no other is removing."""
        if "EvictionByEvictionAPI" not in {found.get("reason") for found in pod["status"].get("conditions", ())}:
            return None
        node, metadata = pod["spec"].get("nodeName"), pod["metadata"]
        instances = [i for region in list(self._cloud.regions.values()) for i in list(region.instances.values())]
        instance = next((instance for instance in instances if instance.host_name == node), None)
        if not instance or instance.reclaim_at is not None or instance.cordoned_by_eks:
            return None
        with unless_refused():
            taints = self._api.get(f"/api/v1/nodes/{node}")["spec"].get("taints", ())
            if any(taint["key"] == "ToBeDeletedByClusterAutoscaler" for taint in taints):
                return None
        return Eviction(f"{metadata['namespace']}/{metadata['name']}", instance, self._cloud.violations)

    def _judge_rule_9(self, eviction, pod, owner, serving):
        scope, labels = f"namespaces/{pod['metadata']['namespace']}", pod["metadata"].get("labels", {})
        budgets = [found["spec"] for found in self._api.items(f"/apis/policy/v1/{scope}/poddisruptionbudgets")]
        if any("selector" in budget and matches(budget["selector"], labels) for budget in budgets):
            return
        path = f"/apis/apps/v1/{scope}/{_REPLICATED[owner['kind']]}/{owner['name']}"
        replicas = self._api.get(path)["spec"]["replicas"]
        if serving + 1 < min(replicas, self._ready_before.get(owner["uid"], 0)):
            eviction.report(9, "while another evicted pod of its workload was still down")
        elif replicas > 1 and not serving:
            eviction.report(9, f"and was the last running pod of {replicas}")
        self._ready_before.setdefault(owner["uid"], serving + 1)

    def _follow_successor(self, pod, deleted):
        uid = pod["metadata"]["uid"]
        if deleted or pod["spec"].get("nodeName"):
            self._successors.pop(uid, None)
        elif (eviction := self._successors.get(uid)) and is_unschedulable(pod):
            eviction.stuck_since = eviction.stuck_since or time.monotonic()

    def judge_rule_8(self):
        with self._lock:
            for uid, eviction in list(self._successors.items()):
                if eviction.stuck_since and time.monotonic() > eviction.stuck_since + STUCK_SECONDS:
                    eviction.report(8, f"and its successor found no node for {STUCK_SECONDS} s")
                    del self._successors[uid]

    def await_verdicts(self):
        """So that a test which ends just after an eviction still hears of it."""
        deadline = time.monotonic() + 2 * STUCK_SECONDS
        while self._successors and time.monotonic() < deadline:
            time.sleep(0.05)


def _is_leaving(pod):
    return "deletionTimestamp" in pod["metadata"]


def _serving(pods):
    return sum(is_ready(pod) and not _is_leaving(pod) for pod in pods.values())
