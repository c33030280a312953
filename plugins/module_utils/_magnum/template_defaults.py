"""Derives the fields of a template that a Cluster API driver needs, and that the task left empty."""

from __future__ import annotations

from collections.abc import Iterable

from .._core.errors import InputError
from .._openstack.resources import Resources
from .._openstack.service import Json
from . import dns
from .dns import Choice
from .drivers import NETWORK_DRIVERS, Traits, possible

CALICO = Choice(NETWORK_DRIVERS[0], "the two that Cluster API drivers set up, since Magnum's default is neither")


def external_network(resources: Resources) -> Choice:
    networks = resources.external_networks
    if len(networks) != 1:
        names = ", ".join(sorted(network["name"] for network in networks)) or "none"
        raise InputError(f"Cluster API drivers need external_network_id. This cloud's external networks: {names}.")
    return Choice(networks[0]["name"] or networks[0]["id"], "the cloud's only external network")


def dns_servers(resources: Resources, traits: Traits, template: Json, in_use: Iterable[Json]) -> Choice | None:
    """A template in use on the same networks comes first, so that an upgrade does not change a cluster's servers."""
    needed = any(driver.needs_dns for driver in possible(traits))
    networks = {"network": "fixed_network", "subnet": "fixed_subnet", "external": "external_network_id"}
    for other in in_use:
        if all(other[field] == template.get(field) for field in networks.values()):
            if other["dns_nameserver"] and not dns.dns_fault(other["dns_nameserver"]):
                return Choice(",".join(dns.servers(other["dns_nameserver"])), f"the template {other['name']}")
            if not needed:
                return None
    found = dns.from_subnets(resources, **{name: template.get(field) for name, field in networks.items()})
    return found or (dns.from_host() if needed else None)
