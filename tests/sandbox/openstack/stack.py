"""Real Keystone, Nova, Placement, Glance, Neutron and Magnum on loopback. services/ runs in their own venv."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.sandbox import conda

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE / "services"
VENV = conda.CACHE / "openstack"
PYTHON = VENV / "bin/python"

# What is prepared once: the APIs that are then served from it.
SERVICES = {
    "nova": ("nova", "nova-2.38", "nova-2.14"),
    "keystone": ("keystone",),
    "neutron": ("neutron",),
    "magnum": ("magnum",),
    "glance": ("glance",),
    "placement": ("placement",),
}
DRIVERS = "[magnum.drivers]\nsandbox_heat = drivers:Heat\nsandbox_cluster_api = drivers:ClusterApi\n"


def install():
    conda.CACHE.mkdir(exist_ok=True)
    stamp = VENV / "installed"
    wanted = "".join([str(VENV), DRIVERS, (HERE / "pins.txt").read_text(), (SCRIPTS / "loopback.py").read_text()])
    with (conda.CACHE / "openstack.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        base = conda.install("python3.12", ["python=3.12"]) / "bin/python3.12"
        print("Installing the OpenStack services into .cache", file=sys.stderr)
        uv = HERE.parents[2] / ".venv/bin/uv"
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", base, VENV], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", PYTHON, "-r", HERE / "pins.txt"], check=True)
        site = VENV / "lib/python3.12/site-packages"
        shutil.copy(SCRIPTS / "loopback.py", site)
        (site / "zz_loopback.pth").write_text("import loopback\n")
        metadata = site / "sandbox_drivers-0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: sandbox-drivers\nVersion: 0\n")
        (metadata / "entry_points.txt").write_text(DRIVERS)
        stamp.write_text(wanted)


@contextlib.contextmanager
def running(state_dir):
    """Yields the environment variables that lead to the clouds."""
    install()
    state = Path(state_dir).resolve() / "openstack"
    (state / "tmp").mkdir(parents=True)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(state),
        "TMPDIR": str(state / "tmp"),
        "OPENSTACK_SANDBOX": str(state),
    }
    # Each API inherits its socket, so that nobody can take the port meanwhile. Nothing listens on `cluster-api`.
    sockets = {api: socket.socket() for apis in (*SERVICES.values(), ["cluster-api"]) for api in apis}
    servers = []

    def launch(script, name, **how):
        with (state / f"{name}.log").open("a") as log:
            command = [PYTHON, SCRIPTS / script, name]
            return subprocess.Popen(command, env=environment, cwd=state, stdout=log, stderr=log, **how)

    def complete(script, name):
        if launch(script, name, stdin=subprocess.DEVNULL).wait():
            raise RuntimeError(f"OpenStack's {name} failed:\n{(state / f'{name}.log').read_text()[-4000:]}")

    def start(service):
        complete("prepare.py", service)
        for api in SERVICES[service]:
            sockets[api].listen()
            servers.append(launch("serve.py", api, stdin=subprocess.PIPE, pass_fds=[sockets[api].fileno()]))
            sockets[api].close()

    try:
        for bound in sockets.values():
            bound.bind(("127.0.0.1", 0))
        layout = {api: {"port": bound.getsockname()[1], "fd": bound.fileno()} for api, bound in sockets.items()}
        (state / "sockets.json").write_text(json.dumps(layout))
        with ThreadPoolExecutor(len(SERVICES)) as pool:
            list(pool.map(start, SERVICES))
        complete("seed.py", "seed")
        yield {"OS_CLIENT_CONFIG_FILE": str(state / "clouds.yaml"), "OPENSTACK_SANDBOX": str(state)}
    finally:
        for server in servers:
            server.kill()
            server.communicate()
        for bound in sockets.values():
            bound.close()
