"""Finds the variables that a playbook takes: those that its templates read and that it does not set itself."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import jinja2
import yaml
from jinja2 import nodes

from tools.documented import CHECKOUT

FOLDER = CHECKOUT / "playbooks"
_ANSIBLES_OWN = {"item", "lookup", "omit", "query"}


def playbooks() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yml"))


def taken_by(playbook: str) -> dict[str, dict]:
    """Each variable, with `required` and `default` where the playbook itself says so."""
    files = [FOLDER / f"{playbook}.yml", *sorted(FOLDER.glob(f"tasks/{playbook}_*.yml"))]
    pairs = [pair for file in files for pair in _pairs_in(file)]
    own = {name for key, value in pairs if key == "vars" for name in value}
    own |= {value for key, value in pairs if key == "register"} | _ANSIBLES_OWN
    templates = [jinja2.Environment().parse(value) for _, value in pairs if isinstance(value, str)]
    read = {name.name for template in templates for name in template.find_all(nodes.Name)}
    taken = {name: {} for name in sorted(read - own) if not name.startswith(("_", "ansible_"))}
    for use in (use for template in templates for use in template.find_all(nodes.Filter)):
        if isinstance(use.node, nodes.Name) and use.node.name in taken:
            if use.name == "mandatory":
                taken[use.node.name]["required"] = True
            elif use.name == "default" and isinstance(use.args[0], nodes.Const) and use.args[0].value != "":
                taken[use.node.name]["default"] = use.args[0].value
    return taken


def _pairs_in(file: Path) -> Iterator[tuple[object, object]]:
    pending = [(None, yaml.safe_load(file.read_text()))]
    while pending:
        key, value = pending.pop()
        yield key, value
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += [(None, item) for item in value]
