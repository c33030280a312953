"""Who a role must trust for a pod to get it, and whether a trust policy does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..._aws.iam import Json
from ..._aws.policies import listed
from .documents import VERSION


@dataclass(frozen=True)
class Caller:
    """A pod's request to assume a role, as IAM sees it."""

    kind: str
    principal: str
    actions: tuple[str, ...]
    context: Mapping[str, str]

    def statement(self) -> Json:
        return {
            "Effect": "Allow",
            "Principal": {self.kind: self.principal},
            "Action": list(self.actions),
            "Condition": {"StringEquals": dict(self.context)},
        }


def web_identity(provider_arn: str, namespace: str, service_account: str, audience: str) -> Caller:
    issuer = provider_arn.partition(":oidc-provider/")[2]
    context = {f"{issuer}:sub": f"system:serviceaccount:{namespace}:{service_account}", f"{issuer}:aud": audience}
    return Caller("Federated", provider_arn, ("sts:AssumeRoleWithWebIdentity",), context)


def pod_identity(namespace: str, service_account: str) -> Caller:
    context = {
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": service_account,
    }
    return Caller("Service", "pods.eks.amazonaws.com", ("sts:AssumeRole", "sts:TagSession"), context)


def statements(trust: Json) -> list[Json]:
    return listed(trust.get("Statement"))


def with_statements(trust: Json, new: list[Json]) -> Json:
    return {"Version": VERSION, **trust, "Statement": new}


def principals(statement: Json, kind: str) -> list[str]:
    principal = statement.get("Principal")
    return listed(principal.get(kind)) if isinstance(principal, dict) else []


def naming(trust: Json, caller: Caller) -> list[Json]:
    """The statements that allow the caller's principal anything."""
    return [
        statement
        for statement in statements(trust)
        if statement["Effect"] == "Allow" and caller.principal in principals(statement, caller.kind)
    ]


def admits(trust: Json, caller: Caller) -> bool:
    met = [statement for statement in naming(trust, caller) if not unmet(statement, caller)]
    allowed = [pattern.lower() for statement in met for pattern in listed(statement.get("Action"))]
    return all(any(_like(pattern, action.lower()) for pattern in allowed) for action in caller.actions)


def unmet(statement: Json, caller: Caller) -> list[tuple[str, list[str], str]]:
    """Each condition on the pod's name or audience that fails: its key, what it asks for, and what the pod has."""
    context = {key.lower(): value for key, value in caller.context.items()}
    failed = []
    for operator, tests in statement.get("Condition", {}).items():
        for key, asked in tests.items():
            # A token of one issuer has no claim under the name of another.
            actual = context.get(key.lower(), "" if key.endswith((":sub", ":aud")) else None)
            if actual is not None and "String" in operator and not _holds(operator, listed(asked), actual):
                failed.append((key, listed(asked), actual))
    return failed


def _holds(operator: str, asked: list[str], actual: str) -> bool:
    if "IgnoreCase" in operator:
        asked, actual = [value.lower() for value in asked], actual.lower()
    found = any(_like(value, actual) for value in asked) if "Like" in operator else actual in asked
    return found != ("Not" in operator)


def _like(pattern: str, text: str) -> bool:
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), text) is not None
