"""Plans a cluster's upgrade, carries it out, and judges it.

Magnum stores the new template's ID even when the upgrade fails, and leaves the label kube_tag as it was even when it
succeeds. Only coe_version tells what a cluster runs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

from .._core.errors import InputError, NodetideError
from .._openstack.resources import Resources
from .._openstack.service import Json
from . import drivers, versions
from .failures import explain, failed
from .labels import VERSION, template_labels
from .references import changed_fields, check_references, resolve, without_keypair
from .requirements import template_faults, version_doubt, version_faults
from .versions import Version
from .work import Work, busy

# Of a new template's fields, the drivers hand these to a cluster that exists, beside the image.
_CARRIED_ALONG = ("dns_nameserver", "network_driver", "external_network_id")


@dataclass(frozen=True)
class Upgrade:
    """With no `version`, the driver reports none, and the template's ID is all there is to go by."""

    template: Json
    version: Version | None = None


def present_version(cluster: Json) -> Version | None:
    return versions.parse(cluster.get("coe_version")) if drivers.cluster_driver(cluster) == "cluster-api" else None


def may_be_behind(cluster: Json) -> bool:
    """Whether the cluster may run an older version than its own template's. Its record alone tells, with no call."""
    present, tag = present_version(cluster), versions.parse(template_labels(cluster).get(VERSION))
    if present is None or busy(cluster) or cluster["status"].startswith("CREATE"):
        return False
    return failed(cluster) or (tag or present) > present


class Upgrader:
    def __init__(self, work: Work, resources: Resources, warn: Callable[[str], None]) -> None:
        self.work, self.magnum, self.resources, self.warn = work, work.magnum, resources, warn

    def unfinished(self, cluster: Json) -> Upgrade | None:
        """The upgrade to the cluster's own template, if that has failed."""
        present = present_version(cluster)
        if not (present and may_be_behind(cluster) and (own := self.magnum.template(cluster["cluster_template_id"]))):
            return None
        images = self.resources.images(own["image_id"])
        image = images[0] if len(images) == 1 else {}
        version = versions.of_template(drivers.of_cluster(cluster) or drivers.EITHER, own["labels"], image)
        # A cluster can be born with a kube_tag of its own, to suit the image.
        born_so = versions.parse(image.get("kube_version")) == present and not failed(cluster)
        return Upgrade(own, version) if version and version > present and not born_so else None

    def plan(self, cluster: Json, template: Json) -> Upgrade:
        """Raises what speaks against the upgrade."""
        check_references(self.resources, without_keypair(template))
        present, traits = present_version(cluster), drivers.of_cluster(cluster)
        if present is None or traits is None:
            return Upgrade(template)
        if drivers.template_driver(template) != traits.family:
            raise InputError(f"The template {template['name']} is for the Heat driver, and the cluster is not Heat's.")
        image = resolve(self.resources, "image_id", template["image_id"])
        version = versions.of_template(traits, template["labels"], image)
        own = self.magnum.template(cluster["cluster_template_id"]) or template
        stopover = self.unfinished(cluster) if traits.rewrites_cluster and failed(cluster) else None
        path = [present, *([stopover.version] if stopover else []), version]
        faults = chain(
            template_faults(traits, template, proven=[own]),
            version_faults(traits, template["labels"], image),
            (versions.upgrade_fault(old, new) for old, new in pairwise(path)),
            self._failed_groups(cluster),
        )
        if said := " ".join(filter(None, faults)):
            if stopover:
                said += f" {traits.name} must first complete the upgrade to {stopover.version}, which has failed."
            raise InputError(f"The cluster {cluster['name']} cannot be upgraded to {template['name']}. {said}")
        if doubt := version_doubt(template["labels"], image):
            self.warn(doubt)
        if changed := changed_fields(self.resources, {field: template[field] for field in _CARRIED_ALONG}, own):
            self.warn(f"The upgrade also changes {', '.join(changed)}, which Cluster API may refuse in a cluster.")
        return Upgrade(template, version)

    def carry_out(self, upgrade: Upgrade, workers: Json, cluster: Json, wait: bool) -> Json:
        read = partial(self.magnum.cluster, cluster["uuid"])
        if failed(cluster) and upgrade.version:
            cluster = self._recover(cluster, workers)
        try:
            self.magnum.upgrade(workers, upgrade.template["uuid"])
        except NodetideError:
            # The driver works within the request, so a refusal can come after its first writes.
            self.work.changed |= bool(upgrade.version) and failed(read() or cluster)
            raise
        self.work.changed = True
        if not wait:
            return cluster
        cluster = self.work.finish("cluster", cluster, read, {"cluster_template_id": upgrade.template["uuid"]})
        check_applied(cluster, "cluster_template_id", upgrade.template["uuid"])
        if upgrade.version and present_version(cluster) != upgrade.version:
            raise NodetideError(
                f"The cluster {cluster['name']} is {cluster['status']}, but it runs {cluster['coe_version']}, not "
                f"{upgrade.version}. Run the task again to retry."
            )
        return cluster

    def _recover(self, cluster: Json, workers: Json) -> Json:
        """Magnum upgrades no cluster that is UPDATE_FAILED. A resize to the same count clears that."""
        read = partial(self.magnum.nodegroup, cluster["uuid"], workers["uuid"])
        workers, done = read() or workers, {"status": "UPDATE_COMPLETE"}
        self.magnum.resize(workers, workers["node_count"])
        self.work.changed = True
        self.work.finish("node group", workers, read, done)
        return self.work.finish("cluster", cluster, partial(self.magnum.cluster, cluster["uuid"]), done)

    def _failed_groups(self, cluster: Json) -> list[str]:
        """The upgrade would make such a group after all, or wait for it for ever."""
        summaries = self.magnum.nodegroup_summaries(cluster["uuid"])
        groups = [self.magnum.nodegroup(cluster["uuid"], one["uuid"]) for one in summaries if failed(one)]
        return [explain("node group", group) for group in groups if group and not group["is_default"]]


def check_applied(cluster: Json, field: str, value: object) -> None:
    if cluster[field] != value:
        raise NodetideError(
            f"The cluster {cluster['name']} is {cluster['status']}, but its {field} is {cluster[field]}, not "
            f"{value}. Its driver has not applied the change, or something else has undone it."
        )
