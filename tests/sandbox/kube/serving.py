"""HTTPS on loopback, for the parts of the sandbox that the API server calls."""

import ssl
import tempfile
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.sandbox.kube.plane import write_certificate


def serve(handler):
    """A server that lasts as long as the process, and its certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = Path(folder, "tls.crt"), Path(folder, "tls.key")
        write_certificate(certificate, key)
        context.load_cert_chain(certificate, key)
        authority = certificate.read_bytes()
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, authority


def reply(request, content_type, body):
    request.send_response_only(200)
    request.send_header("Content-Type", content_type)
    request.send_header("Content-Length", str(len(body)))
    request.end_headers()
    request.wfile.write(body)
