"""podman with a store of its own, a registry on loopback, and stand-ins for the base images."""

import contextlib
import json
import os
import shutil
import ssl

import urllib3

from tests.installation.environments import execute, succeed
from tests.sandbox import conda
from tests.sandbox.processes import Services, free_port

PROGRAMS = ("buildah", "docker-registry", "mmdebstrap", "podman")
# Debian, with conda-forge's Python in /usr/local and no compiler.
COMMON = """
FROM scratch
ADD debian.tar /
COPY python /usr/local
COPY authorities.pem /etc/ssl/
ENV PATH=/usr/local/bin:/usr/bin:/usr/sbin PIP_CERT=/etc/ssl/authorities.pem PIP_COMPILE=false
"""
BASES = {
    "docker.io/library/python:3.11-slim": "ENV LANG=C.UTF-8\nRUN python -m ensurepip --default-pip",
    "quay.io/centos/centos:stream9": "COPY --chmod=755 dnf /usr/bin/",
}
DNF = """#!/bin/sh
case "$*" in
    "install python3.11 -y") ln -s /usr/local/bin/python3.11 /usr/bin/ ;;
    "clean all") ;;
    *) echo "This stand-in for dnf cannot $*" >&2; exit 1 ;;
esac
"""


@contextlib.contextmanager
def engine(folder):
    """Yields the registry's address, and the variables that lead podman and buildah to this store."""
    missing = [program for program in PROGRAMS if not shutil.which(program)]
    assert not missing, f"The images' tests need, on Debian: apt-get install {' '.join(missing)}"
    registry = f"127.0.0.1:{free_port()}"
    blocked = "".join(f'[[registry]]\nlocation = "{name.partition("/")[0]}"\nblocked = true\n' for name in BASES)
    storage = f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/store"\nrunroot = "{folder}/run"'
    serving = {
        "version": 0.1,
        "http": {"addr": registry},
        "storage": {"filesystem": {"rootdirectory": f"{folder}/pushed"}},
    }
    settings = {
        "CONTAINERS_STORAGE_CONF": storage,
        "CONTAINERS_REGISTRIES_CONF": f'{blocked}[[registry]]\nlocation = "{registry}"\ninsecure = true',
        "CONTAINERS_CONF": f'[containers]\nnetns = "host"\n[engine]\ntmp_dir = "{folder}/tmp"',
        "REGISTRY_CONFIGURATION_PATH": json.dumps(serving),
    }
    for name, text in settings.items():
        (folder / name).write_text(text)
    # chroot needs no container runtime and no cgroups. With no layers, a build commits once for each stage.
    variables = {name: str(folder / name) for name in settings} | {
        "BUILDAH_ISOLATION": "chroot",
        "BUILDAH_LAYERS": "false",
    }
    with Services(folder) as services:
        services.start("registry", ["docker-registry", "serve"], env=variables | {"PATH": os.environ["PATH"]})
        services.wait_for(
            "registry", lambda: urllib3.request("GET", f"http://{registry}/v2/", retries=False).status == 200
        )
        for large in ("store", "pushed"):
            services.callback(shutil.rmtree, folder / large, ignore_errors=True)
        services.callback(execute, "buildah", "rm", "--all", cwd=folder, env=variables)
        _build_bases(folder / "bases", variables)
        yield registry, variables


def _build_bases(context, variables):
    debian = conda.CACHE / "bookworm.tar"
    if not debian.exists():
        succeed(execute("mmdebstrap", "--variant=essential", "bookworm", "partial.tar", cwd=conda.CACHE))
        (conda.CACHE / "partial.tar").rename(debian)
    unused = shutil.ignore_patterns("*.a", "idlelib", "include", "libicu*", "share")
    shutil.copytree(conda.install("python3.11", ["python=3.11"]), context / "python", symlinks=True, ignore=unused)
    shutil.copy(debian, context / "debian.tar")
    shutil.copy(ssl.get_default_verify_paths().cafile, context / "authorities.pem")
    (context / "dnf").write_text(DNF)
    recipes = {"localhost/common": COMMON} | {name: f"FROM localhost/common\n{more}" for name, more in BASES.items()}
    for name, recipe in recipes.items():
        (context / "Containerfile").write_text(recipe)
        succeed(execute("podman", "build", "--tag", name, ".", cwd=context, env=variables))
    shutil.rmtree(context)
