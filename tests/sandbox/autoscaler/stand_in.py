"""A stand-in for cluster-autoscaler 1.30 on AWS: its loop. It knows the cloud only through the API, as any caller."""

import contextlib
import threading
import time
import traceback

import boto3
import yaml
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.sandbox.autoscaler import flags, scale_up, snapshot
from tests.sandbox.autoscaler.clock import NEVER, Clock
from tests.sandbox.autoscaler.fit import GPU, place
from tests.sandbox.autoscaler.groups import GroupCache, RefusedError
from tests.sandbox.autoscaler.scale_down import ScaleDown
from tests.sandbox.autoscaler.status import StatusWriter
from tests.sandbox.autoscaler.templates import Templates
from tests.sandbox.autoscaler.tracking import Readiness, Tracker
from tests.sandbox.kube.api import Api, KubeError

_NEW_POD_SECONDS, _NEW_GPU_POD_SECONDS = 2, 30
_AWS_ERRORS = (BotoCoreError, ClientError, RefusedError)


class StandIn:
    kind = "stand-in"

    def __init__(self, cloud, words, kubeconfig, region, url):
        self._flags, self._clock, self._api = flags.parse(words), Clock(cloud), Api(kubeconfig)
        if unknown := set(self._flags["expander"].split(",")) - scale_up.EXPANDERS.keys():
            raise ValueError(f"The stand-in for the autoscaler lacks the expander {unknown.pop()}")
        session = boto3.Session("autoscaler", "sandbox-secret-key", region_name=region)
        config = Config(user_agent_extra="cluster-autoscaler/stand-in", retries={"mode": "standard"})
        clients = [session.client(name, endpoint_url=url, config=config) for name in ("autoscaling", "ec2")]
        self._cache = GroupCache(*clients, self._flags["node-group-auto-discovery"], self._clock)
        self._templates = Templates(self._api, self._clock, session.client("eks", endpoint_url=url, config=config))
        self._scale_down = ScaleDown(self._api, self._cache, self._flags, self._clock)
        self._status = StatusWriter(self._api, self._flags)
        self._trackers = {}
        self._listed_at = self._grown_at = NEVER
        self._lines, self._stopping = [], threading.Event()
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def is_running(self):
        return self._thread.is_alive()

    def log(self):
        return "\n".join(self._lines)

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def _loop(self):
        scanned_at = NEVER
        while not self._stopping.wait(0.02):
            if self._clock.is_due(self._flags["scan-interval"], scanned_at):
                offset = self._clock.now() - time.time()  # so that an /age in mid-scan brings on the next scan
                try:
                    with self._logging(*_AWS_ERRORS, KubeError):
                        self._scan()
                except Exception:
                    self._lines.append(traceback.format_exc())
                    raise
                scanned_at = time.time() + offset

    @contextlib.contextmanager
    def _logging(self, *errors):
        try:
            yield
        except errors as error:
            self._lines.append(f"Failed: {error}")

    def _scan(self):
        seen = snapshot.take(self._api, self._flags["expendable-pods-priority-cutoff"])
        self._cache.refresh_if_due()
        trackers = self._track(seen.hosts)
        readiness = Readiness.of(seen.hosts, self._clock)
        with self._logging(*_AWS_ERRORS):
            self._scale_down.continue_removals(trackers)
        for tracker in trackers:
            self._delete(tracker, tracker.long_unregistered[: max(0, tracker.group.size - tracker.group.min_size)])
        if readiness.tolerates(readiness.unready):
            withdrawn = [tracker for tracker in trackers if self._delete(tracker, sorted(tracker.unfulfillable))]
            if not withdrawn:
                self._scale(trackers, seen)
        if self._flags["write-status-configmap"]:
            self._status.write(trackers, readiness, self._scale_down.unneeded)

    def _track(self, hosts):
        """It reads the members of a group that it is not growing from the first cache every two minutes."""
        if relisting := self._clock.is_due(2 * self._clock.cache_seconds, self._listed_at):
            self._listed_at = self._clock.now()
        self._trackers = {
            group: self._trackers.get(group) or Tracker(group, self._flags, self._clock)
            for group in self._cache.groups.values()
        }
        for group, tracker in self._trackers.items():
            if relisting:
                tracker.forget_members()
            tracker.update(hosts)
            self._templates.learn(group, tracker.hosts)
        return list(self._trackers.values())

    def _delete(self, tracker, ids):
        if ids:
            tracker.forget_members()
            with self._logging(*_AWS_ERRORS):
                self._cache.delete(tracker.group, ids)
                self._lines.append(f"Deleted {', '.join(ids)}")
                return True
        return False

    def _scale(self, trackers, seen):
        upcoming = [self._templates.of(tracker.group) for tracker in trackers for _ in range(tracker.upcoming)]
        cluster = [*seen.hosts, *(template.another() for template in upcoming if template)]
        waiting = [
            pod
            for pod in sorted(seen.unschedulable, key=lambda pod: -pod.priority)
            if not place(pod, cluster)
            and self._clock.has_passed(self._flags["new-pod-scale-up-delay"], self._born(pod))
        ]
        too_new = self._are_new(waiting, _NEW_POD_SECONDS) or self._are_new(
            [pod for pod in waiting if pod.requests[GPU]], _NEW_GPU_POD_SECONDS
        )
        if waiting and not too_new and self._grow(trackers, waiting, cluster):
            return
        if self._flags["scale-down-enabled"]:
            grew_lately = not self._clock.has_passed(self._flags["scale-down-delay-after-add"], self._grown_at)
            self._scale_down.run(trackers, cluster, cooling_down=too_new or grew_lately)

    def _born(self, pod):
        return self._clock.created(vars(pod))

    def _are_new(self, pods, seconds):
        return bool(pods) and not self._clock.is_due(seconds, min(map(self._born, pods)))

    def _grow(self, trackers, pods, cluster):
        """Whether it tried."""
        groups = [tracker.group for tracker in trackers if tracker.may_grow]
        templates = {group: template for group in groups if (template := self._templates.of(group))}
        added = scale_up.plan(pods, templates, cluster, self._flags, self._priorities())
        for group, count in added.items():
            self._lines.append(f"Setting {group.name} from {group.size} to {group.size + count}")
            try:
                self._cache.set_size(group, group.size + count)
            except _AWS_ERRORS as error:
                self._trackers[group].back_off("cloudProviderError", f"failed to increase node group size: {error}")
                break
            self._trackers[group].record_request(count)
            self._grown_at = self._clock.now()
        return bool(added)

    def _priorities(self):
        if "priority" not in self._flags["expander"]:
            return {}
        path = f"/api/v1/namespaces/{self._flags['namespace']}/configmaps"
        found = self._api.items(path, fieldSelector="metadata.name=cluster-autoscaler-priority-expander")
        return (yaml.safe_load(found[0].get("data", {}).get("priorities", "")) if found else None) or {}
