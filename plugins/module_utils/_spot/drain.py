"""Takes a cordoned node one step further: evict, then terminate, or else give it back."""

from __future__ import annotations

from collections.abc import Iterable

from .._core.times import stamp
from . import surge
from .model import FailedDrain, Instance, Node, Pod, Situation
from .reasons import Code, Reason
from .snapshot import DRAIN_FAILED
from .steps import Cordon, Draft, Evict, GiveUp, NoteFailedDrain, Progress

# A notice comes 120 s ahead. Ending the instance first spares the group the launch that AWS would answer with.
LAST_MOMENT = 105
# Each try costs a launch, and evicts the node's other pods.
RETRY_AFTER = 3600


def begin(draft: Draft, situation: Situation, node: Node) -> None:
    draft.do(Cordon(node, on=True))
    _evict(draft, node, situation.pods(node), runner_too=False)


def carry_on(draft: Draft, situation: Situation, instance: Instance, node: Node) -> Progress | None:
    """None once the node is empty."""
    run, pods = situation.run, situation.pods(node)
    if not node.unschedulable:
        cause = Reason(Code.NODE_HELD, f"Someone uncordoned node {node.name} while it was being drained, so it stays.")
        return _give_up(draft, instance, node, cause)
    cordoned_at = node.cordoned_at or 0
    overdue = situation.now - max(cordoned_at, run.started) > situation.policy.drain_timeout
    if not pods:
        # Kubernetes takes six minutes to free a volume that was still attached to a node as it went.
        detaching = node.has_volumes and not overdue and not run.closing
        return Progress(f"Waiting for the volumes of {node.name} to be detached.") if detaching else None

    # A job ends by itself, and the next lands on another node. A pod that is still there by then has to be evicted.
    runner_too = run.resident or cordoned_at < int(run.started)
    if not runner_too and all(pod.is_runner for pod in pods):
        return Progress(f"Only the runner is left on {node.name}. The next run finishes.", for_next_run=True)

    stuck = min(pods, key=lambda pod: (not pod.opted_out, not pod.blocker, pod.is_runner))
    if stuck.opted_out or overdue:
        cause_text = stuck.blocker or f"did not leave within {situation.policy.drain_timeout:g} s"
        cause = Reason(Code.DRAIN_BLOCKED, f"Node {node.name} cannot be drained: pod {stuck} {cause_text}.")
        if not stuck.opted_out:
            draft.do(NoteFailedDrain(node, FailedDrain(situation.now, stuck.standing, cause.message)))
        return _give_up(draft, instance, node, cause)
    if run.closing:
        draft.do(Cordon(node, on=False))
    else:
        _evict(draft, node, pods, runner_too=runner_too)
    return Progress(f"Draining {node.name}" + (f": pod {stuck} {stuck.blocker}." if stuck.blocker else "."))


def failed_lately(situation: Situation, node: Node, pods: Iterable[Pod]) -> Reason | None:
    """Unless the pod that did not leave has gone since, or its budget was changed."""
    failure = node.failed_drain
    if not failure or situation.now >= failure.time + RETRY_AFTER or all(p.standing != failure.standing for p in pods):
        return None
    return Reason(
        Code.DRAIN_BLOCKED,
        f"{failure.cause} The next try is after {stamp(failure.time + RETRY_AFTER)}, or once you have run: "
        f"kubectl annotate node {node.name} {DRAIN_FAILED}-",
    )


def forget_failures(draft: Draft, instances: Iterable[Instance]) -> None:
    for instance in instances:
        if instance.node and instance.node.failed_drain:
            draft.do(NoteFailedDrain(instance.node, None))


def evacuate(draft: Draft, situation: Situation, instance: Instance, *, replaced: bool) -> None:
    """For a node that AWS is about to take. An eviction is kinder than that, even to a pod that has opted out."""
    node = instance.node
    pods = situation.pods(node) if node else ()
    spare = replaced and not (node and node.has_volumes)
    if node and not node.unschedulable:
        draft.do(Cordon(node, on=True))
    elif not pods and instance.in_service and (spare or situation.now - (instance.noticed_at or 0) >= LAST_MOMENT):
        surge.terminate(draft, instance)
    if node:
        _evict(draft, node, pods, runner_too=True)


def _evict(draft: Draft, node: Node, pods: tuple[Pod, ...], *, runner_too: bool) -> None:
    runner_now = runner_too and all(pod.is_runner or pod.terminating for pod in pods)
    leaving = tuple(pod for pod in pods if not pod.terminating and (runner_now or not pod.is_runner))
    if leaving:
        draft.do(Evict(node, leaving))


def _give_up(draft: Draft, instance: Instance, node: Node, cause: Reason) -> Progress:
    draft.do(GiveUp(instance.id, cause))
    draft.do(Cordon(node, on=False))
    return Progress(cause.message)
