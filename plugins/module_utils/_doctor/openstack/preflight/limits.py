"""Reads the quotas, hosts and addresses that the cluster would use, and hands them to the checks of room."""

from __future__ import annotations

from dataclasses import replace

from ...._magnum.drivers import Traits
from ...._openstack.magnum import Magnum
from ...._openstack.quotas import Quota
from ..demand import Growth
from ..headroom import Headroom, pool_size
from . import needs, room
from .inquiry import Inquiry
from .kinds import REFUSED


def check_limits(inquiry: Inquiry, traits: Traits, has_magnum: bool) -> None:
    scene, cloud, project = inquiry.scene, inquiry.cloud, inquiry.cloud.project_id
    demand = room.demand_of(scene, traits)
    headroom = Headroom(inquiry.exam, cloud, inquiry.resources, inquiry.commands, project)
    quotas = headroom.quotas(demand.wanted)
    with inquiry.reporting(REFUSED, "Quotas", inquiry.catalog):
        if "key-pairs" in quotas and demand.wanted["key-pairs"]:
            quotas["key-pairs"] = replace(quotas["key-pairs"], used=len(inquiry.resources.nova.keypairs()))
        if has_magnum and scene.cluster is None and (limit := Magnum(cloud).cluster_quota()) is not None:
            quotas["clusters"] = Quota(limit, sum(one["project_id"] == project for one in scene.clusters))
    inquiry.exam.add(room.check_room(project, quotas, demand))
    servers = sum(group.more for group in demand.groups)
    headroom.examine_hosts([Growth(f"Cluster {scene.name}", demand.groups[0].node, 0, servers)])
    if scene.cluster is None:
        with inquiry.reporting(REFUSED, "Addresses", inquiry.catalog):
            _check_addresses(inquiry, demand)


def _check_addresses(inquiry: Inquiry, demand: room.Demand) -> None:
    scene, show = inquiry.scene, inquiry.commands.openstack("subnet", "list", "--long")
    if nodes := needs.node_network(scene):
        usable = Quota(max(nodes.num_addresses - 3, 0))  # without the network's, the gateway's and broadcast
        cure = f"Set the label {needs.NODE_CIDR} to a larger range."
        inquiry.exam.add(room.check_free_addresses(f"Subnet {nodes}", usable, demand.asked["addresses"], cure, show))
    if scene.subnets and all("allocation_pools" in subnet for subnet in scene.subnets):
        used = sum(len(inquiry.resources.ports_on(subnet["id"])) for subnet in scene.subnets if "id" in subnet)
        free, needed = Quota(sum(map(pool_size, scene.subnets)), used), 1 + demand.asked["floating-ips"]
        subject, cure = f"Network {scene.network['name']}", "Widen its allocation pool."
        inquiry.exam.add(room.check_free_addresses(subject, free, needed, cure, show))
