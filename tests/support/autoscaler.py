"""The sandbox's cluster-autoscaler: the stand-in, or the program that CLUSTER_AUTOSCALER names."""

import time

import yaml

from tests.sandbox.kube.kubelet import unless_refused
from tests.support.running import run_module

_CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
_STATUS = "cluster-autoscaler-status"
_DEPLOYMENT = "/apis/apps/v1/namespaces/kube-system/deployments/cluster-autoscaler"


class Autoscaler:
    def __init__(self, sandbox):
        self._sandbox = sandbox

    def start(self, flags=None, *, priorities=None, cluster="prod", region=None):
        """Installs it as the module cluster_autoscaler would, runs it, and waits for its first scan.

        flags       the module's extra_args, such as {"scale-down-unneeded-time": "5s"}
        priorities  the module's, such as {50: ["spot"], 10: [".*"]}
        """
        sandbox = self._sandbox
        self.stop()
        planned = run_module(
            "cluster_autoscaler",
            check_mode=True,
            provider="aws",
            cluster_name=cluster,
            region=region or sandbox.environment["AWS_DEFAULT_REGION"],
            extra_args=flags,
            priorities=priorities,
            kubernetes={"kubeconfig": sandbox.environment["KUBECONFIG"]},
        )
        if planned["failed"]:
            raise ValueError(planned["msg"])
        for manifest in planned["manifests"]:
            if manifest["kind"] == "Deployment":  # there is no such node, so the pod runs and takes no one's room
                manifest["spec"]["template"]["spec"]["nodeName"] = "sandbox-control-plane"
            sandbox.kube.apply(manifest)
        sandbox.control("PUT", "/autoscaler")
        sandbox.wait_until(lambda: sandbox.kube.get(_DEPLOYMENT)["status"].get("readyReplicas"), what="its pod")
        if str((flags or {}).get("write-status-configmap")).lower() != "false":
            self.wait_until(lambda: self.status().get("autoscalerStatus") == "Running", what="the first scan")

    def stop(self):
        """Its Deployment and status go too."""
        self._sandbox.control("DELETE", "/autoscaler")
        for path in (_DEPLOYMENT, f"{_CONFIG_MAPS}/{_STATUS}"):
            with unless_refused():
                self._sandbox.kube.delete(path)

    @property
    def kind(self):
        """`stand-in`, `real`, or None when it is stopped."""
        return self._sandbox.control("GET", "/autoscaler")["kind"]

    def log(self):
        return self._sandbox.control("GET", "/autoscaler")["log"]

    def status(self, group=None):
        """What its status ConfigMap says, of all or of one group. Empty until it says anything."""
        found = self._sandbox.kube.items(_CONFIG_MAPS, fieldSelector=f"metadata.name={_STATUS}")
        status = yaml.safe_load(found[0]["data"]["status"]) if found else {}
        return next((row for row in status.get("nodeGroups", ()) if row["name"] == group), {}) if group else status

    def backoff(self, group):
        """The error's code while it leaves the group alone, else None."""
        return self.status(group).get("scaleUp", {}).get("backoffInfo", {}).get("errorCode")

    def writes(self):
        """Such as [("web", 3), ("i-0123", "terminate")], from /calls; refused ones too."""
        return [
            (params["InstanceId"], "terminate")
            if "InstanceId" in params
            else (params["AutoScalingGroupName"], params["DesiredCapacity"])
            for call in self._sandbox.calls(write=True, product=False)
            if "cluster-autoscaler/" in call["user_agent"]
            for params in [call["params"]]
        ]

    def wait_until(self, condition, timeout=240, what=None):
        """Long enough for the real one's caches. It fails at once, with the log, if the autoscaler has ended."""

        def checked():
            if not self._sandbox.control("GET", "/autoscaler")["running"]:
                raise RuntimeError(f"The autoscaler is not running. Its log ends:\n{self.log()[-3000:]}")
            return condition()

        return self._sandbox.wait_until(checked, timeout, what or condition)

    def wait_for_scans(self, count=1):
        """Until so many scans have begun and ended."""
        for _ in range(count + 1):
            last = self.status().get("time")
            self.wait_until(lambda last=last: self.status().get("time") != last, what="a scan")

    def let_pass(self, seconds):
        """Ages the sandbox, or for the real one sleeps. Then it waits for a scan."""
        (time.sleep if self.kind == "real" else self._sandbox.age)(seconds)
        self.wait_for_scans()
