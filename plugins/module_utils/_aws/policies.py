"""Compares policies, of IAM or of a queue, by what they mean. AWS returns one in another shape than it was sent in."""

from __future__ import annotations

from itertools import product
from typing import Any

from .iam import Json


def listed(value: Any) -> list[Any]:
    """IAM writes a list of one as its only item."""
    return [] if value is None else value if isinstance(value, list) else [value]


def meaning(policy: Json) -> frozenset[object]:
    """Equal for policies that differ only in order, names, the case of actions, or how statements are divided."""
    grants: set[object] = set()
    for statement in listed(policy.get("Statement")):
        rest = _frozen({key: value for key, value in statement.items() if key not in ("Sid", "Action", "Resource")})
        actions = [action.lower() for action in listed(statement.get("Action"))]
        grants.update(product(actions or [""], listed(statement.get("Resource")) or [""], [rest]))
    return frozenset(grants)


def _frozen(value: Any) -> frozenset[object]:
    if isinstance(value, dict):
        return frozenset((key.lower(), _frozen(inner)) for key, inner in value.items())
    return frozenset(str(item).lower() if isinstance(item, bool) else str(item) for item in listed(value))
