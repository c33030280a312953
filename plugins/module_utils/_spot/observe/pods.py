"""Reads a node's pods and their disruption budgets as the eviction API will."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

from ..._core.times import moment_or
from ..._core.values import word
from ..._kube.client import Json, condition
from ..._scheduling.reader import read_selector, read_tolerations
from ..model.keys import ALLOW_UNKNOWN_FIT
from ..model.node import DEFAULT_GRACE, Pod
from ..model.workloads import Controller, Replica

_OPT_OUTS = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}


def must_leave(pod: Json) -> bool:
    """DaemonSets' pods and mirror pods belong to the node, and finished pods run nothing."""
    metadata = pod["metadata"]
    owners = metadata.get("ownerReferences", ())
    return not (
        pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        or "kubernetes.io/config.mirror" in metadata.get("annotations", {})
        or any(owner["kind"] == "DaemonSet" and owner.get("controller") for owner in owners)
    )


def read_pod(pod: Json, budgets: Sequence[Json], *, is_runner: bool) -> Pod:
    """`budgets` are those of the pod's namespace."""
    metadata = pod["metadata"]
    annotations = metadata.get("annotations", {})
    terminating = "deletionTimestamp" in metadata
    opt_outs = [f"{key}={value}" for key, value in _OPT_OUTS.items() if word(annotations.get(key)) == value]
    opted_out = bool(opt_outs) and not terminating and not is_runner
    labels = metadata.get("labels", {})
    covering = [each for each in budgets if read_selector(each["spec"].get("selector")).matches(labels)]
    if terminating:
        # The timestamp is the end of its grace period.
        blocker, since = "is still terminating", moment_or(metadata["deletionTimestamp"], 0)
    elif opted_out:
        blocker, since = f"is annotated {opt_outs[0]}", 0.0
    else:
        blocker, since = _budget_blocker(pod, covering)
    spec = pod.get("spec", {})
    return Pod(
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        terminating=terminating,
        is_runner=is_runner,
        opted_out=opted_out,
        blocker=blocker,
        blocked_since=since,
        created=moment_or(metadata.get("creationTimestamp"), 0),
        workload_digest=_workload_digest(metadata, covering),
        tolerations=read_tolerations(spec.get("tolerations")),
        workload=workload_of(pod),
        has_budget=bool(covering),
        has_claims=any("persistentVolumeClaim" in volume for volume in spec.get("volumes", ())),
        grace=spec.get("terminationGracePeriodSeconds", DEFAULT_GRACE),
        allows_unknown_fit=word(annotations.get(ALLOW_UNKNOWN_FIT)) in ("true", "yes", "on", "1"),
    )


def workload_of(pod: Json) -> str:
    """Empty for a pod that nothing replaces, or that belongs to its node. A Deployment's ReplicaSets count as one."""
    metadata = pod["metadata"]
    owner = _owner(metadata)
    if not owner or owner["kind"] in ("DaemonSet", "Node"):
        return ""
    labels = metadata.get("labels", {})
    revision = labels.get("pod-template-hash") or labels.get("rollouts-pod-template-hash")
    return f"{owner['kind']} {metadata['namespace']}/{owner['name'].removesuffix(f'-{revision}')}"


def read_replica(pod: Json) -> Replica:
    metadata, ready = pod["metadata"], condition(pod, "Ready")
    created = moment_or(metadata.get("creationTimestamp"), 0)
    since = moment_or(ready.get("lastTransitionTime"), created)
    if terminating := "deletionTimestamp" in metadata:
        since = moment_or(metadata["deletionTimestamp"], 0) - metadata.get("deletionGracePeriodSeconds", 0)
    running = ready.get("status") == "True" and not terminating
    owner, has_node = _owner(metadata).get("uid", ""), bool(pod["spec"].get("nodeName"))
    return Replica(metadata["uid"], metadata["name"], running, since, created, terminating, owner, has_node)


def read_controllers(deployments: Iterable[Json], stateful_sets: Iterable[Json]) -> dict[str, Controller]:
    """By workload."""
    return {
        f"{kind} {each['metadata']['namespace']}/{each['metadata']['name']}": Controller(
            each["spec"].get("replicas", 1),
            in_order=kind == "StatefulSet" and each["spec"].get("podManagementPolicy") != "Parallel",
        )
        for kind, listed in (("ReplicaSet", deployments), ("StatefulSet", stateful_sets))
        for each in listed
    }


def _owner(metadata: Json) -> Json:
    return next((each for each in metadata.get("ownerReferences", ()) if each.get("controller")), {})


def _workload_digest(metadata: Json, covering: Sequence[Json]) -> str:
    uid = next(iter(metadata.get("ownerReferences", ())), metadata)["uid"]
    terms = [(budget["spec"], budget.get("status", {}).get("expectedPods")) for budget in covering]
    return hashlib.sha256(f"{uid} {terms}".encode()).hexdigest()[:8]


def _budget_blocker(pod: Json, covering: Sequence[Json]) -> tuple[str, float]:
    if not covering or pod.get("status", {}).get("phase") == "Pending":
        return "", 0
    names = " and ".join(budget["metadata"]["name"] for budget in covering)
    if len(covering) > 1:
        return f"is under more than one disruption budget ({names}), which Kubernetes refuses to evict", 0

    budget = covering[0]
    status = budget.get("status", {})
    healthy, needed = status.get("currentHealthy", 0), status.get("desiredHealthy", 0)
    if status.get("disruptionsAllowed", 0) > 0:
        return "", 0
    ready = condition(pod, "Ready").get("status") == "True"
    if not ready and (budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow" or healthy >= needed > 0):
        return "", 0
    blocker = (
        f"is held by the disruption budget {names}, which allows no disruption ({healthy} healthy, {needed} needed)"
    )
    if needed >= healthy >= status.get("expectedPods", 0) > 0:
        return blocker, 0  # all its pods are healthy, so waiting will not help
    changed = condition(budget, "DisruptionAllowed").get("lastTransitionTime")
    return blocker, moment_or(changed or budget["metadata"].get("creationTimestamp"), 0)
