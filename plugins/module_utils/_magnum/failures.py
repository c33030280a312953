"""Reads the reason of a failed cluster or node group, where it points away from the cause."""

from __future__ import annotations

from .._core.errors import NodetideError
from .._openstack.service import Json

API_VERSION = "2.15"  # for [nova_client]: the first with soft policies. From 2.64 on, drivers send the wrong shape.

# What a driver's own words leave out. A part of the reason: its cause and cure.
_CAUSES = {
    "Failed to create trustee": (
        "Keystone may give no trust to an application credential: log in with a password. If you did, Magnum's own "
        "[trust] settings are at fault."
    ),
    "object has no attribute 'split'": "The template has no dns_nameserver, which magnum-cluster-api needs.",
    "Min node count must be greater": (
        "In a cluster that autoscales, magnum-capi-helm needs a min_node_count of 1 or more in every node group."
    ),
    "does not have a kube_version": "Set it, as in: openstack image set --property kube_version=v1.31.4 IMAGE.",
}


def failed(record: Json) -> bool:
    return str(record["status"]).endswith("_FAILED")


def undone(record: Json) -> bool:
    """Whether the last update failed, and was rolled back. What is left works, as it did before."""
    return bool(record["status"] == "ROLLBACK_COMPLETE")


def reason(record: Json) -> str:
    said = [record.get("status_reason"), *(record.get("faults") or {}).values()]
    return "; ".join(dict.fromkeys(" ".join(text.split()).rstrip(".") for text in said if text)) or "no reason given"


def soft_policy_refused(record: Json) -> bool:
    """Nova lists the policies of microversion 2.1 when it is asked for a soft one without a newer version."""
    text = reason(record)
    return "soft-a" in text and "is not one of" in text


def group_shape_refused(record: Json) -> bool:
    """From microversion 2.64, Magnum's Nova client no longer takes the list of policies that its driver gives it."""
    return "unexpected keyword argument 'policies'" in reason(record)


def explain(kind: str, record: Json) -> str:
    message = f"The {kind} {record['name']} is {record['status']}: {reason(record)}."
    if soft_policy_refused(record) or group_shape_refused(record):
        message += (
            " Unless Nova is older than microversion 2.15, the cause is Magnum's own [nova_client] api_version. "
            "Run the playbook nodetide.autoscale.doctor for the cure."
        )
    message += "".join(f" {cause}" for sign, cause in _CAUSES.items() if sign in reason(record))
    if undone(record):
        message += " The change failed, and Magnum has undone it."
    if record["status"] == "CREATE_FAILED":
        message += " Magnum cannot retry: cure the cause, delete it with state: absent, and create it again."
    return message


def check_usable(kind: str, record: Json) -> None:
    """After any failure but an update's, Magnum's API accepts a change that its conductor then drops."""
    if failed(record) and record["status"] != "UPDATE_FAILED":
        raise NodetideError(explain(kind, record))
    if record["status"].startswith("DELETE"):
        raise NodetideError(f"The {kind} {record['name']} is being deleted. Run again when it is gone.")
