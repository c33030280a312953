"""Chooses how a group is steered, grown and shrunk."""

from __future__ import annotations

from ..model.group import Group
from .interface import Capacity
from .mixed_policy import MixedPolicy


def capacity_of(group: Group) -> Capacity:
    return MixedPolicy(group)
