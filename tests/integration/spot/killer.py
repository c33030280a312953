"""Runs many switches at once, each in a process of its own, and SIGKILLs each right after its Nth write.

Reads a list of [cluster, N] and prints each run's result, or null where it was killed. N = 0 lets a run finish.
"""

import functools
import json
import multiprocessing
import os
import signal
import sys
import threading
from urllib.parse import parse_qs

import botocore.session
import kubernetes.config  # noqa: F401 - imported once, ahead of the forks
from urllib3.connectionpool import HTTPConnectionPool

from tests.support.running import run_module

AT_ONCE = 6


def is_write(method, url, body):
    if url.startswith("/api"):
        return method != "GET"
    action = parse_qs(body.decode() if isinstance(body, bytes) else body or "").get("Action", ["Get"])[0]
    return not action.startswith(("Describe", "Get"))


def run(cluster, last_write, results):
    send, turn, count = HTTPConnectionPool.urlopen, threading.RLock(), 0

    def counted(pool, method, url, body=None, **request):
        nonlocal count
        if not is_write(method, url, body):
            return send(pool, method, url, body=body, **request)
        with turn:
            reply = send(pool, method, url, body=body, **request)
            count += 1
            if count == last_write:
                os.kill(os.getpid(), signal.SIGKILL)
            return reply

    HTTPConnectionPool.urlopen = counted
    result = run_module("spot_switch", cluster_name=cluster, timeout=300, record_savings=False)
    results.send({**result, "writes": count})


def main():
    context, jobs, results = multiprocessing.get_context("fork"), json.load(sys.stdin), {}
    # Loads the collection and AWS's service models once for all the forks.
    botocore.session.create_loader = functools.cache(botocore.session.create_loader)
    run_module("spot_switch", cluster_name=jobs[0][0], check_mode=True)
    running = {}
    while jobs or running:
        while jobs and len(running) < AT_ONCE:
            cluster, last_write = jobs.pop()
            reader, writer = context.Pipe(duplex=False)
            process = context.Process(target=run, args=(cluster, last_write, writer))
            process.start()
            running[process.sentinel] = (cluster, process, reader, writer)
        for sentinel in multiprocessing.connection.wait(running):
            cluster, process, reader, _ = running.pop(sentinel)
            process.join()
            assert process.exitcode in (0, -signal.SIGKILL), process.exitcode
            results[cluster] = None if process.exitcode else reader.recv()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
