"""The waiting pods that a group has to answer for."""

from __future__ import annotations

from dataclasses import dataclass

from .reasons import Reason


@dataclass(frozen=True)
class Demand:
    pods: tuple[str, ...] = ()  # those that the group's nodes will take, once `units` more have been asked for
    units: int = 0
    obstacle: Reason | None = None  # why other pods get no node

    def __str__(self) -> str:
        if len(self.pods) == 1:
            return f"Pod {self.pods[0]} waits for a node"
        return f"{len(self.pods)} pods, such as {min(self.pods)}, wait for nodes"
