"""Groups that cannot be switched, and why."""

from __future__ import annotations

from ..._autoscaler import tag_keys
from ..._aws.groups import RawGroup, tags_of
from ..model.group import Group
from ..model.reasons import Code, Reason

TEMPLATE_REQUESTS_SPOT = Reason(
    Code.TEMPLATE_REQUESTS_SPOT,
    "Its launch template itself asks for spot, and a mixed instances policy refuses such a template. "
    "Give the group a template version without InstanceMarketOptions.",
)


NOT_A_WORKER = Reason(
    Code.NOT_A_WORKER, "It runs the control plane, etcd or a bastion, which a drain does not protect. Remove its tag."
)


def runs_control_plane(group: Group) -> Reason | None:
    """By its nodes' labels, for a group whose tags do not say so."""
    return NOT_A_WORKER if any(each.node and each.node.is_control_plane for each in group.instances) else None


def obstacle(group: RawGroup) -> Reason | None:
    distribution = group.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {})
    if group.get("Status"):
        return Reason(Code.BEING_DELETED, "The group is being deleted.")
    if not tag_keys.is_worker_group(tags_of(group)):
        return NOT_A_WORKER
    if "eks:nodegroup-name" in tags_of(group):
        return Reason(Code.MANAGED_BY_EKS, "EKS manages this node group. Choose its capacity type in EKS.")
    if group.get("Operator"):
        return Reason(Code.MANAGED_BY_SERVICE, "Another AWS service operates this group. Choose the market there.")
    if group.get("WarmPoolConfiguration"):
        return Reason(Code.WARM_POOL, "A group with a warm pool cannot use spot. Delete the warm pool to switch it.")
    if group.get("DesiredCapacityType", "units") != "units":
        return Reason(Code.UNSUPPORTED_POLICY, "Its capacity counts CPUs or memory. Count units to switch it.")
    if distribution.get("DistributionSegments"):
        return Reason(Code.UNSUPPORTED_POLICY, "Its policy has distribution segments in place of a percentage.")
    return None
