"""Whether a pod's tolerations cover a taint."""

from __future__ import annotations

from collections.abc import Iterable

from .client import Json


def tolerated(taint: Json, tolerations: Iterable[Json]) -> bool:
    return any(
        each.get("effect") in (None, "", taint["effect"])
        and each.get("key") in (None, "", taint["key"])
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in tolerations
    )
