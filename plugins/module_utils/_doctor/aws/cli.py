"""AWS CLI and Ansible commands for fixes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..._aws.iam import Json
from ..common import command


@dataclass(frozen=True)
class Cli:
    region: str
    profile: str
    kubernetes: Mapping[str, str]

    def __call__(self, operation: str, **options: object) -> str:
        """Such as cli("iam get-role", role_name="x"). A dict or a list is given as JSON."""
        given = options | {"region": self.region} | ({"profile": self.profile} if self.profile else {})
        words = [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", value)]
        return command("aws", *operation.split(), *words)

    @property
    def who_am_i(self) -> str:
        return self("sts get-caller-identity")

    def on_group(self, operation: str, group: str, **options: object) -> str:
        return self(f"autoscaling {operation}", auto_scaling_group_name=group, **options)

    def tag_group(self, group: str, tags: Mapping[str, str]) -> str:
        resource = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": False}
        entries = [resource | {"Key": key, "Value": value} for key, value in tags.items()]
        return self("autoscaling create-or-update-tags", tags=entries)

    def put_policy(self, role: str, cluster: str, policy: Json) -> str:
        name = f"cluster-autoscaler-{cluster[:80]}-{self.region}"
        return self("iam put-role-policy", role_name=role, policy_name=name, policy_document=policy)

    def playbook(self, name: str, **variables: object) -> str:
        return command("ansible-playbook", f"nodetide.autoscale.{name}", "-e", self._connected(variables))

    def module(self, name: str, **options: object) -> str:
        return command("ansible", "localhost", "-m", f"nodetide.autoscale.{name}", "-a", self._connected(options))

    def _connected(self, options: Json) -> Json:
        connection = {"region": self.region, "profile": self.profile, "kubernetes": self.kubernetes}
        return options | {name: value for name, value in connection.items() if value}
