"""Reads what cluster-autoscaler says of itself in its status ConfigMap."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from .._autoscaler import flags
from .._autoscaler.installed import Installation
from .._core.errors import InputError
from .._core.findings import Finding, FindingKind
from .._core.sdk import import_sdk
from .._core.times import moment_or
from .._core.yaml_limits import load_yaml
from .._kube.client import Json
from .common import NOT_CHECKED
from .kubectl import Kubectl

STATUS_MISSING = FindingKind("status_missing", "info", "The pod has written no status, so its own view is not checked.")
STALLED = FindingKind("autoscaler_stalled", "error", "The pod is ready, but its loop has not run for ten minutes.")
HALTED = FindingKind("autoscaler_halted", "error", "So many nodes are unready that all scaling has stopped.")
GROUP_UNHEALTHY = FindingKind(
    "group_unhealthy", "warning", "So many of a group's nodes are unready that it is skipped."
)
GROUP_BACKOFF = FindingKind("group_backoff", "warning", "A scale-up failed, and the group is skipped for a while.")

STALE_SECONDS = 600


@dataclass
class Status:
    written: float
    initializing: bool = False
    unhealthy: bool = False
    unhealthy_groups: list[str] = field(default_factory=list)
    backoffs: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    long_unregistered: dict[str, int] = field(default_factory=dict)
    """By group, and for the whole cluster under the empty name."""
    scaled_up: float = 0
    """When a scale-up last began or ended, or else the program started."""


def current_status(found: Installation, ready: Sequence[Json], config_map: Json) -> Status | None:
    """None unless one of these pods wrote it lately, after its first scan."""
    status = parse_status(config_map.get("data", {}).get("status", ""))
    if not status or status.initializing or not flags.enabled(found.flags, "write-status-configmap", default=True):
        return None
    return status if status.written >= max(_started(ready), time.time() - STALE_SECONDS) else None


def _started(pods: Sequence[Json]) -> float:
    return min(datetime.fromisoformat(pod["status"]["startTime"]).timestamp() for pod in pods)


def check_status(
    found: Installation, ready: Sequence[Json], config_map: Json, kubectl: Kubectl, scaled: Kubectl | None = None
) -> Iterator[Finding]:
    """`scaled` leads to the nodes, where they are in another cluster than the autoscaler."""
    logs = kubectl.on(found, "logs", "--tail=100")
    text = config_map.get("data", {}).get("status", "")
    status = parse_status(text)
    started = _started(ready)
    long_ago = time.time() - STALE_SECONDS
    if not flags.enabled(found.flags, "write-status-configmap", default=True):  # what is there is from before
        fix = kubectl.set_flag(found, "write-status-configmap", [])
        yield STATUS_MISSING.about(found.subject, "Not checked: it runs with --write-status-configmap=false.", fix)
    elif text and status is None:
        yield NOT_CHECKED.about(found.subject, "Not checked: its status ConfigMap is in an unknown format.", logs)
    elif status is None or (status.written < started and started > long_ago):
        yield STATUS_MISSING.about(found.subject, "Not checked: this pod has not written its status ConfigMap.", logs)
    elif status.written < long_ago:
        what = "has been initializing" if status.initializing else "has not reported"
        cause = (
            f"It {what} for {(time.time() - status.written) / 60:.0f} minutes. "
            "If a restart does not help, its log names the call that fails."
        )
        yield STALLED.about(found.subject, cause, kubectl.on(found, "rollout restart"))
    else:
        yield from check_health(found.subject, status, logs, (scaled or kubectl)("get", "nodes"))


def check_health(subject: str, status: Status, logs: str, nodes: str) -> Iterator[Finding]:
    if status.unhealthy:
        cause = (
            "It reports the cluster as Unhealthy, and scales nothing until the unready nodes recover or are removed."
        )
        yield HALTED.about(subject, cause, nodes)
    for group in status.unhealthy_groups:
        yield GROUP_UNHEALTHY.about(f"Group {group}", "The autoscaler reports it as Unhealthy.", nodes)
    for group, why in status.backoffs.items():
        cause = f"The autoscaler is backing off after a failed scale-up: {why or 'it gives no reason'}."
        yield GROUP_BACKOFF.about(f"Group {group}", cause, logs)


def parse_status(text: str) -> Status | None:
    """YAML since 1.30, and before that a report for people. Both start with the time, as Go prints it."""
    stamp = re.search(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)[.\d]*(?: ([+-]\d{4}))?", text)
    if not stamp:
        return None
    yaml = import_sdk("yaml", "kubernetes")
    try:
        written = datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}{stamp[3] or 'Z'}").timestamp()
        if text.startswith("Cluster-autoscaler status at"):
            return _parse_report(text, written)
        document = load_yaml(text, "The status")
        status = Status(written, document["autoscalerStatus"] == "Initializing")
        whole, groups = document.get("clusterWide", {}), document.get("nodeGroups") or ()
        status.unhealthy = whole.get("health", {}).get("status") == "Unhealthy"
        status.scaled_up = moment_or(str(whole.get("scaleUp", {}).get("lastTransitionTime")), 0)
        for part in (whole, *groups):
            if count := int(part.get("health", {}).get("nodeCounts", {}).get("longUnregistered", 0)):
                status.long_unregistered[str(part.get("name", ""))] = count
        for group in groups:
            status.groups.append(str(group["name"]))
            if group.get("health", {}).get("status") == "Unhealthy":
                status.unhealthy_groups.append(group["name"])
            if group.get("scaleUp", {}).get("status") == "Backoff":
                status.backoffs[group["name"]] = ": ".join(map(str, group["scaleUp"].get("backoffInfo", {}).values()))
    except (yaml.YAMLError, InputError, KeyError, TypeError, ValueError, AttributeError):
        return None
    return status


def _parse_report(text: str, written: float) -> Status:
    cluster, *groups = re.split(r"^\s*Name:\s+", text, flags=re.MULTILINE)
    unhealthy = re.compile(r"Health:\s+Unhealthy").search
    return Status(
        written,
        "Initializing" in cluster,
        bool(unhealthy(cluster)),
        [group.splitlines()[0] for group in groups if unhealthy(group)],
        {group.splitlines()[0]: "" for group in groups if re.search(r"ScaleUp:\s+Backoff", group)},
        [group.splitlines()[0] for group in groups],
        {
            "" if part is cluster else part.splitlines()[0]: int(count[1])
            for part in (cluster, *groups)
            if (count := re.search(r"longUnregistered=([1-9]\d*)", part))
        },
    )
