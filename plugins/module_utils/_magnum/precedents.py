"""What the cloud's clusters tell about the driver that a new template or cluster will get."""

from __future__ import annotations

from collections.abc import Iterable

from .._openstack.magnum import Magnum
from .._openstack.resources import Resources
from .._openstack.service import Json
from . import drivers


class Precedents:
    """The clusters that the driver of `template` has built, and their templates."""

    def __init__(self, magnum: Magnum, template: Json) -> None:
        clusters, templates = magnum.clusters(), magnum.templates()
        self.traits = drivers.of_template(template, clusters, templates)
        self.clusters = [cluster for cluster in drivers.built(clusters) if drivers.of_cluster(cluster) is self.traits]
        self.templates = _used_by(self.clusters, templates)
        self.own_templates = _used_by(
            (one for one in self.clusters if one["project_id"] == magnum.project_id), templates
        )


def flavors_of(resources: Resources, clusters: Iterable[Json]) -> list[Json]:
    used = {cluster.get(field) for cluster in clusters for field in ("flavor_id", "master_flavor_id")}
    return [flavor for flavor in resources.flavors if used & {flavor["id"], flavor["name"]}]


def _used_by(clusters: Iterable[Json], templates: Iterable[Json]) -> list[Json]:
    used = {cluster["cluster_template_id"] for cluster in clusters}
    return [template for template in templates if template["uuid"] in used]
