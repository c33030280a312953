"""What a run leaves in the Lease for the next: its last writes, which AWS's reads may not show for some seconds.

A run that acted on such a read would overwrite the state with an older one, and forget the owner's maximum.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from ..._core import times
from ..._core.errors import InputError
from ..model import state_tag
from ..model.steps import Resize, SaveState, Step


def encode(writes: Mapping[str, Sequence[Step]], now: float) -> str:
    """`writes` are by group. Empty where there is nothing to hand over."""
    groups = {name: fields for name, steps in writes.items() if (fields := _fields(steps))}
    return json.dumps({"time": times.stamp(now, "milliseconds"), "groups": groups}) if groups else ""


def decode(text: str) -> tuple[float, dict[str, list[Step]]]:
    """The time of the note, and its writes. One that cannot be read hands nothing over."""
    try:
        note = json.loads(text)
        return times.moment(note["time"]), {name: _steps(fields) for name, fields in note["groups"].items()}
    except (AttributeError, InputError, KeyError, RecursionError, TypeError, ValueError):
        return 0, {}


def _fields(steps: Sequence[Step]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for step in steps:
        if isinstance(step, SaveState):
            fields["state"] = step.state and state_tag.encode(step.state)
        elif isinstance(step, Resize):
            fields["max"] = step.maximum
    return fields


def _steps(fields: Mapping[str, str]) -> list[Step]:
    steps: list[Step] = [Resize(0, int(fields["max"]))] if "max" in fields else []
    if "state" in fields:
        steps.append(SaveState(state_tag.decode(fields["state"]) if fields["state"] else None))
    return steps
