"""The time, for code that waits. The module `time` is such a clock."""

from __future__ import annotations

from typing import Protocol


class Clock(Protocol):
    def time(self) -> float: ...

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...
