"""The module magnum_kubeconfig."""

from __future__ import annotations

import stat
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .._core import values
from .._core.errors import InputError, NodetideError
from .._core.runner import Outcome, Request
from .._core.sdk import import_sdk
from .._core.writing import read_file, write_file
from .._core.yaml_limits import load_yaml
from .._openstack.certificates import new_signing_request, valid_until
from .._openstack.cloud import Cloud
from .._openstack.magnum import Magnum
from .._openstack.service import Json
from .failures import check_usable
from .references import find_cluster, not_found
from .work import Work

MODE = 0o600


def ensure_kubeconfig(request: Request) -> Outcome:
    params = request.params
    name, path = values.name(params["cluster"], "cluster"), Path(values.name(params["path"], "path"))
    margin = timedelta(days=min(values.count(params["renew_days"], "renew_days"), 36500))
    magnum = Magnum(Cloud(request.params))
    cluster = find_cluster(magnum, name)
    if cluster is None and not request.check_mode:
        raise not_found("cluster", name)
    if cluster is None:
        request.warn(f"There is no cluster {name} yet. A real run fails unless a task creates it first.")
        return _outcome(None, {"path": str(path), "server": None, "expires": None, "mode": "0600"})
    uuid = cluster["uuid"]
    if not cluster["api_address"] and params["wait"] and not request.check_mode:
        cluster = Work(magnum, params).idle("cluster", cluster, lambda: magnum.cluster(uuid))
    check_usable("cluster", cluster)
    if not str(cluster["api_address"]).startswith("https://"):
        raise NodetideError(f"The cluster {name} has no HTTPS address yet, and is {cluster['status']}.")

    content = read_file(path)
    document = parse(content or b"")
    if content and not params["force"] and not is_only_for(document, cluster):
        raise InputError(
            f"{path} is not a kubeconfig of the cluster {name} alone, and what it holds would be lost. "
            "Use another path, or set force: true."
        )
    authority = magnum.authority(cluster)
    expires = _expiry(document, cluster, authority)

    def view(until: datetime | None, mode: int) -> Json:
        ends = until.isoformat() if until else None
        return {"path": str(path), "server": cluster["api_address"], "expires": ends, "mode": f"{mode:04o}"}

    before = None if content is None else view(expires, stat.S_IMODE(path.stat().st_mode))
    if content and expires and expires - margin > datetime.now(UTC):
        if before != view(expires, MODE) and not request.check_mode:
            write_file(path, content, MODE)
        return _outcome(before, view(expires, MODE))
    if request.check_mode:
        return _outcome(before, view(None, MODE), renewed=True)

    key, signing_request = new_signing_request()
    document = _kubeconfig(cluster, authority, magnum.sign(cluster, signing_request), key)
    write_file(path, import_sdk("yaml", "openstacksdk").safe_dump(document).encode(), MODE)
    return _outcome(before, view(_expiry(document, cluster, authority), MODE), renewed=True)


def _outcome(before: Json | None, after: Json, renewed: bool = False) -> Outcome:
    shown = after | {"certificate": "new"} if renewed else after
    return Outcome({"kubeconfig": after}, before != shown, before, shown)


def parse(content: bytes) -> Any:
    yaml = import_sdk("yaml", "openstacksdk")
    try:
        return load_yaml(content, "The kubeconfig")
    except (yaml.YAMLError, ValueError, InputError):
        return None


def is_only_for(document: Any, cluster: Json) -> bool:
    """Whether a new certificate replaces all that the document holds."""
    match document:
        case {
            "clusters": [{"name": name, "cluster": {"server": server}}],
            "users": [{"user": {"client-certificate-data": _}}],
            "contexts": [{"name": context, "context": {"user": user}}],
        }:
            # A cluster that was created anew has another address. A name alone could be that of any tool's cluster.
            written_by_us = name == context == cluster["name"] and user == f"{name}-admin"
            return bool(server == cluster["api_address"] or written_by_us)
    return False


def _expiry(document: Any, cluster: Json, authority: str) -> datetime | None:
    """None unless the document lets its holder into this cluster as it is now."""
    match document:
        case {
            "clusters": [{"cluster": {"server": server, "certificate-authority-data": str(trusted)}}],
            "users": [{"user": {"client-certificate-data": str(certificate), "client-key-data": str(key)}}],
        } if server == cluster["api_address"]:
            try:
                if b64decode(trusted).strip() == authority.encode().strip():
                    return valid_until(b64decode(certificate), b64decode(key), authority.encode())
            except ValueError:
                return None
    return None


def _kubeconfig(cluster: Json, authority: str, certificate: str, key: str) -> Json:
    def data(pem: str) -> str:
        return b64encode(pem.encode()).decode()

    name, user = cluster["name"], f"{cluster['name']}-admin"
    server = {"server": cluster["api_address"], "certificate-authority-data": data(authority)}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": user, "user": {"client-certificate-data": data(certificate), "client-key-data": data(key)}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": user}}],
        "current-context": name,
    }
