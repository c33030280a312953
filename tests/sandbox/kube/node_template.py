"""A node's own labels and taints: from its managed node group, or the tags k8s.io/cluster-autoscaler/node-template/."""

from tests.sandbox.kube.api import GROUP_LABEL, group_label


def labels_of(instance):
    group = instance.group
    if group.nodegroup:
        return {GROUP_LABEL: group_label(group.nodegroup.name)} | group.nodegroup.labels(instance)
    return {GROUP_LABEL: group_label(group.name)} | tagged(group.tags, "label")


def taints_of(group):
    return group.nodegroup.taints if group.nodegroup else tagged_taints(group.tags)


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
