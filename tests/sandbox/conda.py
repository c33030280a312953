"""Installs conda-forge packages into .cache, with no conda on the machine."""

import asyncio
import fcntl
import shutil
import sys
from pathlib import Path

import rattler

CACHE = (Path(__file__).resolve().parents[2] / ".cache").resolve()  # worktrees may share one by a link


def install(name, specs):
    """The prefix that holds `specs`, such as ["python=3.12"]. Quick when it is there already."""
    prefix = CACHE / "conda" / name
    stamp = prefix / "installed"
    wanted = "\n".join([str(prefix), *specs])
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing {', '.join(specs)} into .cache", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(specs, prefix))
            stamp.write_text(wanted)
    return prefix


async def _install(specs, prefix):
    downloads = CACHE / "conda-downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
