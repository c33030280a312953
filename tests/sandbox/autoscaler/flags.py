"""The flags of cluster-autoscaler that the stand-in honours, with the real one's defaults."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATIONS = {
    "scan-interval": "10s",
    "new-pod-scale-up-delay": "0s",
    "max-node-provision-time": "15m",
    "initial-node-group-backoff-duration": "5m",
    "max-node-group-backoff-duration": "30m",
    "node-group-backoff-reset-timeout": "3h",
    "scale-down-delay-after-add": "10m",
    "scale-down-delay-after-failure": "3m",
    "scale-down-unneeded-time": "10m",
    "scale-down-unready-time": "20m",
    "unremovable-node-recheck-timeout": "5m",
    "node-delete-delay-after-taint": "5s",
    "max-pod-eviction-time": "2m",
}
_NUMBERS = {
    "expendable-pods-priority-cutoff": "-10",
    "scale-down-utilization-threshold": "0.5",
    "scale-down-gpu-utilization-threshold": "0.5",
}
_SWITCHES = {
    "balance-similar-node-groups": "false",
    "scale-down-enabled": "true",
    "skip-nodes-with-system-pods": "true",
    "skip-nodes-with-local-storage": "true",
    "write-status-configmap": "true",
}
_TEXTS = {
    "cloud-provider": "aws",
    "expander": "random",
    "namespace": "kube-system",
    "node-group-auto-discovery": "",
    "status-config-map-name": "cluster-autoscaler-status",
    "v": "0",
}


def parse(words):
    """Each flag's value by its name; durations in seconds. A flag that would have no effect is refused."""
    flags = _DURATIONS | _NUMBERS | _SWITCHES | _TEXTS
    ignored_labels = set()
    for word in words:
        name, _, value = word.removeprefix("--").partition("=")
        if name == "balancing-ignore-label":
            ignored_labels.add(value)
        elif name in flags:
            flags[name] = value
        else:
            raise ValueError(f"The stand-in for the autoscaler lacks --{name}. It has: {', '.join(sorted(flags))}")
    return flags | {
        **{name: _seconds(name, flags[name]) for name in _DURATIONS},
        **{name: float(flags[name]) for name in _NUMBERS},
        **{name: flags[name].lower() in ("1", "t", "true") for name in _SWITCHES},
        "balancing-ignore-label": ignored_labels,
    }


def _seconds(name, text):
    part = r"(\d+(?:\.\d+)?)(ms|s|m|h)"
    if not re.fullmatch(f"0|({part})+", text):
        raise ValueError(f"--{name} must be a duration such as 90s or 1h30m, not {text!r}")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, text))
