"""Observes, plans and applies, over and over, for all of a cluster's groups side by side."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..._aws import fleet
from ..._aws.client import Aws
from ..._core.clock import Clock
from ..._core.errors import NodetideError, ServiceError
from ..._core.times import stamp
from ..model.node import Node
from ..model.reasons import Code, Reason
from ..model.situation import Run, Situation
from ..observe import minion, notices
from ..observe.cluster import Cluster, unusable
from ..observe.identity import WrongClusterError, is_ours
from ..observe.last_look import members_of
from ..observe.notices import Notice
from ..observe.observer import Observation, Observer
from ..settings import Settings
from . import disruptions, handover, situations
from .apply import Applier
from .group_run import GroupRun

SHORTEST_WAIT, LONGEST_WAIT = 0.25, 5.0
# How long a run outlasts a service that does not answer, and how long it may take to reach a safe point.
PATIENCE = 30
_SEEK_EVERY = 10
_WORKERS = 8
_UNSEEN = Reason(Code.KUBERNETES_UNREACHABLE, "Kubernetes has not been asked yet.")
_NO_NODE_YET = Reason(
    Code.KUBERNETES_UNREACHABLE,
    "No instance has joined yet, so we cannot tell whether the kubeconfig is this cluster's.",
)


class Engine:
    def __init__(
        self, aws: Aws, settings: Settings, clock: Clock, say: Callable[[str], None], *, resident: bool = False
    ) -> None:
        self.observer = Observer(aws, settings, clock, self._warn)
        self.warnings: dict[str, None] = {}
        self.refusal = ""  # the Kubernetes cluster that was reached is another one
        self.groups: dict[str, GroupRun] = {}
        self.aws, self.settings, self.clock, self._say = aws, settings, clock, say
        self._run = Run(started=clock.time(), resident=resident)
        self._cluster: Cluster | None = None
        self._without_lease: Reason | None = _UNSEEN
        self._evictions: disruptions.Evictions = {}
        self._asked_at = self._sought_at = 0.0

    @property
    def cluster(self) -> Cluster:
        if self._cluster is None:
            settings = self.settings
            self._cluster = Cluster(
                settings.kubernetes, settings.namespace, settings.cluster, self.aws.region, self._warn
            )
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

    @property
    def keeps_exposed(self) -> bool:
        """Only our protection keeps AWS from replacing some node, and it is not certain that it does."""
        return any(each.plan.keeps_exposed for each in self.groups.values())

    def exposed_group_has_grown(self) -> bool:
        """In one call. AWS launches before it replaces, so a pass now is in time to stop it."""
        known = {
            name: each.observation.description.members for name, each in self.groups.items() if each.plan.keeps_exposed
        }
        return any(members - known[name] for name, members in members_of(self.aws, list(known)).items())

    def is_our_cluster(self) -> bool:
        """False where that cannot be told yet. Until it can, we wait, unless an instance has a notice."""
        if not self.cluster.is_ours:
            settings, listed = self.settings, self.observer.census.machines
            joining_since = self.clock.time() - settings.policy.ready_timeout
            try:
                self.cluster.is_ours = is_ours(self.aws, self.cluster.kube, settings.cluster, listed, joining_since)
            except WrongClusterError as error:
                self.refusal = str(error)
                raise
            self.refusal = ""
        return self.cluster.is_ours

    def survey(self) -> bool:
        """A first look, at AWS alone. Whether any group has work, which is when Kubernetes is needed."""
        self._plan_all(self._look(), {}, _UNSEEN)
        plans = [each.plan for each in self.groups.values()]
        return any(plan.steps or plan.needs_kubernetes or plan.progress.obstacle is _UNSEEN for plan in plans)

    def preview(self) -> None:
        """Plans as a real run would, and writes nothing."""
        observations = [each.observation for each in self.groups.values()]
        without_lease = self._why_no_lease(take_lease=False)
        if not without_lease:
            self._take_over()
        self._run = replace(self._run, foresee=True)
        self._plan_all(observations, *self._look_at_nodes(without_lease))

    def work(self, deadline: float, wait: Callable[[float], object]) -> None:
        """Until no group is busy, or `deadline` has passed on the monotonic clock and a safe point is reached."""
        self._seek_lease()
        try:
            self._loop(deadline, wait)
        finally:
            if self._without_lease is None:
                self._hand_over()

    def _warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def _seek_lease(self) -> None:
        self._without_lease, self._sought_at = self._why_no_lease(take_lease=True), self.clock.monotonic()
        if self._without_lease is None:
            self._take_over()

    def _take_over(self) -> None:
        lease = self.cluster.lease
        note = handover.decode(lease.note)
        written_at = self.clock.monotonic() - max(0, self.clock.time() - note.time)
        for name, each in self.groups.items():
            for step in note.writes.get(name, ()):
                each.writes.add(step, written_at)
            each.saved, last = None, note.steered.get(name)
            # A run that was killed left no word of what it did.
            each.steering = last and replace(last, certain=last.certain and lease.was_released)

    def _hand_over(self) -> None:
        writes = {name: each.writes.unconfirmed(self.clock.monotonic()) for name, each in self.groups.items()}
        steered = {name: each.steering for name, each in self.groups.items() if each.steering}
        for each in self.groups.values():
            each.saved = None
        self.cluster.lease.release(handover.encode(handover.Handover(self.clock.time(), writes, steered)))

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
            joining = self._without_lease is _NO_NODE_YET and not out_of_time
            if not joining and not any(each.busy for each in groups) and not (outage and now - answered < PATIENCE):
                return
            if out_of_time and (now > deadline + PATIENCE or not (changed or any(each.unsafe for each in groups))):
                return
            delay = SHORTEST_WAIT if changed else min(delay * 1.3, LONGEST_WAIT)
            wait(max(SHORTEST_WAIT, min(delay, deadline - now)))
            out_of_time = self.clock.monotonic() >= deadline
            due = joining or self.clock.monotonic() - self._sought_at > _SEEK_EVERY
            if self._without_lease and not out_of_time and due:
                self._seek_lease()

    def _tick(self, fallback_only: Reason | None, *, out_of_time: bool) -> tuple[bool, bool]:
        """Whether anything changed, and whether Kubernetes has stopped answering."""
        observations = self._look()
        nodes, current = self._look_at_nodes(fallback_only)
        self._run = replace(self._run, out_of_time=out_of_time)
        self._plan_all(observations, nodes, current)

        runs, cluster = list(self.groups.values()), None if current else self.cluster
        appliers = [Applier(self.aws, cluster, each.observation, self.clock) for each in runs]
        with ThreadPoolExecutor(_WORKERS) as pool:
            changes = list(pool.map(GroupRun.apply, runs, appliers))
        evicted = {uid for applier in appliers for uid in applier.evicted}
        plans = (each.plan for each in runs)
        self._evictions = disruptions.remembered(self._evictions, plans, evicted, self.clock.time())
        return any(changes), bool(current and not fallback_only and current.code == Code.KUBERNETES_UNREACHABLE)

    def _look(self) -> list[Observation]:
        self._asked_at = self.clock.monotonic()
        return self.observer.look()

    def _why_no_lease(self, *, take_lease: bool) -> Reason | None:
        try:
            noticed = any(each.running and each.noticed_at for each in self.observer.census.machines)
            if not self.is_our_cluster() and not noticed:
                return _NO_NODE_YET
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
            self.is_our_cluster()
            return self.cluster.look(), None
        except NodetideError as error:
            return {}, unusable(error)

    def _look_up_ahead(self, found: Sequence[Situation]) -> None:
        """Groups are planned in turn. The call that each busy one makes for itself need not wait for that."""
        runs = ((each, self.groups.get(each.group.name)) for each in found)
        busy = [each for each, run in runs if run and run.busy and run.plan.to_replace]
        with ThreadPoolExecutor(_WORKERS) as pool:
            for each in busy if len(busy) > 1 else ():
                pool.submit(each.blocked_by)  # a failure is not kept, and so comes again for the planner

    def _plan_all(
        self, observations: Sequence[Observation], nodes: Mapping[str, Node], fallback_only: Reason | None
    ) -> None:
        now = self.clock.time()
        if fallback_only:
            found = situations.without_kubernetes(observations, fallback_only, self._run, now)
        else:
            found = situations.with_kubernetes(observations, nodes, self.observer, self.cluster, self._run, now)
            self._look_up_ahead(found)
        busy = {name for name, each in self.groups.items() if each.busy or each.plan.progress.obstacle is _UNSEEN}
        served = [each.group for each in found if not each.skip_reason and not each.fallback_only]
        groups, so_far = {}, disruptions.found_in(served, self.settings.max_draining, self._evictions)
        for observation, situation in zip(observations, found, strict=True):
            name = observation.name
            run = replace(self._run, others_busy=len(busy) > (name in busy), disruptions=so_far)
            situation = replace(situation, run=run)
            if name in self.groups:
                self.groups[name].replan(observation, situation, self._asked_at)
            groups[name] = self.groups.get(name) or GroupRun(observation, situation, self.clock, self._say)
            so_far = disruptions.after(so_far, groups[name].plan)
        self.groups = groups


def _tag_instances(aws: Aws, notices: Iterable[Notice]) -> None:
    """On the instance, a notice is found by whichever run holds the Lease."""
    alike = defaultdict(list)
    for notice in notices:
        alike[notice.tag, stamp(notice.time)].append(notice.instance_id)
    for (key, value), instance_ids in alike.items():
        fleet.tag_instances(aws, instance_ids, key, value)
