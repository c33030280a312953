"""Which groups grow for the waiting pods, and by how much."""

import random
import re
from collections import Counter
from dataclasses import dataclass

from tests.sandbox.autoscaler.fit import HOSTNAME, fits, place
from tests.sandbox.autoscaler.groups import NodeGroup

_IGNORED_LABELS = {
    HOSTNAME,
    "alpha.eksctl.io/instance-id",
    "alpha.eksctl.io/nodegroup-name",
    "eks.amazonaws.com/nodegroup",
    "k8s.amazonaws.com/eniConfig",
    "kops.k8s.io/instancegroup",
    "lifecycle",
    "topology.ebs.csi.aws.com/zone",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
}


@dataclass
class Option:
    group: NodeGroup
    similar: list
    nodes: list
    pods: list


def plan(pods, templates, cluster, flags, priorities):
    """The nodes to add, by group. One scan follows one option, and leaves the other pods to the next.

    templates   of the groups that may grow
    priorities  {rank: patterns of groups' names}
    """
    taken = {group: {pod for pod in pods if fits(pod, host.another(), cluster)} for group, host in templates.items()}
    options = []
    for group, template in templates.items():
        similar = [
            other
            for other in (templates if flags["balance-similar-node-groups"] else ())
            if other is not group
            and taken[group] <= taken[other]
            and _are_similar(template, templates[other], _IGNORED_LABELS | flags["balancing-ignore-label"])
        ]
        option = _packed(
            Option(group, similar, [], []), [pod for pod in pods if pod in taken[group]], template, cluster
        )
        options += [option] if option.pods else []
    if not options:
        return {}
    for name in flags["expander"].split(","):
        scores = [EXPANDERS[name](option, priorities) for option in options]
        options = [option for option, score in zip(options, scores, strict=True) if score == max(scores)]
    return _balanced(random.choice(options))


def _packed(option, pods, template, cluster):
    most = sum(group.headroom for group in (option.group, *option.similar))
    for pod in sorted(pods, key=lambda pod: -_share(pod.requests, template.allocatable)):
        everything = [*cluster, *option.nodes]
        if not place(pod, option.nodes, everything):
            new = template.another()
            if len(option.nodes) == most or not place(pod, [new], everything):
                continue
            option.nodes.append(new)
        option.pods.append(pod)
    return option


def _share(requests, size):
    return sum(requests[name] / size[name] for name in ("cpu", "memory"))


def _usage(option, _):
    requests = sum((pod.requests for pod in option.pods), Counter())
    return _share(requests, option.nodes[0].capacity) / len(option.nodes)


def _rank(option, priorities):
    ranks = [rank for rank, patterns in priorities.items() if any(re.search(p, option.group.name) for p in patterns)]
    return max(ranks, default=-1)


# Each keeps the options with the highest score.
EXPANDERS = {
    "random": lambda option, _: 0,
    "most-pods": lambda option, _: len(option.pods),
    "least-waste": _usage,
    "priority": _rank,
}


def _are_similar(one, other, ignored_labels):
    def close(first, second, tolerance):
        return abs(first - second) * 1000 <= max(first, second) * tolerance

    def compared_labels(host):
        return {key: value for key, value in host.labels.items() if key not in ignored_labels}

    free, other_free = one.allocatable - one.requested, other.allocatable - other.requested
    return compared_labels(one) == compared_labels(other) and all(
        close(one.capacity[name], other.capacity[name], 15 if name == "memory" else 0)  # in thousandths
        and close(one.allocatable[name], other.allocatable[name], 50)
        and (name == "pods" or close(free[name], other_free[name], 50))
        for name in one.capacity | other.capacity
    )


def _balanced(option):
    """Each node goes to the smallest of the similar groups, whichever the expander chose."""
    added = Counter()
    for _ in option.nodes:
        with_room = [group for group in (option.group, *option.similar) if added[group] < group.headroom]
        added[min(with_room, key=lambda group: group.size + added[group])] += 1
    return added
