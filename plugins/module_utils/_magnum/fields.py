"""Carries options to Magnum's fields and back. Both go by the names of openstack.cloud's coe_* modules."""

from __future__ import annotations

from collections.abc import Iterable

from .._core import values
from .._core.errors import InputError
from .._core.runner import ArgumentSpec, Params
from .._core.secrets import masked
from .._openstack.service import Json


def flag(field: str) -> ArgumentSpec:
    return {f"is_{field}": {"type": "bool", "aliases": [field]}}


# Documented in the doc fragments magnum and magnum.layout.
WORKER_OPTIONS: ArgumentSpec = {"flavor_id": {}, "docker_volume_size": {"type": "int"}}
LAYOUT_OPTIONS: ArgumentSpec = {
    **WORKER_OPTIONS,
    "master_flavor_id": {},
    "fixed_network": {},
    "fixed_subnet": {},
    **flag("floating_ip_enabled"),
    **flag("master_lb_enabled"),
}


def cluster_option(*aliases: str) -> ArgumentSpec:
    return {"cluster": {"required": True, "aliases": ["cluster_id", "cluster_name", *aliases]}}


def field_of(option: str) -> str:
    return option.removeprefix("is_")


def read_fields(params: Params, options: Iterable[str]) -> Json:
    """The options that were given, by Magnum's names. Empty text becomes None, for a field that is to be unset."""
    given = {field_of(option): params[option] for option in options if params[option] is not None}
    return {field: (values.text(value) or None) if isinstance(value, str) else value for field, value in given.items()}


def without_unset(fields: Json) -> Json:
    return {field: value for field, value in fields.items() if value is not None}


def show(record: Json | None, options: Iterable[str], *facts: str) -> Json | None:
    if record is None:
        return None
    shown = {option: record.get(field_of(option)) for option in options}
    shown |= {fact: record.get(fact) for fact in ("name", "labels", *facts)}
    return dict(masked({"id": record.get("uuid"), "uuid": record.get("uuid"), **shown}))


def describe_changes(changes: Json, existing: Json) -> str:
    old, new = masked(existing), masked(changes)
    return ", ".join(
        "labels" if field == "labels" else f"{field} from {old.get(field)!r} to {new[field]!r}" for field in changes
    )


def refuse_fixed(subject: str, changes: Json, labels: list[str], existing: Json) -> None:
    differences = [describe_changes(changes, existing)] if changes else []
    differences += [f"the label {key}" for key in labels]
    if differences:
        raise InputError(
            f"Magnum cannot change this in {subject}: {', '.join(differences)}. Nothing was changed. "
            "Keep the present values, or create a new one under another name."
        )
