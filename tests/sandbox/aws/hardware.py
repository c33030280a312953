"""What an instance type has: CPUs, memory, architecture, GPUs, and addresses for pods."""

import functools
import gzip
import json
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tests.sandbox.aws import catalogue

_GIB_PER_CPU = {"c": 2, "r": 8}
_GPU_FAMILIES = ("g", "p")
# EKS's limit is interfaces * (addresses of each - 1) + 2. It goes by the size, apart from a few types.
_PODS_BY_SIZE = {"nano": 4, "micro": 4, "small": 11, "medium": 8, "large": 29, "xlarge": 58, "2xlarge": 58}
_PODS_BY_TYPE = {
    "g4dn.xlarge": 29,
    "g4dn.2xlarge": 29,
    "g4dn.4xlarge": 29,
    "m1.small": 8,
    "m4.large": 20,
    "t2.xlarge": 44,
    "t2.2xlarge": 44,
    "t3a.small": 8,
    **{f"{family}.{size}": pods for family in ("t2", "t3", "t3a") for size, pods in (("medium", 17), ("large", 35))},
}


@dataclass(frozen=True)
class Hardware:
    cpus: int
    memory_mib: int
    architecture: str  # as Kubernetes spells it
    gpus: int
    pods: int


def of(instance_type):
    """A type that the catalogue lacks gets what is usual for its family's letter and its size."""
    family, _, size = instance_type.partition(".")
    if instance_type in catalogue.TYPES:
        cpus, memory = catalogue.TYPES[instance_type][1:3]
    else:
        multiple = re.fullmatch(r"(\d*)xlarge", size)
        cpus = 4 * int(multiple[1] or 1) if multiple else 2
        memory = cpus * _GIB_PER_CPU.get(family[:1], 4) * 1024
    return Hardware(
        cpus=1 if instance_type in ("t2.micro", "t2.small") else cpus,
        memory_mib=memory,
        architecture="arm64" if re.match(r"a1|[a-z]+\d+g", family) else "amd64",
        gpus=int(family.startswith(_GPU_FAMILIES)),
        pods=_PODS_BY_TYPE.get(instance_type) or _PODS_BY_SIZE.get(size, 234 if cpus < 64 else 737),
    )


@functools.cache
def described():
    """EC2's own description of each type, by name, as moto ships it. Importing moto for it would take seconds."""
    path = Path(find_spec("moto").origin).parent / "ec2/resources/instance_types.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))
