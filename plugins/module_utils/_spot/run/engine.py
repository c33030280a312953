"""Observes, plans and applies, over and over, for all of a cluster's groups side by side."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

from ..._aws import fleet
from ..._aws.client import Aws
from ..._core.clock import Clock
from ..._core.errors import NodetideError, ServiceError
from ..._core.times import stamp
from ..model.group import Ec2Instance
from ..model.node import Node
from ..model.reasons import Code, Reason
from ..model.situation import Run, Situation
from ..observe import minion, notices
from ..observe.cluster import Cluster, unusable
from ..observe.groups import with_nodes
from ..observe.notices import Notice
from ..observe.observer import Observation, Observer
from ..settings import Settings
from . import handover
from .apply import Applier
from .group_run import GroupRun

SHORTEST_WAIT, LONGEST_WAIT = 0.25, 5.0
# How long a run outlasts a service that does not answer, and how long it may take to reach a safe point.
PATIENCE = 30
_SEEK_EVERY = 10
_WORKERS = 8
_UNSEEN = Reason(Code.KUBERNETES_UNREACHABLE, "Kubernetes has not been asked yet.")


class Engine:
    def __init__(
        self, aws: Aws, settings: Settings, clock: Clock, say: Callable[[str], None], *, resident: bool = False
    ) -> None:
        self.observer = Observer(aws, settings.cluster, settings.policy, settings.given_prices, clock)
        self.groups: dict[str, GroupRun] = {}
        self.aws, self.settings, self.clock, self._say = aws, settings, clock, say
        self._run = Run(started=clock.time(), resident=resident)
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
            _tag_instances(self.aws, taken)
        self.observer.remember(taken)
        for notice in taken:
            self._say(f"AWS has sent a notice about {notice.instance_id}.")
        return taken

    def try_again(self) -> None:
        for each in self.groups.values():
            each.try_again()

    def survey(self) -> bool:
        """A first look, at AWS alone. Whether any group has work, which is when Kubernetes is needed."""
        self._plan_all(self._look(), {}, _UNSEEN)
        return any(each.plan.steps or each.plan.progress.obstacle is _UNSEEN for each in self.groups.values())

    def preview(self) -> None:
        """Plans as a real run would, and writes nothing."""
        observations = [each.observation for each in self.groups.values()]
        nodes, fallback_only = self._look_at_nodes(self._why_no_lease(take_lease=False))
        self._plan_all(observations, nodes, fallback_only)

    def work(self, deadline: float, wait: Callable[[float], object]) -> None:
        """Until no group is busy, or `deadline` has passed on the monotonic clock and a safe point is reached."""
        self._seek_lease()
        try:
            self._loop(deadline, wait)
        finally:
            if self._without_lease is None:
                writes = {name: each.writes.unconfirmed(self.clock.monotonic()) for name, each in self.groups.items()}
                self.cluster.lease.release(handover.encode(writes, self.clock.time()))

    def _seek_lease(self) -> None:
        self._without_lease, self._sought_at = self._why_no_lease(take_lease=True), self.clock.monotonic()
        if self._without_lease is None:
            left_at, writes = handover.decode(self.cluster.lease.note)
            written_at = self.clock.monotonic() - max(0, self.clock.time() - left_at)
            for name in writes.keys() & self.groups.keys():
                for step in writes[name]:
                    self.groups[name].writes.add(step, written_at)

    def _loop(self, deadline: float, wait: Callable[[float], object]) -> None:
        delay, answered, out_of_time = SHORTEST_WAIT, self.clock.monotonic(), False
        while True:
            changed = False
            try:
                changed, outage = self._tick(self._without_lease, out_of_time=out_of_time)
            except ServiceError as error:
                if not error.transient or self.clock.monotonic() - answered > PATIENCE:
                    raise
                outage = True
            now = self.clock.monotonic()
            answered = answered if outage else now
            groups = self.groups.values()
            if not any(each.busy for each in groups) and not (outage and now - answered < PATIENCE):
                return
            if out_of_time and (now > deadline + PATIENCE or not (changed or any(each.unsafe for each in groups))):
                return
            delay = SHORTEST_WAIT if changed else min(delay * 1.3, LONGEST_WAIT)
            wait(max(SHORTEST_WAIT, min(delay, deadline - now)))
            out_of_time = self.clock.monotonic() >= deadline
            if self._without_lease and not out_of_time and self.clock.monotonic() - self._sought_at > _SEEK_EVERY:
                self._seek_lease()

    def _tick(self, fallback_only: Reason | None, *, out_of_time: bool) -> tuple[bool, bool]:
        """Whether anything changed, and whether Kubernetes has stopped answering."""
        observations = self._look()
        nodes, current = self._look_at_nodes(fallback_only)
        self._run = replace(self._run, out_of_time=out_of_time)
        self._plan_all(observations, nodes, current)

        def apply(each: GroupRun) -> bool:
            return each.apply(Applier(self.aws, None if current else self.cluster, each.observation, self.clock))

        with ThreadPoolExecutor(_WORKERS) as pool:
            changes = list(pool.map(apply, self.groups.values()))
        return any(changes), bool(current and not fallback_only and current.code == Code.KUBERNETES_UNREACHABLE)

    def _look(self) -> list[Observation]:
        self._asked_at = self.clock.monotonic()
        return self.observer.look()

    def _why_no_lease(self, *, take_lease: bool) -> Reason | None:
        try:
            if rival := minion.at_work(self.cluster.kube, self.settings.cluster):
                return rival
            holder = self.cluster.lease.acquire() if take_lease else self.cluster.lease.other_holder()
        except NodetideError as error:
            return unusable(error)
        if holder:
            return Reason(Code.LEASE_HELD, f"Another run holds the Lease ({holder}), so this one writes nothing.")
        return None

    def _look_at_nodes(self, fallback_only: Reason | None) -> tuple[Mapping[str, Node], Reason | None]:
        if fallback_only:
            return {}, fallback_only
        try:
            return self.cluster.look(), None
        except NodetideError as error:
            return {}, unusable(error)

    def _plan_all(
        self, observations: Sequence[Observation], nodes: Mapping[str, Node], fallback_only: Reason | None
    ) -> None:
        now = self.clock.time()
        fallback_only = fallback_only or _other_cluster(
            self.observer.census.machines, nodes, now, self.settings.policy.ready_timeout
        )
        busy = {name for name, each in self.groups.items() if each.busy or each.plan.progress.obstacle is _UNSEEN}

        def situation_of(observation: Observation) -> Situation:
            run = replace(self._run, others_busy=len(busy) > (observation.name in busy))
            group = with_nodes(observation.group, nodes)
            held = observation.fault or fallback_only
            situation = Situation(group, observation.policy, observation.quote, now, run, observation.skip_reason, held)
            if fallback_only:
                return situation
            return replace(
                situation, pods=self.cluster.pods, blocked_by=cache(lambda: self.observer.blocked_by(observation))
            )

        def replan(observation: Observation) -> GroupRun:
            situation = situation_of(observation)
            if observation.name not in self.groups:
                return GroupRun(observation, situation, self.clock, self._say)
            self.groups[observation.name].replan(observation, situation, self._asked_at)
            return self.groups[observation.name]

        with ThreadPoolExecutor(_WORKERS) as pool:
            self.groups = {each.observation.name: each for each in pool.map(replan, observations)}


def _tag_instances(aws: Aws, notices: Iterable[Notice]) -> None:
    """On the instance, a notice is found by whichever run holds the Lease."""
    alike = defaultdict(list)
    for notice in notices:
        alike[notice.tag, stamp(notice.time)].append(notice.instance_id)
    for (key, value), instance_ids in alike.items():
        fleet.tag_instances(aws, instance_ids, key, value)


def _other_cluster(
    listed: Sequence[Ec2Instance], nodes: Mapping[str, Node], now: float, ready_timeout: float
) -> Reason | None:
    """Seen through another cluster's kubeconfig, each instance would look as if it ran no pods."""
    machines = [machine for machine in listed if machine.running]
    if any(machine.id in nodes for machine in machines) or all(
        now - each.launched < ready_timeout for each in machines
    ):
        return None
    return Reason(
        Code.SERVICE_ERROR,
        f"No node is replaced: none of the cluster's {len(machines)} instances is a node of the Kubernetes cluster "
        "that was reached. Check the kubeconfig and its context.",
    )
