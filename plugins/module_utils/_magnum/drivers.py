"""Tells which of Magnum's drivers is behind a template or cluster. The API does not list them."""

from __future__ import annotations

from typing import Literal

from .._openstack.ids import UUID
from .._openstack.service import Json
from .labels import autoscaling_enabled

Driver = Literal["heat", "cluster-api"]


def template_driver(template: Json) -> Driver:
    named = template.get("driver") or ""
    if "cluster_api" in named or "capi" in named:
        return "cluster-api"
    return "heat" if template["cluster_distro"] in ("fedora-coreos", "fedora-atomic", "coreos") else "cluster-api"


def cluster_driver(cluster: Json) -> Driver | None:
    """Heat's stack has a UUID. The Cluster API drivers put a name there. None before the driver has begun."""
    if not cluster.get("stack_id"):
        return None
    return "heat" if UUID.fullmatch(cluster["stack_id"]) else "cluster-api"


def scaled_by_driver(cluster: Json, group: Json) -> bool:
    """Whether the autoscaler that the driver deploys sets this group's count. Heat's serves the default group only."""
    return autoscaling_enabled(cluster["labels"]) and (cluster_driver(cluster) != "heat" or group["is_default"])
