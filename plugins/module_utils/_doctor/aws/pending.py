"""Whether a node comes for the pods that the scheduler found no place for, and if none does, why."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._autoscaler import tag_keys
from ..._autoscaler.node_template import tagged_resources
from ..._core.findings import Finding, FindingKind
from ..._scheduling.cluster import Cluster
from ..._scheduling.model import NODE_NAME, Pod
from ..._scheduling.placement import Misfit
from ..._scheduling.verdicts import Cause
from ..common import some
from ..kubectl import edit_note
from . import shapes
from .discovery import resizing
from .groups import roomier
from .idle.nodes import TOTALS, totals
from .pod_fixes import describe, names
from .prospects import Fits, NextNodes, Prospects, suited
from .scene import Group, Scaler, Scene, scalers_by_group

AT_MAXIMUM = FindingKind("group_at_maximum", "warning", "Pods wait, and each group that could take them is full.")
NODE_LIMIT = FindingKind(
    "node_limit_reached", "warning", "Pods wait at `--max-nodes-total`, `--cores-total` or `--memory-total`."
)
FITS_NO_GROUP = FindingKind(
    "pod_fits_no_group", "warning", "No group's nodes suit a pod's selector, taints, size, volumes or affinity."
)
FIT_UNKNOWN = FindingKind("pod_fit_unknown", "info", "Pods wait, and it is not sure that a new node would take them.")
BLOCKED = FindingKind(
    "pods_blocked", "info", "A group suits the pods that wait, but another finding stands in the way."
)
PODS_PENDING = FindingKind("pods_pending", "info", "Pods wait, and a group that suits them has room to grow.")

_GROUPS_TO_EXPLAIN = 3
_DISK = "ephemeral-storage"


def selected_labels(pods: Iterable[Pod]) -> set[str]:
    return {key for pod in pods if not pod.is_daemon for key in pod.spec.node_selector.keys}


@dataclass(frozen=True)
class PendingCheck:
    scene: Scene
    scalers: Sequence[Scaler]
    cluster: Cluster
    next_nodes: Mapping[str, NextNodes]
    faults: Mapping[str, Finding]
    """What keeps a group from growing, by its name; under the empty name, what keeps all."""
    said: Mapping[Pod, str]
    """By the scheduler."""

    @cached_property
    def _scalers(self) -> dict[str, Scaler]:
        return scalers_by_group(self.scalers)

    def findings(self, prospects: Prospects) -> Iterator[Finding]:
        full, faulty, doubtful = (defaultdict[str, list[Pod]](list) for _ in range(3))
        homeless = {}
        for pod, fits in prospects.left.items():
            scaled = [name for name in suited(fits) if name in self._scalers]
            sound = [name for name in scaled if name not in self.faults]
            if open_groups := [name for name in sound if name not in prospects.full]:
                doubtful[open_groups[0]].append(pod)
            elif scaled:
                for name in sound or scaled[:1]:
                    (full if sound else faulty)[name].append(pod)
            else:
                homeless[pod] = fits
        yield from (self._at_maximum(self.scene.group(name), pods) for name, pods in full.items())
        yield from (self._blocked(self.faults[name], pods) for name, pods in faulty.items())
        for name, pods in doubtful.items():
            yield from self._check_doubtful(self.scene.group(name), {pod: prospects.left[pod][name] for pod in pods})
        yield from self._check_homeless(homeless)
        if prospects.served:
            yield self._check_served(prospects.served)

    def _at_maximum(self, group: Group, pods: Sequence[Pod]) -> Finding:
        scaler = self._scalers[group.name]
        most, desired = scaler.bounds(group)[1], group.raw["DesiredCapacity"]
        state = "is at" if desired >= most else "will reach"
        cause = f"It {state} its maximum of {most} while these pods, which it could take, are pending: {names(pods)}."
        fix = resizing(self.scene, scaler, group, most=roomier(max(most, desired)))
        return AT_MAXIMUM.about(group.subject, cause, fix)

    def _blocked(self, fault: Finding, pods: Sequence[Pod]) -> Finding:
        cause = f"A new node could run them, but expect none until this is cured: {fault.code} of {fault.subject}."
        return BLOCKED.about(f"Pods {names(pods)}", cause, fault.fix)

    def _check_doubtful(self, group: Group, doubts: Mapping[Pod, Misfit | None]) -> Iterator[Finding]:
        knows_disk = group.nodes or _DISK in dict(tagged_resources(group.tags))
        by_cause = defaultdict(list)
        for pod, doubt in doubts.items():
            by_cause[None if not knows_disk and _DISK in dict(pod.spec.requests) else doubt and doubt.cause].append(pod)
        for cause, pods in by_cause.items():
            if cause is None:
                evidence = f"{names(pods)} asks for {_DISK}, which no tag tells of. Check the size against its disk."
                size = shapes.usable_disk(group) or max(dict(pod.spec.requests)[_DISK] for pod in pods)
                missing = {tag_keys.RESOURCE + _DISK: f"{math.ceil(size / 2**30)}Gi"}
                yield shapes.template_finding(self.scene, group, missing, evidence)
                continue
            text = f"A new node may not take them. Group {group.name}: {doubts[pods[0]]}."
            if cause is Cause.NEW_NODE and not group.nodes:
                text += " At size 0 the autoscaler knows only what the group's node-template tags tell."
            text += f" The scheduler says: {self.said[pods[0]]}"
            yield FIT_UNKNOWN.about(f"Pods {names(pods)}", text, describe(self.scene.kubectl, pods[0]))

    def _check_homeless(self, homeless: Mapping[Pod, Fits]) -> Iterator[Finding]:
        """A group at 0 whose tags tell of no label may well be the one that a pod's selector is meant for."""
        empty = (self.scene.group(name) for name in sorted(self._scalers) if not self.scene.group(name).nodes)
        blank = [group for group in empty if not group.is_eks_managed and not shapes.has_label_tags(group)]
        by_labels, by_cause = defaultdict(list), defaultdict(list)
        for pod, fits in homeless.items():
            left_out = next((name for name, misfit in fits.items() if not misfit and name in self.faults), "")
            if blank and not left_out and (labels := _own_labels_asked(pod)):
                by_labels[labels].append(pod)
            else:
                by_cause[left_out, self._nearest_first(fits)[0][1].cause].append(pod)
        for labels, alike in by_labels.items():
            evidence = (
                f"{names(alike)} waits for labels that no group is known to have. Tag this group only if its nodes "
                "do get them: else it would grow in vain, and the pod's selector is what to check."
            )
            for group in blank:
                yield shapes.template_finding(self.scene, group, {tag_keys.LABEL + k: v for k, v in labels}, evidence)
        for (left_out, _), alike in by_cause.items():
            nearest = self._nearest_first(homeless[alike[0]])[:_GROUPS_TO_EXPLAIN]
            reasons = "".join(f" Group {name}: {misfit}." for name, misfit in nearest)
            other = f" A node of {left_out} could, but the autoscaler does not find that group." if left_out else ""
            cause = f"A new node of no autoscaled group could run them.{other}{reasons}"
            fix = self.faults[left_out].fix if left_out else describe(self.scene.kubectl, alike[0])
            yield FITS_NO_GROUP.about(f"Pods {names(alike)}", f"{cause} The scheduler says: {self.said[alike[0]]}", fix)

    def _nearest_first(self, fits: Fits) -> list[tuple[str, Misfit]]:
        refusals = [(name, misfit) for name, misfit in fits.items() if misfit and name in self._scalers]
        return sorted(refusals, key=lambda each: -each[1].cause.nearness)

    def _check_served(self, served: Mapping[str, Sequence[Pod]]) -> Finding:
        pods = [pod for group in served.values() for pod in group]
        limits = [self._limit(name, pods) for name in served]
        if limits[0] and all(limits):
            return limits[0]
        if "" in self.faults:
            return self._blocked(self.faults[""], pods)
        cause = f"They fit a new node of {some(served)}, and there is room, so a node should come."
        cause += " If none does, the pod's events say why."
        return PODS_PENDING.about(f"Pods {names(pods)}", cause, describe(self.scene.kubectl, pods[0]))

    def _limit(self, group: str, pods: Sequence[Pod]) -> Finding | None:
        """The cluster-wide limit that one more node of this group would pass."""
        scaler, count = self._scalers[group], len(self.scene.nodes)
        found, tuning, node = scaler.installation, scaler.tuning(), self.next_nodes[group].templates[0].node
        wait = f"so {names(pods)} must wait.{edit_note(found)}"
        if 0 < tuning.number("max-nodes-total") <= count:
            cause = f"There are {count} nodes and it allows {tuning.text('max-nodes-total')}, {wait}"
            fix = self.scene.kubectl.set_flag(found, "max-nodes-total", [str(roomier(count))])
            return NODE_LIMIT.about(found.subject, cause, fix)
        for flag, (resource, unit) in TOTALS.items():
            if bounds := tuning.total(flag):
                more = dict(node.capacity or node.allocatable).get(resource, 0)
                if (needed := math.ceil((totals(self.cluster)[resource] + more) / unit)) > bounds[1]:
                    cause = f"One more node would make {needed}, and --{flag} allows {bounds[1]}, {wait}"
                    fix = self.scene.kubectl.set_flag(found, flag, [f"{bounds[0]}:{roomier(needed)}"])
                    return NODE_LIMIT.about(found.subject, cause, fix)
        return None


def _own_labels_asked(pod: Pod) -> tuple[tuple[str, str], ...]:
    """Labels that would meet the first term of its selector, without those that the platform sets."""
    asked = {one.key: one.values[0] for term in pod.spec.node_selector.terms[:1] for one in term.indexable}
    return tuple(
        sorted(pair for pair in asked.items() if pair[0] != NODE_NAME and not shapes.is_platform_label(pair[0]))
    )
