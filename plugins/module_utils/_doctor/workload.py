"""Checks of an installed cluster-autoscaler that hold for every provider: its pod, version and Kubernetes rights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from .._autoscaler import rbac, versions
from .._autoscaler.installed import Installation, pods_of
from .._autoscaler.quantities import quantity
from .._autoscaler.rollout import is_ready, why_not_running
from .._core.findings import Finding, FindingKind
from .._kube.apply import binding, collection_path, manifest
from .._kube.client import Json, Kube
from .common import Examination, script, some
from .kubectl import Kubectl, edit_note
from .status import check_status

SCALED_TO_ZERO = FindingKind("autoscaler_scaled_to_zero", "error", "The autoscaler's Deployment has no replicas.")
NOT_RUNNING = FindingKind("autoscaler_not_running", "error", "No pod of the autoscaler is ready.")
ROLLOUT_STUCK = FindingKind("autoscaler_rollout_stuck", "warning", "An old pod runs, but the new one does not start.")
OUT_OF_MEMORY = FindingKind("autoscaler_out_of_memory", "error", "The autoscaler was killed at its memory limit.")
ACCOUNT_MISSING = FindingKind("service_account_missing", "error", "The pod's service account does not exist.")
VERSION_SKEW = FindingKind("version_skew", "warning", "The image's minor version is not the cluster's.")
VERSION_UNKNOWN = FindingKind("version_unknown", "info", "The image's tag tells no version, so skew is not checked.")
RBAC_MISSING = FindingKind("rbac_missing", "error", "The service account lacks a right that this release needs.")
PRIORITIES_MISSING = FindingKind("priorities_missing", "warning", "The priority expander is on, without its ConfigMap.")


@dataclass(frozen=True)
class Workload:
    """`pods` is empty, and `service_account` too, where there are none or they could not be read."""

    installation: Installation
    pods: Sequence[Json]
    service_account: Json


def examine_workload(exam: Examination, kube: Kube, kubectl: Kubectl, found: Installation) -> Workload:
    """Adds its findings to `exam`, and returns what a provider's own checks go on with."""
    if not found.replicas:
        fix = kubectl.on(found, "scale", "--replicas=1")
        exam.add([SCALED_TO_ZERO.about(found.subject, "It is scaled to 0 replicas, so nothing scales.", fix)])
        return Workload(found, (), {})

    def get(kind: str, namespace: str, name: str) -> Json | None:
        path = f"{collection_path(kind, namespace)}/{name}"
        return exam.read(f"{kind} {namespace}/{name}", kubectl.who_am_i, lambda: kube.get(path) or {})

    account = get("ServiceAccount", found.namespace, found.service_account)
    pods = exam.read(f"Pods of {found.subject}", kubectl.who_am_i, lambda: pods_of(kube, found.deployment))
    if account == {}:
        fix = kubectl("-n", found.namespace, "create", "serviceaccount", found.service_account)
        cause = f"It runs as the service account {found.service_account}, which {found.namespace} does not have."
        exam.add([ACCOUNT_MISSING.about(found.subject, cause, script(fix, kubectl.on(found, "rollout restart")))])
    elif pods is not None:
        exam.add(_check_pods(found, pods, kubectl))

    minor = versions.cluster_minor(kube)
    exam.add(_check_version(found, minor, kubectl))
    release = versions.image_minor(found.container["image"]) or minor
    denied = exam.read(f"Rights of {found.subject}", kubectl.who_am_i, lambda: _denied_rights(kube, found, release))
    if denied:
        exam.add([_rights_finding(found, release, denied, kubectl)])

    namespace = found.state_namespace
    if rbac.uses_priorities(found.flags) and get("ConfigMap", namespace, rbac.PRIORITIES_CONFIG_MAP) == {}:
        cause = f"--expander has priority, but {namespace} has no ConfigMap {rbac.PRIORITIES_CONFIG_MAP}."
        create = ("create", "configmap", rbac.PRIORITIES_CONFIG_MAP, '--from-literal=priorities=0: [".*"]')
        exam.add([PRIORITIES_MISSING.about(found.subject, cause, kubectl("-n", namespace, *create))])
    ready = [pod for pod in pods or () if is_ready(pod)]
    if ready and (status := get("ConfigMap", namespace, rbac.status_config_map(found.flags))) is not None:
        exam.add(check_status(found, ready, status, kubectl))
    return Workload(found, pods or (), account or {})


def _check_pods(found: Installation, pods: Sequence[Json], kubectl: Kubectl) -> Iterator[Finding]:
    unready = [pod for pod in pods if not is_ready(pod)]
    limit = found.container.get("resources", {}).get("limits", {}).get("memory")
    if limit and any(_ran_out_of_memory(pod) for pod in unready):
        doubled = f"--limits=memory={round(quantity(limit) * 2 / 2**20)}Mi"
        fix = kubectl.on(found, "set resources", "-c", found.container["name"], doubled)
        yield OUT_OF_MEMORY.about(found.subject, f"Its pod was OOMKilled at {limit}.{edit_note(found)}", fix)
    elif len(unready) == len(pods):
        cause = f"No pod is ready: {why_not_running(found.deployment, pods)}."
        crashed = any(state.get("restartCount") for pod in pods for state in pod["status"].get("containerStatuses", ()))
        fix = kubectl.on(found, "logs", "--previous", "--tail=50") if crashed else kubectl.on(found, "describe")
        yield NOT_RUNNING.about(found.subject, cause, fix)
    elif {_revision(pod) for pod in unready} - {_revision(pod) for pod in pods if is_ready(pod)}:
        cause = f"An older pod still runs, and the new {why_not_running(found.deployment, pods)}.{edit_note(found)}"
        yield ROLLOUT_STUCK.about(found.subject, cause, kubectl.on(found, "rollout undo"))


def _revision(pod: Json) -> str:
    return str(pod["metadata"]["labels"].get("pod-template-hash"))


def _ran_out_of_memory(pod: Json) -> bool:
    states = (
        each.get(when, {}) for each in pod["status"].get("containerStatuses", ()) for when in ("state", "lastState")
    )
    return any(state.get("terminated", {}).get("reason") == "OOMKilled" for state in states)


def _check_version(found: Installation, minor: int, kubectl: Kubectl) -> Iterator[Finding]:
    image, tag = found.container["image"], versions.tag_for(minor)
    fix = kubectl.on(found, "set image", f"{found.container['name']}={versions.split_image(image)[0]}:{tag}")
    release = versions.image_minor(image)
    if release is None:
        cause = f"Not checked: {image} tells no version. Kubernetes 1.{minor} goes with {tag}.{edit_note(found)}"
        yield VERSION_UNKNOWN.about(found.subject, cause, fix)
    elif release != minor:
        cause = f"The image is for Kubernetes 1.{release} and the cluster runs 1.{minor}: use {tag}.{edit_note(found)}"
        yield VERSION_SKEW.about(found.subject, cause, fix)


def _denied_rights(kube: Kube, found: Installation, release: int) -> list[dict[str, str]]:
    """Asks by access review, which stores nothing."""
    scopes = {"": rbac.cluster_rules(release, found.flags), found.state_namespace: rbac.namespace_rules(found.flags)}
    who = {
        "user": f"system:serviceaccount:{found.namespace}:{found.service_account}",
        "groups": ["system:serviceaccounts", f"system:serviceaccounts:{found.namespace}", "system:authenticated"],
    }
    denied = []
    for namespace, rules in scopes.items():
        for rule in rules:
            # What it watches, it reads from its cache, and the stock roles do not always allow more.
            verbs = [verb for verb in rule["verbs"] if verb != "get" or rule["resources"] == ["nodes"] or namespace]
            for path, verb in product(rule["resources"], verbs):
                resource, _, subresource = path.partition("/")
                right = {"namespace": namespace, "group": rule["apiGroups"][0], "resource": resource, "verb": verb}
                right |= {"subresource": subresource, "name": "".join(rule.get("resourceNames", ()))}
                review = {"spec": {**who, "resourceAttributes": right}}
                if not kube.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]:
                    denied.append(right | {"resource": path})
    return denied


def _rights_finding(found: Installation, release: int, denied: Sequence[dict[str, str]], kubectl: Kubectl) -> Finding:
    """The fix adds a role of its own, which outlives an upgrade of the one that is there."""
    name, account = f"{found.namespace}-{found.name}-missing-rights", found.service_account
    whole = {"ClusterRole": rbac.cluster_rules(release, found.flags), "Role": rbac.namespace_rules(found.flags)}
    manifests = []
    for kind in sorted({"Role" if right["namespace"] else "ClusterRole" for right in denied}):
        role = manifest(kind, name, found.state_namespace, {}, rules=whole[kind])
        manifests += [role, binding(role, found.namespace, account)]
    rights = some((f"{right['verb']} {right['resource']}.{right['group']}".rstrip(".") for right in denied), 8)
    cause = (
        f"The service account {found.namespace}/{account} may not {rights}. The pod can look healthy and wait for ever."
    )
    return RBAC_MISSING.about(found.subject, cause, kubectl.apply(*manifests))
