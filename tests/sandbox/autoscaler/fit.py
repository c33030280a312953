"""Whether a pod fits a node. It shares no code with the product, which it is there to test."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from kubernetes.utils import parse_quantity

from tests.sandbox.kube.api import matches

HOSTNAME, GPU = "kubernetes.io/hostname", "nvidia.com/gpu"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def amounts(quantities):
    return Counter({name: parse_quantity(value) for name, value in quantities.items()})


@dataclass(eq=False)
class Pod:
    metadata: dict
    spec: dict
    status: dict = field(default_factory=dict)
    volume_terms: list = field(default_factory=list)  # the node selector terms of each bound volume

    @cached_property
    def requests(self):
        def requested(container):
            return amounts(container.get("resources", {}).get("requests", {}))

        total = sum(map(requested, self.spec["containers"]), Counter())
        for container in self.spec.get("initContainers", ()):
            total = total + requested(container) if "restartPolicy" in container else total | requested(container)
        return total + amounts(self.spec.get("overhead", {})) + Counter(pods=1)

    @property
    def priority(self):
        return self.spec.get("priority", 0)

    @property
    def owner_kinds(self):
        return {owner["kind"] for owner in self.metadata.get("ownerReferences", ())}

    @property
    def belongs_to_its_node(self):
        return "DaemonSet" in self.owner_kinds or "kubernetes.io/config.mirror" in self.metadata.get("annotations", {})

    def is_selected_by(self, selector, namespace):
        if selector is None or namespace != self.metadata.get("namespace"):
            return False
        return matches(selector, self.metadata.get("labels", {}))


@dataclass(eq=False)
class Host:
    """A node, or one that a group would get."""

    labels: dict
    taints: list
    capacity: Counter
    allocatable: Counter
    pods: list
    node: dict | None = None

    @classmethod
    def of(cls, node, pods):
        spec, status = node["spec"], node["status"]
        cordon = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}] * spec.get("unschedulable", 0)
        sizes = amounts(status.get("capacity", {})), amounts(status.get("allocatable", {}))
        return cls(node["metadata"].get("labels", {}), [*spec.get("taints", ()), *cordon], *sizes, pods, node)

    @property
    def name(self):
        return self.node["metadata"]["name"]

    @property
    def instance_id(self):
        return self.node["spec"].get("providerID", "").rpartition("/")[2]

    @property
    def requested(self):
        return sum((pod.requests for pod in self.pods), Counter())

    def copy(self):
        return replace(self, pods=list(self.pods))

    def another(self):
        """A new node like this one."""
        host = replace(self.copy(), node=None)
        host.labels = self.labels | {HOSTNAME: f"template-{id(host)}"}
        return host


def fits(pod, host, cluster=()):
    """By requests, selectors, required node affinity, volumes' zones, taints, and its own required anti-affinity."""
    affinity, used = pod.spec.get("affinity", {}), host.requested
    node_terms = affinity.get("nodeAffinity", {}).get(_REQUIRED, {}).get("nodeSelectorTerms", [{}])
    return (
        all(used[name] + amount <= host.allocatable[name] for name, amount in pod.requests.items())
        and pod.spec.get("nodeSelector", {}).items() <= host.labels.items()
        and all(any(matches(term, host.labels) for term in terms) for terms in (node_terms, *pod.volume_terms))
        and all(taint["effect"] == "PreferNoSchedule" or _tolerates(pod, taint) for taint in host.taints)
        and not any(
            _repels(pod, term, host, cluster) for term in affinity.get("podAntiAffinity", {}).get(_REQUIRED, ())
        )
    )


def _tolerates(pod, taint):
    return any(
        toleration.get("key") in (None, taint["key"])
        and toleration.get("effect") in (None, taint["effect"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in pod.spec.get("tolerations", ())
    )


def _repels(pod, term, host, cluster):
    key = term["topologyKey"]
    near = [other for other in (host, *cluster) if key in host.labels and other.labels.get(key) == host.labels[key]]
    selector, namespace = term.get("labelSelector"), pod.metadata.get("namespace")
    return any(neighbour.is_selected_by(selector, namespace) for other in near for neighbour in other.pods)


def place(pod, hosts, cluster=None):
    """Puts the pod on the first host that it fits, and says whether there was one."""
    host = next((host for host in hosts if fits(pod, host, cluster or hosts)), None)
    if host:
        host.pods.append(pod)
    return bool(host)
