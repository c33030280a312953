"""The stand-in's time: the cloud's clock, so that /age moves it too."""

from datetime import datetime

NEVER = float("-inf")


class Clock:
    def __init__(self, cloud):
        self._cloud = cloud
        self._created = {}

    @property
    def cache_seconds(self):
        return self._cloud.settings.autoscaler_cache_seconds

    def now(self):
        return self._cloud.now()

    def of(self, moment):
        """A time from a reply, on this clock."""
        return moment.timestamp() + self._cloud.ahead

    def created(self, resource):
        """Kubernetes' own timestamps do not age, so each is put on this clock when it is first seen."""
        metadata = resource["metadata"]
        return self._created.setdefault(metadata["uid"], self.of(datetime.fromisoformat(metadata["creationTimestamp"])))

    def has_passed(self, seconds, since):
        return self.now() - since >= seconds

    def is_due(self, seconds, since):
        """For the short waits, which the setting autoscaler_speed shortens. At speed 0 nothing falls due."""
        return (self.now() - since) * self._cloud.settings.autoscaler_speed >= seconds
