"""What the autoscaler knows of one group: which nodes have come, which it waits for, and its back-off."""

from dataclasses import dataclass

from tests.sandbox.autoscaler.groups import UNFULFILLABLE
from tests.sandbox.kube.api import is_ready

_STARTUP_SECONDS = 15 * 60
_TOLERATED_UNREADY, _TOLERATED_UNREADY_SHARE = 3, 0.45


@dataclass
class Backoff:
    since: float
    seconds: float
    code: str
    message: str


@dataclass
class Readiness:
    ready: int
    not_started: int
    unready: int

    @classmethod
    def of(cls, hosts, clock):
        waiting = [host for host in hosts if not is_ready(host.node)]
        unready = sum(clock.has_passed(_STARTUP_SECONDS, clock.created(host.node)) for host in waiting)
        return cls(len(hosts) - len(waiting), len(waiting) - unready, unready)

    @property
    def total(self):
        return self.ready + self.not_started + self.unready

    def tolerates(self, missing):
        return missing <= max(_TOLERATED_UNREADY, _TOLERATED_UNREADY_SHARE * self.total)


class Tracker:
    def __init__(self, group, flags, clock):
        self.group, self._flags, self._clock = group, flags, clock
        self.hosts, self.readiness = [], Readiness(0, 0, 0)
        self.unregistered = {}  # by id: since when
        self.unfulfillable = set()
        self._listed = None  # a second cache, of the group's members
        self._requested, self._requested_at = 0, 0
        self._backoff = None

    def forget_members(self):
        self._listed = None

    def update(self, hosts):
        """A new node counts for its group only once the cache has its instance. Until then it is also upcoming."""
        if self._listed is None or self.is_scaling_up:
            self._listed = dict(self.group.members)
        self.hosts = [host for host in hosts if host.instance_id in self.group.members]
        self.readiness = Readiness.of(self.hosts, self._clock)
        failed = {key for key, state in self._listed.items() if state == UNFULFILLABLE}
        absent = (self._listed.keys() & self.group.members.keys()) - failed - {host.instance_id for host in hosts}
        self.unregistered = {key: self.unregistered.get(key, self._clock.now()) for key in absent}
        newly_failed, self.unfulfillable = failed - self.unfulfillable, failed
        if not self.is_scaling_up:
            self._requested = 0
        elif self._clock.has_passed(self._flags["max-node-provision-time"], self._requested_at):
            self._requested = 0
            self.back_off("timeout", f"Scale-up timed out for node group {self.group.name}")
        elif newly_failed:
            self._requested = max(0, self._requested - len(newly_failed))
            self.back_off(UNFULFILLABLE, "AWS cannot provision any more instances for this node group")

    def record_request(self, count):
        self._requested, self._requested_at = self._requested + count, self._clock.now()

    def back_off(self, code, message):
        last, seconds = self._backoff, self._flags["initial-node-group-backoff-duration"]
        if self.backoff:
            seconds = last.seconds
        elif last and not self._clock.has_passed(self._flags["node-group-backoff-reset-timeout"], last.since):
            seconds = min(2 * last.seconds, self._flags["max-node-group-backoff-duration"])
        self._backoff = Backoff(self._clock.now(), seconds, code, message)

    @property
    def backoff(self):
        last = self._backoff
        return last if last and not self._clock.has_passed(last.seconds, last.since) else None

    @property
    def long_unregistered(self):
        patience = self._flags["max-node-provision-time"]
        return [key for key, since in self.unregistered.items() if self._clock.has_passed(patience, since)]

    @property
    def is_scaling_up(self):
        return self._requested > 0 and self.group.size > self.readiness.ready + self.readiness.unready

    @property
    def upcoming(self):
        return max(0, self.group.size - self.readiness.ready - self.readiness.unready - len(self.long_unregistered))

    @property
    def is_healthy(self):
        expected = self.group.size - len(self.long_unregistered) - self._requested
        return self.readiness.tolerates(expected - self.readiness.ready)

    @property
    def may_grow(self):
        return self.is_healthy and not self.backoff and self.group.headroom > 0
