"""Reads an EKS cluster and its Pod Identity set-up."""

from __future__ import annotations

import re

from .client import Aws
from .iam import Json, unless_missing

AGENT = "eks-pod-identity-agent"


def cluster(aws: Aws, name: str) -> Json | None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name):  # a kops name has dots, which no EKS name has
        return None
    reply = unless_missing(aws, "eks:DescribeCluster", name=name)
    return reply and dict(reply["cluster"])


def associations(aws: Aws, cluster_name: str, **which: str) -> list[Json]:
    """Summaries, with no role and no tags. `which` takes namespace and serviceAccount."""
    return list(aws.items("eks:ListPodIdentityAssociations", "associations", clusterName=cluster_name, **which))


def association(aws: Aws, cluster_name: str, namespace: str, service_account: str) -> Json | None:
    for summary in associations(aws, cluster_name, namespace=namespace, serviceAccount=service_account):
        request = {"clusterName": cluster_name, "associationId": summary["associationId"]}
        reply = unless_missing(aws, "eks:DescribePodIdentityAssociation", **request)
        return reply and dict(reply["association"])
    return None


def agent_addon(aws: Aws, cluster_name: str) -> Json | None:
    reply = unless_missing(aws, "eks:DescribeAddon", clusterName=cluster_name, addonName=AGENT)
    return reply and dict(reply["addon"])
