"""What instance types have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .client import Aws, batches


class InstanceSize(NamedTuple):
    name: str
    cpus: int
    memory: int  # in bytes
    architecture: str  # as Kubernetes names it
    gpus: int


def instance_sizes(aws: Aws, names: Sequence[str]) -> Iterator[InstanceSize]:
    """By a filter, which passes over a type that the region lacks. A list of names would fail for it."""
    for batch in batches(names, 200):
        wanted = [{"Name": "instance-type", "Values": batch}]
        for raw in aws.items("ec2:DescribeInstanceTypes", "InstanceTypes", Filters=wanted):
            yield InstanceSize(
                name=raw["InstanceType"],
                cpus=raw["VCpuInfo"]["DefaultVCpus"],
                memory=raw["MemoryInfo"]["SizeInMiB"] * 2**20,
                architecture="arm64" if "arm64" in raw["ProcessorInfo"]["SupportedArchitectures"] else "amd64",
                gpus=sum(gpu.get("Count", 0) for gpu in raw.get("GpuInfo", {}).get("Gpus", ())),
            )
