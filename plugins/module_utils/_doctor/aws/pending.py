"""Why no node comes for the pods that wait."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._autoscaler import flags, tag_keys
from ..._autoscaler.discovery import Discovery
from ..._autoscaler.node_template import tagged_labels
from ..._core.findings import Finding, FindingKind
from ..._kube.client import Json, condition
from ..._scheduling.cluster import Cluster
from ..._scheduling.model import NODE_NAME, Pod, Template
from ..._scheduling.placement import Misfit
from ..._scheduling.reader import read_pod
from ..._scheduling.scale_up import nodes_needed
from ..._scheduling.verdicts import Cause
from ..common import script, some
from ..kubectl import edit_note
from . import shapes
from .discovery import relisting
from .groups import roomier
from .scene import Group, Scene

AT_MAXIMUM = FindingKind("group_at_maximum", "warning", "Pods wait, and each group that could take them is full.")
NODE_LIMIT = FindingKind("node_limit_reached", "warning", "Pods wait, and the cluster is at `--max-nodes-total`.")
FITS_NO_GROUP = FindingKind(
    "pod_fits_no_group", "warning", "No group's nodes suit a pod's selector, taints, size, volumes or affinity."
)
PODS_PENDING = FindingKind("pods_pending", "info", "Pods wait, and a group that suits them has room to grow.")

_EXPENDABLE_BELOW = -10
_GROUPS_TO_EXPLAIN = 3


@dataclass(frozen=True)
class Demand:
    waiting: Mapping[Pod, str]
    """With what the scheduler says of each."""
    cluster: Cluster
    next_nodes: Mapping[str, Sequence[Template]]
    """By group."""

    def refusals(self, pod: Pod) -> dict[str, Misfit]:
        """By group. One of which that is unknown may yet take the pod."""
        needs = {name: nodes_needed([pod], kinds, cluster=self.cluster) for name, kinds in self.next_nodes.items()}
        return {name: need.refused[0] for name, need in needs.items() if need.refused}


def unschedulable(pending: Iterable[Json]) -> dict[Pod, str]:
    """The pods for which the autoscaler would add a node, with what the scheduler says of each."""
    said = ((read_pod(raw), condition(raw, "PodScheduled").get("message", "")) for raw in pending)
    return {
        pod: message
        for pod, message in said
        if pod.unschedulable and pod.priority >= _EXPENDABLE_BELOW and not pod.is_daemon
    }


def selected_labels(pods: Iterable[Pod]) -> set[str]:
    return {key for pod in pods if not pod.is_daemon for key in pod.spec.node_selector.keys}


def check_pending(
    scene: Scene, discoveries: Sequence[Discovery], groups: Sequence[Group], demand: Demand
) -> Iterator[Finding]:
    full = {group.name for group in groups if group.raw["DesiredCapacity"] >= _maximum(group, discoveries)}
    blocked: dict[str, list[Pod]] = defaultdict(list)
    homeless, hopeful = {}, []
    answers: dict[object, dict[str, Misfit]] = {}
    for pod in demand.waiting:
        question = pod.owner or pod.ref, pod.spec, pod.claims  # a thousand replicas ask the same one
        if question not in answers:
            answers[question] = demand.refusals(pod)
        suited = demand.next_nodes.keys() - answers[question].keys()
        if not suited:
            homeless[pod] = answers[question]
        elif suited <= full:
            for name in suited:
                blocked[name].append(pod)
        else:
            hopeful.append(pod)
    for group in groups:
        if group.name in blocked:
            yield _at_maximum(scene, discoveries, group, blocked[group.name])
    yield from _check_homeless(scene, groups, homeless, demand.waiting)
    if hopeful:
        yield _check_hopeful(scene, discoveries, hopeful)


def _names(pods: Iterable[Pod]) -> str:
    return some(pod.ref for pod in pods)


def _describe(scene: Scene, pod: Pod) -> str:
    return scene.kubectl("-n", pod.namespace, "describe", "pod", pod.name)


def _maximum(group: Group, discoveries: Sequence[Discovery]) -> int:
    return min(
        [group.raw["MaxSize"], *(each.listed[group.name][1] for each in discoveries if group.name in each.listed)]
    )


def _at_maximum(scene: Scene, discoveries: Sequence[Discovery], group: Group, pods: Sequence[Pod]) -> Finding:
    most = _maximum(group, discoveries)
    larger = max(roomier(max(most, group.raw["DesiredCapacity"])), group.raw["MaxSize"])
    fixes = [scene.cli.on_group("update-auto-scaling-group", group.name, max_size=larger)]
    fixes += [
        relisting(scene, each, group.name, (each.listed[group.name][0], larger))
        for each in discoveries
        if group.name in each.listed
    ]
    cause = f"It is at its maximum of {most} while these pods, which it could take, are pending: {_names(pods)}."
    if group.is_eks_managed:
        cause += " EKS manages it, so raise the maximum of its node group too."
    return AT_MAXIMUM.about(group.subject, cause, script(*fixes))


def _check_homeless(
    scene: Scene, groups: Sequence[Group], refusals: Mapping[Pod, Mapping[str, Misfit]], said: Mapping[Pod, str]
) -> Iterator[Finding]:
    """A group at 0 whose tags tell of no label may well be the one that a pod's selector is meant for."""
    blank = [group for group in groups if not group.nodes and not tagged_labels(group.tags)]
    by_trouble: dict[tuple[tuple[tuple[str, str], ...], Cause | None], list[Pod]] = defaultdict(list)
    for pod, by_group in refusals.items():
        labels = _own_labels_asked(pod) if blank else ()
        by_trouble[labels, None if labels else _nearest_first(by_group)[0][1].cause].append(pod)
    for (labels, _), alike in by_trouble.items():
        if labels:
            evidence = (
                f"{_names(alike)} waits for labels that no group is known to have. Tag this group only if its nodes "
                "do get them: else it would grow in vain, and the pod's selector is what to check."
            )
            for group in blank:
                yield shapes.template_finding(scene, group, {tag_keys.LABEL + k: v for k, v in labels}, evidence)
        else:
            nearest = _nearest_first(refusals[alike[0]])[:_GROUPS_TO_EXPLAIN]
            reasons = "".join(f" Group {name}: {misfit}." for name, misfit in nearest)
            cause = f"A new node of no autoscaled group could run them.{reasons} The scheduler says: {said[alike[0]]}"
            yield FITS_NO_GROUP.about(f"Pods {_names(alike)}", cause, _describe(scene, alike[0]))


def _own_labels_asked(pod: Pod) -> tuple[tuple[str, str], ...]:
    """Labels that would meet the first term of its selector, without those that the platform sets."""
    asked = {one.key: one.values[0] for term in pod.spec.node_selector.terms[:1] for one in term.indexable}
    return tuple(
        sorted(pair for pair in asked.items() if pair[0] != NODE_NAME and not shapes.is_platform_label(pair[0]))
    )


def _nearest_first(refusals: Mapping[str, Misfit]) -> list[tuple[str, Misfit]]:
    return sorted(refusals.items(), key=lambda each: -each[1].cause.nearness)


def _check_hopeful(scene: Scene, discoveries: Sequence[Discovery], pods: Sequence[Pod]) -> Finding:
    for found in (discovery.installation for discovery in discoveries):
        limit = flags.last(found.flags, "max-nodes-total")
        if limit.isdecimal() and 0 < int(limit) <= len(scene.nodes):
            cause = f"There are {len(scene.nodes)} nodes and it allows {limit}, so {_names(pods)} must wait."
            fix = scene.kubectl.set_flag(found, "max-nodes-total", [str(roomier(len(scene.nodes)))])
            return NODE_LIMIT.about(found.subject, cause + edit_note(found), fix)
    cause = "A group that suits them has room, so a node should come. If none does, the pod's events say why."
    return PODS_PENDING.about(f"Pods {_names(pods)}", cause, _describe(scene, pods[0]))
