"""The module openstack_doctor_info: reads the cloud and the cluster, and hands what it saw to the checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import TypeVar

from ..._autoscaler import flags
from ..._autoscaler.installed import Installation, find_installations
from ..._autoscaler.provider_clusterapi import serves
from ..._autoscaler.routes import WITH_CLUSTER_API, Route, choose_route
from ..._core import values
from ..._core.errors import InputError, ServiceError
from ..._core.runner import Outcome, Params, Request
from ..._kube.client import Kube
from ..._kube.clusterapi import find_managed_cluster
from ..._magnum.drivers import cluster_driver, template_driver
from ..._magnum.references import KINDS, find_one, resolve, within_reach, without_keypair
from ..._nova.policies import usable_policies
from ..._openstack.cloud import Cloud
from ..._openstack.ids import is_id
from ..._openstack.magnum import Magnum, why_unavailable
from ..._openstack.nova import dotted
from ..._openstack.resources import Resources
from ..._openstack.service import Json
from ..common import NOT_CHECKED, Examination
from ..kubectl import Kubectl
from ..workload import examine_workload
from .autoscaler import AutoscalerChecks, provider_of
from .capacity import check_cluster_quota, check_hosts, check_quotas, spread_strictly
from .clusters import MAGNUM_DRIVERS, MAGNUM_MISSING, TEMPLATE_BROKEN, check_cluster, check_template_names
from .commands import Commands
from .compute import SERVICE_MISSING, Compute, capo_releases, check_compute, is_legacy
from .routes import check_machine_deployments, route_finding

Value = TypeVar("Value")

_NEEDED = {"compute": "Nova", "image": "Glance", "network": "Neutron"}


def examine(request: Request) -> Outcome:
    return _Doctor(request.params).run()


class _Doctor:
    def __init__(self, params: Params) -> None:
        self.params = params
        self.name = values.text(params["cluster_name"] or "")
        hosts = params["compute_hosts"]
        self.hosts = None if hosts is None else values.count(hosts, "compute_hosts", least=1)
        self.exam, self.commands, self.kubectl = Examination(), Commands(params), Kubectl(params["kubernetes"])
        self.cloud = Cloud(params)
        self.resources = Resources(self.cloud)
        self.why_no_magnum = why_unavailable(self.cloud)
        self.catalog = self.commands.openstack("catalog", "list")
        self.clusters: list[Json] | None = []  # None where they could not be read
        self.drivers: list[str] = []
        self.installations: list[Installation] = []

    def run(self) -> Outcome:
        missing = [kind for kind in _NEEDED if not self.cloud.endpoint(kind)]
        for kind in missing:
            self.exam.add(
                [SERVICE_MISSING.about(_NEEDED[kind], self.cloud.why_missing(_NEEDED[kind], kind), self.catalog)]
            )
        compute = None if "compute" in missing else self._read("Nova", self._compute)
        if compute:
            self.exam.add(check_compute(compute, self.commands))

        groups: list[Json] = []
        if self.why_no_magnum:
            cause = f"{self.why_no_magnum} To autoscale here, {WITH_CLUSTER_API}."
            self.exam.add([MAGNUM_MISSING.about("Magnum", cause, self.catalog)])
        else:
            groups = self._examine_magnum(Magnum(self.cloud), compute, references=not missing)
        if compute:
            self._examine_capacity(groups)
        kube = self._read("Kubernetes", self._examine_kubernetes, self.kubectl.who_am_i)
        route = self._route(kube) if self.name else None
        return self.exam.outcome(cloud=self._facts(compute), route=asdict(route) if route else None)

    def _read(self, subject: str, read: Callable[[], Value], fix: str = "") -> Value | None:
        """A part that cannot be read must not hide what the others show."""
        try:
            return read()
        except (InputError, ServiceError) as error:
            self.exam.add([NOT_CHECKED.about(subject, f"Not checked. {error}", fix or self.catalog)])
            return None

    def _compute(self) -> Compute:
        nova = self.resources.nova
        legacy = [(endpoint_id, url) for endpoint_id, url in self.cloud.catalog_entries("compute") if is_legacy(url)]
        return Compute(self.cloud.catalog_url("compute") or nova.url, nova.url, nova.oldest, nova.newest, legacy)

    def _examine_magnum(self, magnum: Magnum, compute: Compute | None, references: bool) -> list[Json]:
        """Returns the node groups of the clusters examined."""
        seen = self._read("Magnum's clusters", magnum.clusters)
        project = self.cloud.project_id
        self.clusters = seen and within_reach(seen, project, self.name)
        chosen = [one for one in self.clusters or () if self.name in ("", one["name"]) or is_id(self.name, one["uuid"])]
        groups = []
        for cluster in chosen:
            own = self._nodegroups(cluster) or []
            self.exam.add(check_cluster(cluster, own, compute, self.commands))
            groups += [group | {"cluster_name": cluster["name"]} for group in own]
        if (quota := self._read("Quota clusters", magnum.cluster_quota)) is not None:
            self.exam.add(check_cluster_quota(project, quota, len(self.clusters or ())))

        templates = self._read("Magnum's templates", magnum.templates) or []
        ours = [template for template in templates if template["project_id"] == project]
        self.exam.add(check_template_names(ours, self.commands))
        used = {cluster["cluster_template_id"] for cluster in chosen}
        for template in templates if references else ():
            if template["uuid"] in used or (template in ours and not self.name):
                self._examine_template(template)

        drivers = {template_driver(template) for template in templates} | set(map(cluster_driver, self.clusters or ()))
        self.drivers = sorted(filter(None, drivers))
        cause = (
            f"Its templates and clusters show the drivers: {', '.join(self.drivers) or 'none, as there are none yet'}."
        )
        self.exam.add(
            [MAGNUM_DRIVERS.about("Magnum", cause, self.commands.openstack("coe", "cluster", "template", "list"))]
        )
        return groups

    def _nodegroups(self, cluster: Json) -> list[Json] | None:
        return self._read(f"Node groups of {cluster['name']}", lambda: Magnum(self.cloud).nodegroups(cluster["uuid"]))

    def _examine_template(self, template: Json) -> None:
        subject = f"Template {template['name']}"
        show = self.commands.openstack("coe", "cluster", "template", "show", template["uuid"])
        for field in filter(without_keypair(template).get, KINDS):
            try:
                resolve(self.resources, field, template[field])
            except InputError as error:
                self.exam.add(
                    [TEMPLATE_BROKEN.about(subject, f"No new node can be made by its {field}. {error}", show)]
                )
            except ServiceError as error:
                self.exam.add([NOT_CHECKED.about(subject, f"Not checked. {error}", show)])

    def _examine_capacity(self, groups: list[Json]) -> None:
        nova, project = self.resources.nova, self.cloud.project_id
        self._read(
            "Nova's quotas", lambda: self.exam.add(check_quotas(project, nova.limits(), groups, self.resources.flavors))
        )
        strict = spread_strictly(self._read("Server groups", nova.server_groups) or [], groups)
        if strict and self.hosts is None:
            subject = f"Host count, for the hard anti-affinity of {', '.join(strict)}"
            self.hosts = self._read(
                subject, nova.host_count, self.commands.playbook("doctor", provider="openstack", compute_hosts=1)
            )
        if self.hosts is not None:
            self.exam.add(check_hosts(self.hosts, strict, self.commands))

    def _examine_kubernetes(self) -> Kube:
        kube = Kube(self.params["kubernetes"])
        checks = AutoscalerChecks(self.cloud, kube, self.kubectl, self.commands)
        self.installations = find_installations(kube)
        running = [found for found in self.installations if found.replicas]
        for found in running:
            self._read(found.subject, partial(self._examine_autoscaler, checks, found), self.kubectl.who_am_i)
        # One that is stopped matters only if it could work, and no other does.
        usable = ("clusterapi", "magnum") if "heat" in self.drivers else ("clusterapi",)
        for found in () if running else self.installations:
            if provider_of(found) in usable:
                examine_workload(self.exam, kube, self.kubectl, found)
        return kube

    def _examine_autoscaler(self, checks: AutoscalerChecks, found: Installation) -> None:
        if provider_of(found) != "magnum":
            self.exam.add(checks.other_provider(found))
        elif self.why_no_magnum:  # all else that is wrong with it is beside the point
            self.exam.add([checks.without_magnum(found, self.why_no_magnum)])
            return
        else:
            self.exam.add(checks.credentials(found))
            if self.clusters is not None:
                cluster = find_one(self.clusters, flags.last(found.flags, "cluster-name"), "cluster")
                self.exam.add(checks.against_cluster(found, cluster, self._nodegroups(cluster) if cluster else []))
        examine_workload(self.exam, checks.kube, self.kubectl, found)

    def _route(self, kube: Kube | None) -> Route:
        if self.clusters is None:
            return Route("none", "Magnum's clusters could not be read, so the route is unknown.")
        cluster, managed = find_one(self.clusters, self.name, "cluster"), None
        if kube and not cluster:
            given = self.params["cluster_namespace"]
            namespace = values.dns_label(given, "cluster_namespace") if given else ""
            managed = self._read(
                "Cluster API", lambda: find_managed_cluster(kube, self.name, namespace), self.kubectl.who_am_i
            )
        route = choose_route(self.name, self.why_no_magnum, cluster, managed)
        serving = (
            serves(found, managed) if managed else provider_of(found) == "magnum" for found in self.installations
        )
        lacking = kube is not None and route.name in ("magnum", "clusterapi") and not any(serving)
        self.exam.add([route_finding(self.name, route, lacking, self.commands)])
        if managed and route.name == "clusterapi":
            self.exam.add(check_machine_deployments(managed, self.kubectl))
        return route

    def _facts(self, compute: Compute | None) -> Json:
        return {
            "project_id": self.cloud.project_id,
            "region": self.cloud.region,
            "microversions": compute and {"min": dotted(compute.oldest), "max": dotted(compute.newest)},
            "server_group_policies": list(usable_policies(compute.newest)) if compute else [],
            "capo_releases": capo_releases(compute.newest, compute.legacy) if compute else [],
            "magnum": not self.why_no_magnum,
            "magnum_drivers": self.drivers,
        }
