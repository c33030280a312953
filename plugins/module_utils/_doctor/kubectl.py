"""kubectl commands for fixes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._autoscaler import flags
from .._autoscaler.installed import Installation
from .._core.runner import Params
from .._kube.client import FIELD_MANAGER, Json
from .common import command


@dataclass(frozen=True)
class Kubectl:
    """`options` is the module's `kubernetes` dict. Only its context is shown, since the rest may be secret."""

    options: Params

    def __call__(self, *words: object) -> str:
        context = self.options.get("context")
        return command("kubectl", *([f"--context={context}"] if context else []), *words)

    @property
    def who_am_i(self) -> str:
        return self("auth", "whoami")

    def on(self, found: Installation, verb: str, *words: object) -> str:
        return self("-n", found.namespace, *verb.split(), f"deployment/{found.name}", *words)

    def patch_pod(self, found: Installation, spec: Json) -> str:
        return self.on(found, "patch", "-p", {"spec": {"template": {"spec": spec}}})

    def set_flag(self, found: Installation, name: str, given: Sequence[str]) -> str:
        """Replaces the flag wherever it stands, in the command or the arguments. No value removes it."""
        parts = {part: flags.without(found.container.get(part, ()), name) for part in ("command", "args")}
        parts["args" if found.container.get("args") else "command"] += flags.render({name: given})
        changed = {part: words for part, words in parts.items() if words != found.container.get(part, [])}
        return self.patch_pod(found, {"containers": [{"name": found.container["name"], **changed}]})

    def apply(self, *manifests: Json) -> str:
        listing = {"apiVersion": "v1", "kind": "List", "items": list(manifests)}
        return f"{command('printf', '%s', listing)} | {self('apply', '-f', '-')}"


def edit_note(found: Installation) -> str:
    """To end the cause of a finding whose fix edits the Deployment."""
    if not found.installer:
        return ""
    installer = "the task that installed it" if found.installer == FIELD_MANAGER else found.installer
    return f" Make the same change in the settings of {installer}, or its next run may undo this fix."
