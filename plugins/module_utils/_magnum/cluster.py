"""The module magnum_cluster."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from functools import partial

from .._core import values
from .._core.errors import InputError, NodetideError
from .._core.runner import ArgumentSpec, Outcome, Request
from .._core.writing import carry_out
from .._openstack.cloud import Cloud, Json
from .._openstack.ids import check_new_name
from .._openstack.magnum import Magnum
from .._openstack.resources import Resources
from .drivers import scaled_by_driver, template_driver
from .failures import check_usable, explain, failed
from .fields import flag, read_fields, refuse_fixed, show, without_unset
from .labels import AUTOSCALING, Labels, autoscaling_enabled, differing, inherit, read_labels
from .notices import size_notices
from .references import changed_fields, check_references, find_cluster, find_template, not_found, without_keypair
from .sizing import Size, WantedSize
from .work import Work, leaving

# Set at creation, for good.
FIXED_OPTIONS: ArgumentSpec = {
    "flavor_id": {},
    "master_flavor_id": {},
    "keypair": {"no_log": False},
    "discovery_url": {},
    "fixed_network": {},
    "fixed_subnet": {},
    "docker_volume_size": {"type": "int"},
    **flag("floating_ip_enabled"),
    **flag("master_lb_enabled"),
}
_SETTINGS = ("cluster_template_id", "master_count", "node_count", "min_node_count", "max_node_count")
_FACTS = ("status", "status_reason", "health_status", "api_address", "coe_version", "stack_id")
_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,241}")


def ensure_cluster(request: Request) -> Outcome:
    return _ClusterTask(request).run()


def labels_for_autoscaling(template: Json, labels: Labels, size: Size) -> Labels:
    """The labels without which a driver would ignore the bounds. They cannot be added later."""
    if not size.max_node_count:
        return {}
    if template_driver(template) == "cluster-api":
        return {} if AUTOSCALING in labels else {AUTOSCALING: "true"}
    if autoscaling_enabled(labels):  # Heat's own autoscaler reads its bounds from labels
        return {"min_node_count": str(size.min_node_count), "max_node_count": str(size.max_node_count)}
    return {}


class _ClusterTask:
    def __init__(self, request: Request) -> None:
        self.request, self.params = request, request.params
        self.name = values.name(self.params["name"], "name")
        self.size = WantedSize.read(self.params)
        self.labels = read_labels(self.params["labels"])
        self.fixed = without_unset(read_fields(self.params, FIXED_OPTIONS))
        masters = self.params["master_count"]
        self.masters = None if masters is None else values.count(masters, "master_count", least=1)
        cloud = Cloud(request.params)
        self.magnum, self.resources = Magnum(cloud), Resources(cloud)
        self.work = Work(self.magnum, self.params)
        self.before = self.cluster = find_cluster(self.magnum, self.name)

    def run(self) -> Outcome:
        def action() -> Outcome:
            if self.params["state"] == "absent":
                return self._delete(self.cluster) if self.cluster else self._outcome(None, False)
            return self._update(self.cluster) if self.cluster else self._create()

        return carry_out(action, so_far=lambda: self._outcome(self.cluster, self.work.changed))

    def _create(self) -> Outcome:
        check_new_name(self.name, "cluster")
        if not _NAME.fullmatch(self.name):
            raise InputError(f"name is {self.name!r}. Start with a letter, and use only letters, digits and . _ -")
        size = self.size.initial()
        fields = {"name": self.name, **self.fixed, "node_count": size.node_count, "master_count": self.masters or 1}
        template = self._template(values.name(self.params["cluster_template_id"], "cluster_template_id"))
        inherited = template or {}
        check_references(self.resources, (without_keypair(inherited) if "keypair" in fields else inherited) | fields)
        if template:
            labels = inherit(template["labels"], self.labels, self.params["merge_labels"])
            labels |= labels_for_autoscaling(template, labels, size)
            fields |= {"cluster_template_id": template["uuid"], "labels": labels}
        if self.request.check_mode:
            return self._outcome(fields | vars(size), True)

        minutes = max(60, math.ceil(self.params["timeout"] / 60))
        uuid = self.magnum.create_cluster(fields | {"create_timeout": minutes})
        self.work.changed = True
        self.cluster = fields | {"uuid": uuid, "status": "CREATE_IN_PROGRESS"}
        if not self.work.wait:
            self.work.appear("cluster", self.cluster, self._read)
            if size != Size(size.node_count):
                self.request.warn("Magnum takes bounds only from a finished cluster: run this task again to set them.")
            return self._outcome(self.cluster, True)
        cluster = self.work.finish("cluster", self.cluster, self._read, {})
        return self._resize(cluster, self._default_group(cluster, "worker"))

    def _update(self, cluster: Json) -> Outcome:
        check_usable("cluster", cluster)
        reference = values.text(self.params["cluster_template_id"] or "")
        template = self._template(reference, cluster) if reference else None
        upgrade = bool(reference) and (template is None or template["uuid"] != cluster["cluster_template_id"])
        labels_then = dict(cluster["labels"])
        if upgrade and template and "kube_tag" in template["labels"]:  # the one label that an upgrade moves
            labels_then["kube_tag"] = template["labels"]["kube_tag"]
        fixed = changed_fields(self.resources, self.fixed, cluster)
        refuse_fixed(f"the cluster {cluster['name']}", fixed, differing(self.labels, labels_then), cluster)
        if upgrade and template:
            check_references(self.resources, without_keypair(template))

        workers = self._default_group(cluster, "worker")
        self.before = cluster | vars(Size.of(workers))
        target = self.size.target(Size.of(workers), scaled_by_driver(cluster, workers))
        planned = self.before | vars(target) | {"master_count": self.masters or cluster["master_count"]}
        if upgrade:
            planned |= {"cluster_template_id": template["uuid"] if template else None, "labels": labels_then}
        if self.request.check_mode or (planned == self.before and not self.work.wait):
            self._warn(cluster, workers)
            if planned == self.before and failed(cluster):
                raise NodetideError(explain("cluster", cluster))
            return self._outcome(planned, planned != self.before)

        cluster = self.work.idle("cluster", cluster, self._read)
        check_usable("cluster", cluster)
        if self.masters not in (None, cluster["master_count"]):
            masters = self._default_group(cluster, "master")
            self.magnum.resize(masters, planned["master_count"])
            self.work.changed = True
            if not self.work.wait and not upgrade and target == Size.of(workers):
                return self._outcome(planned | {"status": "UPDATE_IN_PROGRESS"}, True)
            # The cluster shows the new count while its status is still the old one. The group gets both at once.
            read = partial(self.magnum.nodegroup, cluster["uuid"], masters["uuid"])
            self.work.finish("node group", masters, read, {"node_count": self.masters})
            cluster = self.work.finish("cluster", cluster, self._read, {"master_count": self.masters})
        if upgrade and template:
            self.magnum.upgrade(workers, template["uuid"])
            self.work.changed = True
            if not self.work.wait and target == Size.of(workers):
                return self._outcome(planned | {"status": "UPDATE_IN_PROGRESS"}, True)
            cluster = self.work.finish("cluster", cluster, self._read, {"cluster_template_id": template["uuid"]})
        return self._resize(cluster, self._default_group(cluster, "worker"))

    def _resize(self, cluster: Json, workers: Json) -> Outcome:
        workers = self.work.bring_to_size(cluster, workers, self.size)
        cluster = self._read() or cluster
        if self.work.wait:
            cluster = self.work.idle("cluster", cluster, self._read)
        self._warn(cluster, workers)
        outcome = self._outcome(cluster | vars(Size.of(workers)), self.work.changed)
        stale = self.work.changed and not self.work.wait  # the status may still be that of the work before
        return replace(outcome, failure=explain("cluster", cluster)) if failed(cluster) and not stale else outcome

    def _delete(self, cluster: Json) -> Outcome:
        changed = not leaving(cluster)
        if not self.request.check_mode:
            if changed:
                self.magnum.delete_cluster(cluster)
                self.work.changed = True
            if self.work.wait:
                self.work.finish_deletion("cluster", cluster, self._read)
        return self._outcome(None, changed)

    def _template(self, reference: str, cluster: Json | None = None) -> Json | None:
        template = find_template(self.magnum, reference)
        if template is None and cluster:  # operators hide an old public template while clusters still use it
            in_use = self.magnum.template(cluster["cluster_template_id"])
            template = in_use if in_use and reference in (in_use["uuid"], in_use["name"]) else None
        if template is None and not self.request.check_mode:
            raise not_found("template", reference, self.magnum.templates())
        if template is None:
            self.request.warn(f"There is no template {reference} yet. A real run fails unless a task creates it first.")
        return template

    def _default_group(self, cluster: Json, role: str) -> Json:
        for summary in self.magnum.nodegroup_summaries(cluster["uuid"]):
            wanted = summary["is_default"] and summary["role"] == role
            if wanted and (group := self.magnum.nodegroup(cluster["uuid"], summary["uuid"])):
                return group
        raise NodetideError(f"The cluster {cluster['name']} has no default {role} group yet. Run the task again.")

    def _read(self) -> Json | None:
        latest = self.magnum.cluster((self.cluster or {})["uuid"])
        self.cluster = latest or self.cluster
        return latest

    def _warn(self, cluster: Json, workers: Json) -> None:
        for notice in size_notices(cluster, workers, self.size):
            self.request.warn(notice)

    def _outcome(self, cluster: Json | None, changed: bool) -> Outcome:
        before, after = (show(record, FIXED_OPTIONS, *_SETTINGS) for record in (self.before, cluster))
        result = {"cluster": show(cluster, FIXED_OPTIONS, *_SETTINGS, *_FACTS)}
        return Outcome(result, changed, before if changed else after, after)
