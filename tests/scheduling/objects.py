"""Nodes, pods and volumes for examples, read from the JSON that the API would give."""

from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling import reader
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.labels import HOSTNAME, INSTANCE_TYPE, ZONE
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.model import EBS

from tests.scheduling.cases import REQUIRED


def raw_node(name, zone="a", labels=None, room=None, **spec):
    known = {HOSTNAME: name, ZONE: zone, INSTANCE_TYPE: "m5.large"}
    return {
        "metadata": {"name": name, "labels": known | (labels or {})},
        "spec": spec,
        "status": {
            "capacity": {"cpu": "2", "memory": "7700Mi", "pods": "29"},
            "allocatable": {"cpu": "1930m", "memory": "7000Mi", "pods": "29"} | (room or {}),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def node(name, *arguments, attachments=25, **options):
    limits = None if attachments is None else {name: ((EBS, attachments),)}
    return reader.read_node(raw_node(name, *arguments, **options), limits)


def raw_pod(name, on="", asks=None, *, owner="ReplicaSet", claims=(), port=None, metadata=None, status=None, **spec):
    """Its label `app` is its name up to the first hyphen."""
    app = name.partition("-")[0]
    container = {"name": "main", "resources": {"requests": asks or {}}, "ports": [{"hostPort": port}]}
    volumes = [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]
    owners = [{"kind": owner, "name": app, "uid": app, "controller": True}]
    return {
        "metadata": {"namespace": "shop", "name": name, "labels": {"app": app}, "ownerReferences": owners}
        | (metadata or {}),
        "spec": {"nodeName": on, "containers": [container], "volumes": volumes} | spec,
        "status": status or {},
    }


def pod(*arguments, **options):
    return reader.read_pod(raw_pod(*arguments, **options))


def daemon_set(name, asks, **spec):
    template = {"spec": {"containers": [{"name": "main", "resources": {"limits": asks}}], **spec}}
    metadata = {"namespace": "shop", "name": name, "uid": name}
    return reader.read_daemon_set({"metadata": metadata, "spec": {"template": template}})


def near(app, key=HOSTNAME, kind="podAffinity", **term):
    return {kind: {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **term}]}}


def apart(app, key=HOSTNAME, **term):
    return near(app, key, "podAntiAffinity", **term)


def spread(app, key=ZONE, **more):
    constraint = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **more}
    return {"topologySpreadConstraints": [constraint | {"labelSelector": {"matchLabels": {"app": app}}}]}


def storage(zones, mode="ReadWriteOnce", classes=()):
    """`zones` has each claim's zone, or None for a claim that is not bound."""
    claims, volumes = [], []
    for name, zone in zones.items():
        annotations = {"pv.kubernetes.io/bind-completed": "yes"} if zone else {}
        metadata = {"namespace": "shop", "name": name, "annotations": annotations}
        claims.append({"metadata": metadata, "spec": {"accessModes": [mode], "volumeName": zone and name}})
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        spec = {
            "csi": {"driver": EBS, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        volumes.append({"metadata": {"name": name}, "spec": spec})
    return reader.read_storage(claims, volumes, classes)
