"""Kubernetes' resource quantities."""

from __future__ import annotations

import re

_BINARY = {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: 1000.0**power for power, letter in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
QUANTITY = r"((?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)([KMGTPE]i|[numkMGTPE])?"


def quantity(text: str) -> float:
    """0 for what is no quantity."""
    match = re.fullmatch(QUANTITY, text, re.ASCII)
    return float(match[1]) * (_BINARY | _DECIMAL)[match[2] or ""] if match else 0
