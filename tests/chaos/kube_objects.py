"""The world's nodes, pods, budgets and autoscaler, in the shapes of the API server's replies."""

import functools

from tests.chaos import autoscaler
from tests.chaos.group import stamp

NAMESPACE, GROUP_LABEL = "shop", "example.com/group"
CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
# It covers the pods of a node that a budget holds.
STRICT_BUDGET = {
    "metadata": {"namespace": NAMESPACE, "name": "strict"},
    "spec": {"selector": {"matchLabels": {"held": "budget"}}},
    "status": {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1},
}
_AUTOSCALER_FLAGS = [
    "--cloud-provider=aws",
    f"--node-group-auto-discovery=asg:tag={','.join(autoscaler.DISCOVERY_TAGS)}",
    f"--scale-down-unneeded-time={autoscaler.UNNEEDED_FOR}s",
    f"--scale-down-delay-after-add={autoscaler.UNNEEDED_FOR}s",
]
_AUTOSCALER_CONTAINER = {
    "name": "cluster-autoscaler",
    "image": "registry.k8s.io/autoscaling/cluster-autoscaler:v1.30.7",
    "command": ["./cluster-autoscaler", *_AUTOSCALER_FLAGS],
}
AUTOSCALER_DEPLOYMENT = {
    "metadata": {"namespace": "kube-system", "name": "cluster-autoscaler"},
    "spec": {
        "replicas": 1,
        "selector": {"matchLabels": {"app": "cluster-autoscaler"}},
        "template": {"spec": {"containers": [_AUTOSCALER_CONTAINER]}},
    },
    "status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1},
}
_stamp = functools.lru_cache(maxsize=1000)(stamp)


def _amounts(resources):
    return {"cpu": f"{resources.millicpus}m", "memory": f"{resources.mebibytes}Mi"}


def node(each):
    labels = {
        "kubernetes.io/hostname": each.id,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": each.type.name,
        "topology.kubernetes.io/region": each.zone[:-1],
        "topology.kubernetes.io/zone": each.zone,
        GROUP_LABEL: each.group.family.name,
    }
    allocatable = each.type.allocatable
    return {
        "metadata": {
            "name": each.id,
            "resourceVersion": str(each.version),
            "creationTimestamp": _stamp(each.launched),
            "annotations": dict(each.annotations),
            "labels": labels | each.labels,
        },
        "spec": {
            "providerID": f"aws:///{each.zone}/{each.id}",
            "unschedulable": each.unschedulable,
            "taints": [*each.taints, *[CORDON_TAINT] * each.unschedulable],
        },
        "status": {
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": _stamp(each.joined_at)}],
            "allocatable": _amounts(allocatable) | {"pods": str(allocatable.pods)},
            "capacity": {
                "cpu": str(2 * each.type.size),
                "memory": f"{7680 * each.type.size}Mi",
                "pods": str(allocatable.pods),
            },
        },
    }


def kind_of(workload):
    return "StatefulSet" if workload.stateful else "ReplicaSet"


def pod(each, now):
    workload = each.workload
    owner = {"apiVersion": "apps/v1", "kind": kind_of(workload), "name": workload.name, "uid": workload.name}
    metadata = {
        "namespace": NAMESPACE,
        "name": each.name,
        "uid": each.uid,
        "creationTimestamp": _stamp(each.created),
        "labels": {"app": workload.name, "held": each.node.held_by if each.node else ""},
        "ownerReferences": [owner | {"controller": True}],
    }
    if each.gone_at:
        metadata["deletionTimestamp"] = _stamp(each.gone_at)
    spec = {
        "containers": [{"name": "main", "resources": {"requests": _amounts(workload.request)}}],
        "priority": workload.priority,
        "schedulerName": "default-scheduler",
        "terminationGracePeriodSeconds": 30,
    }
    if workload.group:
        spec["nodeSelector"] = {GROUP_LABEL: workload.group.name}
    if workload.zone:
        spec["nodeSelector"] = spec.get("nodeSelector", {}) | {"topology.kubernetes.io/zone": workload.zone}
    if workload.lost_claim:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "lost"}}]
    if each.node:
        spec["nodeName"] = each.node.id
    return {"metadata": metadata, "spec": spec, "status": {"phase": phase(each, now), "conditions": _state(each, now)}}


def phase(each, now):
    """A pod spends the first half of its start-up on its image, and the rest on getting Ready."""
    return "Running" if each.node and now >= each.placed_at + each.workload.startup / 2 else "Pending"


def _state(each, now):
    if not each.node:
        refusal = {"reason": "Unschedulable", "message": "no node is available"}
        return [{"type": "PodScheduled", "status": "False", "lastTransitionTime": _stamp(each.created), **refusal}]
    ready = now >= (ready_at := each.placed_at + each.workload.startup) and not each.crashes
    return [
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": _stamp(each.placed_at)},
        {"type": "Ready", "status": str(ready), "lastTransitionTime": _stamp(ready_at if ready else each.placed_at)},
    ]


def controller(workload, now):
    return {
        "metadata": {"namespace": NAMESPACE, "name": workload.name, "uid": workload.name},
        "spec": {
            "replicas": workload.replicas,
            "selector": {"matchLabels": {"app": workload.name}},
            "template": {"spec": {"containers": [{"name": "main", "image": "shop"}]}},
            **(
                {"podManagementPolicy": "OrderedReady" if workload.in_order else "Parallel"}
                if workload.stateful
                else {}
            ),
        },
        "status": {"replicas": len(workload.active), "readyReplicas": len(workload.ready(now))},
    }


def disruptions_allowed(workload, now):
    return max(0, len(workload.ready(now)) - workload.replicas + 1)


def budget(workload, now):
    allowed = disruptions_allowed(workload, now)
    since = min((each.created for each in workload.active if not each.is_ready(now)), default=now)
    allowing = {"type": "DisruptionAllowed", "status": str(bool(allowed)), "lastTransitionTime": _stamp(since)}
    return {
        "metadata": {"namespace": NAMESPACE, "name": workload.name},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": workload.name}}},
        "status": {
            "currentHealthy": len(workload.ready(now)),
            "desiredHealthy": max(0, workload.replicas - 1),
            "expectedPods": workload.replicas,
            "disruptionsAllowed": allowed,
            "conditions": [allowing],
        },
    }


def autoscaler_status(world):
    written = stamp(world.now).replace("T", " ").replace("Z", " +0000 UTC")
    lines = [f"time: {written}", "autoscalerStatus: Running", "clusterWide:", "  health:", "    status: Healthy"]
    lines.append("nodeGroups:")
    for group, record in world.autoscaler.records.items():
        lines += [f"- name: {group.name}", "  health:", "    status: Healthy"]
        lines += [f"    cloudProviderTarget: {record.size}", f"    minSize: {group.minimum}"]
        lines += [f"    maxSize: {record.maximum}", "  scaleUp:"]
        if failure := world.autoscaler.backing_off(group):
            code = "cloudProviderError" if failure == autoscaler.MAXIMUM_LOWERED else "placeholder-cannot-be-fulfilled"
            lines += ["    status: Backoff", "    backoffInfo:", f"      errorCode: {code}"]
        else:
            lines.append(f"    status: {'InProgress' if record.size > group.ready else 'NoActivity'}")
    metadata = {"namespace": "kube-system", "name": "cluster-autoscaler-status"}
    return {"metadata": metadata, "data": {"status": "\n".join([*lines, ""])}}
