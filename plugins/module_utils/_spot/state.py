"""What a run leaves for the next, in the group's `nodetide/state` tag. docs/formats.md describes the format."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._core import times
from .._core.errors import InputError
from .reasons import Code
from .tags import STATE

VERSION = 1


@dataclass(frozen=True)
class State:
    # The market
    share: int = 0  # the owner's on-demand percentage
    parked: int | None = None  # a percentage of our making, which is not to be taken for the owner's
    away: Code | None = None  # why the group left spot
    failed_at: float | None = None  # when spot last failed it
    hold: int = 0  # seconds to stay away after a shortage
    churn: int = 0  # times in a row that it left over short-lived nodes
    trial: bool = False  # spot has yet to prove itself again

    # Replacing nodes
    since: float | None = None  # when the open batch began, or else from when the pause before the next counts
    stalled: bool = False  # a new node did not become Ready
    evening: int = 0  # batches that may yet be spent on evening out the zones
    no_rebalance: bool = False  # we suspended AZRebalance
    no_terminate: bool = False  # we suspended Terminate
    sheltering: bool = False  # the same, only until the instances that are starting can be protected

    # The open batch, in the group's capacity units
    base: int | None = None  # desired capacity apart from ours. None: no batch is open
    extra: int = 0  # desired capacity that is ours
    slack: int = 0  # capacity that was not serving even before
    owner_max: int | None = None
    our_max: int | None = None
    resizing: int = 0  # intent: to change `extra` by this much
    ending: str = ""  # intent: to terminate this instance
    ending_units: int = 0  # and by that to lower `extra` this much


def _whole(pattern: str) -> Callable[[str], int]:
    return lambda text: int(_matching(pattern, text))


def _matching(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(text)
    return text


_COUNT = (_whole(r"\d{1,7}"), str)
_PERCENT = (_whole(r"100|\d{1,2}"), str)
_FLAG = (lambda text: bool(_matching("1", text)), lambda _: "1")
_TIME = (times.moment, times.stamp)
_AWAY = f"{Code.SPOT_SHORTAGE}|{Code.SPOT_INTERRUPTED}|{Code.PRICE_HIGH}"

# Keys are short since a tag's value holds 256 characters.
_FIELDS: dict[str, tuple[str, tuple[Callable[[str], Any], Callable[[Any], str]]]] = {
    "share": ("share", _PERCENT),
    "parked": ("parked", _PERCENT),
    "away": ("away", (lambda text: Code(_matching(_AWAY, text)), str)),
    "at": ("failed_at", _TIME),
    "hold": ("hold", _COUNT),
    "churn": ("churn", (_whole(r"\d"), str)),
    "trial": ("trial", _FLAG),
    "since": ("since", _TIME),
    "stall": ("stalled", _FLAG),
    "even": ("evening", _COUNT),
    "az": ("no_rebalance", _FLAG),
    "term": ("no_terminate", _FLAG),
    "boot": ("sheltering", _FLAG),
    "base": ("base", _COUNT),
    "extra": ("extra", _COUNT),
    "slack": ("slack", _COUNT),
    "max": ("owner_max", _COUNT),
    "top": ("our_max", _COUNT),
    "add": ("resizing", (_whole(r"-?\d{1,7}"), str)),
    "end": ("ending", (lambda text: _matching(r"i-[0-9a-f]{1,17}", text), str)),
    "w": ("ending_units", _COUNT),
}
_BLANK = State()
_NEEDS = {"base": "since", "extra": "base", "add": "top", "top": "max", "max": "top", "w": "end", "stall": "since"}


def encode(state: State) -> str:
    words = [
        f"{key}={write(getattr(state, field))}"
        for key, (field, (_, write)) in _FIELDS.items()
        if getattr(state, field) != getattr(_BLANK, field)
    ]
    return " ".join([f"v={VERSION}", *words])


def decode(text: str) -> State:
    pairs = dict(word.partition("=")[::2] for word in text.split())
    version = pairs.pop("v", "")
    if version.isdecimal() and int(version) > VERSION:
        raise InputError(
            f"The tag {STATE} has format {version}, from a newer nodetide.autoscale than this one, which reads "
            f"format {VERSION}. Upgrade the collection on this runner."
        )
    try:
        if version != str(VERSION) or any(key in pairs and needed not in pairs for key, needed in _NEEDS.items()):
            raise ValueError(text)
        return State(**{_FIELDS[key][0]: _FIELDS[key][1][0](value) for key, value in pairs.items()})
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The tag {STATE} is corrupt: {text!r}. Check the group's maximum size, on-demand percentage and "
            "suspended processes, and its nodes for cordons; then delete the tag."
        ) from error
