"""A node's capacity, and what is left of it for pods after the reservations of EKS's images."""

_MEMORY_SEEN_BY_LINUX = 0.95
_RESERVED_MILLICORES = (60, 10, 5, 5)  # of the first four cores
_RESERVED_OF_LATER_CORES = 2.5
_EVICTION_THRESHOLD_MIB = 100
_DEFAULT_DISK_GIB = 20


def room(hardware, launch_data):
    """`capacity` and `allocatable`, for a node's status."""
    cpus, memory = hardware.cpus, int(hardware.memory_mib * _MEMORY_SEEN_BY_LINUX)
    reserved_cpu = sum(_RESERVED_MILLICORES[:cpus]) + int(_RESERVED_OF_LATER_CORES * max(0, cpus - 4))
    reserved_memory = 255 + 11 * hardware.pods + _EVICTION_THRESHOLD_MIB
    root = next(iter(launch_data.get("BlockDeviceMappings", ())), {})
    disk = root.get("Ebs", {}).get("VolumeSize", _DEFAULT_DISK_GIB) * 1024
    whole = {"pods": str(hardware.pods)} | ({"nvidia.com/gpu": str(hardware.gpus)} if hardware.gpus else {})
    return {
        "capacity": {"cpu": str(cpus), "memory": f"{memory}Mi", "ephemeral-storage": f"{disk}Mi", **whole},
        "allocatable": {
            "cpu": f"{cpus * 1000 - reserved_cpu}m",
            "memory": f"{memory - reserved_memory}Mi",
            "ephemeral-storage": f"{max(0, int(disk * 0.9) - 1024)}Mi",
            **whole,
        },
    }
