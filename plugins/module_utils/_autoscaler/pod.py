"""What our pods have in common: where they may run, how they resolve names, and that they have no privileges."""

from __future__ import annotations

from .._core import values
from .._core.runner import Params
from .._kube.client import Json
from . import names

_NOBODY = 65534


def pod_fields(params: Params) -> Json:
    return {
        "priorityClassName": values.text(params["priority_class"]),
        "nodeSelector": names.labels(params["node_selector"], "node_selector"),
        "tolerations": params["tolerations"],
        "affinity": params["affinity"],
        "hostNetwork": params["host_network"],
        "dnsPolicy": "ClusterFirstWithHostNet" if params["host_network"] else "ClusterFirst",
        # With the default of 5, wildcard DNS in a search domain captures the cloud's host names.
        "dnsConfig": {"options": [{"name": "ndots", "value": "1"}]},
        "imagePullSecrets": [{"name": values.text(secret)} for secret in params["image_pull_secrets"] or ()],
        "securityContext": {
            "runAsNonRoot": True,
            **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), _NOBODY),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def container_fields() -> Json:
    return {
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",  # so that a crash's cause is in the pod's status
    }
