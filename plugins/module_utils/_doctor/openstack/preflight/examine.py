"""The module magnum_preflight_info: reads all that cloud_in_a_box would use, and goes on after each fault."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from ...._core import values
from ...._core.errors import InputError, NodetideError, ServiceError
from ...._core.findings import FindingKind
from ...._core.runner import Outcome, Request
from ...._core.writing import read_file
from ...._kube import clusterapi
from ...._kube.client import Kube
from ...._magnum import drivers, versions
from ...._magnum.dns import choose_dns, dns_fault
from ...._magnum.drivers import Traits
from ...._magnum.failures import check_usable
from ...._magnum.kubeconfig import is_only_for, parse
from ...._magnum.labels import read_labels
from ...._magnum.marks import Mark
from ...._magnum.platforms import Step
from ...._magnum.precedents import flavors_of
from ...._magnum.prerequisites import Addition, planners
from ...._magnum.references import find_one, within_reach
from ...._magnum.upgrade import present_version
from ...._openstack.cloud import Cloud
from ...._openstack.delegation import why_no_cluster
from ...._openstack.magnum import Magnum, why_unavailable
from ...._openstack.quotas import CINDER, OCTAVIA, Quota
from ...._openstack.resources import Resources
from ...._openstack.service import Json
from ...common import NOT_CHECKED, Examination, command, script
from ...kubectl import Kubectl
from ..clusters import CLUSTER_FAILED
from ..commands import Commands
from ..compute import CORE_SERVICES, check_services, read_compute
from ..demand import Growth
from ..headroom import Headroom, pool_size
from . import needs, room
from .deployment import Deployment
from .kinds import CREDENTIALS, MANAGEMENT, REFUSED, UNUSABLE
from .scene import Scene

_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,199}")
_LISTS = {"flavor": ("flavor", "list"), "key pair": ("keypair", "list"), "network": ("network", "list", "--external")}
_SERVICE_OF = {"flavor": "compute", "key pair": "compute", "network": "network", "image": "image"}


def examine(request: Request) -> Outcome:
    if not all(request.params[option] for option in ("image", "flavors", "network")):
        raise InputError("Give image, flavors and network.")
    return _Preflight(request).run()


class _Preflight:
    def __init__(self, request: Request) -> None:
        self.request, self.params = request, request.params
        params = request.params
        self.scene = Scene(
            values.name(params["cluster_name"], "cluster_name"),
            values.name(params["node_group"], "node_group"),
            params["min_node_count"],
            params["max_node_count"],
            params["is_master_lb_enabled"],
        )
        self.exam, self.commands, self.deployment = Examination(), Commands(params), Deployment(params)
        self.cloud = Cloud(params)
        self.resources = Resources(self.cloud)
        self.catalog = self.commands.openstack("catalog", "list")

    def run(self) -> Outcome:
        scene = self.scene
        self.exam.add([*self.deployment.check_host(), *check_services(self.cloud, CORE_SERVICES, self.commands)])
        why_no_magnum = self._read_magnum()
        self._check_settings()
        self._read_prerequisites()
        traits = self._driver(deployed=not why_no_magnum)
        if scene.worker_flavor:
            alike = [one for one in drivers.built(scene.clusters) if drivers.of_cluster(one) is traits]
            scene.proven_flavors = flavors_of(self.resources, alike)
        steps = self._check_deployment(why_no_magnum, traits)
        management = "" if traits is drivers.HEAT else self.deployment.management_kubeconfig

        if scene.cluster is None or scene.upgrades:
            self.exam.add(needs.check_image_and_flavors(scene, self.commands))
        if scene.cluster:
            self._check_existing(scene.cluster, traits)
        else:
            self.exam.add(needs.check_networks(scene, self.commands))
            self._check_credentials()
        dns, has_dns = self._dns()
        self.exam.add(needs.check_driver(traits, scene, self._surroundings(has_dns, management)))
        if self.cloud.endpoint("compute"):
            self._check_room(traits, has_magnum=not why_no_magnum)
        return self.exam.outcome(
            magnum=not why_no_magnum,
            magnum_steps=list(map(asdict, steps)),
            management_kubeconfig=management,
            dns_nameserver=dns,
            marks=self._marks(),
        )

    @contextmanager
    def _reporting(self, kind: FindingKind, subject: str, fix: str) -> Iterator[None]:
        """Turns a refusal into a finding, and a service's failure into a check that was not made."""
        try:
            yield
        except ServiceError as error:
            self.exam.add([NOT_CHECKED.about(subject, f"Not checked. {error}", self.catalog)])
        except NodetideError as error:
            self.exam.add([kind.about(subject, str(error), fix)])

    def _read_magnum(self) -> str:
        """Why there is no Magnum that answers, or empty."""
        if why := why_unavailable(self.cloud):
            return why
        scene, magnum, project = self.scene, Magnum(self.cloud), self.cloud.project_id
        try:
            scene.clusters, scene.templates = magnum.clusters(), magnum.templates()
        except ServiceError as error:
            if not error.transient:
                raise
            return str(error)
        scene.cluster = find_one(within_reach(scene.clusters, project, scene.name), scene.name, "cluster")
        name = values.name(self.params["template_name"], "template_name")
        scene.template = find_one(within_reach(scene.templates, project, name), name, "template") or next(
            (one for one in scene.templates if one["public"] and one["name"] == name), None
        )
        if scene.cluster:
            scene.group = find_one(magnum.nodegroups(scene.cluster["uuid"]), scene.group_name, "node group")
        return ""

    def _check_settings(self) -> None:
        scene, usage = self.scene, "ansible-doc -t role nodetide.autoscale.cloud_in_a_box"
        with self._reporting(REFUSED, "Labels", usage):
            scene.labels = read_labels(self.params["labels"]) or {}
        with self._reporting(REFUSED, "Sizes", usage):
            values.count(scene.maximum, "max_size", least=max(values.count(scene.minimum, "min_size"), 1))
        if scene.cluster is None and not _NAME.fullmatch(scene.name):
            cause = f"It is {scene.name!r}. Start with a letter, and use at most 200 letters, digits and . _ -"
            self.exam.add([REFUSED.about("Name of the cluster", cause, usage)])
        if fault := dns_fault(values.text(self.params["dns_nameserver"] or "")):
            self.exam.add([REFUSED.about("DNS", fault, usage)])
        if path := self.params["kubeconfig"]:
            with self._reporting(REFUSED, "Kubeconfig", command("ls", "-l", path)):
                content = read_file(Path(path))
                if content and not is_only_for(
                    parse(content), scene.cluster or {"name": scene.name, "api_address": ""}
                ):
                    raise InputError(f"{path} is not a kubeconfig of the cluster {scene.name} alone. Use another path.")

    def _read_prerequisites(self) -> None:
        scene, resources = self.scene, self.resources
        # In check mode, a file that is missing is taken to be on its way.
        request = Request(self.params, check_mode=self.params["image_is_fetched"])
        planned: list[Addition] = []
        for kind, additions in planners(resources, request, None):
            if self.cloud.endpoint(_SERVICE_OF[kind]):
                with self._reporting(UNUSABLE, kind.capitalize(), self._cure_for(kind)):
                    planned += list(additions)
        scene.additions = [addition.kind for addition in planned]

        def coming(kind: str, name: str) -> Json:
            return next((one.fields for one in planned if (one.kind, one.name) == (kind, name)), {})

        def named(part: Json, kind: str) -> Json:
            name = values.text(part["name"])
            try:
                if kind == "image":
                    found = find_one(resources.images(name), name, kind)
                    return coming(kind, name) or (found if found and found.get("os_distro") else {})
                records = resources.flavors if kind == "flavor" else resources.external_networks
                return coming(kind, name) or find_one(records, name, kind) or {}
            except NodetideError:  # it has its finding
                return {}

        scene.image, scene.network = named(self.params["image"], "image"), named(self.params["network"], "network")
        scene.master_flavor, scene.worker_flavor = (named(self.params["flavors"][end], "flavor") for end in (0, -1))
        scene.subnets = [addition.fields for addition in planned if addition.kind == "subnet"]
        if "id" in scene.network:
            scene.subnets += [subnet for subnet in resources.subnets if subnet["network_id"] == scene.network["id"]]
        if (by_admin := sorted({"flavor", "network"} & set(scene.additions))) and not self.cloud.is_admin:
            cause = (
                f"Only an administrator may create the missing {' and '.join(by_admin)}. "
                "Log in as one, or name what exists, which any member can use."
            )
            self.exam.add([CREDENTIALS.about("Role", cause, self._cure_for(by_admin[0]))])

    def _cure_for(self, kind: str) -> str:
        if kind != "image":
            return self.commands.openstack(*_LISTS[kind])
        listing, platform = self.commands.openstack("image", "list"), self.deployment.platform
        minor = re.match(r"v?(\d+\.\d+)", self.scene.version)
        if platform and platform.name == "osism" and minor:
            fetch = f"osism manage image clusterapi --filter {minor[1]}"
            return f"# Or take one of OSISM's, and give its name:\n{script(fetch, listing)}"
        return listing

    def _driver(self, deployed: bool) -> Traits:
        scene = self.scene
        image = scene.image or {"os_distro": values.word(self.params["image"]["os_distro"])}
        traits = (scene.cluster and drivers.of_cluster(scene.cluster)) or drivers.of_image(
            image, scene.clusters, scene.templates
        )
        # The images of both platforms hold that driver.
        return drivers.CLUSTER_API if traits is drivers.EITHER and self.deployment.platform and not deployed else traits

    def _check_deployment(self, why_no_magnum: str, traits: Traits) -> list[Step]:
        cluster_api = traits is not drivers.HEAT
        works = any(drivers.cluster_driver(cluster) == "cluster-api" for cluster in self.scene.clusters)
        why = why_no_magnum or (self.deployment.why_driver_is_off() if cluster_api and not works else "")
        if not why:
            return []
        findings, steps = self.deployment.cure(why, not why_unavailable(self.cloud), cluster_api)
        self.exam.add(findings)
        return steps

    def _check_existing(self, cluster: Json, traits: Traits) -> None:
        scene, subject = self.scene, f"Cluster {cluster['name']}"
        show, delete = (self.commands.openstack("coe", "cluster", verb, cluster["uuid"]) for verb in ("show", "delete"))
        with self._reporting(CLUSTER_FAILED, subject, delete if cluster["status"] == "CREATE_FAILED" else show):
            check_usable("cluster", cluster)
        wanted = versions.of_template(traits, scene.labels, scene.image) or scene.version
        if scene.upgrades and traits is drivers.HEAT:
            cause = "Its template would change, and the Heat driver upgrades no cluster. Create one under another name."
            self.exam.add([REFUSED.about(subject, cause, show)])
        elif fault := versions.upgrade_fault(present_version(cluster), wanted):
            self.exam.add([REFUSED.about(subject, fault, show)])
        if scene.template_users and (new := sorted(set(scene.additions) - {"subnet"})):
            cause = (
                f"Its template is in use, so it cannot take another {' and '.join(new)}. Keep the present settings, "
                "or create a cluster under another name."
            )
            self.exam.add([REFUSED.about(subject, cause, show)])

    def _check_credentials(self) -> None:
        with self._reporting(CREDENTIALS, "Login", self.commands.openstack("token", "issue", "-c", "user_id")):
            if why := why_no_cluster(self.cloud):
                raise InputError(why)

    def _dns(self) -> tuple[str, bool]:
        """The servers that the template is to be given, and whether it then has some. A new one chooses its own."""
        scene, given = self.scene, values.text(self.params["dns_nameserver"] or "")
        if given or (scene.template and (scene.template["dns_nameserver"] or scene.template_users)):
            return given, bool(given or (scene.template or {})["dns_nameserver"])
        in_use = (scene.cluster or {}).get("cluster_template_id")
        if before := next((one["dns_nameserver"] for one in scene.templates if one["uuid"] == in_use), None):
            return before, True  # an upgrade must not change the nodes' subnet
        if not self.cloud.endpoint("network"):
            return "", True
        choice = choose_dns(self.resources, external=scene.network.get("id"))
        if choice and scene.template:
            self.request.warn(
                f"{scene.template['name']} has no DNS server, and gets {choice.value}, from {choice.source}."
            )
        return choice.value if choice and scene.template else "", choice is not None

    def _surroundings(self, has_dns: bool, management: str) -> needs.Surroundings:
        cloud, compute, nodes = self.cloud, None, None
        titles = {CINDER: "Cinder", OCTAVIA: "Octavia", needs.HEAT: "Heat"}
        missing = {kind: cloud.why_missing(title, kind) for kind, title in titles.items() if not cloud.endpoint(kind)}
        if cloud.endpoint("compute"):
            compute = self.exam.attempt("Nova", self.catalog, lambda: read_compute(cloud, self.resources.nova))
        kubectl = Kubectl({"kubeconfig": management})
        if management and not os.path.isfile(management):
            cause = f"There is no file {management}."
            self.exam.add([MANAGEMENT.about("Management cluster", cause, command("ls", "-l", management))])
        elif management and self.scene.cluster is None:
            nodes = self.exam.attempt(
                "Management cluster", kubectl.who_am_i, lambda: self._management_nodes(management)
            )
        return needs.Surroundings(missing, compute, has_dns, nodes, kubectl, self.commands)

    def _management_nodes(self, kubeconfig: str) -> list[Json]:
        kube = Kube({"kubeconfig": kubeconfig})
        if not clusterapi.is_installed(kube):
            fix = command("clusterctl", "init", "--infrastructure", "openstack", "--kubeconfig", kubeconfig)
            on_osism = self.deployment.platform and self.deployment.platform.name == "osism"
            cause = f"The cluster that {kubeconfig} leads to has no Cluster API."
            self.exam.add(
                [MANAGEMENT.about("Management cluster", cause, "osism apply clusterapi" if on_osism else fix)]
            )
        return list(kube.items("/api/v1/nodes"))

    def _check_room(self, traits: Traits, has_magnum: bool) -> None:
        scene, project = self.scene, self.cloud.project_id
        demand = room.demand_of(scene, traits)
        headroom = Headroom(self.exam, self.cloud, self.resources, self.commands, project)
        quotas = headroom.quotas(demand.wanted)
        with self._reporting(REFUSED, "Quotas", self.catalog):
            if "key-pairs" in quotas and demand.wanted["key-pairs"]:
                quotas["key-pairs"] = replace(quotas["key-pairs"], used=len(self.resources.nova.keypairs()))
            if has_magnum and scene.cluster is None and (limit := Magnum(self.cloud).cluster_quota()) is not None:
                quotas["clusters"] = Quota(limit, sum(one["project_id"] == project for one in scene.clusters))
        self.exam.add(room.check_room(project, quotas, demand))
        servers = sum(group.more for group in demand.groups)
        headroom.examine_hosts([Growth(f"Cluster {scene.name}", demand.groups[0].node, 0, servers)])
        if scene.cluster is None:
            with self._reporting(REFUSED, "Addresses", self.catalog):
                self._check_addresses(demand)

    def _check_addresses(self, demand: room.Demand) -> None:
        scene, show = self.scene, self.commands.openstack("subnet", "list", "--long")
        if nodes := needs.node_network(scene):
            usable = Quota(max(nodes.num_addresses - 3, 0))  # without the network's, the gateway's and broadcast
            cure = f"Set the label {needs.NODE_CIDR} to a larger range."
            self.exam.add(room.check_free_addresses(f"Subnet {nodes}", usable, demand.asked["addresses"], cure, show))
        if scene.subnets and all("allocation_pools" in subnet for subnet in scene.subnets):
            used = sum(len(self.resources.ports_on(subnet["id"])) for subnet in scene.subnets if "id" in subnet)
            free, needed = Quota(sum(map(pool_size, scene.subnets)), used), 1 + demand.asked["floating-ips"]
            subject, cure = f"Network {scene.network['name']}", "Widen its allocation pool."
            self.exam.add(room.check_free_addresses(subject, free, needed, cure, show))

    def _marks(self) -> dict[str, dict[str, str]]:
        scene, mark = self.scene, Mark(self.cloud.project_id, self.scene.name)
        ours = scene.template is None or mark.is_on("template", scene.template)
        return {
            "template": mark.label("template") if ours else {},
            "cluster": {} if scene.cluster else mark.label("cluster"),
            "node_group": {} if scene.group else mark.label("node group"),
        }
