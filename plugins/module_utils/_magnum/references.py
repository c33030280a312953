"""Finds what a name or ID stands for, before anything is written."""

from __future__ import annotations

from collections.abc import Iterable

from .._core.errors import InputError
from .._openstack.cloud import Json
from .._openstack.magnum import Magnum
from .._openstack.resources import Resources

# Magnum's field: what it refers to
KINDS = {
    "image_id": "image",
    "flavor_id": "flavor",
    "master_flavor_id": "flavor",
    "external_network_id": "external network",
    "fixed_network": "network",
    "fixed_subnet": "subnet",
    "keypair_id": "key pair",
    "keypair": "key pair",
}


def identifier(record: Json) -> str:
    return str(record.get("uuid") or record["id"])


def find_one(records: Iterable[Json], reference: str, kind: str) -> Json | None:
    named = []
    for record in records:
        if identifier(record) == reference:
            return record
        if record["name"] == reference:
            named.append(record)
    if len(named) > 1:
        listed = ", ".join(map(identifier, named))
        raise InputError(f"{len(named)} {kind}s are named {reference}: {listed}. Give the ID of one.")
    return named[0] if named else None


def not_found(kind: str, reference: str, records: Iterable[Json] = ()) -> InputError:
    names = sorted({str(record["name"]) for record in records})
    choices = f" It has: {', '.join(names[:20])}{' and more' if names[20:] else ''}." if names else ""
    return InputError(f"This project has no {kind} {reference!r}.{choices}")


def find_cluster(magnum: Magnum, reference: str) -> Json | None:
    """An administrator sees every project's clusters. A name must never lead to another project's."""
    ours = (
        found for found in magnum.clusters() if found["project_id"] == magnum.project_id or found["uuid"] == reference
    )
    return find_one(ours, reference, "cluster")


def find_template(magnum: Magnum, reference: str) -> Json | None:
    """The project's own comes before another project's public one."""
    templates = magnum.templates()
    ours = (found for found in templates if found["project_id"] == magnum.project_id or found["uuid"] == reference)
    public = (found for found in templates if found["public"])
    return find_one(ours, reference, "template") or find_one(public, reference, "template")


def resolve(resources: Resources, field: str, reference: str) -> Json:
    kind = KINDS[field]
    records = _candidates(resources, kind, reference)
    found = find_one(records, reference, kind)
    if found is None:
        raise not_found(kind, reference, records)
    if kind == "image" and not found.get("os_distro"):
        raise InputError(
            f"The image {reference} has no os_distro, by which Magnum picks its driver. "
            f"Set it, as in: openstack image set --os-distro ubuntu {found['id']}"
        )
    if kind == "image" and found["status"] != "active":
        raise InputError(f"The image {reference} is {found['status']}, not active. Upload or reactivate it.")
    return found


def check_references(resources: Resources, fields: Json) -> None:
    for field in KINDS:
        if fields.get(field):
            resolve(resources, field, fields[field])


def without_keypair(template: Json) -> Json:
    """A key pair belongs to one user, so that of a shared template may be one that we cannot see."""
    return template | {"keypair_id": None}


def changed_fields(resources: Resources, wanted: Json, existing: Json) -> Json:
    """Magnum stores a reference as it was given, so a name and an ID may still mean the same."""

    def same(field: str) -> bool:
        new, old = wanted[field], existing.get(field)
        if new == old:
            return True
        if field not in KINDS or not new or not old:
            return False
        found = resolve(resources, field, new)
        return old == identifier(found) or (old == found["name"] and _is_unique(resources, field, old))

    return {field: value for field, value in wanted.items() if not same(field)}


def _is_unique(resources: Resources, field: str, name: str) -> bool:
    return sum(record["name"] == name for record in _candidates(resources, KINDS[field], name)) == 1


def _candidates(resources: Resources, kind: str, reference: str) -> list[Json]:
    match kind:
        case "image":
            return resources.images(reference)
        case "flavor":
            return resources.flavors
        case "external network":
            return [network for network in resources.networks if network["router:external"]]
        case "network":
            return resources.networks
        case "subnet":
            return resources.subnets
    return [{"id": reference, "name": reference}] if resources.nova.keypair(reference) else []
