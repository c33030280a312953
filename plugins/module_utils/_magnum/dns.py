"""Finds DNS servers that a cluster's nodes can use."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .._core.writing import read_file
from .._openstack.resources import Resources
from .references import resolve

# Where systemd-resolved runs, the first names its stub on loopback, and the second the servers behind it.
RESOLVER_FILES = (Path("/etc/resolv.conf"), Path("/run/systemd/resolve/resolv.conf"))
MOST_SERVERS = 3  # a node's resolver asks no more
NO_DNS = (
    "Neither the subnets of the cluster's networks nor this host name a DNS server that nodes could reach. "
    "Give dns_nameserver."
)


class Choice(NamedTuple):
    value: str
    source: str


def servers(text: str | None) -> list[str]:
    return re.findall(r"[^\s,;]+", text or "")


def dns_fault(given: str) -> str:
    for server in servers(given):
        try:
            address = ipaddress.ip_address(server)
        except ValueError:
            return f"dns_nameserver holds {server!r}. Give IP addresses, separated by commas."
        if address.is_loopback or address.is_unspecified:
            return (
                f"dns_nameserver holds {server}, which on a node is that node itself. Give a server that it can reach."
            )
    return ""


def choose_dns(
    resources: Resources, *, network: str | None = None, subnet: str | None = None, external: str | None = None
) -> Choice | None:
    """The arguments are names or IDs: those of the nodes' own network and subnet, and of the external network."""
    return from_subnets(resources, network=network, subnet=subnet, external=external) or from_host()


def from_subnets(
    resources: Resources, *, network: str | None, subnet: str | None, external: str | None
) -> Choice | None:
    for field, reference in (("fixed_subnet", subnet), ("fixed_network", network), ("external_network_id", external)):
        if reference:
            found = resolve(resources, field, reference)
            subnets = [one for one in resources.subnets if found["id"] in (one["id"], one["network_id"])]
            if value := _reachable(server for one in subnets for server in one["dns_nameservers"]):
                return Choice(value, f"the {'subnet' if field == 'fixed_subnet' else 'subnets of'} {reference}")
    return None


def from_host() -> Choice | None:
    for path in RESOLVER_FILES:
        text = (read_file(path) or b"").decode("utf-8-sig", "replace")
        if value := _reachable(re.findall(r"^[ \t]*nameserver[ \t]+([^\s#;]+)", text, re.MULTILINE)):
            return Choice(value, f"this host's {path}")
    return None


def _reachable(candidates: Iterable[str]) -> str:
    """Both drivers make IPv4 subnets, and a link-local server is its host's alone."""
    usable = (one for one in candidates if not dns_fault(one) and ":" not in one and not one.startswith("169.254."))
    return ",".join(list(dict.fromkeys(usable))[:MOST_SERVERS])
