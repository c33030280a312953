"""cluster-autoscaler's provider `magnum`: a cluster of the Heat driver, and a cloud-config in a Secret."""

from __future__ import annotations

from base64 import b64encode
from pathlib import Path

from .._core.errors import InputError
from .._core.writing import read_file
from .._kube import apply
from .._kube.client import Json
from .._kube.clusterapi import find_managed_cluster
from .._kube.connection import configure
from .._magnum.references import find_cluster
from .._openstack.cloud import Cloud
from .._openstack.magnum import Magnum, why_unavailable
from . import cloud_config
from .provider import Contribution, Target
from .routes import choose_route

_FOLDER = "/etc/openstack"
_REVISION = "nodetide/cloud-config-revision"


def contribute(target: Target) -> Contribution:
    cloud = Cloud(target.request.params)
    why_no_magnum = why_unavailable(cloud)
    cluster = None if why_no_magnum else find_cluster(Magnum(cloud), target.cluster)
    managed = None if cluster else find_managed_cluster(target.kube, target.cluster)
    route = choose_route(target.cluster, why_no_magnum, cluster, managed)
    if cluster is None or route.name != "magnum":
        raise InputError(f"Provider magnum cannot serve here, so nothing was deployed. {route.message}")

    if cluster["project_id"] != cloud.project_id:
        raise InputError(
            f"The cluster {cluster['name']} is another project's, and Magnum would not let these credentials resize "
            f"it, even an administrator's. Log in to the project {cluster['project_id']}."
        )

    groups = Magnum(cloud).nodegroups(cluster["uuid"])
    roles = sorted({group["role"] for group in groups if group["max_node_count"] and group["role"] != "master"})
    if not roles:
        problem = f"No node group of {cluster['name']} has a max_node_count, so the autoscaler would scale none."
        if not target.request.check_mode:
            raise InputError(f"{problem} Set one with magnum_nodegroup.")
        target.request.warn(f"{problem} A real run fails unless a task sets one first.")
    host = configure(target.request.params["kubernetes"]).host
    if host.rstrip("/") != cluster["api_address"]:
        target.request.warn(
            f"Magnum has the cluster {cluster['name']} at {cluster['api_address']}, and the autoscaler goes to {host}. "
            "Unless that is a tunnel to the same cluster, the kubeconfig is the wrong one."
        )

    secret = _secret(target, _files(cloud))
    return Contribution(
        flags={
            "cluster-name": [cluster["uuid"]],
            "cloud-config": [f"{_FOLDER}/cloud.conf"],
            "node-group-auto-discovery": [f"magnum:role={role}" for role in roles or ["worker"]],
        },
        volumes=[{"name": "cloud-config", "secret": {"secretName": secret["metadata"]["name"], "defaultMode": 0o440}}],
        volume_mounts=[{"name": "cloud-config", "mountPath": _FOLDER, "readOnly": True}],
        manifests=[secret],
        pod_annotations=secret["metadata"]["annotations"],
    )


def _files(cloud: Cloud) -> dict[str, bytes]:
    auth = cloud.settings.get_auth_args()
    verify, client_certificate = cloud.settings.get_requests_verify_args()
    if cloud.settings.config["auth_type"] not in ("password", "v3password"):
        raise InputError(
            "Provider magnum logs in with a Keystone password or a trust, and takes no application credential, token "
            "or single sign-on. Use a cloud with a password, best that of a user made for the autoscaler."
        )
    if client_certificate:
        raise InputError("Provider magnum cannot show a client certificate, and this cloud's settings have one.")
    # IDs need no domain. The file has one key for the user's domain and the project's, which may differ.
    settings = {"auth-url": auth["auth_url"], "user-id": cloud.access.user_id, "password": str(auth["password"])}
    if auth.get("trust_id"):
        settings |= {"user-id": cloud.access.trustee_user_id, "trust-id": auth["trust_id"]}
    else:
        settings["tenant-id"] = cloud.project_id
    files = {}
    if cloud.region:
        settings["region"] = cloud.region
    if isinstance(verify, str):
        settings["ca-file"] = f"{_FOLDER}/ca.crt"
        files["ca.crt"] = read_file(Path(verify)) or b""
    elif not verify:
        settings["tls-insecure"] = "true"
    return files | {"cloud.conf": cloud_config.render(settings).encode()}


def _secret(target: Target, files: dict[str, bytes]) -> Json:
    """A counter restarts the pod when the files change. A checksum would let anyone try passwords against it."""
    data = {name: b64encode(content).decode() for name, content in files.items()}
    secret = target.manifest("Secret", f"{target.name}-cloud-config", type="Opaque", data=data)
    live = target.kube.get(apply.path_of(secret)) or {"metadata": {}}
    last = live["metadata"].get("annotations", {}).get(_REVISION, "")
    revision = (int(last) if last.isdecimal() else 0) + (live.get("data") != data)
    secret["metadata"]["annotations"] = {_REVISION: str(revision)}
    return secret
