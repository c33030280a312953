"""Planning a switch of every group, for 100 and for 1,000 groups of 5 nodes with 10 pods each.

AWS is the sandbox's. Two cores cannot run 50,000 pods, so Kubernetes is a server of canned replies of realistic size.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.benchmarks.measure import Report, measure
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws"]
NODES, PODS = 5, 10
BULK = [{"names": [f"registry.example/team/image-{n}@sha256:{'0' * 64}"], "sizeBytes": 10**8} for n in range(50)]


def node(instance_id):
    return {
        "metadata": {"name": instance_id, "resourceVersion": "1"},
        "spec": {"providerID": f"aws:///us-east-1a/{instance_id}"},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], "images": BULK},
    }


def pod(node_name, number):
    metadata = {"name": f"{node_name}-{number}", "namespace": f"team-{number}", "uid": f"{node_name}-{number}"}
    return {"metadata": metadata, "spec": {"volumes": BULK}, "status": {"phase": "Running"}}


class Canned(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        query, reply = dict(parse_qsl(url.query)), {"metadata": {}, "items": []}
        if url.path == "/api/v1/nodes":
            start = int(query.get("continue", 0))
            end = start + int(query["limit"])
            reply["items"] = [node(each) for each in self.server.instance_ids[start:end]]
            reply["metadata"]["continue"] = str(end) if end < len(self.server.instance_ids) else ""
        elif url.path == "/api/v1/pods":
            name = query["fieldSelector"].removeprefix("spec.nodeName=")
            self.server.inspected.add(name)
            reply["items"] = [pod(name, number) for number in range(PODS)]
        body = json.dumps(reply).encode()
        self.send_response(404 if "/leases/" in url.path else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def plan(sandbox, server, report, existing, groups):
    for number in range(existing, groups):
        sandbox.create_group(f"g{number}", size=NODES, tags={"nodetide/market": "auto"}, wait=False)
    sandbox.wait_for_group(f"g{groups - 1}")
    pages = sandbox.aws("autoscaling").get_paginator("describe_auto_scaling_groups").paginate(MaxRecords=100)
    server.instance_ids, server.inspected = list(pages.search("AutoScalingGroups[].Instances[].InstanceId")), set()
    sandbox.age(3000)
    sandbox.clear_calls()
    connection = {"K8S_AUTH_HOST": f"http://127.0.0.1:{server.server_port}", "K8S_AUTH_API_KEY": "canned-token"}
    cost = measure(
        "ansible-playbook", "nodetide.autoscale.switch", "--check", "-e", "cluster_name=prod", env=connection
    )
    assert len(server.inspected) >= groups, "each group was planned as far as its first drain"
    report.show(f"{groups} groups, {len(server.instance_ids)} nodes: seconds", cost.seconds)
    report.show("of them the simulator's", sum(call["seconds"] for call in sandbox.calls(product=True)))
    report.at_most("peak memory, MB", cost.megabytes, 400)
    report.at_most("nodes whose pods were listed, for each group", len(server.inspected) / groups, 1)
    return cost


def main():
    sandbox, report = Sandbox(), Report()
    with ThreadingHTTPServer(("127.0.0.1", 0), Canned) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        small, large = plan(sandbox, server, report, 0, 100), plan(sandbox, server, report, 100, 1000)
        server.shutdown()
    report.at_most("ten times the input: time", large.seconds / small.seconds, 10)
    report.at_most("ten times the input: memory", large.megabytes / small.megabytes, 10)
    report.exit()


if __name__ == "__main__":
    main()
