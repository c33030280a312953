"""A plan is data: these steps, in order. `str(step)` is what users read.

`shows_in` tells whether a snapshot is recent enough to include the step, since AWS's reads can lag its writes.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from .model import FailedDrain, Group, Instance, Market, Node, Pod
from .reasons import Reason
from .state import State, encode

Status = Literal["settled", "in_progress", "blocked", "skipped", "failed"]


class Step:
    def shows_in(self, group: Group) -> bool:
        return True


@dataclass(frozen=True)
class SaveState(Step):
    state: State | None

    def __str__(self) -> str:
        return "record the state" if self.state else "remove the state tag"

    def shows_in(self, group: Group) -> bool:
        return (group.state and encode(group.state)) == (self.state and encode(self.state))


@dataclass(frozen=True)
class Guard(Step):
    instance_ids: tuple[str, ...]
    on: bool

    def __str__(self) -> str:
        count = f"{len(self.instance_ids)} instance{'s' * (len(self.instance_ids) > 1)}"
        return f"protect {count} from scale-in" if self.on else f"lift our protection from {count}"

    def shows_in(self, group: Group) -> bool:
        meant = set(self.instance_ids)
        return all(each.guarded == each.protected == self.on for each in group.instances if each.id in meant)


@dataclass(frozen=True)
class Suspend(Step):
    process: str
    on: bool

    def __str__(self) -> str:
        return f"{'suspend' if self.on else 'resume'} {self.process}"

    def shows_in(self, group: Group) -> bool:
        return (self.process in group.suspended) == self.on


@dataclass(frozen=True)
class MoveLever(Step):
    percent: int

    def __str__(self) -> str:
        return f"set the on-demand percentage to {self.percent}"

    def shows_in(self, group: Group) -> bool:
        return group.has_policy and group.percent == self.percent


@dataclass(frozen=True)
class Resize(Step):
    """Moves desired capacity by `change` from what it is now, and sets the maximum in the same call."""

    change: int
    maximum: int

    def __str__(self) -> str:
        if not self.change:
            return f"put the maximum size back to {self.maximum}"
        return f"ask for {self.change} more capacity" if self.change > 0 else f"give back {-self.change} capacity"

    def shows_in(self, group: Group) -> bool:
        return group.maximum == self.maximum


@dataclass(frozen=True)
class Terminate(Step):
    instance_id: str
    decrement: int  # its weight, or 0
    node: str = ""  # its name, if it has joined

    def __str__(self) -> str:
        return f"terminate {self.instance_id}"


@dataclass(frozen=True)
class Cordon(Step):
    node: Node
    on: bool

    def __str__(self) -> str:
        return f"{'cordon' if self.on else 'uncordon'} {self.node.name}"


@dataclass(frozen=True)
class LeaveBalancers(Step):
    """Until the node is uncordoned."""

    node: Node

    def __str__(self) -> str:
        return f"take {self.node.name} out of load balancers"


@dataclass(frozen=True)
class NoteFailedDrain(Step):
    node: Node
    failure: FailedDrain | None

    def __str__(self) -> str:
        return f"{'note' if self.failure else 'forget'} the failed drain of {self.node.name}"


@dataclass(frozen=True)
class Pin(Step):
    node: Node
    on: bool

    def __str__(self) -> str:
        return f"{'shield' if self.on else 'stop shielding'} {self.node.name} from scale-down"


@dataclass(frozen=True)
class Evict(Step):
    node: Node
    pods: tuple[Pod, ...]

    def __str__(self) -> str:
        return f"evict {len(self.pods)} pod{'s' * (len(self.pods) > 1)} from {self.node.name}"


@dataclass(frozen=True)
class GiveUp(Step):
    """Writes nothing: the run is to leave this instance be."""

    instance_id: str
    reason: Reason

    def __str__(self) -> str:
        return f"give up on {self.instance_id}"


@dataclass(frozen=True)
class Progress:
    """How the replacement of nodes stands."""

    waiting: str = ""
    obstacle: Reason | None = None
    for_next_run: bool = False
    unsafe: bool = False  # AWS may replace an instance that is too new to be protected


@dataclass(frozen=True)
class Plan:
    market: Market
    percent: int
    reason: Reason
    status: Status
    progress: Progress
    steps: tuple[Step, ...] = ()
    to_replace: tuple[str, ...] = ()
    retry_at: float | None = None


class Draft:
    """Collects steps. Whatever was noted in the state is saved ahead of the next step: intent before the act."""

    def __init__(self, stored: State | None, state: State) -> None:
        self.state = state
        self._stored = stored
        self._steps: list[Step] = []

    @property
    def changes_capacity(self) -> bool:
        """Once it does, the snapshot's counts no longer hold."""
        return any(isinstance(step, Resize | Terminate) for step in self._steps)

    def unprotected(self, instances: Iterable[Instance]) -> tuple[str, ...]:
        planned = {each for step in self._steps if isinstance(step, Guard) and step.on for each in step.instance_ids}
        return tuple(each.id for each in instances if not each.protected and each.id not in planned)

    def note(self, **changes: Any) -> None:
        self.state = replace(self.state, **changes)

    def do(self, step: Step) -> None:
        self._save()
        self._steps.append(step)

    def finish(self, *, keep_tag: bool = True) -> tuple[Step, ...]:
        blank = self.state == State()
        if blank and not keep_tag and self._stored:
            self._steps.append(SaveState(None))
        elif self._stored or not blank:
            self._save()
        return tuple(self._steps)

    def _save(self) -> None:
        if self.state != self._stored:
            self._stored = self.state
            self._steps.append(SaveState(self.state))
