"""Cluster API's objects, written by hand where no controller runs, and Cinder and Octavia with planted quotas."""

import contextlib
import http.server
import json
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from tests.support.openstack import add_machine_deployment

CORE = "cluster.x-k8s.io/v1beta1"
INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io/v1beta1"
SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"


def minutes_ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def add_object(kube, api, kind, name, labels=None, **content):
    """In the namespace default. Returns its path."""
    path = f"/apis/{api}/namespaces/default/{kind.lower()}s"
    kube.post(path, {"apiVersion": api, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **content})
    return f"{path}/{name}"


def add_group(kube, cluster, name, sizes=(1, 5), replicas=3, version=None, **server):
    """A MachineDeployment. `server` goes into its OpenStackMachineTemplate."""
    path = add_machine_deployment(kube, cluster, name)
    annotations = {f"{SIZE}{end}-size": str(size) for end, size in zip(("min", "max"), sizes, strict=False)}
    spec = {"replicas": replicas, "template": {"spec": {"version": version}}}
    kube.patch(path, {"metadata": {"annotations": annotations}, "spec": spec})
    template = f"/apis/{INFRASTRUCTURE}/namespaces/default/openstackmachinetemplates/{name}"
    kube.patch(template, {"spec": {"template": {"spec": server}}})
    return path


def add_machine(kube, cluster, group, name, status, server_id=None, server_status=None):
    labels = {"cluster.x-k8s.io/cluster-name": cluster, "cluster.x-k8s.io/deployment-name": group}
    spec = {"infrastructureRef": {"apiVersion": INFRASTRUCTURE, "kind": "OpenStackMachine", "name": name}}
    spec |= {"providerID": f"openstack:///{server_id}"} if server_id else {}
    add_object(kube, INFRASTRUCTURE, "OpenStackMachine", name, status=server_status or {})
    return add_object(kube, CORE, "Machine", name, labels, spec=spec, status=status)


def add_kubeconfig_secret(kube, cluster, content="none"):
    body = {"metadata": {"name": f"{cluster}-kubeconfig"}, "stringData": {"value": content}}
    kube.post("/api/v1/namespaces/default/secrets", body)


def add_status(kube, minutes=0, **fields):
    """What cluster-autoscaler writes into the cluster that it scales."""
    status = yaml.safe_dump({"time": minutes_ago(minutes), "autoscalerStatus": "Running", **fields})
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}})


@contextlib.contextmanager
def serving(replies):
    """Answers each GET with the JSON that `replies` has for its path. Yields the URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            self.send_response(200 if path in replies else 404)
            self.end_headers()
            self.wfile.write(json.dumps(replies.get(path, {})).encode())

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def cinder_and_octavia(clouds_file, project, volumes, balancers, pools=()):
    """Leads the cloud `modern` there. `volumes` has each quota's limit and use, and `balancers` the limits."""
    used = {name: {"limit": limit, "in_use": use, "reserved": 0} for name, (limit, use) in volumes.items()}
    balancer = {"description": "Kubernetes external service default/shop from cluster prod", "pools": list(pools)}
    replies = {
        f"/os-quota-sets/{project}": {"quota_set": {"id": project, **used}},
        f"/v2/lbaas/quotas/{project}": {"quota": balancers},
        "/v2/lbaas/loadbalancers": {"loadbalancers": [balancer]},
        "/v2/lbaas/pools": {"pools": list(pools)},
    }
    with serving(replies) as url:
        document = yaml.safe_load(Path(clouds_file).read_text())
        document["clouds"]["modern"] |= {
            f"{kind}_endpoint_override": url for kind in ("block_storage", "load_balancer")
        }
        Path(clouds_file).write_text(yaml.safe_dump(document))
        yield
