"""Reads the cluster's pods once, for the checks of those that wait and of the nodes that are underused."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ..._autoscaler.tuning import CUTOFF
from ..._aws import fleet
from ..._aws.client import Aws
from ..._kube import scheduling
from ..._kube.client import Kube
from ..._kube.nodes import unfinished_pods
from ..._scheduling import reader
from ..._scheduling.cluster import Cluster
from ..._scheduling.labels import Labels
from ..common import Examination
from .census import Census
from .demand import examine_demand
from .idle.examine import examine_idle_nodes
from .on_demand_base import base_of, check_base
from .pending import selected_labels
from .scene import Scaler, Scene
from .shapes import check_template_tags
from .storage import Claims, read_claims
from .stuck_pods import Triage


def examine_usage(
    exam: Examination, aws: Aws, kube: Kube, scene: Scene, scalers: Sequence[Scaler]
) -> list[dict[str, object]]:
    """The rows of `idle_nodes`."""
    census = exam.read("Pods", scene.kubectl.who_am_i, lambda: Census.of(unfinished_pods(kube), scene.now))
    spot = cache(lambda: exam.read("Instances", scene.cli.who_am_i, lambda: fleet.spot_instance_ids(aws)))
    selected = selected_labels(census.pods if census else ())
    for scaler in scalers:
        for group in scaler.groups:
            exam.add(check_template_tags(scene, group, selected))
            if base_of(group) and (ids := spot()) is not None:
                exam.add(check_base(scene, scaler, group, ids))
    if not (census and scene.nodes):
        return []

    claims = _read_claims(exam, kube, scene, census)
    # To the autoscaler, the room of an expendable pod is free.
    cutoff = scalers[0].tuning().number(CUTOFF)
    cluster = Cluster(
        map(reader.read_node, scene.nodes),
        (pod for pod in census.pods if pod.priority >= cutoff),
        storage=claims.storage,
        namespaces=_read_namespaces(exam, kube, scene, census),
    )
    findings, waiting = Triage(scene.kubectl, scalers[0], claims.unbound, scene.now).sort(census.waiting)
    exam.add(findings)
    examine_demand(exam, aws, kube, scene, scalers, cluster, waiting)
    return examine_idle_nodes(exam, aws, kube, scene, scalers, census, cluster, spot)


def _read_claims(exam: Examination, kube: Kube, scene: Scene, census: Census) -> Claims:
    if not any(pod.claims or pod.spec.ephemeral_volumes for pod in census.pods):
        return Claims()
    who_am_i = scene.kubectl.who_am_i
    classes = exam.read("StorageClasses", who_am_i, lambda: list(scheduling.list_storage_classes(kube)))
    claims, volumes = scheduling.list_claims(kube), scheduling.list_volumes(kube)
    return exam.read("Volumes", who_am_i, lambda: read_claims(claims, volumes, classes)) or Claims()


def _read_namespaces(exam: Examination, kube: Kube, scene: Scene, census: Census) -> dict[str, Labels] | None:
    terms = (term for pod in census.pods for term in (*pod.spec.affinity, *pod.spec.anti_affinity))
    if not any(term.namespace_selector for term in terms):
        return None
    listing = scheduling.list_namespaces(kube)
    return exam.read("Namespaces", scene.kubectl.who_am_i, lambda: reader.read_namespaces(listing))
