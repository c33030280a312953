"""Runs what the autoscaler's Deployment describes, with its flags and as its service account."""

import os
import threading

from tests.sandbox.autoscaler.real import Real
from tests.sandbox.kube.api import GROUP_LABEL, KubeError


class Runner:
    def __init__(self, cloud, url):
        self._cloud, self._url = cloud, url
        self._lock = threading.Lock()
        self._started = None

    def start(self, name="cluster-autoscaler", namespace="kube-system"):
        if not self._cloud.cluster:
            raise ValueError("The autoscaler needs a sandbox with --kube")
        api = self._cloud.cluster.api
        try:
            pod = api.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}")["spec"]["template"]["spec"]
        except KubeError as error:
            raise ValueError(f"Install the autoscaler's Deployment first: {error}") from None
        container = pod["containers"][0]
        region = {entry["name"]: entry.get("value") for entry in container.get("env", ())}.get("AWS_REGION")
        # Only the sandbox's nodes have this label, which would make no two groups similar.
        words = [*container.get("args", ()), f"--balancing-ignore-label={GROUP_LABEL}"]
        arguments = words, api.kubeconfig_for(pod["serviceAccountName"], namespace), region or "us-east-1", self._url
        self.stop()
        with self._lock:
            if program := os.environ.get("CLUSTER_AUTOSCALER"):
                self._started = Real(program, *arguments)
            else:
                from tests.sandbox.autoscaler.stand_in import StandIn  # its libraries are slow to import

                self._started = StandIn(self._cloud, *arguments)

    def stop(self):
        with self._lock:
            if self._started:
                self._started.stop()
            self._started = None

    def describe(self):
        if not (started := self._started):
            return {"kind": None, "running": False, "log": ""}
        return {"kind": started.kind, "running": started.is_running(), "log": started.log()}
