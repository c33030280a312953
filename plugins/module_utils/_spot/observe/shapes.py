"""The CPUs, memory and GPUs of instance types, for judging a node that does not exist yet."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping

from ..._aws.client import Aws
from ..._aws.instance_sizes import InstanceSize, instance_sizes, sizes_in_price_list
from ..._scheduling.templates import Shape
from ..rights.optional import OptionalRights


class Shapes:
    def __init__(self, aws: Aws, warn: Callable[[str], None]) -> None:
        self._aws, self._rights = aws, OptionalRights(warn)
        self._known: dict[str, Shape | None] = {}

    def of(self, types: Collection[str]) -> Mapping[str, Shape]:
        if new := sorted(set(types) - self._known.keys()):
            self._known |= dict.fromkeys(new) | {size.name: Shape(*size) for size in self._look_up(new)}
        return {name: shape for name in types if (shape := self._known[name])}

    def _look_up(self, types: list[str]) -> Iterable[InstanceSize]:
        purpose = "learn how many pods an instance type takes, which the price list does not tell"
        found = self._rights.attempt(
            "ec2:DescribeInstanceTypes", purpose, lambda: list(instance_sizes(self._aws, types))
        )
        return sizes_in_price_list(self._aws, types) if found is None else found
