"""Stands in for kubelets and the cloud controller: a node for each instance in service, for as long as it lasts."""

import contextlib
import threading
from datetime import UTC, datetime

from tests.sandbox.aws import hardware
from tests.sandbox.kube import logs
from tests.sandbox.kube.api import KubeError, path_of
from tests.sandbox.kube.node_template import labels_of, taints_of
from tests.sandbox.kube.room import room

_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}


def timestamp():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@contextlib.contextmanager
def unless_refused():
    """Tests and controllers delete and change things at any time."""
    try:
        yield
    except KubeError as error:
        if error.status not in (404, 409, 422):
            raise


class Kubelet:
    def __init__(self, cloud, api):
        self._cloud, self._api = cloud, api
        self._version = api.get("/version")["gitVersion"]
        self._port = logs.start(api)
        self._revision = None
        self.working = threading.Lock()
        self.states = {}  # by node name: True if Ready, False if not, or "unregistered"
        self.removed = set()

    def has_seen(self, instance):
        return instance.host_name in self.states

    def forget(self):
        self.states = {}

    def sync(self):
        with self._cloud.lock:
            revision, regions, ready = (
                self._cloud.revision,
                self._cloud.regions,
                self._cloud.settings.nodes_become_ready,
            )
            if revision == self._revision:
                return
            members = [i for region in regions.values() for group in region.groups.values() for i in group.instances]
            names = {instance.host_name for instance in members}
            joining = [
                i for i in members if i.state == "InService" and self.states.get(i.host_name) not in (True, ready)
            ]
            nodes = [self._node(instance, ready is True) for instance in joining]
        for name in self.states.keys() - names:
            self._remove(name)
        for node in nodes:
            with self.working:
                if regions is not self._cloud.regions:  # the sandbox was reset
                    return
                self._join(node, ready)
        self._revision = revision

    def _join(self, node, ready):
        name = node["metadata"]["name"]
        registered = self.states.get(name) is False
        if registered and ready is not True:
            return
        with unless_refused():
            if registered:
                path = path_of("nodes", node)
                taints = [taint for taint in self._api.get(path)["spec"].get("taints", ()) if taint != _NOT_READY]
                self._api.patch(path, {"spec": {"taints": taints}})
                self._api.patch(f"{path}/status", {"status": node["status"]})
            elif ready != "unregistered":
                self._api.post("/api/v1/nodes", node)
        self.states[name] = ready

    def _remove(self, name):
        self.removed.add(name)
        with unless_refused():
            self._api.delete(f"/api/v1/nodes/{name}")
        for pod in self._api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}"):
            with unless_refused():
                self._api.delete(path_of("pods", pod), gracePeriodSeconds=0)
        self.states.pop(name, None)

    def _node(self, instance, ready):
        group, machine = instance.group, hardware.of(instance.type)
        labels = {
            "kubernetes.io/hostname": instance.host_name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": machine.architecture,
            "node.kubernetes.io/instance-type": instance.type,
            "topology.kubernetes.io/region": group.region.name,
            "topology.kubernetes.io/zone": instance.zone,
        }
        taints = ([] if ready else [_NOT_READY]) + taints_of(group)
        condition = {
            "type": "Ready",
            "status": str(ready),
            "reason": "KubeletReady" if ready else "KubeletNotReady",
            "message": "kubelet is posting ready status" if ready else "container runtime network not ready",
            "lastHeartbeatTime": timestamp(),
            "lastTransitionTime": timestamp(),
        }
        return {
            "metadata": {"name": instance.host_name, "labels": labels | labels_of(instance)},
            "spec": {"providerID": f"aws:///{instance.zone}/{instance.id}", "taints": taints},
            "status": {
                **room(machine, instance.data),
                "conditions": [condition],
                # Not the instance's address: the API server dials this one for a pod's log.
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": self._port}},
                "nodeInfo": {
                    "kubeletVersion": self._version,
                    "operatingSystem": "linux",
                    "architecture": machine.architecture,
                },
            },
        }
