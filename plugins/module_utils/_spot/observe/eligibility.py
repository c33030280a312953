"""Groups that cannot be switched, and why."""

from __future__ import annotations

from ..._aws.groups import RawGroup, tags_of
from ..model.reasons import Code, Reason

TEMPLATE_REQUESTS_SPOT = Reason(
    Code.TEMPLATE_REQUESTS_SPOT,
    "Its launch template itself asks for spot, and a mixed instances policy refuses such a template. "
    "Give the group a template version without InstanceMarketOptions.",
)


def obstacle(group: RawGroup) -> Reason | None:
    distribution = group.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {})
    if group.get("Status"):
        return Reason(Code.BEING_DELETED, "The group is being deleted.")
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
