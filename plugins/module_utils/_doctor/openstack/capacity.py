"""Whether quotas and hosts leave room for the node groups to grow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.findings import Finding, FindingKind
from ..._nova.policies import RULE
from ..._openstack.nova import ServerGroup
from ..._openstack.service import Json
from ..common import command
from .commands import Commands, as_administrator

QUOTA_FULL = FindingKind(
    "nova_quota_full", "error", "A quota of servers, cores or memory is used up: no node can be added."
)
QUOTA_LOW = FindingKind(
    "openstack_quota_low", "warning", "A quota ends before the node groups' maximum, or allows no new cluster."
)
TOO_FEW_HOSTS = FindingKind(
    "policy_needs_more_hosts", "warning", "Hard anti-affinity leaves no host for a further server."
)

# The quota's name: its limit and its use in Nova's reply, and what one node takes by its flavor.
_QUOTAS = {
    "instances": ("maxTotalInstances", "totalInstancesUsed", None),
    "cores": ("maxTotalCores", "totalCoresUsed", "vcpus"),
    "ram": ("maxTotalRAMSize", "totalRAMUsed", "ram"),
}


def check_quotas(project: str, limits: Json, groups: Sequence[Json], flavors: Sequence[Json]) -> Iterator[Finding]:
    def raised(quota: str, limit: int) -> str:
        return as_administrator(command("openstack", "quota", "set", f"--{quota}", limit, project))

    by_reference = {flavor[key]: flavor for flavor in flavors for key in ("name", "id")}
    growing = [
        (g["max_node_count"] - g["node_count"], by_reference.get(g["flavor_id"], {}))
        for g in groups
        if g["max_node_count"]
    ]
    for quota, (limit_key, used_key, size) in _QUOTAS.items():
        limit, used = limits[limit_key], limits[used_key]
        needed = used + sum(max(more, 0) * (flavor.get(size, 0) if size else 1) for more, flavor in growing)
        if 0 <= limit <= used:
            fix = raised(quota, max(needed, used * 2, 1))
            yield QUOTA_FULL.about(f"Quota {quota}", f"The project uses {used} of {limit}.", fix)
        elif 0 <= limit < needed:
            cause = f"The project uses {used} of {limit}, and would need {needed} with each node group at its maximum."
            yield QUOTA_LOW.about(f"Quota {quota}", cause, raised(quota, needed))

    limit, used = limits["maxServerGroups"], limits["totalServerGroupsUsed"]
    if 0 <= limit <= used:
        cause = f"The project has {used} of {limit} server groups, and each new node group needs one."
        yield QUOTA_LOW.about("Quota server-groups", cause, raised("server-groups", used + 10))
    limit, largest = limits["maxServerGroupMembers"], max((group["max_node_count"] or 0 for group in groups), default=0)
    if 0 <= limit < largest:
        cause = f"A server group may have {limit} members, and a node group, which shares one, may grow to {largest}."
        yield QUOTA_LOW.about("Quota server-group-members", cause, raised("server-group-members", largest))


def check_cluster_quota(project: str, limit: int, used: int) -> Iterator[Finding]:
    if used >= limit:
        scope = ("--project-id", project, "--resource", "Cluster", "--hard-limit", used + 1)
        update, create = (command("openstack", "coe", "quotas", verb, *scope) for verb in ("update", "create"))
        fix = as_administrator(f"{update} ||\n{create}")
        yield QUOTA_LOW.about("Quota clusters", f"The project has {used} of {limit} clusters.", fix)


def spread_strictly(server_groups: Sequence[ServerGroup], node_groups: Sequence[Json]) -> dict[str, tuple[int, int]]:
    """Each group under hard anti-affinity: the size that it must be able to reach, and its servers for each host."""
    found = {
        f"Server group {group.name}": (max(len(group.members) + 1, 2), group.rules.get(RULE, 1))
        for group in server_groups
        if group.policy == "anti-affinity"
    }
    for group in node_groups:
        if "anti-affinity" in group["labels"].get("server_group_policies", "").split(","):
            found[f"Node group {group['cluster_name']}/{group['name']}"] = (
                group["max_node_count"] or group["node_count"],
                1,
            )
    return found


def check_hosts(hosts: int, strict: dict[str, tuple[int, int]], commands: Commands) -> Iterator[Finding]:
    for subject, (size, each) in strict.items():
        if size > hosts * each:
            cause = (
                f"Its policy anti-affinity allows {each} for each host, and the cloud has {hosts}, so server number "
                f'{hosts * each + 1} fails with "No valid host was found". A policy cannot be changed: make a new '
                "group with soft-anti-affinity or, on a single host, affinity."
            )
            yield TOO_FEW_HOSTS.about(subject, cause, commands.openstack("server", "group", "list", "--long"))
