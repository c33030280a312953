"""The findings that only the preflight of cloud_in_a_box makes."""

from __future__ import annotations

from ...._core.findings import FindingKind

NOT_DEPLOYED = FindingKind("magnum_not_deployed", "error", "Magnum, or its driver for Cluster API, is not deployed.")
TO_BE_DEPLOYED = FindingKind("magnum_to_be_deployed", "info", "Magnum is missing, and this run deploys it.")
NO_PLATFORM = FindingKind("deployment_host_missing", "error", "This host has no configuration of OSISM or Kolla.")
MANAGEMENT = FindingKind("management_cluster_unfit", "error", "There is no management cluster that has Cluster API.")
UNUSABLE = FindingKind(
    "prerequisite_unusable", "error", "An image, flavor, network or key pair is unfit, or missing and cannot be made."
)
CREDENTIALS = FindingKind("credentials_unfit", "error", "The login cannot create the cluster, or what it needs.")
REFUSED = FindingKind("setting_refused", "error", "A setting is wrong, or the cluster cannot take it.")
UNMET = FindingKind("driver_need_unmet", "error", "The cloud or a setting lacks something that Magnum's driver needs.")
MAYBE_UNMET = FindingKind(
    "driver_need_in_doubt", "warning", "Something is missing that the driver may need, now or to delete the cluster."
)
QUOTA_TOO_SMALL = FindingKind(
    "quota_too_small", "error", "A quota or a subnet ends before the maximum of the cluster that is asked for."
)
