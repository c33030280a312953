"""Tells secrets from the harmless values beside them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

MASK = "********"
_SECRET_NAME = re.compile(
    r"(passw(or)?d|passcode|secret|token|(api|access)_?key|key-data|basic_auth|^auth)$", re.IGNORECASE
)
_LABEL = re.compile(r"(\w+)\s*[=:]\s*([^,\s]+)")
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)([^/\s]+)(?=@)")


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value in a nest of dicts and lists, with its key."""
    if isinstance(value, Mapping):
        if value.keys() == {"name", "value"}:  # an environment variable
            value = {value["name"]: value["value"]} if isinstance(value["name"], str) else value
        for key, inner in value.items():
            yield from leaves(inner, str(key))
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, name)
    elif value is not None:
        yield name, str(value)


def secrets_in(value: Any) -> set[str]:
    found = set()
    for name, text in leaves(value):
        if _SECRET_NAME.search(name):
            found.add(text)
        if name == "labels":
            found.update(value for key, value in _LABEL.findall(text) if _SECRET_NAME.search(key))
        found.update(password for _, password in _URL_PASSWORD.findall(text))
    return {secret for secret in found if secret.lower() not in ("", "true", "false")}


def masked(value: Any, name: str = "") -> Any:
    """For what Magnum stores and returns as it is: labels such as grafana_admin_passwd, and proxies' URLs."""
    if isinstance(value, Mapping):
        return {key: masked(inner, key) for key, inner in value.items()}
    if isinstance(value, str):
        return MASK if _SECRET_NAME.search(name) else _URL_PASSWORD.sub(rf"\1{MASK}", value)
    return value
