"""Sorts a group's instances by their part in a replacement, and counts the capacity that can be spared."""

from __future__ import annotations

from .model import Instance, Situation, units
from .state import State

# Between the runner's clock and AWS's.
CLOCK_SKEW = 60


class Roster:
    def __init__(self, situation: Situation, state: State) -> None:
        group, self._now = situation.group, situation.now
        self._ready_timeout = situation.policy.ready_timeout
        self._since = self._now if state.base is None or state.since is None else state.since
        self._new_from = self._now - self._ready_timeout if state.base is None else self._since - CLOCK_SKEW
        self.base = group.desired if state.base is None else state.base

        self.doomed: list[Instance] = []
        self.draining: list[Instance] = []
        self.serving: list[Instance] = []
        self.arriving: list[Instance] = []
        self.idle: list[Instance] = []  # broken, or cordoned by someone else
        for instance in group.instances:
            self._part_of(instance).append(instance)

        # What did not serve before the batch is not waited for. What stopped serving since is.
        shortfall = max(0, self.base - units(group.instances) + units(self.idle))
        self.slack = min(shortfall if state.base is None else state.slack, units(self.idle))
        self.room = units(self.serving) - (self.base - self.slack)
        self.unfilled = max(0, group.desired - units(group.instances))

    def is_new(self, instance: Instance) -> bool:
        return instance.launched >= self._new_from

    @property
    def overdue(self) -> bool:
        """The second limit ends the case in which AWS keeps replacing an instance that fails its health check."""
        waiting_since = min((instance.launched for instance in self.arriving), default=self._since)
        return self._now - waiting_since > self._ready_timeout or self._now - self._since > 3 * self._ready_timeout

    def _part_of(self, instance: Instance) -> list[Instance]:
        if instance.noticed_at is not None:
            return self.doomed
        if instance.draining:
            return self.draining
        if instance.serving:
            return self.serving
        joined = instance.in_service and instance.node is not None and instance.node.ready
        return self.arriving if not joined and self.is_new(instance) else self.idle
