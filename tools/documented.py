"""The collection's plugins and roles, as ansible-doc shows them to users."""

from __future__ import annotations

import functools
import json
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType

import yaml

CHECKOUT = Path(__file__).resolve().parent.parent
COLLECTION = "nodetide.autoscale"
KINDS = ("module", "role", "filter", "inventory")


@functools.cache
def documentation() -> dict[str, dict[str, dict]]:
    """By kind and short name. Each has `doc`, and all but roles have `examples` and `return`."""
    command = [Path(sys.executable).with_name("ansible-doc"), "--metadata-dump", COLLECTION]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if run.returncode:
        raise RuntimeError(run.stderr)
    dump = json.loads(run.stdout)["all"]
    return {kind: dict(_entry(kind, *item) for item in sorted(dump[kind].items())) for kind in KINDS}


def _entry(kind: str, full_name: str, dumped: dict) -> tuple[str, dict]:
    name = full_name.removeprefix(f"{COLLECTION}.")
    if kind == "role":
        specs = (CHECKOUT / f"roles/{name}/meta/argument_specs.yml").read_text()
        return name, {"doc": _load(specs)["argument_specs"]["main"]}
    source = plugin("modules" if kind == "module" else kind, name)
    written = {"doc": _load(source.DOCUMENTATION), "return": _load(getattr(source, "RETURN", ""))}
    return name, _in_order(dumped, written)


def _in_order(dumped: object, written: object) -> object:
    """ansible-doc sorts keys, and a description may refer to the one above it."""
    if not (isinstance(dumped, dict) and isinstance(written, dict)):
        return dumped
    return {key: _in_order(dumped[key], written.get(key)) for key in written | dumped if key in dumped}


def _load(text: str) -> dict:
    return yaml.load(text, yaml.CSafeLoader)


def plugin(folder: str, name: str) -> ModuleType:
    return import_module(f"ansible_collections.{COLLECTION}.plugins.{folder}.{name}")


@functools.cache
def connection_options(name: str) -> dict[str, dict]:
    return _load(plugin("doc_fragments", name).ModuleDocFragment.DOCUMENTATION)["options"]


def flattened(fields: dict | None, prefix: str = "") -> Iterator[tuple[str, dict]]:
    """Options or return values, each followed by those inside it under dotted names."""
    for name, field in (fields or {}).items():
        yield prefix + name, field
        yield from flattened(
            field.get("suboptions") or field.get("options") or field.get("contains"), f"{prefix}{name}."
        )
