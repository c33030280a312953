"""Why no node comes for the pods that wait."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..._autoscaler import flags, tag_keys
from ..._autoscaler.placement import fits, label_demands, lasting_taints
from ..._autoscaler.quantities import quantity
from ..._core.findings import Finding, FindingKind
from ..._kube.client import Json, condition
from ..common import script, some
from ..kubectl import edit_note
from . import shapes
from .discovery import Discovery
from .groups import roomier
from .scene import Group, Scene

AT_MAXIMUM = FindingKind("group_at_maximum", "warning", "Pods wait, and each group that could take them is full.")
NODE_LIMIT = FindingKind("node_limit_reached", "warning", "Pods wait, and the cluster is at `--max-nodes-total`.")
FITS_NO_GROUP = FindingKind("pod_fits_no_group", "warning", "No group's nodes suit a pod's selector, taints or size.")
PODS_PENDING = FindingKind("pods_pending", "info", "Pods wait, and a group that suits them has room to grow.")

_EXPENDABLE_BELOW = -10


def unschedulable(pods: Iterable[Json]) -> list[Json]:
    """The pending pods for which the autoscaler would add a node."""
    return [
        pod
        for pod in pods
        if condition(pod, "PodScheduled").get("reason") == "Unschedulable"
        and pod["spec"].get("priority", 0) >= _EXPENDABLE_BELOW
        and not _is_daemon(pod)
    ]


def selected_labels(pods: Iterable[Json]) -> set[str]:
    choices = (demands for pod in pods if not _is_daemon(pod) for demands in label_demands(pod["spec"]))
    return {demand["key"] for demands in choices for demand in demands}


def _is_daemon(pod: Json) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", ()))


def check_pending(
    scene: Scene, discoveries: Sequence[Discovery], groups: Sequence[Group], pods: Sequence[Json]
) -> Iterator[Finding]:
    full = {group.name for group in groups if group.raw["DesiredCapacity"] >= _maximum(group, discoveries)}
    blocked: dict[str, list[Json]] = defaultdict(list)
    homeless, hopeful = [], []
    by_controller: dict[str, set[str]] = {}  # a thousand replicas ask the same question
    for pod in pods:
        controller = (pod["metadata"].get("ownerReferences") or [pod["metadata"]])[0]["uid"]
        if controller not in by_controller:
            by_controller[controller] = {group.name for group in groups if _suits(group, pod["spec"])}
        suited = by_controller[controller]
        if not suited:
            homeless.append(pod)
        elif suited <= full:
            for name in suited:
                blocked[name].append(pod)
        else:
            hopeful.append(pod)
    for group in groups:
        if group.name in blocked:
            yield _at_maximum(scene, discoveries, group, blocked[group.name])
    yield from _check_homeless(scene, groups, homeless)
    if hopeful:
        yield _check_hopeful(scene, discoveries, hopeful)


def _names(pods: Iterable[Json]) -> str:
    return some(f"{pod['metadata']['namespace']}/{pod['metadata']['name']}" for pod in pods)


def _describe(scene: Scene, pod: Json) -> str:
    return scene.kubectl("-n", pod["metadata"]["namespace"], "describe", "pod", pod["metadata"]["name"])


def _maximum(group: Group, discoveries: Sequence[Discovery]) -> int:
    return min(
        [group.raw["MaxSize"], *(each.listed[group.name][1] for each in discoveries if group.name in each.listed)]
    )


def _suits(group: Group, spec: Json) -> bool:
    """As the autoscaler does: by a node of the group if it has one, else by its tags."""
    if not group.nodes:
        labels = shapes.under(tag_keys.LABEL, group.tags)
        return group.is_eks_managed or fits(spec, labels, shapes.tagged_taints(group), shapes.is_platform_label)
    requests: dict[str, float] = defaultdict(float)
    for container in spec["containers"]:
        for resource, amount in container.get("resources", {}).get("requests", {}).items():
            requests[resource] += quantity(amount)
    return any(
        fits(spec, node["metadata"]["labels"], lasting_taints(node))
        and all(
            quantity(node["status"].get("allocatable", {}).get(name, "0")) >= need for name, need in requests.items()
        )
        for node in {
            node["metadata"]["labels"].get("topology.kubernetes.io/zone"): node for node in group.nodes
        }.values()
    )


def _at_maximum(scene: Scene, discoveries: Sequence[Discovery], group: Group, pods: Sequence[Json]) -> Finding:
    most = _maximum(group, discoveries)
    larger = max(roomier(max(most, group.raw["DesiredCapacity"])), group.raw["MaxSize"])
    fixes = [scene.cli.on_group("update-auto-scaling-group", group.name, max_size=larger)]
    fixes += [
        each.relisting(scene, group.name, (each.listed[group.name][0], larger))
        for each in discoveries
        if group.name in each.listed
    ]
    cause = f"It is at its maximum of {most} while these pods, which it could take, are pending: {_names(pods)}."
    if group.is_eks_managed:
        cause += " EKS manages it, so raise the maximum of its node group too."
    return AT_MAXIMUM.about(group.subject, cause, script(*fixes))


def _check_homeless(scene: Scene, groups: Sequence[Group], pods: Sequence[Json]) -> Iterator[Finding]:
    """A group at 0 whose tags tell of no label may well be the one that a pod's selector is meant for."""
    blank = [group for group in groups if not group.nodes and not shapes.under(tag_keys.LABEL, group.tags)]
    by_selector: dict[tuple[tuple[str, str], ...], list[Json]] = defaultdict(list)
    for pod in pods:
        asked = {one["key"]: one["values"][0] for one in label_demands(pod["spec"])[0] if one["operator"] == "In"}
        by_selector[tuple(sorted(pair for pair in asked.items() if not shapes.is_platform_label(pair[0])))].append(pod)
    for labels, alike in by_selector.items():
        if labels and blank:
            evidence = (
                f"{_names(alike)} waits for labels that no group is known to have. Tag this group only if its nodes "
                "do get them: else it would grow in vain, and the pod's selector is what to check."
            )
            for group in blank:
                yield shapes.template_finding(scene, group, {tag_keys.LABEL + k: v for k, v in labels}, evidence)
        else:
            said = condition(alike[0], "PodScheduled").get("message", "")
            cause = f"A new node of no autoscaled group could run them. The scheduler says: {said}"
            yield FITS_NO_GROUP.about(f"Pods {_names(alike)}", cause, _describe(scene, alike[0]))


def _check_hopeful(scene: Scene, discoveries: Sequence[Discovery], pods: Sequence[Json]) -> Finding:
    for found in (discovery.installation for discovery in discoveries):
        limit = flags.last(found.flags, "max-nodes-total")
        if limit.isdecimal() and 0 < int(limit) <= len(scene.nodes):
            cause = f"There are {len(scene.nodes)} nodes and it allows {limit}, so {_names(pods)} must wait."
            fix = scene.kubectl.set_flag(found, "max-nodes-total", [str(roomier(len(scene.nodes)))])
            return NODE_LIMIT.about(found.subject, cause + edit_note(found), fix)
    cause = "A group that suits them has room, so a node should come. If none does, the pod's events say why."
    return PODS_PENDING.about(f"Pods {_names(pods)}", cause, _describe(scene, pods[0]))
