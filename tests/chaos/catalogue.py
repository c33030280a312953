"""Zones and instance types, with what each type's node offers to pods."""

from dataclasses import dataclass
from typing import NamedTuple

ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"]


class Resources(NamedTuple):
    millicpus: int
    mebibytes: int
    pods: int = 1

    def less(self, requests):
        return Resources(*(have - sum(taken) for have, *taken in zip(self, *requests, strict=True)))

    def holds(self, request):
        """How many times."""
        return max(0, min(have // need for have, need in zip(self, request, strict=True)))


@dataclass(frozen=True)
class InstanceType:
    name: str
    size: int  # in `large`s: its CPUs, memory and prices are in proportion
    allocatable: Resources


LARGE = InstanceType("m5.large", 1, Resources(1930, 7168, 29))
XLARGE = InstanceType("m5.xlarge", 2, Resources(3920, 14848, 58))
XXLARGE = InstanceType("m5.2xlarge", 4, Resources(7910, 30208, 58))
TYPES = {each.name: each for each in (LARGE, XLARGE, XXLARGE)}
ON_DEMAND_PRICE = 0.1  # of a `large`
