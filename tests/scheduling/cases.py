"""Small random clusters with pods to place, as the API's JSON. Cases can share a cluster without meeting."""

import copy
import random
from dataclasses import dataclass, field, replace

from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling import reader
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.cluster import Cluster
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.labels import BETA_NAMES, HOSTNAME, ZONE
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.model import EBS, GPU
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.placement import can_drain, place
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.templates import from_sibling

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NAMESPACES = [{"metadata": {"name": name, "labels": {"team": name[0]}}} for name in ("shop", "bank")]
OVERHEAD = {"cpu": "250m", "memory": "120Mi"}
RUNTIME_CLASS = {"metadata": {"name": "heavy"}, "handler": "heavy", "overhead": {"podFixed": OVERHEAD}}
APPS = ("web", "db", "cache")
FEATURES = ("size", "ports", "labels", "taints", "podAffinity", "podAntiAffinity", "spread", "volumes")
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


@dataclass
class Case:
    seed: int
    nodes: list = field(default_factory=list)
    csi_nodes: list = field(default_factory=list)
    volumes: list = field(default_factory=list)
    claims: list = field(default_factory=list)
    residents: list = field(default_factory=list)
    pods: list = field(default_factory=list)
    leaving: str = ""
    """In a drain, the cordoned node that the pods were on. `successor` is then its sibling, maybe in another zone."""
    successor: str = ""

    def cluster(self, without=""):
        limits = reader.read_attach_limits(self.csi_nodes)
        return Cluster(
            [reader.read_node(raw, limits) for raw in self.nodes if raw["metadata"]["name"] != without],
            map(reader.read_pod, self.residents),
            storage=reader.read_storage(self.claims, self.volumes),
            namespaces=reader.read_namespaces(NAMESPACES),
        )

    def judge(self):
        """A drain is judged as the switch would: before the successor has come, and with the pods still in place."""
        pods = [replace(reader.read_pod(raw), node=self.leaving) for raw in self.pods]
        if not self.leaving:
            return place(self.cluster(), pods)
        cluster = self.cluster(without=self.successor)
        for pod in pods:
            cluster.bind(pod, self.leaving)
        zone = self.cluster().node(self.successor).zone
        template = from_sibling(cluster.node(self.leaving), cluster.pods_on(self.leaving), zone=zone)
        return can_drain(cluster, [self.leaving], [template])


def random_case(seed):
    return _Maker(seed).make()


class _Maker:
    def __init__(self, seed):
        self.random, self.case, self.id = random.Random(seed), Case(seed), f"c{seed}"
        self.zones = [f"{self.id}-{letter}" for letter in "abc"[: self.random.randint(1, 3)]]
        self.rack = f"example.com/rack-{self.id}"
        self.serial = 0
        # With all features in each case, nearly every set would hold a pod that plainly fits nowhere.
        self.features = self.random.sample(FEATURES, self.pick(1, 2, 2, 3, 4, len(FEATURES)))

    def chance(self, share):
        return self.random.random() < share

    def uses(self, feature, share):
        return feature in self.features and self.chance(share)

    def pick(self, *choices):
        return self.random.choice(choices)

    def name(self, kind):
        self.serial += 1
        return f"{self.id}-{kind}{self.serial}"

    def make(self):
        case = self.case
        hosts = [self.add_node(self.node()) for _ in range(self.random.randint(1, 5))]
        for _ in range(self.random.randint(0, len(hosts) + 2)):
            case.residents.append(self.pod(self.workload(), nodeName=self.pick(*hosts)))
        if self.chance(0.4):
            self.add_drain()
        size = self.pick(1, 1, 1, 2, 3, 4, 6)
        while len(case.pods) < size:
            workload = self.workload()
            case.pods += [self.pod(workload) for _ in range(min(self.pick(1, 1, 2, 3), size - len(case.pods)))]
        self.random.shuffle(case.pods)
        return case

    def add_node(self, node, limit=None):
        name = node["metadata"]["labels"][HOSTNAME] = node["metadata"]["name"] = self.name("node")
        self.case.nodes.append(node)
        if limit := (self.pick(0, 1, 2, 3) if limit is None else limit):
            driver = {"name": EBS, "nodeID": name, "allocatable": {"count": limit}}
            self.case.csi_nodes.append({"metadata": {"name": name}, "spec": {"drivers": [driver]}})
        return name

    def add_drain(self):
        case, old, limit = self.case, self.node(), self.pick(0, 2)
        old["metadata"]["labels"][ZONE] = self.pick(*self.zones)
        old["spec"]["unschedulable"] = False
        new = copy.deepcopy(old)
        new["metadata"]["labels"][ZONE] = self.pick(old["metadata"]["labels"][ZONE], *self.zones)
        old["spec"] = {"unschedulable": True, "taints": [*old["spec"]["taints"], CORDON]}
        case.leaving, case.successor = self.add_node(old, limit), self.add_node(new, limit)
        # No such DaemonSet exists, and an owner of an unknown API group keeps the garbage collector away.
        owner = {"apiVersion": "example.com/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": True}
        agent = {"containers": [self.container()], "tolerations": [{"operator": "Exists"}]}
        for node in (case.leaving, case.successor):
            metadata = {"name": self.name("agent"), "namespace": "shop", "ownerReferences": [owner]}
            case.residents.append({"metadata": metadata, "spec": agent | {"nodeName": node}})

    def node(self):
        labels = {"case": self.id, "disk": self.pick("ssd", "ssd", "hdd"), "generation": self.pick("4", "5", "6")}
        if self.chance(0.93):
            labels[ZONE] = self.pick(*self.zones)
        if self.chance(0.9):
            labels[self.rack] = self.pick("r1", "r2", "r3")
        room = {
            "cpu": self.pick("1930m", "2", "3920m", "8"),
            "memory": self.pick("3Gi", "7291996Ki", "16G"),
            "ephemeral-storage": "20Gi",
            "pods": self.pick("3", "5", "29", "110"),
            GPU: self.pick("0", "1", "2"),
        }
        effect = self.pick("NoSchedule", "NoExecute", "PreferNoSchedule")
        taints = [{"key": "dedicated", "value": self.pick("a", "b"), "effect": effect}] * self.uses("taints", 0.4)
        return {
            "metadata": {"labels": labels},
            "spec": {"taints": taints, "unschedulable": self.uses("taints", 0.1)},
            "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
        }

    def container(self, **more):
        asked = {"cpu": self.pick("0", "50m", "0.25", "500m", "965m", "1"), "memory": self.pick("64Mi", "5e8", "1.5Gi")}
        if self.uses("size", 0.2):
            asked["ephemeral-storage"] = self.pick("1Gi", "11Gi")
        resources = {"limits" if self.chance(0.15) else "requests": asked}
        if self.uses("size", 0.1):
            resources.setdefault("limits", {})[GPU] = "1"
        container = {"name": self.name("c"), "image": "app", "resources": resources, **more}
        if self.uses("ports", 0.5):
            address = self.pick({}, {}, {"hostIP": "0.0.0.0"}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"})
            container["ports"] = [{"containerPort": 80, "hostPort": 80, "protocol": self.pick("TCP", "TCP", "UDP")}]
            container["ports"][0] |= address
        return container

    def workload(self):
        labels = {"case": self.id, "app": self.pick(*APPS), "revision": self.pick("1", "1", "2")}
        spec = {"containers": [self.container()], "nodeSelector": {"case": self.id}, "affinity": {}}
        if self.uses("size", 0.3):
            spec["containers"].append(self.container() | {"ports": []})
        if self.uses("size", 0.5) or self.uses("ports", 0.2):
            kinds = [self.pick({}, {"restartPolicy": "Always"}) for _ in range(self.pick(1, 2, 3))]
            spec["initContainers"] = [self.container(**kind) for kind in kinds]
            if "ports" in spec["containers"][0]:
                spec["initContainers"] = [each | {"ports": []} for each in spec["initContainers"]]
        if self.uses("size", 0.15):
            spec["containers"] = [{"name": "main", "image": "app", "resources": {"requests": {"cpu": "100m"}}}]
            spec["resources"] = {self.pick("requests", "limits"): {"cpu": self.pick("1", "2"), "memory": "2Gi"}}
            spec.pop("initContainers", None)
        if self.uses("size", 0.2):
            spec |= {"runtimeClassName": "heavy", "overhead": OVERHEAD}
        if self.uses("labels", 0.2):
            spec["nodeSelector"]["disk"] = "ssd"
        if self.uses("labels", 0.5):
            terms = [self.node_term() for _ in range(self.pick(1, 2))]
            spec["affinity"]["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
        if self.uses("taints", 0.6):
            spec["tolerations"] = [self.toleration()]
        for kind, share in (("podAffinity", 0.4), ("podAntiAffinity", 0.5)):
            if self.uses(kind, share):
                spec["affinity"][kind] = {REQUIRED: [self.pod_term(labels) for _ in range(self.pick(1, 1, 1, 2))]}
        if self.uses("spread", 0.7):
            keys = self.random.sample([ZONE, HOSTNAME, self.rack], self.pick(1, 1, 2))
            spec["topologySpreadConstraints"] = [self.spread(key, labels) for key in keys]
        metadata = {"namespace": self.pick("shop", "shop", "shop", "bank"), "labels": labels}
        return {"metadata": metadata, "spec": spec}, self.pick(1, 1, 2) if self.uses("volumes", 0.7) else 0

    def pod(self, workload, **more):
        pod, volumes = copy.deepcopy(workload)
        pod["metadata"]["name"] = self.name("pod")
        claims = dict.fromkeys(self.claim(pod["metadata"]["namespace"]) for _ in range(volumes))
        pod["spec"] |= {"volumes": [{"name": one, "persistentVolumeClaim": {"claimName": one}} for one in claims]}
        pod["spec"] |= more
        return pod

    def node_term(self):
        if self.chance(0.15):
            # Never the successor, whose name no pod can know.
            names = [node["metadata"]["name"] for node in self.case.nodes]
            name = self.pick(*(name for name in names if name != self.case.successor))
            return {"matchFields": [{"key": "metadata.name", "operator": self.pick("In", "NotIn"), "values": [name]}]}
        choices = [
            {"key": ZONE, "operator": self.pick("In", "NotIn"), "values": [self.pick(*self.zones)]},
            {"key": "generation", "operator": self.pick("Gt", "Lt"), "values": [self.pick("4", "5", "10")]},
            {"key": self.rack, "operator": self.pick("Exists", "Exists", "DoesNotExist")},
        ]
        return {"matchExpressions": self.random.sample(choices, self.pick(0, 1, 1, 1, 1, 2))}

    def toleration(self):
        effect = self.pick({}, {}, {"effect": "NoSchedule"}, {"effect": "NoExecute"})
        anything = [] if self.case.leaving else [{"operator": "Exists"}]  # it would return to the leaving node
        return effect | self.pick(
            {"key": "dedicated", "operator": "Exists"}, {"key": "dedicated", "value": "a"}, *anything
        )

    def selector(self, labels):
        app = self.pick(
            *[{"key": "app", "operator": "In", "values": [labels["app"]]}] * 3,
            {"key": "app", "operator": self.pick("In", "NotIn"), "values": self.random.sample(APPS, self.pick(1, 2))},
            {"key": "app", "operator": "Exists"},
        )
        return {"labelSelector": {"matchLabels": {"case": self.id}, "matchExpressions": [app]}}

    def pod_term(self, labels):
        scope = self.pick(
            *[{}] * 5,
            {"namespaces": ["bank"]},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"team": "s"}}},
            {"namespaces": ["shop"], "namespaceSelector": {"matchLabels": {"team": "b"}}},
        )
        keys = self.pick(*[{}] * 5, {"matchLabelKeys": ["revision", "absent"]}, {"mismatchLabelKeys": ["revision"]})
        return (
            {"topologyKey": self.pick(HOSTNAME, HOSTNAME, ZONE, ZONE, self.rack)} | self.selector(labels) | scope | keys
        )

    def spread(self, key, labels):
        spread = {"topologyKey": key, "maxSkew": self.pick(1, 1, 2), "whenUnsatisfiable": "DoNotSchedule"}
        if self.chance(0.1):
            return spread | self.pick({"labelSelector": {}}, {}, {"whenUnsatisfiable": "ScheduleAnyway"})
        options = [{"minDomains": self.pick(2, 3)}, {"nodeTaintsPolicy": "Honor"}, {"matchLabelKeys": ["revision"]}]
        if key == self.rack:  # only this case's nodes have that label
            options.append({"nodeAffinityPolicy": "Ignore"})
        for option in options:
            spread |= option if self.chance(0.25) else {}
        return spread | self.selector(labels)

    def claim(self, namespace):
        shareable = [one for one in self.case.claims if one["metadata"]["namespace"] == namespace]
        shareable = [one for one in shareable if one["spec"]["accessModes"] != ["ReadWriteOnce"]]
        if shareable and self.chance(0.25):
            return self.pick(*shareable)["metadata"]["name"]
        name, zones = self.name("data"), self.random.sample(self.zones, self.pick(1, 1, len(self.zones)))
        modes = {"accessModes": [self.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod")]}
        spec = modes | {"capacity": {"storage": "1Gi"}, "csi": {"driver": EBS, "volumeHandle": name}}
        volume = {"metadata": {"name": name}, "spec": spec}
        if self.chance(0.2):
            volume["metadata"]["labels"] = {self.pick(ZONE, BETA_NAMES[ZONE]): "__".join(zones)}
        elif self.chance(0.85):
            term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": zones}]}
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        self.case.volumes.append(volume)
        metadata = {"name": name, "namespace": namespace, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        wish = modes | {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
        self.case.claims.append({"metadata": metadata, "spec": wish})
        return name
