"""Plans a node group's size and bounds. Between the bounds, the count is the autoscaler's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .._core import values
from .._core.errors import InputError
from .._core.runner import ArgumentSpec, Params
from .._openstack.service import Json

BOUNDS = ("min_node_count", "max_node_count")


def size_options() -> ArgumentSpec:
    return {
        "node_count": {"type": "int"},
        "min_node_count": {"type": "int"},
        "max_node_count": {"type": "int"},
        "shrink": {"type": "bool", "default": True},
        "labels": {"type": "raw"},
        "merge_labels": {"type": "bool", "default": True},
    }


@dataclass(frozen=True)
class Size:
    node_count: int
    min_node_count: int = 0
    max_node_count: int | None = None

    @classmethod
    def of(cls, group: Json) -> Size:
        return cls(group["node_count"], group["min_node_count"] or 0, group["max_node_count"] or None)

    def clamped(self) -> int:
        return max(self.min_node_count, min(self.node_count, self.max_node_count or self.node_count))


@dataclass(frozen=True)
class WantedSize:
    """None leaves a value as it is. A maximum of 0 removes it."""

    node_count: int | None = None
    min_node_count: int | None = None
    max_node_count: int | None = None
    shrink: bool = True

    @classmethod
    def read(cls, params: Params) -> WantedSize:
        names = ("node_count", "min_node_count", "max_node_count")
        count, least, most = (None if params[name] is None else values.count(params[name], name) for name in names)
        wanted = cls(count, least, most, params["shrink"])
        wanted.initial()
        return wanted

    def initial(self) -> Size:
        least = self.min_node_count or 0
        count = max(least, 1) if self.node_count is None else self.node_count
        return _checked(Size(count, least, self.max_node_count or None))

    def target(self, now: Size, scaled_by_driver: bool) -> Size:
        least = now.min_node_count if self.min_node_count is None else self.min_node_count
        most = now.max_node_count if self.max_node_count is None else self.max_node_count or None
        size = Size(now.node_count, least, most)
        count = size.clamped() if most or scaled_by_driver or self.node_count is None else self.node_count
        size = _checked(replace(size, node_count=count))
        if count < now.node_count and not self.shrink:
            raise InputError(
                f"The node group has {now.node_count} nodes, and a size of {count} would delete the rest. Allow "
                f"{now.node_count}, or shrink it first with magnum_nodegroup and shrink: true."
            )
        return size


def next_step(now: Size, target: Size) -> dict[str, Any]:
    """The fields to change next, or none. Magnum keeps the count within the bounds: widen, resize, then narrow."""
    count = target.node_count
    if count == now.node_count:
        return {name: value for name, value in vars(target).items() if value != getattr(now, name)}
    if count < now.min_node_count:
        return {"min_node_count": target.min_node_count}
    if now.max_node_count and count > now.max_node_count:
        return {"max_node_count": target.max_node_count}
    return {"node_count": count}


def _checked(size: Size) -> Size:
    if size.max_node_count and size.min_node_count > size.max_node_count:
        raise InputError(f"min_node_count ({size.min_node_count}) is above max_node_count ({size.max_node_count}).")
    if size.node_count < size.min_node_count:
        raise InputError(f"node_count ({size.node_count}) is below min_node_count ({size.min_node_count}).")
    if size.max_node_count and size.node_count > size.max_node_count:
        raise InputError(f"node_count ({size.node_count}) is above max_node_count ({size.max_node_count}).")
    return size
