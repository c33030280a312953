"""Taints, and the tolerations that cover them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

_TRANSIENT = re.compile(
    r"node\.(cloudprovider\.)?kubernetes\.io/.*|(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler"
    r"|.*-taint\.cluster-autoscaler\..*|.*/(uninitialized|agent-not-ready)"
    r"|kops\.k8s\.io/scheduled-for-update|aws-node-termination-handler/.*|nodetide/.*"
)


@dataclass(frozen=True, slots=True)
class Taint:
    key: str
    value: str = ""
    effect: str = "NoSchedule"

    @property
    def is_transient(self) -> bool:
        """Whether it tells of the node's present state, such as a cordon, so that the group's next node lacks it."""
        return bool(_TRANSIENT.fullmatch(self.key))

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable")


@dataclass(frozen=True, slots=True)
class Toleration:
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or (self.operator == "Equal" and self.value == taint.value))
        )


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    return any(each.covers(taint) for each in tolerations)


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> Taint | None:
    """The first that keeps the pod off."""
    for taint in taints:
        if taint.effect != "PreferNoSchedule" and not tolerates(tolerations, taint):
            return taint
    return None
