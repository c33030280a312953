"""What the autoscaler expects a group's next node to be."""

from tests.sandbox.autoscaler.fit import GPU, Host, Pod, amounts, fits
from tests.sandbox.aws import hardware
from tests.sandbox.kube.api import is_ready
from tests.sandbox.kube.node_template import tagged, tagged_taints

_STABLE_SECONDS = 60
_PASSING_TAINTS = ("node.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")
_KUBE_PROXY = Pod({}, {"containers": [{"resources": {"requests": {"cpu": "100m"}}}]})


class Templates:
    """A copy of a node that has been Ready for a minute, remembered for good. With none, the group's tags."""

    def __init__(self, api, clock):
        self._api, self._clock = api, clock
        self._copied = {}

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
        if group.name in self._copied or not group.instance_type:
            return self._copied.get(group.name)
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
        host = Host(labels | tagged(group.tags, "label"), tagged_taints(group.tags), size, size, [_KUBE_PROXY])
        daemons = [Pod({}, found["spec"]["template"]["spec"]) for found in self._api.items("/apis/apps/v1/daemonsets")]
        host.pods += [daemon for daemon in daemons if fits(daemon, host)]
        return host
