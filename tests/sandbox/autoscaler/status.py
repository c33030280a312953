"""The status ConfigMap, in the YAML form that cluster-autoscaler has written since 1.30."""

from datetime import UTC, datetime

import yaml

from tests.sandbox.kube.api import KubeError
from tests.sandbox.kube.kubelet import timestamp


class StatusWriter:
    def __init__(self, api, flags):
        self._api, self._name = api, flags["status-config-map-name"]
        self._collection = f"/api/v1/namespaces/{flags['namespace']}/configmaps"
        self._transitions = {}

    def write(self, trackers, readiness, unneeded):
        now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f +0000 UTC")
        growing = any(tracker.is_scaling_up for tracker in trackers)
        whole = {
            "health": _health(readiness.tolerates(readiness.unready), readiness, trackers),
            "scaleUp": {"status": "InProgress" if growing else "NoActivity"},
            "scaleDown": _scale_down(len(unneeded)),
        }
        status = {"time": now, "autoscalerStatus": "Running", "clusterWide": self._dated(None, whole)}
        if trackers:
            status["nodeGroups"] = [
                {"name": tracker.group.name, **self._dated(tracker.group.name, _conditions(tracker, unneeded))}
                for tracker in trackers
            ]
        config_map = {
            "metadata": {"name": self._name, "annotations": {"cluster-autoscaler.kubernetes.io/last-updated": now}},
            "data": {"status": yaml.safe_dump(status, sort_keys=False)},
        }
        try:
            self._api.request("PUT", f"{self._collection}/{self._name}", config_map)
        except KubeError as error:
            if error.status != 404:
                raise
            self._api.post(self._collection, config_map)

    def _dated(self, subject, conditions):
        for name, condition in conditions.items():
            if self._transitions.get((subject, name), [None])[0] != condition["status"]:
                self._transitions[subject, name] = condition["status"], timestamp()
            condition.update(lastProbeTime=timestamp(), lastTransitionTime=self._transitions[subject, name][1])
        return conditions


def _conditions(tracker, unneeded):
    group = tracker.group
    sizes = {"cloudProviderTarget": group.size, "minSize": group.min_size, "maxSize": group.described["MaxSize"]}
    return {
        "health": _health(tracker.is_healthy, tracker.readiness, [tracker]) | sizes,
        "scaleUp": _scale_up(tracker),
        "scaleDown": _scale_down(sum(host.name in unneeded for host in tracker.hosts)),
    }


def _health(healthy, readiness, trackers):
    registered = {"total": readiness.total, "ready": readiness.ready, "notStarted": readiness.not_started}
    if readiness.unready:
        registered["unready"] = {"total": readiness.unready, "resourceUnready": 0}
    overdue = sum(len(tracker.long_unregistered) for tracker in trackers)
    absent = sum(len(tracker.unregistered) for tracker in trackers)
    counts = {"registered": registered} if readiness.total else {}
    counts |= {"longUnregistered": overdue, "unregistered": absent - overdue}
    # The real one leaves out a structure that is all zero.
    return {"status": "Healthy" if healthy else "Unhealthy"} | ({"nodeCounts": counts} if any(counts.values()) else {})


def _scale_up(tracker):
    if tracker.is_scaling_up:
        return {"status": "InProgress"}
    if not tracker.is_healthy:
        return {"status": "Unhealthy"}
    if backoff := tracker.backoff:
        return {"status": "Backoff", "backoffInfo": {"errorCode": backoff.code, "errorMessage": backoff.message}}
    return {"status": "NoActivity"}


def _scale_down(candidates):
    return {"status": "CandidatesPresent", "candidates": candidates} if candidates else {"status": "NoCandidates"}
