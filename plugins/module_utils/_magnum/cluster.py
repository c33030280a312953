"""The module magnum_cluster."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .._core import values
from .._core.errors import InputError, NodetideError
from .._core.runner import ArgumentSpec, Outcome, Request
from .._core.writing import carry_out
from .._openstack.cloud import Cloud
from .._openstack.ids import check_new_name
from .._openstack.magnum import Magnum
from .._openstack.resources import Resources
from .._openstack.service import Json
from .drivers import scaled_by_driver, template_driver
from .failures import check_usable, explain, failed
from .fields import LAYOUT_OPTIONS, read_fields, refuse_fixed, show, without_unset
from .labels import AUTOSCALING, Labels, autoscaling_enabled, differing, inherit, read_labels
from .notices import size_notices
from .references import (
    changed_fields,
    check_references,
    find_cluster,
    find_one,
    find_template,
    not_found,
    without_keypair,
)
from .sizing import Size, WantedSize
from .work import Work, busy, leaving

# Set at creation, for good.
FIXED_OPTIONS: ArgumentSpec = {**LAYOUT_OPTIONS, "keypair": {"no_log": False}, "discovery_url": {}}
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


def _check_masters(count: int, cluster: Json) -> None:
    """Magnum checks this when it creates a cluster, but not when it resizes one."""
    if count > 1 and not cluster["master_lb_enabled"]:
        raise InputError(
            f"master_count is {count}, and several masters need a load balancer. "
            "Only a new cluster can get one, with is_master_lb_enabled: true."
        )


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
            _check_masters(fields["master_count"], template | fields)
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
        if self.masters and self.masters != cluster["master_count"]:
            _check_masters(self.masters, cluster)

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

        waited = busy(cluster)
        cluster = self.work.idle("cluster", cluster, self._read)
        check_usable("cluster", cluster)
        # The work that we waited for may have changed or undone either of these.
        steps: list[Callable[[Json, bool], Json]] = []
        if self.masters not in (None, cluster["master_count"]):
            steps.append(self._resize_masters)
        if template and template["uuid"] != cluster["cluster_template_id"]:
            steps.append(partial(self._upgrade, workers, template))
        for step in steps:
            wait = self.work.wait or step is not steps[-1] or target != Size.of(workers)
            cluster = step(cluster, wait)
            if not wait:
                return self._outcome(planned | {"status": "UPDATE_IN_PROGRESS"}, True)
        return self._resize(cluster, self._default_group(cluster, "worker") if waited or steps else workers)

    def _resize_masters(self, cluster: Json, wait: bool) -> Json:
        masters = self._default_group(cluster, "master")
        self.magnum.resize(masters, self.masters or 1)
        self.work.changed = True
        if not wait:
            return cluster
        # The cluster shows the new count while its status is still the old one. The group gets both at once.
        read = partial(self.magnum.nodegroup, cluster["uuid"], masters["uuid"])
        self.work.finish("node group", masters, read, {"node_count": self.masters})
        return self._finish(cluster, "master_count", self.masters)

    def _upgrade(self, workers: Json, template: Json, cluster: Json, wait: bool) -> Json:
        self.magnum.upgrade(workers, template["uuid"])
        self.work.changed = True
        return self._finish(cluster, "cluster_template_id", template["uuid"]) if wait else cluster

    def _finish(self, cluster: Json, field: str, value: object) -> Json:
        cluster = self.work.finish("cluster", cluster, self._read, {field: value})
        if cluster[field] != value:
            raise NodetideError(
                f"The cluster {cluster['name']} is {cluster['status']}, but its {field} is {cluster[field]}, not "
                f"{value}. Its driver has not applied the change, or something else has undone it."
            )
        return cluster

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
        if not self.request.check_mode:
            self.work.delete("cluster", cluster, self._read, self.magnum.delete_cluster)
        return self._outcome(None, not leaving(cluster))

    def _template(self, reference: str, cluster: Json | None = None) -> Json | None:
        template = find_template(self.magnum, reference)
        if cluster and (template is None or template["uuid"] != cluster["cluster_template_id"]):
            # The cluster's own may be hidden, or be a public one whose name a template of this project has taken.
            in_use = self.magnum.template(cluster["cluster_template_id"])
            if in_use and in_use["name"] == reference:
                template = find_one(filter(None, (in_use, template)), reference, "template")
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
