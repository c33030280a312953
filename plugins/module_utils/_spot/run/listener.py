"""Reads the queue in a thread of its own, so that a notice never waits for a drain."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable

from ..._aws import notices as queue_api
from ..._aws.client import Aws
from ..._core.clock import Clock
from ..._core.errors import NodetideError, ServiceError
from ..observe.notices import Notice

_AFTER_A_FAULT = 2
_OVERTIME = 5


class Listener:
    def __init__(
        self,
        aws: Aws,
        url: str,
        clock: Clock,
        deadline: float,
        take: Callable[[list[str]], list[Notice]],
        warn: Callable[[str], None],
    ) -> None:
        self._aws, self._url, self._deadline, self._take, self._warn = aws, url, deadline, take, warn
        self._clock = clock
        self.news = threading.Event()
        self.heard: list[Notice] = []
        self.failure = ""
        self.thread = threading.Thread(target=self._run, daemon=True)

    def _run(self) -> None:
        """Reads until the deadline, and after it for as long as messages keep coming at once."""
        while not self.failure:
            left = self._deadline - self._clock.monotonic()
            try:
                if self._listen(min(queue_api.LONGEST_POLL, max(0, math.ceil(left)))) and left > -_OVERTIME:
                    continue
            except NodetideError as error:
                if isinstance(error, ServiceError) and error.transient:
                    self._warn(str(error))
                    self._clock.sleep(_AFTER_A_FAULT)
                else:
                    self.failure = str(error)
                    self.news.set()
            if self._clock.monotonic() >= self._deadline:
                return

    def _listen(self, seconds: int) -> bool:
        messages = queue_api.receive(self._aws, self._url, seconds)
        if not messages:
            return False
        if taken := self._take([body for body, _ in messages]):
            self.heard += taken
            self.news.set()
        # Only now: until the instance is tagged, the queue is what remembers.
        queue_api.delete(self._aws, self._url, [receipt for _, receipt in messages])
        return True
