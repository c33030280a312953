"""Times are seconds since the epoch in the code, and RFC 3339 in UTC wherever they are stored or shown."""

from __future__ import annotations

from datetime import UTC, datetime


def stamp(moment: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def moment(text: str) -> float:
    """Raises ValueError for anything but a time with a zone."""
    parsed = datetime.fromisoformat(text)
    if parsed.tzinfo is None:
        raise ValueError(f"{text} has no time zone")
    return parsed.timestamp()


def moment_or(text: str | None, default: float) -> float:
    """For tags and annotations, which anyone can edit."""
    try:
        return moment(text or "")
    except ValueError:
        return default
