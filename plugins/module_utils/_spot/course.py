"""One group's course through a run: its plans, what was done, and what went wrong."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from .._core.errors import NodetideError, ServiceError
from .._kube.lease import LeaseLostError
from .applier import Applier, OvertakenError
from .model import Group, Situation, ids_of
from .observer import Sighting
from .planner import plan
from .reasons import Code, Reason
from .snapshot import counts_as_capacity
from .steps import Cordon, GiveUp, Plan, Progress, SaveState, Step, Suspend, Terminate

# For so long after a write, a snapshot without it is taken to be out of date.
READ_LAG = 15
# A group that nothing has happened to is planned again this often, since that may list its nodes' pods.
REST = 30
GIVEN_UP_FOR = 900
TRIES = 4


class Course:
    def __init__(self, sighting: Sighting, situation: Situation, say: Callable[[str], None]) -> None:
        self.sighting = sighting
        self.first = self.group = situation.group
        self.plan: Plan = plan(situation)
        self.done: list[Step] = []
        self.error: Reason | None = None
        self.lagging = False
        self._say = say
        self._said = ""
        self._planned = situation
        self._failures = 0
        self._given_up: dict[str, tuple[Reason, float]] = {}
        self._refusal = ""
        self._written: dict[object, tuple[Step, float]] = {}

    @property
    def busy(self) -> bool:
        """Whether this run has more to do for the group."""
        if self._failures >= 2 * TRIES:
            return False
        waits = self.plan.status == "in_progress" and not self.plan.progress.for_next_run and not self.error
        return waits or bool(self.plan.steps) or self.unsafe

    @property
    def unsafe(self) -> bool:
        """Whether this is a bad moment for the run to end."""
        return self.lagging or self.plan.progress.unsafe

    def try_again(self) -> None:
        """A watch outlasts what made the group fail."""
        if self.error:
            self.error, self._failures = None, 0
            self._planned = replace(self._planned, now=0)

    def recent_writes(self, asked_at: float) -> list[Step]:
        return [step for step, at in self._written.values() if asked_at - at < READ_LAG]

    def inherit(self, steps: Iterable[Step], age: float) -> None:
        """The last writes of the run before, which a snapshot must show as it must our own."""
        for step in steps:
            self._written[type(step), ""] = (step, time.monotonic() - age)

    def replan(self, sighting: Sighting, situation: Situation, asked_at: float) -> None:
        """`asked_at`: when the snapshot's first call was sent, on the monotonic clock. Its last may be much later."""
        self.lagging = not _shows(self.recent_writes(asked_at), sighting, situation.group)
        if self.lagging or self._failures >= 2 * TRIES or self._resting(situation):
            self.plan = replace(self.plan, steps=())
            return
        self.sighting, self.group, self._planned = sighting, situation.group, situation
        given_up = {key: why for key, (why, at) in self._given_up.items() if situation.now - at < GIVEN_UP_FOR}
        run = replace(situation.run, given_up=given_up, aborting=self.error is not None)
        try:
            self.plan = plan(replace(situation, run=run))
        except NodetideError as error:
            self.plan = replace(self.plan, status="in_progress", steps=(), progress=Progress(str(error)))
            self._failed(error)

    def apply(self, applier: Applier) -> bool:
        """Whether anything was changed."""
        count = len(self.done)
        for step in self.plan.steps:
            applier.confirm_lease()
            try:
                self._take(applier, step)
            except OvertakenError:
                return True
            except LeaseLostError:
                raise
            except NodetideError as error:
                if isinstance(error, ServiceError) and error.transient:
                    self._expect(step)  # it may have taken effect all the same
                self._failed(error)
                if isinstance(step, Terminate) and self.error:  # a watch would otherwise drain in vain each minute
                    self._given_up |= dict.fromkeys(ids_of(self.group.instances), (self.error, time.time()))
                return False
        if self.plan.steps and not self.error:
            self._failures = 0
        self._refusal = applier.refusals[-1] if applier.refusals else self._refusal
        progress = self.plan.progress
        if not self.plan.steps and not self.lagging:
            self._tell(progress.waiting or (progress.obstacle.message if progress.obstacle else ""))
        return len(self.done) > count

    def _take(self, applier: Applier, step: Step) -> None:
        if isinstance(step, GiveUp):
            # What only the eviction API knew, such as a webhook's objection.
            refusal = f" {self._refusal}" if self._refusal and "budget" not in step.reason.message else ""
            self._given_up[step.instance_id] = (
                replace(step.reason, message=step.reason.message + refusal),
                time.time(),
            )
        if applier.apply(step):
            if isinstance(step, Cordon):
                self._refusal = ""
            self.done.append(step)
            self._expect(step)
            if not isinstance(step, SaveState):
                self._tell(str(step))

    def _expect(self, step: Step) -> None:
        """A later step of the same kind, on the same thing, takes an earlier one's place."""
        subject = step.instance_id if isinstance(step, Terminate) else step.process if isinstance(step, Suspend) else ""
        self._written[type(step), subject] = (step, time.monotonic())

    def _resting(self, situation: Situation) -> bool:
        last = self._planned
        same = (situation.group, situation.policy) == (last.group, last.policy)
        same = same and (situation.restraint, situation.left_alone) == (last.restraint, last.left_alone)
        return same and not self.busy and situation.now - last.now < REST

    def _failed(self, error: NodetideError) -> None:
        """After TRIES failures in a row the work is taken back, which gets as many tries again."""
        lasting = not isinstance(error, ServiceError) or error.denied or error.status == 401
        self._failures += TRIES if lasting else 1
        self._tell(str(error))
        if self._failures >= TRIES and not self.error:
            self.error = Reason(Code.SERVICE_ERROR, str(error))

    def _tell(self, news: str) -> None:
        if news and news != self._said:
            self._said = news
            self._say(f"{self.group.name}: {news}")


def _shows(steps: list[Step], sighting: Sighting, group: Group) -> bool:
    # By the group's own word. EC2 may tell of the end while the group still gives the old desired capacity.
    members = {each["InstanceId"] for each in sighting.raw["Instances"] if counts_as_capacity(each)}
    return all(
        step.instance_id not in members if isinstance(step, Terminate) else step.shows_in(group) for step in steps
    )
