"""Observes, plans and applies, over and over, for all of a cluster's groups side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

from .._aws.client import Aws
from .._core.errors import NodetideError, ServiceError
from . import handover, minion, notices
from .applier import Applier
from .cluster import Cluster, restraint_from
from .course import Course
from .model import Node, Run, Situation
from .notices import Notice
from .observer import Observer, Sighting
from .reasons import Code, Reason
from .settings import Settings

SHORTEST_WAIT, LONGEST_WAIT = 0.25, 5.0
# How long a run outlasts a service that does not answer, and how long it may take to reach a safe point.
PATIENCE = 30
_SEEK_EVERY = 10
_WORKERS = 8
_UNSEEN = Reason(Code.KUBERNETES_UNREACHABLE, "Kubernetes has not been asked yet.")


class Engine:
    def __init__(self, aws: Aws, settings: Settings, say: Callable[[str], None], *, resident: bool = False) -> None:
        self.observer = Observer(aws, settings.cluster, settings.policy, settings.given_prices)
        self.courses: dict[str, Course] = {}
        self.aws, self.settings, self._say = aws, settings, say
        self._run = Run(started=time.time(), resident=resident)
        self._cluster: Cluster | None = None
        self._without_lease: Reason | None = _UNSEEN
        self._asked_at = self._sought_at = 0.0

    @property
    def cluster(self) -> Cluster:
        if self._cluster is None:
            settings = self.settings
            self._cluster = Cluster(settings.kubernetes, settings.namespace, settings.cluster, self.aws.region)
        return self._cluster

    def take_notices(self, heard: Sequence[Notice], *, write: bool) -> list[Notice]:
        """Returns those that concern us. Needs no Lease, and may be called from another thread."""
        taken = notices.concerning(self.aws, self.settings.cluster, heard)
        if write:
            notices.mark(self.aws, taken)
        self.observer.remember(taken)
        for notice in taken:
            self._say(f"AWS has sent a notice about {notice.instance_id}.")
        return taken

    def try_again(self) -> None:
        for course in self.courses.values():
            course.try_again()

    def survey(self) -> bool:
        """A first look, at AWS alone. Whether any group has work, which is when Kubernetes is needed."""
        self._plan_all(self._look(), {}, _UNSEEN)
        return any(course.plan.steps or course.plan.progress.obstacle is _UNSEEN for course in self.courses.values())

    def preview(self) -> None:
        """Plans as a real run would, and writes nothing."""
        sightings = [course.sighting for course in self.courses.values()]
        nodes, restraint = self._look_at_nodes(self._restraint(take_lease=False))
        self._plan_all(sightings, nodes, restraint)

    def work(self, deadline: float, wait: Callable[[float], object] = time.sleep) -> None:
        """Until no group is busy, or `deadline` has passed on the monotonic clock and a safe point is reached."""
        self._seek_lease()
        try:
            self._loop(deadline, wait)
        finally:
            if self._without_lease is None:
                writes = {name: course.recent_writes(time.monotonic()) for name, course in self.courses.items()}
                self.cluster.lease.release(handover.encode(writes, time.time()))

    def _seek_lease(self) -> None:
        self._without_lease, self._sought_at = self._restraint(take_lease=True), time.monotonic()
        if self._without_lease is None:
            left_at, writes = handover.decode(self.cluster.lease.note)
            for name in writes.keys() & self.courses.keys():
                self.courses[name].inherit(writes[name], age=max(0, time.time() - left_at))

    def _loop(self, deadline: float, wait: Callable[[float], object]) -> None:
        delay, answered, closing = SHORTEST_WAIT, time.monotonic(), False
        while True:
            changed = False
            try:
                changed, outage = self._tick(self._without_lease, closing=closing)
            except ServiceError as error:
                if not error.transient or time.monotonic() - answered > PATIENCE:
                    raise
                outage = True
            now = time.monotonic()
            answered = answered if outage else now
            if not any(course.busy for course in self.courses.values()) and not (outage and now - answered < PATIENCE):
                return
            if closing and (now > deadline + PATIENCE or not (changed or any(c.unsafe for c in self.courses.values()))):
                return
            delay = SHORTEST_WAIT if changed else min(delay * 1.3, LONGEST_WAIT)
            wait(max(SHORTEST_WAIT, min(delay, deadline - now)))
            closing = time.monotonic() >= deadline
            if self._without_lease and not closing and time.monotonic() - self._sought_at > _SEEK_EVERY:
                self._seek_lease()

    def _tick(self, restraint: Reason | None, *, closing: bool) -> tuple[bool, bool]:
        """Whether anything changed, and whether Kubernetes has stopped answering."""
        sightings = self._look()
        nodes, current = self._look_at_nodes(restraint)
        self._run = replace(self._run, closing=closing)
        self._plan_all(sightings, nodes, current)

        def apply(course: Course) -> bool:
            if current:
                return course.apply(Applier(self.aws, None, course.sighting, lambda: None))
            return course.apply(Applier(self.aws, self.cluster.kube, course.sighting, self.cluster.lease.confirm))

        with ThreadPoolExecutor(_WORKERS) as pool:
            changes = list(pool.map(apply, self.courses.values()))
        return any(changes), bool(current and not restraint and current.code == Code.KUBERNETES_UNREACHABLE)

    def _look(self) -> list[Sighting]:
        self._asked_at = time.monotonic()
        return self.observer.look()

    def _restraint(self, *, take_lease: bool) -> Reason | None:
        try:
            if rival := minion.at_work(self.cluster.kube, self.settings.cluster):
                return rival
            holder = self.cluster.lease.acquire() if take_lease else self.cluster.lease.other_holder()
        except NodetideError as error:
            return restraint_from(error)
        if holder:
            return Reason(Code.LEASE_HELD, f"Another run holds the Lease ({holder}), so this one writes nothing.")
        return None

    def _look_at_nodes(self, restraint: Reason | None) -> tuple[Mapping[str, Node], Reason | None]:
        if restraint:
            return {}, restraint
        try:
            return self.cluster.look(), None
        except NodetideError as error:
            return {}, restraint_from(error)

    def _plan_all(self, sightings: Sequence[Sighting], nodes: Mapping[str, Node], restraint: Reason | None) -> None:
        now = time.time()
        restraint = restraint or _other_cluster(sightings, nodes, now, self.settings.policy.ready_timeout)
        busy = {
            name for name, course in self.courses.items() if course.busy or course.plan.progress.obstacle is _UNSEEN
        }

        def situation_of(sighting: Sighting) -> Situation:
            run = replace(self._run, others_busy=len(busy) > (sighting.name in busy))
            group = sighting.group(nodes, now)
            held = sighting.fault or restraint
            situation = Situation(group, sighting.policy, sighting.quote, now, run, sighting.left_alone, held)
            if restraint:
                return situation
            return replace(
                situation, pods=self.cluster.pods, hindrance=cache(lambda: self.observer.hindrance(sighting))
            )

        def replan(sighting: Sighting) -> Course:
            situation = situation_of(sighting)
            if sighting.name not in self.courses:
                return Course(sighting, situation, self._say)
            self.courses[sighting.name].replan(sighting, situation, self._asked_at)
            return self.courses[sighting.name]

        with ThreadPoolExecutor(_WORKERS) as pool:
            self.courses = {course.sighting.name: course for course in pool.map(replan, sightings)}


def _other_cluster(
    sightings: Sequence[Sighting], nodes: Mapping[str, Node], now: float, ready_timeout: float
) -> Reason | None:
    """Seen through another cluster's kubeconfig, each instance would look as if it ran no pods."""
    machines = [machine for sighting in sightings for machine in sighting.machines.values() if machine.running]
    if any(machine.id in nodes for machine in machines) or all(
        now - each.launched < ready_timeout for each in machines
    ):
        return None
    return Reason(
        Code.SERVICE_ERROR,
        f"No node is replaced: none of the cluster's {len(machines)} instances is a node of the Kubernetes cluster "
        "that was reached. Check the kubeconfig and its context.",
    )
