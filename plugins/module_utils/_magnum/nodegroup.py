"""The module magnum_nodegroup."""

from __future__ import annotations

import re
from dataclasses import replace

from .._core import values
from .._core.errors import InputError
from .._core.runner import ArgumentSpec, Outcome, Request
from .._core.writing import carry_out
from .._openstack.cloud import Cloud
from .._openstack.ids import check_new_name
from .._openstack.magnum import Magnum
from .._openstack.resources import Resources
from .._openstack.service import Json
from .drivers import cluster_driver, scaled_by_driver
from .failures import check_usable, explain, failed
from .fields import WORKER_OPTIONS, read_fields, refuse_fixed, show, without_unset
from .labels import differing, inherit, read_labels
from .notices import size_notices
from .references import changed_fields, check_references, find_cluster, find_one, not_found
from .sizing import Size, WantedSize
from .work import Work, leaving

# Set at creation, for good.
FIXED_OPTIONS: ArgumentSpec = {**WORKER_OPTIONS, "image_id": {}, "role": {}}
_SETTINGS = ("cluster_id", "node_count", "min_node_count", "max_node_count")
_FACTS = ("status", "status_reason", "is_default", "node_addresses")
_MACHINE_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?")


def ensure_nodegroup(request: Request) -> Outcome:
    return _NodeGroupTask(request).run()


class _NodeGroupTask:
    def __init__(self, request: Request) -> None:
        self.request, self.params = request, request.params
        self.name = values.name(self.params["name"], "name")
        self.cluster_name = values.name(self.params["cluster"], "cluster")
        self.size = WantedSize.read(self.params)
        self.labels = read_labels(self.params["labels"])
        self.fixed = without_unset(read_fields(self.params, FIXED_OPTIONS))
        cloud = Cloud(request.params)
        self.magnum, self.resources = Magnum(cloud), Resources(cloud)
        self.work = Work(self.magnum, self.params)
        self.before: Json | None = None
        self.group: Json | None = None

    def run(self) -> Outcome:
        cluster = find_cluster(self.magnum, self.cluster_name)
        if cluster is None:
            return self._without_cluster()
        summaries = self.magnum.nodegroup_summaries(cluster["uuid"])
        if summary := find_one(summaries, self.name, "node group"):
            self.before = self.group = self.magnum.nodegroup(cluster["uuid"], summary["uuid"])
        elif self.params["state"] == "present" and not self.params["create"]:
            listed = ", ".join(other["name"] for other in summaries)
            raise InputError(f"The cluster {cluster['name']} has no node group {self.name!r}. It has: {listed}.")

        def action() -> Outcome:
            if self.params["state"] == "absent":
                return self._delete(self.before) if self.before else self._outcome(None, False)
            check_usable("cluster", cluster)
            return self._update(cluster, self.before) if self.before else self._create(cluster)

        return carry_out(action, so_far=lambda: self._outcome(self.group, self.work.changed))

    def _without_cluster(self) -> Outcome:
        if self.params["state"] == "absent":
            return self._outcome(None, False)
        if not self.request.check_mode:
            raise not_found("cluster", self.cluster_name)
        self.request.warn(
            f"There is no cluster {self.cluster_name} yet. A real run fails unless a task creates it first."
        )
        return self._outcome(self._new_fields({}), True)

    def _new_fields(self, inherited: Json) -> Json:
        check_new_name(self.name, "node group")
        if self.fixed.get("role") == "master":
            raise InputError("A cluster has one group of masters. Size it with magnum_cluster's master_count.")
        check_references(self.resources, self.fixed)
        labels = inherit(inherited, self.labels, self.params["merge_labels"])
        return without_unset({"name": self.name, **self.fixed, **vars(self.size.initial()), "labels": labels})

    def _create(self, cluster: Json) -> Outcome:
        if cluster_driver(cluster) == "cluster-api" and not _MACHINE_NAME.fullmatch(self.name):
            raise InputError(f"name is {self.name!r}. This cluster's driver takes only a-z, digits, dots and hyphens.")
        fields = self._new_fields(cluster["labels"])
        if self.request.check_mode:
            return self._outcome(fields, True)
        cluster = self.work.idle("cluster", cluster, lambda: self.magnum.cluster(cluster["uuid"]))
        check_usable("cluster", cluster)
        group = self.group = self.magnum.create_nodegroup(cluster["uuid"], fields)
        self.work.changed = True
        if self.work.wait:
            self.work.finish("node group", group, self._read, {})
        else:
            self.work.appear("node group", group, self._read)
        self._warn(cluster, self.group)
        return self._outcome(self.group, True)

    def _update(self, cluster: Json, group: Json) -> Outcome:
        check_usable("node group", group)
        fixed = changed_fields(self.resources, self.fixed, group)
        refuse_fixed(f"the node group {group['name']}", fixed, differing(self.labels, group["labels"]), group)
        if self.request.check_mode:
            result = group | vars(self.size.target(Size.of(group), scaled_by_driver(cluster, group)))
            changed = Size.of(result) != Size.of(group)
        else:
            result = self.work.bring_to_size(cluster, group, self.size)
            changed = self.work.changed
        self._warn(cluster, result)
        outcome = self._outcome(result, changed)
        return replace(outcome, failure=explain("node group", result)) if failed(result) and not changed else outcome

    def _delete(self, group: Json) -> Outcome:
        if group["is_default"]:
            raise InputError(f"{group['name']} goes only with its cluster. A worker group can be set to 0 nodes.")
        if not self.request.check_mode:
            self.work.delete("node group", group, self._read, self.magnum.delete_nodegroup)
        return self._outcome(None, not leaving(group))

    def _read(self) -> Json | None:
        known = self.group or {}
        latest = self.magnum.nodegroup(known["cluster_id"], known["uuid"])
        self.group = latest or self.group
        return latest

    def _warn(self, cluster: Json, group: Json) -> None:
        for notice in size_notices(cluster, group, self.size):
            self.request.warn(notice)

    def _outcome(self, group: Json | None, changed: bool) -> Outcome:
        before, after = (show(record, FIXED_OPTIONS, *_SETTINGS) for record in (self.before, group))
        result = {"nodegroup": show(group, FIXED_OPTIONS, *_SETTINGS, *_FACTS)}
        return Outcome(result, changed, before if changed else after, after)
