"""The kubelet stand-in's part for pods: it reports them running, and finishes those that are deleted."""

import threading
import time

from tests.sandbox.kube.api import path_of
from tests.sandbox.kube.kubelet import timestamp, unless_refused

_FINISHED = ("Succeeded", "Failed")


class PodRunner:
    def __init__(self, api, kubelet, rules):
        self._api, self._kubelet, self._rules = api, kubelet, rules
        self._lock = threading.Lock()
        self._reported = {}  # by uid; a status is written once, so that a test may write another
        self._stopping_since = {}
        self._waiting = {}

    def watch(self):
        for event in self._api.watch("/api/v1/pods"):
            if event["type"] == "ERROR":
                return
            pod = event["object"]
            self._rules.see(pod, deleted=event["type"] == "DELETED")
            with self._lock:
                if event["type"] == "DELETED":
                    for known in (self._reported, self._stopping_since, self._waiting):
                        known.pop(pod["metadata"]["uid"], None)
                elif pod["spec"].get("nodeName"):
                    self._tend(pod)

    def retry(self):
        with self._lock:
            for pod in list(self._waiting.values()):
                self._tend(pod)

    def _tend(self, pod):
        metadata, node, path = pod["metadata"], pod["spec"]["nodeName"], path_of("pods", pod)
        uid, annotations = metadata["uid"], metadata.get("annotations", {})
        self._waiting[uid] = pod
        with unless_refused():
            if "deletionTimestamp" in metadata or node in self._kubelet.removed:
                stop_seconds = annotations.get("sandbox/stop-seconds", "")
                lasted = time.monotonic() - self._stopping_since.setdefault(uid, time.monotonic())
                if stop_seconds.isdecimal() and lasted < int(stop_seconds) and node not in self._kubelet.removed:
                    return
                self._api.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
            elif self._kubelet.states.get(node) is False:
                return
            elif self._reported.get(uid) != (fate := _fate(pod)) and pod["status"].get("phase") not in _FINISHED:
                status = {"metadata": {"uid": uid}, "status": _status(pod, *fate)}
                self._api.patch(f"{path}/status", status, "strategic-merge")
                self._reported[uid] = fate
        del self._waiting[uid]


def _fate(pod):
    """The pod's phase, and why its containers wait, if they do."""
    annotations = pod["metadata"].get("annotations", {})
    missing = any("missing" in container["image"] for container in pod["spec"]["containers"])
    if reason := annotations.get("sandbox/waiting") or ("ImagePullBackOff" if missing else None):
        return "Running" if reason == "CrashLoopBackOff" else "Pending", reason
    return annotations.get("sandbox/phase", "Running"), None


def _status(pod, phase, reason):
    now, ready = timestamp(), phase == "Running" and not reason
    if reason:
        state = {"waiting": {"reason": reason, "message": f"The container is in {reason}"}}
    elif phase in _FINISHED:
        state = {"terminated": {"exitCode": int(phase == "Failed"), "finishedAt": now}}
    else:
        state = {"running": {"startedAt": now}}
    conditions = {"Initialized": True, "ContainersReady": ready, "Ready": ready}
    return {
        "phase": phase,
        "startTime": now,
        "conditions": [{"type": k, "status": str(v), "lastTransitionTime": now} for k, v in conditions.items()],
        "containerStatuses": [
            {"name": c["name"], "image": c["image"], "imageID": "", "ready": ready, "restartCount": 0, "state": state}
            for c in pod["spec"]["containers"]
        ],
    }
