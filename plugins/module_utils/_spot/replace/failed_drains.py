"""The note that a failed drain leaves on its node, so that the next runs do not repeat it in vain."""

from __future__ import annotations

from collections.abc import Iterable

from ..._core.times import stamp
from ..model.group import Instance
from ..model.keys import DRAIN_FAILED
from ..model.node import FailedDrain, Node, Pod
from ..model.plan import Draft
from ..model.reasons import Code, Reason
from ..model.situation import Situation
from ..model.steps import NoteFailedDrain

# How long a failed drain is not tried again. Each try costs a launch, and evicts the node's other pods.
RETRY_AFTER = 3600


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


def note(draft: Draft, situation: Situation, node: Node, pod: Pod, message: str) -> None:
    draft.do(NoteFailedDrain(node, FailedDrain(situation.now, _digest(situation, pod), message)))


def forget(draft: Draft, instances: Iterable[Instance]) -> None:
    for instance in instances:
        if instance.node and instance.node.failed_drain:
            draft.do(NoteFailedDrain(instance.node, None))


def pod_named(pods: tuple[Pod, ...], ref: str) -> Pod:
    """Or else the first: the pod that has no place may be another node's."""
    return next((pod for pod in pods if str(pod) == ref), pods[0])


def _digest(situation: Situation, pod: Pod) -> str:
    return f"{pod.workload_digest}/{situation.policy.drain_timeout:g}"
