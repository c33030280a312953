"""Moves the times that are written inside text."""

import re
from datetime import datetime, timedelta

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=(\.\d+)?(Z|[+-]\d\d:\d\d))")


def older(value, seconds):
    """`value`, which is text or JSON, with each RFC 3339 timestamp in it moved back by whole seconds."""

    def shifted(match):
        try:
            return (datetime.fromisoformat(match[0]) - timedelta(seconds=round(seconds))).isoformat()
        except (ValueError, OverflowError):
            return match[0]

    if isinstance(value, dict):
        return {key: older(item, seconds) for key, item in value.items()}
    return _TIMESTAMP.sub(shifted, value) if isinstance(value, str) else value
