"""Runs ansible-test's validate-modules, which needs the collection under ansible_collections/ but no bootstrap."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ansible_test
import yaml

CHECKOUT = Path(__file__).resolve().parent.parent
VALIDATOR = Path(ansible_test.__file__).parent / "_util/controller/sanity/validate-modules"
PLUGIN_FOLDERS = {"module": "modules", "inventory": "inventory"}


def main() -> int:
    version = yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["version"]
    problems = 0
    with tempfile.TemporaryDirectory() as root:
        collection = Path(root, "ansible_collections/nodetide/autoscale")
        for folder in ("meta", "plugins"):
            shutil.copytree(CHECKOUT / folder, collection / folder)
        for kind, folder in PLUGIN_FOLDERS.items():
            files = sorted(str(path.relative_to(collection)) for path in collection.glob(f"plugins/{folder}/*.py"))
            if files:
                problems += validate(collection, version, kind, files)
    return 1 if problems else 0


def validate(collection: Path, version: str, kind: str, files: list[str]) -> int:
    root = str(collection.parents[2])
    arguments = ["--format", "json", "--arg-spec", "--plugin-type", kind, "--collection-version", version]
    run = subprocess.run(
        [sys.executable, VALIDATOR / "validate.py", *arguments, "--collection", collection.relative_to(root), *files],
        cwd=collection,
        env=os.environ | {"PYTHONPATH": f"{root}{os.pathsep}{VALIDATOR}", "ANSIBLE_COLLECTIONS_PATH": root},
        stdout=subprocess.PIPE,
        check=False,
    )
    errors = [(path, error) for path, report in json.loads(run.stdout).items() for error in report["errors"]]
    for path, error in errors:
        print(f"{path}: {error['code']}: {error['msg']}")
    print(f"validate-modules: {len(files)} of type {kind}, {len(errors)} errors")
    return len(errors) or run.returncode


if __name__ == "__main__":
    sys.exit(main())
