"""Reads what it takes to judge the pods that wait. With none waiting, that is one short list."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ..._autoscaler.discovery import Discovery
from ..._aws import templates
from ..._aws.client import Aws
from ..._aws.instance_sizes import instance_sizes
from ..._kube import scheduling
from ..._kube.client import Kube
from ..._scheduling import reader
from ..._scheduling.cluster import Cluster
from ..._scheduling.model import Pod, Storage
from ..._scheduling.templates import Shape
from ..common import Examination
from .pending import Demand, check_pending, selected_labels, unschedulable
from .scene import Group, Scene
from .shapes import check_template_tags, next_nodes


def examine_demand(
    exam: Examination, aws: Aws, kube: Kube, scene: Scene, discoveries: Sequence[Discovery], scaled: Sequence[Group]
) -> None:
    who_am_i = scene.kubectl.who_am_i

    @cache
    def pods() -> list[Pod] | None:
        return exam.read("Pods", who_am_i, lambda: list(map(reader.read_pod, kube.items("/api/v1/pods"))))

    selected = cache(lambda: selected_labels(pods() or ()))
    for group in scaled:
        exam.add(check_template_tags(scene, group, selected))
    if not (scaled and scene.nodes):
        return
    pending = kube.items("/api/v1/pods", fieldSelector="status.phase=Pending")
    if not (waiting := exam.read("Pending pods", who_am_i, lambda: unschedulable(pending))):
        return
    uses_claims = any(pod.claims for pod in waiting)
    cluster = Cluster(
        map(reader.read_node, scene.nodes),
        pods() or (),
        storage=exam.read("Volumes", who_am_i, lambda: _read_storage(kube)) if uses_claims else None,
        has_all_pods=pods() is not None,
    )
    daemon_sets = exam.read(
        "DaemonSets", who_am_i, lambda: list(map(reader.read_daemon_set, scheduling.list_daemon_sets(kube)))
    )
    empty = [group for group in scaled if not group.nodes]
    shapes = exam.read("Instance types", scene.cli.who_am_i, lambda: _read_shapes(aws, empty)) or {}
    kinds = {group.name: next_nodes(group, cluster, shapes.get(group.name), daemon_sets) for group in scaled}
    exam.add(check_pending(scene, discoveries, scaled, Demand(waiting, cluster, kinds)))


def _read_storage(kube: Kube) -> Storage:
    return reader.read_storage(scheduling.list_claims(kube), scheduling.list_volumes(kube))


def _read_shapes(aws: Aws, groups: Sequence[Group]) -> dict[str, Shape]:
    """By group. Of a mixed group's types, the autoscaler goes by the first."""
    names = sorted({group.raw.get("LaunchConfigurationName", "") for group in groups} - {""})
    configurations = {raw["LaunchConfigurationName"]: raw for raw in templates.launch_configurations(aws, names)}
    types = {}
    for group in groups:
        overrides = group.raw.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides")
        source = (
            overrides[0]
            if overrides
            else group.template or configurations.get(group.raw.get("LaunchConfigurationName"))
        )
        if source and "InstanceType" in source:
            types[group.name] = source["InstanceType"]
    known = {size.name: Shape(*size) for size in instance_sizes(aws, sorted(set(types.values())))}
    return {name: known[kind] for name, kind in types.items() if kind in known}
