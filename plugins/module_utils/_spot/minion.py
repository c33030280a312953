"""Living beside minion-manager: we do not act while it does, and can write the events that its users read."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable

from .._core.times import stamp
from .._kube.client import Json, Kube
from .course import Course
from .model import SPOT
from .reasons import Code, Reason


def at_work(kube: Kube, cluster: str) -> Reason | None:
    for deployment in kube.items("/apis/apps/v1/deployments"):
        if acts_on(deployment, cluster):
            namespace, name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
            return Reason(
                Code.MINION_MANAGER_RUNNING,
                "minion-manager is running, and would undo our work and terminate nodes. Stop it first: "
                f"kubectl --namespace {namespace} scale deployment {name} --replicas=0",
            )
    return None


def acts_on(deployment: Json, cluster: str) -> bool:
    if not deployment["spec"].get("replicas", 1) and not deployment.get("status", {}).get("replicas"):
        return False
    for container in deployment["spec"]["template"]["spec"]["containers"]:
        words = " ".join([*container.get("command", ()), *container.get("args", ())]).replace("=", " ").split()
        is_minion = "minion-manager" in container["image"] or any(word.endswith("minion_manager.py") for word in words)
        named = words[words.index("--cluster-name") + 1 :][:1] if "--cluster-name" in words else []
        # A name that comes from a variable may be ours.
        for_another = any(name.strip("\"'") != cluster and "$" not in name for name in named)
        if is_minion and "--events-only" not in words and not for_another:
            return True
    return False


def write_events(kube: Kube, namespace: str, region: str, courses: Iterable[Course]) -> None:
    """Readers bid the price that an event names, so none recommends spot without one."""
    now = stamp(time.time())
    for course in courses:
        sighting, use_spot = course.sighting, course.plan.market == SPOT
        price = sighting.quote.spot
        if sighting.left_alone or sighting.fault or course.plan.reason.code in (Code.PRICE_UNKNOWN, Code.SERVICE_ERROR):
            continue
        if use_spot and price is None:
            continue
        advice = {
            "apiVersion": "v1alpha1",
            "spotPrice": "" if price is None else f"{price:.6f}".rstrip("0").rstrip("."),
            "useSpot": use_spot,
            "group": sighting.name,
            "region": region,
        }
        event = {
            "metadata": {"generateName": "spot-instance-update"},
            "involvedObject": {"kind": "SpotPriceInfo", "name": sighting.name, "namespace": namespace},
            "reason": "SpotRecommendationGiven",
            "message": json.dumps(advice, separators=(",", ":")),
            "source": {"component": "nodetide"},
            "type": "Normal",
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        kube.create(f"/api/v1/namespaces/{namespace}/events", event)
