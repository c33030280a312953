"""Versions of Kubernetes: the one that a template stands for, and the steps that Cluster API takes between two."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._openstack.service import Json
from .drivers import Traits
from .labels import VERSION, Labels


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"v{self.major}.{self.minor}.{self.patch}"


def parse(text: object) -> Version | None:
    match = re.match(r"\s*v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})", str(text), re.ASCII | re.IGNORECASE)
    return Version(*map(int, match.groups())) if match else None


def of_template(traits: Traits, labels: Json, image: Json) -> Version | None:
    return parse(image.get("kube_version") if traits.version_from == "image" else labels.get(VERSION))


def without_tag(labels: Labels | None, version: Version | None) -> Labels:
    """Leaves out a kube_tag that names `version`: Magnum's own copy of the label does not follow an upgrade."""
    return {
        key: value for key, value in (labels or {}).items() if key != VERSION or not version or parse(value) != version
    }


def upgrade_fault(present: object, wanted: object) -> str:
    """Empty if the step is allowed, or if either version is unknown."""
    old, new = parse(present), parse(wanted)
    if old is None or new is None:
        return ""
    if new < old:
        return (
            f"The cluster runs {old}, and Kubernetes cannot be downgraded to {new}. Name a template of {old} or newer."
        )
    if new[:2] > (old.major, old.minor + 1):
        return (
            f"The cluster runs {old}, and an upgrade to {new} would skip a minor version, which Cluster API refuses. "
            f"Upgrade to v{old.major}.{old.minor + 1} first."
        )
    return ""
