"""What the autoscaler expects a group's next node to be."""

from collections import Counter
from dataclasses import replace

from botocore.exceptions import ClientError

from tests.sandbox.autoscaler.fit import GPU, Host, Pod, amounts, fits
from tests.sandbox.aws import hardware
from tests.sandbox.aws.nodegroup import EFFECTS
from tests.sandbox.kube.api import is_ready
from tests.sandbox.kube.node_template import tagged, tagged_taints

_STABLE_SECONDS = 60
_PASSING_TAINTS = ("node.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")
_KUBE_PROXY = Pod({}, {"containers": [{"resources": {"requests": {"cpu": "100m"}}}]})


class Templates:
    """A copy of a node that has been Ready for a minute, remembered for good. With none, the group's tags."""

    def __init__(self, api, clock, eks):
        self._api, self._clock, self._eks = api, clock, eks
        self._copied, self._described = {}, {}

    def learn(self, group, hosts):
        for host in hosts:
            stable = self._clock.is_due(_STABLE_SECONDS, self._clock.created(host.node))
            if stable and is_ready(host.node) and not host.node["spec"].get("unschedulable"):
                template = self._copied[group.name] = host.another()
                template.pods = [pod for pod in host.pods if pod.belongs_to_its_node]
                template.taints = [taint for taint in host.taints if not taint["key"].startswith(_PASSING_TAINTS)]
                return

    def of(self, group):
        """None for a group that names no instance type, and has had no node."""
        if copied := self._copied.get(group.name):
            # On AWS, the tags add the resources that a real node lacks.
            added = amounts(tagged(group.tags, "resources"))
            capacity, allocatable = (Counter({**added, **own}) for own in (copied.capacity, copied.allocatable))
            return replace(copied, capacity=capacity, allocatable=allocatable)
        if not group.instance_type:
            return None
        machine, zone = hardware.of(group.instance_type), group.described["AvailabilityZones"][0]
        # It knows nothing of reservations or of the pod limit, so it expects more room than the node will have.
        whole = {"cpu": machine.cpus, "memory": f"{machine.memory_mib}Mi", "pods": 110, GPU: machine.gpus}
        size = amounts(whole | tagged(group.tags, "resources"))
        labels = {
            "kubernetes.io/arch": machine.architecture,
            "kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": group.instance_type,
            "topology.kubernetes.io/region": zone[:-1],
            "topology.kubernetes.io/zone": zone,
            "topology.ebs.csi.aws.com/zone": zone,
        }
        managed_labels, managed_taints = self._from_eks(group)
        labels = managed_labels | labels | tagged(group.tags, "label")
        host = Host(labels, tagged_taints(group.tags) + managed_taints, size, size, [_KUBE_PROXY])
        daemons = [Pod({}, found["spec"]["template"]["spec"]) for found in self._api.items("/apis/apps/v1/daemonsets")]
        host.pods += [daemon for daemon in daemons if fits(daemon, host)]
        return host

    def _from_eks(self, group):
        """A managed node group's labels and taints. It leaves out a taint that has no value."""
        cluster, name = group.tags.get("eks:cluster-name"), group.tags.get("eks:nodegroup-name")
        if not (cluster and name):
            return {}, []
        if group.name not in self._described:
            try:
                found = self._eks.describe_nodegroup(clusterName=cluster, nodegroupName=name)["nodegroup"]
            except ClientError:
                return {}, []
            self._described[group.name] = found
        found = self._described[group.name]
        own = {"eks.amazonaws.com/nodegroup": name, "eks.amazonaws.com/capacityType": found["capacityType"]}
        taints = [taint | {"effect": EFFECTS[taint["effect"]]} for taint in found.get("taints", ()) if "value" in taint]
        return own | found["labels"], taints
