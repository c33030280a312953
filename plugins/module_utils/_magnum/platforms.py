"""How OSISM and Kolla Ansible deploy Magnum.

OSISM's steps are those of its cloud-in-a-box's deploy.sh, and Kolla's those of its guide and its role for Magnum.
"""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import InputError
from .._core.writing import read_file

DEFAULT_FOLDERS = {"osism": "/opt/configuration", "kolla": "/etc/kolla"}

_ENABLE = re.compile(r"^enable_magnum:\s*[\"']?(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    command: str
    edits_files: bool = False  # of the platform's configuration, which may need privilege escalation


@dataclass(frozen=True)
class Platform:
    name: str
    folder: Path
    inventory: str = ""

    @property
    def overlays(self) -> Path:
        return self.folder / ("environments/kolla/files/overlays" if self.name == "osism" else "config")

    @property
    def kubeconfig(self) -> Path:
        """The management cluster's. Without this file, both platforms disable magnum-cluster-api."""
        return self.overlays / "magnum/kubeconfig"

    @property
    def has_kubeconfig(self) -> bool:
        return os.path.isfile(self.kubeconfig)

    def enables_magnum(self) -> bool:
        said = [value for file in self._settings() for value in _ENABLE.findall(_text(file))]
        return bool(said) and said[-1].lower() in ("yes", "true", "on", "1")

    def chooses_drivers(self) -> bool:
        """Whether an overlay replaces the platform's list of disabled drivers, or sets up magnum-capi-helm."""
        overlays = (self.overlays / "magnum.conf", *sorted(self.overlays.glob("magnum/*.conf")))
        return any(re.search(r"^(disabled_drivers|kubeconfig_file)\b", _text(file), re.MULTILINE) for file in overlays)

    def steps(self, management_kubeconfig: str, again: bool = False) -> list[Step]:
        """`again` is for a Magnum that is in the catalog, so that an earlier try may have ended anywhere."""
        return self._osism_steps(again) if self.name == "osism" else self._kolla_steps(management_kubeconfig)

    def _osism_steps(self, again: bool) -> list[Step]:
        plays, steps = ["kubernetes", "clusterapi", "copy-kubeconfig", "magnum"], []
        if not self.enables_magnum():
            file = shlex.quote(str(self._settings()[0]))
            edit = (
                f"touch {file} && sed -i '/^enable_magnum:/d' {file} && printf '\\nenable_magnum: \"yes\"\\n' >>{file}"
            )
            steps.append(Step(edit, edits_files=True))
        if steps or again:  # HAProxy has a port only for the services that were enabled when it was deployed
            plays.insert(0, "loadbalancer")
        return steps + [Step(f"osism apply {play}") for play in plays]

    def _kolla_steps(self, management_kubeconfig: str) -> list[Step]:
        steps = []
        if not self.enables_magnum():
            file = self.folder / "globals.d/zz-magnum.yml"  # the last file wins
            edit = f"mkdir -p {shlex.quote(str(file.parent))} && echo 'enable_magnum: true' >{shlex.quote(str(file))}"
            steps.append(Step(edit, edits_files=True))
        if management_kubeconfig and not self.has_kubeconfig:
            owner = ("-o", str(os.getuid()))  # kolla-ansible reads it as this user
            copy = ("install", "-D", "-m", "600", *owner, management_kubeconfig, str(self.kubeconfig))
            steps.append(Step(shlex.join(copy), edits_files=True))
        inventory = ("--inventory", self.inventory) if self.inventory else ()
        deploy = ("kolla-ansible", "deploy", "--configdir", str(self.folder), "--tags", "horizon,magnum", *inventory)
        return [*steps, Step(shlex.join(deploy))]

    def _settings(self) -> list[Path]:
        """In the order in which they override each other."""
        if self.name == "osism":
            return [self.folder / "environments/kolla/configuration.yml"]
        return [self.folder / "globals.yml", *sorted(self.folder.glob("globals.d/*.y*ml"))]


def _text(file: Path) -> str:
    """Empty for a file that this user may not read."""
    try:
        return (read_file(file) or b"").decode("utf-8-sig", errors="replace")
    except InputError:
        return ""
