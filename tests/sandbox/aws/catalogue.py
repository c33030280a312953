"""Zones, instance types and their default prices. Only us-east-1's prices follow AWS's list."""

# family: (dollars an hour, GiB) of its `large`
_FAMILIES = {
    "c4": (0.1, 3.75),
    "c5": (0.085, 4),
    "c5a": (0.077, 4),
    "c6g": (0.068, 4),
    "c6i": (0.085, 4),
    "m4": (0.1, 8),
    "m5": (0.096, 8),
    "m5a": (0.086, 8),
    "m5d": (0.113, 8),
    "m5n": (0.119, 8),
    "m6a": (0.0864, 8),
    "m6g": (0.077, 8),
    "m6i": (0.096, 8),
    "m7i": (0.1008, 8),
    "r5": (0.126, 16),
    "r5a": (0.113, 16),
    "r6i": (0.126, 16),
    "t2": (0.0928, 8),
    "t3": (0.0832, 8),
    "t3a": (0.0752, 8),
}
_SIZES = {"large": 1, "xlarge": 2, "2xlarge": 4, "4xlarge": 8}
_BURSTABLE_SIZES = {"micro": 0.125, "small": 0.25, "medium": 0.5, "large": 1, "xlarge": 2, "2xlarge": 4}
_PRICE_LEVELS = {"us-east-1": 1, "us-east-2": 1, "us-west-2": 1, "eu-west-1": 107 / 96, "eu-central-1": 115 / 96}

# type: (dollars an hour, vCPUs, MiB)
TYPES = {
    f"{family}.{size}": (price * scale, max(2, 2 * scale), int(memory * scale * 1024))
    for family, (price, memory) in _FAMILIES.items()
    for size, scale in (_BURSTABLE_SIZES if family.startswith("t") else _SIZES).items()
} | {"g4dn.xlarge": (0.526, 4, 16384), "p3.2xlarge": (3.06, 8, 62464)}


def zones(region):
    return [region + letter for letter in {"us-east-1": "abcdef", "us-west-2": "abcd"}.get(region, "abc")]


def list_price(region, instance_type):
    if instance_type not in TYPES:
        return None
    return round(TYPES[instance_type][0] * _PRICE_LEVELS.get(region, 1.25), 4)


def matching(requirements):
    """The types within an InstanceRequirements' ranges of vCPUs and memory."""

    def within(value, key):
        return requirements[key]["Min"] <= value <= requirements[key].get("Max", value)

    return [
        name
        for name, (_, cpus, memory) in TYPES.items()
        if name[0] in "cmr" and within(cpus, "VCpuCount") and within(memory, "MemoryMiB")
    ]
