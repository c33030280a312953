"""Reads a group's tags k8s.io/cluster-autoscaler/node-template/..."""


def tagged(tags, kind):
    prefix = f"k8s.io/cluster-autoscaler/node-template/{kind}/"
    return {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}


def tagged_taints(tags):
    parts = {key: text.rpartition(":") for key, text in tagged(tags, "taint").items()}
    return [
        {"key": key, "value": value, "effect": effect}
        for key, (value, _, effect) in parts.items()
        if effect in ("NoSchedule", "PreferNoSchedule", "NoExecute")
    ]
