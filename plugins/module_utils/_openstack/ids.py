"""Tells an ID from a name."""

from __future__ import annotations

import re

from .._core.errors import InputError

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def is_id(reference: str, identifier: str | None) -> bool:
    """The services give out UUIDs in lower case, and people may paste them in capitals."""
    return identifier in (reference, reference.lower() if UUID.fullmatch(reference) else reference)


def check_new_name(name: str, kind: str) -> None:
    """An ID that is not found must not become the name of something new."""
    if UUID.fullmatch(name):
        raise InputError(f"There is no {kind} with the ID {name}. To create one, give a name.")
