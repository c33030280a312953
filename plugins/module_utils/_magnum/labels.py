"""Magnum's labels, which are all text, from what people write in YAML or on a command line."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._core import values
from .._core.errors import InputError

Labels = dict[str, str]

AUTOSCALING = "auto_scaling_enabled"
VERSION = "kube_tag"
_KEY = r"[A-Za-z_][\w./-]*"
_TRUE = ("1", "t", "true", "on", "y", "yes")
BOOLEANS = (*_TRUE, "0", "f", "false", "off", "n", "no")


def read_labels(given: Any) -> Labels | None:
    if given is None:
        return None
    if isinstance(given, str):
        pairs = _split(values.text(given))
    elif isinstance(given, Mapping):
        pairs = [(values.name(key, "A key of labels"), _text(key, value)) for key, value in given.items()]
    else:
        raise InputError("labels must be a dict, or text such as a=b,c=d.")
    labels: Labels = {}
    for key, value in pairs:
        if labels.setdefault(key, value) != value:
            raise InputError(f"labels gives {key} twice, with different values.")
    return labels


def _split(text: str) -> list[tuple[str, str]]:
    """Takes the command line's a=b,c=d, and openstack.cloud's a:b,c:d. A comma may also be part of a value."""
    if not text:
        return []
    start = re.match(rf"{_KEY}\s*([=:])", text)
    if not start:
        raise InputError("labels must be a dict, or text such as a=b,c=d.")
    items = re.split(rf"[,\n]\s*(?={_KEY}\s*{start[1]})", text.removesuffix(","))
    return [(key.strip(), value.strip()) for key, _, value in (item.partition(start[1]) for item in items)]


def _text(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int):
        return str(value)
    if isinstance(value, float):
        raise InputError(
            f"The label {key} was read as the number {value}, which loses a trailing zero as in 1.30. "
            "Put the value in quotes."
        )
    raise InputError(f'The label {key} must be text. Quote it: "" for an empty value, "a,b" for a list.')


def comparable(labels: Mapping[str, str]) -> Labels:
    """Other tools store YAML's true as "True", which means the same to Magnum's drivers."""
    return {key: value.lower() if value.lower() in ("true", "false") else value for key, value in labels.items()}


def differing(wanted: Labels | None, actual: Mapping[str, str]) -> list[str]:
    """The keys of `wanted` that `actual` lacks or has another value for."""
    has = comparable(actual)
    return [key for key, value in comparable(wanted or {}).items() if has.get(key) != value]


def inherit(parent: Mapping[str, str], own: Labels | None, merge: bool) -> Labels:
    return {**parent, **(own or {})} if merge or not own else own


def template_labels(cluster: Mapping[str, Any]) -> Labels:
    """Those of the cluster's template. Magnum's record of a cluster says how its own labels differ from them."""
    shared = {key: value for key, value in cluster["labels"].items() if key not in cluster.get("labels_added", ())}
    return {**shared, **cluster.get("labels_overridden", {}), **cluster.get("labels_skipped", {})}


def autoscaling_enabled(labels: Mapping[str, str]) -> bool:
    return labels.get(AUTOSCALING, "").strip().lower() in _TRUE
