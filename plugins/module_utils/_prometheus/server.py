"""Serves /metrics with Prometheus' own client library, and /healthz beside it."""

from __future__ import annotations

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from .._core.errors import InputError
from .._core.sdk import import_sdk

_CLIENT_TIMEOUT = 10


class Metric(NamedTuple):
    name: str
    meaning: str
    samples: Sequence[tuple[Mapping[str, str], float]]
    kind: Literal["gauge", "counter"] = "gauge"


def library() -> Any:
    return import_sdk("prometheus_client", "prometheus-client")


@contextlib.contextmanager
def serving(
    address: str, port: int, metrics: Callable[[], Iterable[Metric]], fault: Callable[[], str]
) -> Iterator[None]:
    """Both functions are called from other threads. `fault` says what is wrong, or nothing."""

    class Server(socketserver.ThreadingTCPServer):  # HTTPServer would ask DNS for its own name
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    try:
        server = Server((address, port), _handler(metrics, fault))
    except OSError as error:
        raise InputError(
            f"Cannot serve metrics on {address}, port {port}: {error.strerror}. Check metrics_address and metrics_port."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _handler(metrics: Callable[[], Iterable[Metric]], fault: Callable[[], str]) -> Any:
    client = library()

    class Collector:
        def collect(self) -> Iterator[Any]:
            for name, meaning, samples, kind in metrics():
                family = client.Metric(name, meaning, kind)
                for labels, value in samples:
                    family.add_sample(name + "_total" * (kind == "counter"), dict(labels), value)
                yield family

    class Handler(client.MetricsHandler):  # type: ignore[misc,name-defined]
        registry, timeout = client.CollectorRegistry(), _CLIENT_TIMEOUT

        def handle(self) -> None:
            with contextlib.suppress(ConnectionError):  # a scraper that has given up
                super().handle()

        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            if path == "/metrics":
                super().do_GET()
            elif path == "/healthz":
                said = fault()
                self._answer(503 if said else 200, said or "ok")
            else:
                self._answer(404, "There are only /metrics and /healthz.")

        def _answer(self, status: int, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

    Handler.registry.register(Collector())
    return Handler
