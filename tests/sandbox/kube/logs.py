"""The kubelet stand-in's part for `kubectl logs`: a pod's log is its annotation `sandbox/log`."""

from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.sandbox.kube.serving import reply, serve


def start(api):
    """The port that each node gives as its kubelet's."""
    server, _ = serve(_Handler)
    server.api = api
    return server.server_port


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        match url.path.split("/"):
            case ["", "containerLogs", namespace, name, _]:
                pod = self.server.api.get(f"/api/v1/namespaces/{namespace}/pods/{name}")
                lines = pod["metadata"].get("annotations", {}).get("sandbox/log", "").splitlines(keepends=True)
                wanted = int(dict(parse_qsl(url.query)).get("tailLines", len(lines)))
                reply(self, "text/plain", "".join(lines[max(len(lines) - wanted, 0) :]).encode())
            case _:
                self.send_error(404, "The sandbox's kubelets serve only logs")
