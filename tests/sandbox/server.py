"""The sandbox's own process: the control interface and AWS on one port, the kubelets and the autoscaler."""

import contextlib
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.sandbox.autoscaler.runner import Runner
from tests.sandbox.aws import managing, scaling
from tests.sandbox.aws.cloud import Cloud
from tests.sandbox.aws.gateway import Gateway, is_for_aws
from tests.sandbox.control import Control
from tests.sandbox.kube.cluster import Cluster


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if is_for_aws(self.headers, body):
            reply = self.server.gateway.answer(self.command, self.path, self.headers, body)
        else:
            reply = self.server.control.answer(self.command, self.path, body)
        if reply is None:
            self.close_connection = True
            return
        status, headers, content = reply
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(content), "Date": self.date_time_string()}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = do_HEAD = answer

    def handle(self):
        with contextlib.suppress(ConnectionError):  # tests kill their clients
            super().handle()


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def keep_doing(job, pause=0.05):
    def loop():
        while True:
            try:
                job()
            except Exception:
                traceback.print_exc()
            time.sleep(pause)

    threading.Thread(target=loop, daemon=True).start()


def main(port, kubeconfig=None, etcd_url=None):
    cloud = Cloud()
    if kubeconfig:
        cloud.cluster = Cluster(cloud, kubeconfig, etcd_url)
        for job in cloud.cluster.jobs:
            keep_doing(job)
    keep_doing(lambda: scaling.tick(cloud))
    keep_doing(lambda: scaling.wake_waiting(cloud), pause=0.25)
    keep_doing(lambda: managing.tick(cloud), pause=0.1)
    server = Server(("127.0.0.1", int(port)), Handler)
    server.gateway = Gateway(cloud)
    server.control = Control(cloud, server.gateway, Runner(cloud, f"http://127.0.0.1:{port}"))
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
