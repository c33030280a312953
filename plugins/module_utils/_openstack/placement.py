"""How many more servers the compute hosts have room for. By default only an administrator may ask."""

from __future__ import annotations

from collections.abc import Mapping

from .cloud import Cloud
from .service import Service


def room_for(cloud: Cloud, server: Mapping[str, int]) -> int | None:
    """`server` is by resource class. None where no host has reported to Placement."""
    url = cloud.required_endpoint("Placement", "placement")
    api = Service(cloud.session, "Placement", url, {"OpenStack-API-Version": "placement 1.16"})
    wanted = ",".join(f"{kind}:{amount}" for kind, amount in server.items())
    found = api.get("/allocation_candidates", "look for hosts", resources=wanted, limit=1000)["provider_summaries"]
    if not found and not api.get("/resource_providers", "list hosts")["resource_providers"]:
        return None
    return sum(
        min((has["capacity"] - has["used"]) // server[kind] for kind, has in provider["resources"].items())
        for provider in found.values()
        if "VCPU" in provider["resources"]  # the others share their disks with the hosts
    )
