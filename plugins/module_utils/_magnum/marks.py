"""The marks by which magnum_teardown knows what cloud_in_a_box has made. Each is set in the call that creates it."""

from __future__ import annotations

import re
import secrets
from dataclasses import dataclass

from .._openstack.service import Json

# Labels are inherited, so each kind has a key of its own.
_LABELS = {"template": "nodetide_template_of", "cluster": "nodetide_cluster_of", "node group": "nodetide_nodegroup_of"}
_TEXT_FIELDS = {"flavor": "id", "key pair": "public_key", "network": "description", "subnet": "description"}
_IMAGE_MARK, _IMAGE_NAME = "nodetide_made_for", "nodetide_made_as"


@dataclass(frozen=True)
class Mark:
    project_id: str
    cluster: str

    @property
    def text(self) -> str:
        """For a description."""
        return f"nodetide.{self.project_id}.{self.cluster[:200]}"

    def label(self, kind: str) -> dict[str, str]:
        return {_LABELS[kind]: self.cluster}

    def new_flavor_id(self) -> str:
        """Before microversion 2.55, the ID is all that a new flavor can carry."""
        return f"{secrets.token_hex(4)}.{self.text}"

    def key_comment(self, name: str) -> str:
        """A public key can be imported again under another name."""
        return f"{name} {self.text}"

    def image_properties(self, name: str) -> dict[str, str]:
        """A server's snapshot inherits its image's properties, but not the name."""
        return {_IMAGE_MARK: self.text, _IMAGE_NAME: name}

    def is_on(self, kind: str, record: Json) -> bool:
        if kind in _LABELS:
            return bool(record["labels"].get(_LABELS[kind]) == self.cluster)
        return self._found_on(kind, record) == self.text

    def is_of_project(self, kind: str, record: Json) -> bool:
        """Whether it was made for any cluster of this project."""
        return self._found_on(kind, record).startswith(f"nodetide.{self.project_id}.")

    def _found_on(self, kind: str, record: Json) -> str:
        if record.get("owner", record.get("project_id", self.project_id)) != self.project_id:
            return ""  # a copy in another project
        if kind == "image":
            return str(record.get(_IMAGE_MARK, "")) if record.get(_IMAGE_NAME) == record["name"] else ""
        found = re.search(r"\bnodetide\.\S+$", record.get(_TEXT_FIELDS[kind]) or "")
        copied = found and kind == "key pair" and not found.string[: found.start()].endswith(f" {record['name']} ")
        return found[0] if found and not copied else ""
