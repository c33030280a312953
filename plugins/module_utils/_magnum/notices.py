"""Says when a size or a bound that the task gives will have no effect, or had none."""

from __future__ import annotations

from collections.abc import Iterator

from .._openstack.service import Json
from .drivers import cluster_driver, scaled_by_driver
from .failures import explain, undone
from .labels import AUTOSCALING, autoscaling_enabled
from .sizing import WantedSize


def size_notices(cluster: Json, group: Json, wanted: WantedSize) -> Iterator[str]:
    scaled = scaled_by_driver(cluster, group)
    has_bounds = wanted.max_node_count != 0 and group["max_node_count"]
    if (scaled or has_bounds) and not wanted.max_node_count and wanted.node_count not in (None, group["node_count"]):
        yield (
            f"{group['name']} autoscales, so it keeps its {group['node_count']} nodes and node_count is not applied. "
            "To force a size, set min_node_count and max_node_count to it."
        )
    if (
        wanted.max_node_count
        and cluster_driver(cluster) == "cluster-api"
        and not autoscaling_enabled(cluster["labels"])
    ):
        yield (
            f"Nothing will scale {group['name']}: its driver deploys an autoscaler only in a cluster that was created "
            f"with the label {AUTOSCALING}=true."
        )
    heats_own = cluster_driver(cluster) == "heat" and autoscaling_enabled(cluster["labels"])
    if wanted.max_node_count and heats_own and not scaled:
        yield f"Nothing will scale {group['name']}: the Heat driver's own autoscaler serves only default-worker."
    for bound in ("min_node_count", "max_node_count") if scaled and group["is_default"] else ():
        label, value = cluster["labels"].get(bound), getattr(wanted, bound)
        if value is not None and label not in (None, str(value)):
            yield f"The cluster has the label {bound}={label}, which its driver may use in place of {value}."
        elif value and label is None and heats_own:
            yield f"The Heat driver's own autoscaler ignores {bound}: it took its bounds from labels at creation."
    if undone(group):
        yield explain("node group", group)
