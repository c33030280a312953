"""Chooses how a group is steered, grown and shrunk."""

from __future__ import annotations

from ..model.group import Group
from .interface import Capacity
from .mixed_policy import MixedPolicy
from .pair import Pair


def capacity_of(group: Group, now: float) -> Capacity:
    return Pair(group, now) if group.sides else MixedPolicy(group)
