"""The module magnum_teardown. It removes what has our mark and no other user, and lists what it keeps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from .._core import values
from .._core.errors import InputError
from .._core.runner import Outcome, Request
from .._core.writing import carry_out, read_file
from .._openstack.cloud import Cloud
from .._openstack.magnum import SERVICE_TYPE, Magnum, why_unavailable
from .._openstack.resources import Resources
from .._openstack.service import Json
from .kubeconfig import is_only_for, parse
from .marks import Mark
from .references import KINDS, find_cluster
from .work import Work

_NO_MARK = "it has no mark of ours"
_NEUTRONS_OWN_PORTS = ("network:dhcp", "network:distributed")  # they go with their subnet


def tear_down(request: Request) -> Outcome:
    teardown = _Teardown(request)
    return carry_out(teardown.run, so_far=teardown.outcome)


class _Teardown:
    def __init__(self, request: Request) -> None:
        self.request, self.params = request, request.params
        self.name = values.name(self.params["cluster_name"], "cluster_name")
        self.cloud = Cloud(self.params)
        self.resources, self.mark = Resources(self.cloud), Mark(self.cloud.project_id, self.name)
        self.removed: list[Json] = []
        self.kept: list[Json] = []
        self.asked = False  # whether a deletion was asked for, which may not have ended
        self.servers_remain = False  # in check mode, those of the cluster that a real run would have deleted by now
        self.users: list[tuple[str, Json]] = []  # the templates, clusters and node groups that stay
        given = {"image": [self.params["image"]], "flavor": self.params["flavors"]}
        given |= {"external network": [self.params["network"]], "key pair": [self.params["keypair"]]}
        self.named = {kind: {values.text(name) for name in names if name} for kind, names in given.items()}

    def run(self) -> Outcome:
        if why := why_unavailable(self.cloud):
            self._do_without_magnum(why)
        else:
            self._remove_from_magnum(Magnum(self.cloud))
        resources, nova = self.resources, self.resources.nova
        images = resources.own_images() + [one for name in self.named["image"] for one in resources.images(name)]
        self._remove_unused("image", images, resources.delete_image, self._image_in_use)
        self._remove_unused("flavor", resources.flavors, nova.delete_flavor, partial(self._has_server, "flavor"))
        self._remove_unused("key pair", nova.keypairs(), nova.delete_keypair, lambda keypair: "")
        self._remove_networks()
        return self.outcome()

    def outcome(self) -> Outcome:
        result = {"removed": self.removed, "kept": self.kept}
        return Outcome(result, bool(self.removed) or self.asked, {"removed": []}, {"removed": self.removed})

    def _do_without_magnum(self, why: str) -> None:
        """Only Magnum knows which image, flavors and key pair its clusters need for their next nodes."""
        if self.cloud.catalog_entries(SERVICE_TYPE):
            raise InputError(f"{why} Nothing was removed, since its clusters could not be seen.")
        self.request.warn(f"No cluster or template was looked for. {why}")
        self._remove_kubeconfig(None)

    def _remove_from_magnum(self, magnum: Magnum) -> None:
        cluster, gone = find_cluster(magnum, self.name), None
        ours = cluster is not None and self.mark.is_on("cluster", cluster)
        # First, since only the cluster's address tells that the file is not for a namesake in another cloud.
        self._remove_kubeconfig(cluster if ours else None)
        if cluster and ours:
            self._delete(magnum, "cluster", cluster, partial(magnum.cluster, cluster["uuid"]), magnum.delete_cluster)
            gone = cluster["uuid"] if self.params["wait"] else None
        elif cluster:
            self._keep("cluster", cluster["name"], _NO_MARK)
            for group in magnum.nodegroups(cluster["uuid"]):
                if self.mark.is_on("node group", group):
                    read = partial(magnum.nodegroup, cluster["uuid"], group["uuid"])
                    self._delete(magnum, "node group", group, read, magnum.delete_nodegroup)
                elif not group["is_default"]:
                    self._keep("node group", group["name"], _NO_MARK)

        clusters = [other for other in magnum.clusters() if other["uuid"] != gone]
        for other in clusters:
            groups = magnum.nodegroup_summaries(other["uuid"])
            self.users += [(f"the cluster {other['name']}", record) for record in (other, *groups)]
        for template in magnum.templates():
            if not self._remove_template(magnum, template, clusters):
                self.users.append((f"the template {template['name']}", template))

    def _delete(
        self, magnum: Magnum, kind: str, record: Json, read: Callable[[], Json | None], delete: Callable[[Json], None]
    ) -> None:
        self.servers_remain, work = self.request.check_mode, Work(magnum, self.params)
        try:
            self._remove(kind, record["name"], partial(work.delete, kind, record, read, delete))
        finally:
            self.asked |= work.changed

    def _remove_kubeconfig(self, cluster: Json | None) -> None:
        path = Path(self.params["kubeconfig"] or "")
        content = read_file(path) if self.params["kubeconfig"] else None
        if content is None:
            return
        document = parse(content)
        if (
            cluster
            and is_only_for(document, cluster)
            and document["clusters"][0]["cluster"]["server"] == cluster["api_address"]
        ):
            self._remove("kubeconfig", str(path), partial(_unlink, path))
        else:
            self._keep("kubeconfig", str(path), "it does not lead to a cluster of ours alone")

    def _remove_template(self, magnum: Magnum, template: Json, clusters: list[Json]) -> bool:
        named_by_us = re.match(rf"{re.escape(self.name)}-v\d+\.\d+\.\d+", template["name"])
        if template["project_id"] != self.cloud.project_id or not named_by_us:
            return False
        for field, kind in KINDS.items():
            if kind in self.named and template.get(field):
                self.named[kind].add(template[field])
        user = next((one["name"] for one in clusters if one["cluster_template_id"] == template["uuid"]), None)
        if not self.mark.is_on("template", template):
            self._keep("template", template["name"], _NO_MARK)
        elif user:
            self._keep("template", template["name"], f"the cluster {user} uses it")
        else:
            self._remove("template", template["name"], partial(magnum.delete_template, template))
            return True
        return False

    def _remove_unused(
        self, kind: str, records: Iterable[Json], delete: Callable[[Json], None], in_use: Callable[[Json], str]
    ) -> list[Json]:
        """What a run for another cluster made goes with the last that names it. Returns what is named and stays."""
        marked_as, stay = kind.removeprefix("external "), []
        for record in {one.get("id") or one["name"]: one for one in records}.values():
            named = bool(_references(record) & self.named[kind])
            if self.mark.is_on(marked_as, record) or (named and self.mark.is_of_project(marked_as, record)):
                reason = self._used_in_magnum(kind, record) or in_use(record)
            elif named:
                reason = _NO_MARK
            else:
                continue
            if reason:
                self._keep(marked_as, record["name"], reason)
                stay.append(record)
            else:
                self._remove(marked_as, record["name"], partial(delete, record))
        return stay

    def _remove_networks(self) -> None:
        """A subnet of ours can also be on a network that was there before."""
        resources, kind = self.resources, "external network"
        stay = self._remove_unused(kind, resources.external_networks, resources.delete_network, self._network_in_use)
        for network in resources.external_networks:
            if self.mark.is_of_project("network", network):
                continue
            for subnet in self._subnets(network):
                if self.mark.is_on("subnet", subnet) or (network in stay and self.mark.is_of_project("subnet", subnet)):
                    if reason := self._used_in_magnum(kind, network) or self._subnet_in_use(subnet):
                        self._keep("subnet", subnet["name"], reason)
                    else:
                        self._remove("subnet", subnet["name"], partial(resources.delete_subnet, subnet))

    def _used_in_magnum(self, kind: str, record: Json) -> str:
        fields = [field for field, refers_to in KINDS.items() if refers_to == kind]
        for title, user in self.users:
            anothers_key = kind == "key pair" and user.get("user_id") != self.cloud.access.user_id
            if not anothers_key and _references(record) & {user.get(field) for field in fields}:
                return f"{title} uses it"
        return ""

    def _image_in_use(self, image: Json) -> str:
        return "it is protected" if image["protected"] else self._has_server("image", image)

    def _has_server(self, kind: str, record: Json) -> str:
        if self.servers_remain:
            return ""
        server = self.resources.nova.first_server(self.cloud.is_admin, **{kind: record["id"]})
        return f"the server {server['name']} uses it" if server else ""

    def _network_in_use(self, network: Json) -> str:
        for subnet in self._subnets(network):
            if not self.mark.is_of_project("subnet", subnet):
                return f"its subnet {subnet['name']} has no mark of ours"
            if reason := self._subnet_in_use(subnet):
                return reason
        return ""

    def _subnet_in_use(self, subnet: Json) -> str:
        ports = () if self.servers_remain else self.resources.ports_on(subnet["id"])
        port = next((port for port in ports if port["device_owner"] not in _NEUTRONS_OWN_PORTS), None)
        return f"the port {port['id']} uses it" if port else ""

    def _subnets(self, network: Json) -> list[Json]:
        return [subnet for subnet in self.resources.subnets if subnet["network_id"] == network["id"]]

    def _remove(self, kind: str, name: str, remove: Callable[[], object]) -> None:
        if not self.request.check_mode:
            remove()
        self.removed.append({"kind": kind, "name": name})

    def _keep(self, kind: str, name: str, reason: str) -> None:
        self.kept.append({"kind": kind, "name": name, "reason": reason})


def _references(record: Json) -> set[str]:
    """A key pair has no ID."""
    return {record["name"], record.get("id") or record["name"]}


def _unlink(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise InputError(f"Cannot remove {path}: {error.strerror}.") from error
