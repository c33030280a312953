"""The workloads that a drain or an interruption would hurt, or that would keep a node off spot. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from ..._doctor.kubectl import Kubectl
from ..._scheduling.labels import HOSTNAME
from ..._scheduling.model import NODE_NAME, Volume
from ..._scheduling.placement import Misfit
from ..._scheduling.verdicts import Cause, Verdict
from ..._scheduling.volumes import volumes_of
from ..model import keys
from ..model.node import Pod
from .model import NOTICE_SECONDS, Subject, Survey, key_of

# Leaves time to hear of the notice and to evict.
_SAFE_GRACE = 90
_RUN_TO_AN_END = ("Job", "Workflow", "TaskRun")
_KEEP_ON_DEMAND = "Or run it on a group that stays on on-demand."
_CURES = {
    Cause.RESOURCES: "Lower its requests, or take the types that are too small out of the group.",
    Cause.SELECTOR: "Select a label that the spot nodes have too.",
    Cause.TAINT: "Let it tolerate the taint.",
}


class Kind(StrEnum):
    """First those that keep a node on on-demand, then by the harm of an interruption."""

    FITS_NO_SPOT_NODE = auto()
    BUDGET_ALLOWS_NOTHING = auto()
    NOT_EVICTABLE = auto()
    LOCAL_VOLUME = auto()
    NO_CONTROLLER = auto()
    LONE_REPLICA = auto()
    ZONAL_VOLUME = auto()
    LONG_GRACE_PERIOD = auto()
    NO_BUDGET = auto()


class Risk(NamedTuple):
    kind: Kind
    message: str
    cure: str
    command: str = ""


@dataclass
class Workload:
    """With those of its pods that run where spot is or could be."""

    kind: str
    namespace: str
    name: str
    pods: list[Pod] = field(default_factory=list)
    groups: set[str] = field(default_factory=set)
    volumes: list[Volume] = field(default_factory=list)
    misfit: Misfit | None = None


def find_risks(
    survey: Survey, subjects: Iterable[Subject], misfits: Iterable[Misfit], kubectl: Kubectl
) -> list[tuple[Workload, Risk]]:
    workloads = _workloads(survey, subjects, misfits)
    found = [(each, risk) for key, each in workloads.items() for risk in _Examiner(key, each, survey, kubectl).risks()]
    order = list(Kind)
    return sorted(found, key=lambda pair: (order.index(pair[1].kind), pair[0].namespace, pair[0].name))


def _workloads(survey: Survey, subjects: Iterable[Subject], misfits: Iterable[Misfit]) -> Mapping[str, Workload]:
    scheduler = survey.view.inventory().scheduler
    unfit: dict[str, list[Misfit]] = defaultdict(list)
    for misfit in misfits:
        unfit[misfit.pod.ref].append(misfit)
    workloads: dict[str, Workload] = {}
    for subject in subjects:
        for node in (each.node.name for each in subject.group.instances if each.node):
            for pod in (each for each in survey.workloads.on_node.get(node, ()) if not each.terminating):
                if (key := key_of(pod)) not in workloads:
                    kind, _, ref = key.partition(" ")
                    namespace, _, name = ref.partition("/")
                    kind = "Deployment" if kind == "ReplicaSet" and key in survey.workloads.selectors else kind
                    workloads[key] = Workload(kind, namespace, name)
                workload = workloads[key]
                workload.pods.append(pod)
                workload.groups.add(subject.name)
                workload.misfit = workload.misfit or next(iter(unfit.get(str(pod), ())), None)
                if pod.has_claims and (scheduled := scheduler.hosts[node].pods.get(str(pod))):
                    own = volumes_of(scheduled, scheduler.storage)
                    workload.volumes += [each for each in own if each.claim in scheduled.claims]
    return workloads


class _Examiner:
    def __init__(self, key: str, workload: Workload, survey: Survey, kubectl: Kubectl) -> None:
        self._key, self._workload, self._facts, self._kubectl = key, workload, survey.workloads, kubectl
        inventory = survey.view.inventory()
        controller = inventory.controllers.get(key)
        self._replicas = (
            controller.replicas if controller else sum(not each.terminating for each in inventory.replicas.get(key, ()))
        )
        self._has_pod_template = key in self._facts.selectors

    def risks(self) -> Iterator[Risk]:
        checks = (self._fit, self._budget, self._opt_out, self._volume, self._replica, self._grace)
        return filter(None, (check() for check in checks))

    def _fit(self) -> Risk | None:
        misfit = self._workload.misfit
        if not misfit or (misfit.cause is Cause.VOLUME and any(map(_is_local, self._workload.volumes))):
            return None
        if misfit.verdict is Verdict.NO:
            cure = _CURES.get(misfit.cause, "Loosen that demand.")
        else:
            cure = f"Whether it would run again is unknown. If it would, annotate it {keys.ALLOW_UNKNOWN_FIT}=true."
        return Risk(Kind.FITS_NO_SPOT_NODE, f"Pod {misfit.pod.name} {misfit.reason}.", f"{cure} {_KEEP_ON_DEMAND}")

    def _budget(self) -> Risk | None:
        workload, budgets = self._workload, self._facts.budgets.get(self._key, ())
        if not budgets:
            return self._no_budget()
        held = next((pod for pod in workload.pods if pod.blocker and not pod.opted_out), None)
        if not held:
            return None
        message = f"Pod {held.name} {held.blocker}. Its node cannot be drained, and AWS waits for no budget."
        if len(budgets) > 1:
            return Risk(Kind.BUDGET_ALLOWS_NOTHING, message, "Delete or narrow all of these budgets but one.")
        if held.blocked_since:
            return Risk(Kind.BUDGET_ALLOWS_NOTHING, message, "Mend the pods that are not Ready.")
        terms = {"spec": {"minAvailable": None, "maxUnavailable": 1}}
        command = self._in_namespace("patch", "poddisruptionbudget", budgets[0], "--type=merge", "-p", terms)
        cure = "Let the budget allow one pod to be down" + (", once there are two." if self._replicas == 1 else ".")
        return Risk(Kind.BUDGET_ALLOWS_NOTHING, message, cure, command)

    def _no_budget(self) -> Risk | None:
        if self._replicas < 2 or self._workload.kind in _RUN_TO_AN_END:
            return None
        selector = self._facts.selectors.get(self._key)
        words = ("create", "poddisruptionbudget", self._workload.name, f"--selector={selector}", "--max-unavailable=1")
        return Risk(
            Kind.NO_BUDGET,
            f"No disruption budget covers its {self._replicas} pods, so a drain may take several at once.",
            "Give it a budget that allows one pod to be down.",
            self._in_namespace(*words) if selector else "",
        )

    def _opt_out(self) -> Risk | None:
        held = next((pod for pod in self._workload.pods if pod.opted_out), None)
        message = held and f"Pod {held.name} {held.blocker}. Its node is not drained, and AWS heeds no annotation."
        return Risk(Kind.NOT_EVICTABLE, message, f"Remove the annotation. {_KEEP_ON_DEMAND}") if message else None

    def _volume(self) -> Risk | None:
        volumes = self._workload.volumes
        claim = next((f"the local volume {each.claim}" for each in volumes if _is_local(each)), "")
        path = self._facts.host_paths.get(self._key)
        if local := claim or (path and f"the host path {path}"):
            cure = f"Keep the data on a network volume. {_KEEP_ON_DEMAND}"
            return Risk(Kind.LOCAL_VOLUME, f"It uses {local}, whose data is lost with the node.", cure)
        if zonal := next((each for each in volumes if len(each.zones) == 1), None):
            return Risk(
                Kind.ZONAL_VOLUME,
                f"Its volume {zonal.claim} is in {zonal.zones[0]}, so its pod waits while that zone has no node.",
                f"Give its group more instance types, and run replicas in other zones. {_KEEP_ON_DEMAND}",
            )
        return None

    def _replica(self) -> Risk | None:
        workload = self._workload
        if workload.kind == "Pod":
            cure = f"Run it from a Deployment or a Job. {_KEEP_ON_DEMAND}"
            return Risk(Kind.NO_CONTROLLER, "Nothing makes this pod again once its node has gone.", cure)
        if self._replicas != 1 or workload.kind in _RUN_TO_AN_END:
            return None
        # Whether a second copy may share or do without the first one's data, only its owner knows.
        stateless = workload.kind == "Deployment" and not workload.pods[0].has_claims
        return Risk(
            Kind.LONE_REPLICA,
            "It has one pod, so it is down each time that its node is replaced.",
            f"Run two replicas, if it can. {_KEEP_ON_DEMAND}",
            self._in_namespace("scale", f"deployment/{workload.name}", "--replicas=2") if stateless else "",
        )

    def _grace(self) -> Risk | None:
        workload = self._workload
        if (grace := max(pod.grace for pod in workload.pods)) <= NOTICE_SECONDS:
            return None
        change = {"spec": {"template": {"spec": {"terminationGracePeriodSeconds": _SAFE_GRACE}}}}
        words = ("patch", f"{workload.kind.lower()}/{workload.name}", "-p", change)
        return Risk(
            Kind.LONG_GRACE_PERIOD,
            f"It may take {grace:g} s to stop, and AWS ends a spot node {NOTICE_SECONDS} s after its notice.",
            f"Have it stop within {_SAFE_GRACE} s. {_KEEP_ON_DEMAND}",
            self._in_namespace(*words) if self._has_pod_template else "",
        )

    def _in_namespace(self, *words: object) -> str:
        return self._kubectl("-n", self._workload.namespace, *words)


def _is_local(volume: Volume) -> bool:
    """Drivers of local disks each have a key of their own for the node."""
    return any(
        key in (HOSTNAME, NODE_NAME) or key.endswith(("/node", "/nodename")) for key in volume.node_selector.keys
    )
