"""Takes a cordoned node one step further: evict, then terminate, or else give it back."""

from __future__ import annotations

from collections.abc import Iterable

from ..._core.times import stamp
from ..._scheduling.taints import CORDON, tolerates
from ..model.group import Instance
from ..model.keys import DRAIN_FAILED
from ..model.node import FailedDrain, Node, Pod
from ..model.plan import Draft, Progress
from ..model.reasons import Code, Reason
from ..model.situation import Situation
from ..model.steps import Cordon, Evict, GiveUp, LeaveBalancers, NoteFailedDrain

# How long a failed drain is not tried again. Each try costs a launch, and evicts the node's other pods.
RETRY_AFTER = 3600


def begin(draft: Draft, situation: Situation, node: Node) -> None:
    draft.do(Cordon(node, on=True))
    evict(draft, node, situation.pods(node), runner_too=False)


def carry_on(draft: Draft, situation: Situation, instance: Instance, node: Node) -> Progress | None:
    """None once the node can be terminated."""
    run, pods = situation.run, situation.pods(node)
    if not node.unschedulable:
        cause = Reason(Code.NODE_HELD, f"Someone uncordoned node {node.name} while it was being drained, so it stays.")
        return _give_up(draft, instance, node, cause)
    cordoned_at = node.cordoned_at or 0
    overdue = situation.now - max(cordoned_at, run.started) > situation.policy.drain_timeout
    if not pods:
        leave_balancers(draft, node, pods)
        # Kubernetes takes six minutes to free a volume that was still attached to a node as it went.
        detaching = Progress(f"Waiting for the volumes of {node.name} to be detached.", for_next_run=run.out_of_time)
        return detaching if node.has_volumes and not overdue else None

    # A job ends by itself, and the next lands on another node. A pod that is still there by then has to be evicted.
    runner_too = run.resident or cordoned_at < int(run.started)
    if not runner_too and all(pod.is_runner for pod in pods):
        return Progress(f"Only the runner is left on {node.name}. The next run finishes.", for_next_run=True)

    stuck = min(pods, key=lambda pod: (not pod.opted_out, not came_back(pod, node), not pod.blocker, pod.is_runner))
    if stuck.opted_out or came_back(stuck, node) or overdue:
        return _fail(draft, situation, instance, node, stuck)
    if run.out_of_time:
        draft.do(Cordon(node, on=False))
    else:
        leave_balancers(draft, node, pods)
        evict(draft, node, pods, runner_too=runner_too)
    return Progress(f"Draining {node.name}" + (f": pod {stuck} {stuck.blocker}." if stuck.blocker else "."))


def failed_lately(situation: Situation, node: Node, pods: Iterable[Pod]) -> Reason | None:
    """Why the node is not tried again yet. None once that pod has gone, or its budget or the timeout is new."""
    failure = node.failed_drain
    if not failure or situation.now >= failure.time + RETRY_AFTER:
        return None
    if failure.workload_digest not in (_digest(situation, pod) for pod in pods):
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


def _fail(draft: Draft, situation: Situation, instance: Instance, node: Node, stuck: Pod) -> Progress:
    limit = f"{situation.policy.drain_timeout:g} s"
    stopping = stuck.terminating and situation.now < stuck.blocked_since
    if stopping:
        cause = f"takes more than {limit} to stop. Raise drain_timeout, and timeout with it"
    elif came_back(stuck, node) and not stuck.opted_out:
        cause = "came to it after the cordon, which it tolerates. Narrow its tolerations"
    else:
        cause = stuck.blocker or f"did not leave within {limit}"
    reason = Reason(Code.DRAIN_BLOCKED, f"Node {node.name} cannot be drained: pod {stuck} {cause}.")
    # A pod that opts out, or that hangs, shows that to the next run by itself.
    if stopping or not (stuck.opted_out or stuck.terminating):
        draft.do(NoteFailedDrain(node, FailedDrain(situation.now, _digest(situation, stuck), reason.message)))
    return _give_up(draft, instance, node, reason)


def _digest(situation: Situation, pod: Pod) -> str:
    return f"{pod.workload_digest}/{situation.policy.drain_timeout:g}"


def came_back(pod: Pod, node: Node) -> bool:
    """The pod tolerates our cordon. The scheduler favours the emptiest node, so evicting it again would never end."""
    after_the_cordon = node.cordoned_at is not None and pod.created >= node.cordoned_at
    return after_the_cordon and not pod.is_runner and tolerates(pod.tolerations, CORDON)


def leave_balancers(draft: Draft, node: Node, pods: Iterable[Pod]) -> None:
    """A cordon does not stop a load balancer's traffic. That may be meant for the node's pods, until they stop."""
    if node.balancer_label is None and all(pod.terminating for pod in pods):
        draft.do(LeaveBalancers(node))


def evict(draft: Draft, node: Node, pods: tuple[Pod, ...], *, runner_too: bool) -> None:
    runner_now = runner_too and all(pod.is_runner or pod.terminating for pod in pods)
    leaving = tuple(pod for pod in pods if not pod.terminating and (runner_now or not pod.is_runner))
    if leaving:
        draft.do(Evict(node, leaving))


def _give_up(draft: Draft, instance: Instance, node: Node, cause: Reason) -> Progress:
    draft.do(GiveUp(instance.id, cause))
    draft.do(Cordon(node, on=False))
    return Progress(cause.message)
