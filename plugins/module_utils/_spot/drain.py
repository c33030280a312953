"""Takes a cordoned node one step further: evict, then terminate, or else give it back."""

from __future__ import annotations

from . import surge
from .model import Instance, Node, Pod, Situation
from .reasons import Code, Reason
from .steps import Cordon, Draft, Evict, GiveUp, Progress

# A notice comes 120 s ahead. Ending the instance first spares the group the launch that AWS would answer with.
LAST_MOMENT = 105


def begin(draft: Draft, situation: Situation, node: Node) -> None:
    draft.do(Cordon(node, on=True))
    _evict(draft, node, situation.pods(node), runner_too=False)


def carry_on(draft: Draft, situation: Situation, instance: Instance, node: Node) -> Progress | None:
    """None once the node is empty."""
    run, pods = situation.run, situation.pods(node)
    if not node.unschedulable:
        cause = Reason(Code.NODE_HELD, f"Someone uncordoned node {node.name} while it was being drained, so it stays.")
        return _give_up(draft, instance, node, cause)
    if not pods:
        return None

    cordoned_at = node.cordoned_at or 0
    # A job ends by itself, and the next lands on another node. A pod that is still there by then has to be evicted.
    runner_too = run.resident or cordoned_at < int(run.started)
    if not runner_too and all(pod.is_runner for pod in pods):
        return Progress(f"Only the runner is left on {node.name}. The next run finishes.", for_next_run=True)

    stuck = min(pods, key=lambda pod: (not pod.opted_out, not pod.blocker, pod.is_runner))
    if stuck.opted_out or situation.now - max(cordoned_at, run.started) > situation.policy.drain_timeout:
        cause_text = stuck.blocker or f"did not leave within {situation.policy.drain_timeout:g} s"
        cause = Reason(Code.DRAIN_BLOCKED, f"Node {node.name} cannot be drained: pod {stuck} {cause_text}.")
        return _give_up(draft, instance, node, cause)
    if run.closing:
        draft.do(Cordon(node, on=False))
    else:
        _evict(draft, node, pods, runner_too=runner_too)
    return Progress(f"Draining {node.name}" + (f": pod {stuck} {stuck.blocker}." if stuck.blocker else "."))


def evacuate(draft: Draft, situation: Situation, instance: Instance, *, replaced: bool) -> None:
    """For a node that AWS is about to take. An eviction is kinder than that, even to a pod that has opted out."""
    node = instance.node
    pods = situation.pods(node) if node else ()
    if node and not node.unschedulable:
        draft.do(Cordon(node, on=True))
    elif not pods and instance.in_service and (replaced or situation.now - (instance.noticed_at or 0) >= LAST_MOMENT):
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
