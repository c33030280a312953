"""What an operator has at hand on the deployment host of a cloud in a box."""

import os

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

KEY_FILE = ".ssh/id_ed25519.pub"


def public_key():
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    return key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def flavor(account, name):
    """Flavors are the whole cloud's, so each test has its own."""
    return {"name": f"{name}-{account.project_id}", "vcpus": 2, "ram": 4096, "disk": 20}


def box_variables(account, folder):
    return {
        "image": f"kube-{account.project_id}",
        "image_file": str(folder / "kube.qcow2"),
        "cloud_in_a_box_master_flavor": flavor(account, "master"),
        "cloud_in_a_box_worker_flavor": flavor(account, "worker"),
    }


def stand_in(folder, monkeypatch, program, script):
    """Puts a deployment tool on PATH. Returns the file that has the arguments of each of its runs."""
    file, runs = folder / "bin" / program, folder / "runs"
    file.parent.mkdir()
    file.write_text(f'#!/bin/sh\necho "$@" >>{runs}\n{script}\n')
    file.chmod(0o755)
    monkeypatch.setenv("PATH", str(file.parent), prepend=os.pathsep)
    return runs


def belongings(account):
    """All that a run could have made in the project, by name."""
    own = f"?project_id={account.project_id}"
    found = [
        *account.clusters(),
        *account.templates(),
        *account.server_groups(),
        *account.call("glance", "GET", f"/images?owner={account.project_id}")["images"],
        *(one for one in account.call("nova", "GET", "/flavors")["flavors"] if account.project_id in one["id"]),
        *(one["keypair"] for one in account.call("nova", "GET", "/os-keypairs")["keypairs"]),
        *account.call("neutron", "GET", f"/networks{own}")["networks"],
        *account.call("neutron", "GET", f"/subnets{own}")["subnets"],
    ]
    return sorted(one["name"] for one in found)
