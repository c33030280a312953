"""Stands in for EKS's pod identity webhook, which gives a new pod the variables of its IRSA or Pod Identity role."""

import base64
import functools
import json
from http.server import BaseHTTPRequestHandler

from tests.sandbox.kube.serving import reply, serve


def register(api, associations):
    """Until the next reset. `associations` is the cluster's own dict, so later changes to it count."""
    server, authority = _server()
    server.api, server.associations = api, associations
    webhook = {
        "name": "iam-for-pods.amazonaws.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": authority},
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    api.apply(kind | {"metadata": {"name": "pod-identity-webhook"}, "webhooks": [webhook]})


@functools.cache
def _server():
    server, authority = serve(_Handler)
    return server, base64.b64encode(authority).decode()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        spec = request["object"]["spec"]
        variables = self._variables(request["namespace"], spec["serviceAccountName"])
        patch = [
            {
                "op": "add",
                "path": f"/spec/containers/{index}/env",
                "value": _merged(container.get("env", []), variables),
            }
            for index, container in enumerate(spec["containers"])
        ]
        encoded = base64.b64encode(json.dumps(patch).encode()).decode()
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": encoded}
        reply(self, "application/json", json.dumps(review | {"response": response}).encode())

    def _variables(self, namespace, name):
        associated = {(one["namespace"], one["serviceAccount"]) for one in list(self.server.associations.values())}
        if (namespace, name) in associated:
            return {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://169.254.170.23/v1/credentials"}
        account = self.server.api.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}")
        if role := account["metadata"].get("annotations", {}).get("eks.amazonaws.com/role-arn"):
            token = "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"
            return {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": token}
        return {}


def _merged(env, variables):
    own = {variable["name"] for variable in env}
    return env + [{"name": name, "value": value} for name, value in variables.items() if name not in own]
