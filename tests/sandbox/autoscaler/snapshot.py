"""What one scan reads from Kubernetes."""

from collections import defaultdict
from dataclasses import dataclass

from tests.sandbox.autoscaler.fit import Host, Pod
from tests.sandbox.kube.api import is_unschedulable


@dataclass
class Snapshot:
    hosts: list
    unschedulable: list


def take(api, priority_cutoff):
    """Expendable pods are left out: they neither get a node nor keep one."""
    pods = [
        Pod(pod["metadata"], pod["spec"], pod["status"])
        for pod in api.items("/api/v1/pods", fieldSelector="status.phase!=Succeeded,status.phase!=Failed")
        if pod["spec"].get("priority", 0) >= priority_cutoff
    ]
    _add_volume_terms(api, pods)
    by_node = defaultdict(list)
    for pod in pods:
        by_node[pod.spec.get("nodeName")].append(pod)
    hosts = [Host.of(node, by_node[node["metadata"]["name"]]) for node in api.items("/api/v1/nodes")]
    return Snapshot(hosts, [pod for pod in by_node[None] if _needs_a_node(pod)])


def _needs_a_node(pod):
    waits_for_preemption = "nominatedNodeName" in pod.status
    return is_unschedulable(vars(pod)) and not (
        waits_for_preemption or pod.belongs_to_its_node or "deletionTimestamp" in pod.metadata
    )


def _add_volume_terms(api, pods):
    claims = [
        (pod, (pod.metadata["namespace"], volume["persistentVolumeClaim"]["claimName"]))
        for pod in pods
        for volume in pod.spec.get("volumes", ())
        if "persistentVolumeClaim" in volume
    ]
    volumes = [volume["spec"] for volume in api.items("/api/v1/persistentvolumes")] if claims else []
    terms = {
        (volume["claimRef"]["namespace"], volume["claimRef"]["name"]): volume["nodeAffinity"]["required"]
        for volume in volumes
        if volume.keys() >= {"claimRef", "nodeAffinity"}
    }
    for pod, claim in claims:
        if claim in terms:
            pod.volume_terms.append(terms[claim]["nodeSelectorTerms"])
