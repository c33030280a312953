"""Which machine a node is. Host names are reused, so only `spec.providerID` is relied on."""

from __future__ import annotations

from typing import NamedTuple

from .client import Json


class ProviderId(NamedTuple):
    cloud: str
    zone: str  # empty where the cloud names none
    machine: str


def provider_id(node: Json) -> ProviderId:
    """From `aws:///ZONE/ID` or `openstack:///ID`. All is empty until the cloud controller has set it."""
    cloud, _, path = str(node["spec"].get("providerID", "")).partition("://")
    parts = path.strip("/").split("/")
    return ProviderId(cloud, parts[0] if len(parts) > 1 else "", parts[-1])
