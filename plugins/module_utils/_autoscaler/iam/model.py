"""What aws_autoscaler_iam wants, what it found, and the record of what it made."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

from ..._aws.iam import Json, ManagedPolicy

OWNER_TAG = "nodetide/owner"
_RECORD_PREFIX = "nodetide/uses/"

Kind = Literal["role", "provider", "association"]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


class Use(NamedTuple):
    """Something that the policy was put to work with. Kept in the policy's tags, and written before the act."""

    kind: Kind
    name: str

    @property
    def tag(self) -> tuple[str, str]:
        value = f"{self.kind} {self.name}".replace(",", " ")  # a role's name may hold a comma, a tag may not
        return _RECORD_PREFIX + digest(value), value


def recorded_uses(policy: ManagedPolicy | None) -> set[Use]:
    values = [value for key, value in (policy.tags if policy else {}).items() if key.startswith(_RECORD_PREFIX)]
    parts = (value.partition(" ") for value in values)
    return {Use(cast(Kind, kind), name.replace(" ", ",")) for kind, _, name in parts}


@dataclass(frozen=True)
class Scope:
    """IAM is global, so a cluster is known by its region too."""

    purpose: str
    cluster: str
    partition: str
    region: str
    account: str

    @property
    def owner(self) -> str:
        return f"{self.purpose} {self.region} {self.cluster}"

    @property
    def shared_owner(self) -> str:
        """Of the OIDC provider and the Pod Identity agent, which all purposes share."""
        return f"cluster {self.region} {self.cluster}"

    @property
    def name(self) -> str:
        """Of the policy, and of the role unless one is named."""
        name = f"nodetide-{self.purpose.replace('_', '-')}-{self.cluster}-{self.region}"
        return name if len(name) <= 64 else f"{name[:53]}-{digest(name)}"

    def arn(self, kind: str, name: str) -> str:
        return f"arn:{self.partition}:iam::{self.account}:{kind}/{name}"

    @property
    def cluster_arn(self) -> str:
        return f"arn:{self.partition}:eks:{self.region}:{self.account}:cluster/{self.cluster}"

    @property
    def policy_arn(self) -> str:
        return self.arn("policy", self.name)


@dataclass(frozen=True)
class Grant:
    """The wanted state. With no `policy`, it is that nothing of ours exists."""

    policy: Json | None = None
    mode: str = ""
    roles: Sequence[str] = ()
    namespace: str = ""
    service_account: str = ""
    issuer: str = ""
    host_network: bool = False

    @property
    def uses(self) -> set[Use]:
        uses = {Use("role", name) for name in self.roles}
        if self.mode == "irsa":
            uses.add(Use("provider", self.issuer))
        if self.mode == "pod_identity":
            uses.add(Use("association", f"{self.namespace}/{self.service_account}"))
        return uses


@dataclass
class Account:
    """The snapshot. `found` holds each use, wanted or recorded, that exists."""

    policy: ManagedPolicy | None
    found: dict[Use, Json] = field(default_factory=dict)
    holdings: dict[str, list[str]] = field(default_factory=dict)
    """For each role of ours that is no longer wanted."""
    all_roles: Sequence[Json] = ()
    """Read only when a provider is no longer wanted."""
    association_count: int = 0
    agent_addon: Json | None = None
    has_agent: bool = False


@dataclass(frozen=True)
class Step:
    summary: str
    action: str
    request: Mapping[str, Any]
