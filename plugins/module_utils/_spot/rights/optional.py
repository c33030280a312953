"""Calls that a runner can do without, so that one with an older release's rights keeps working."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ..._core.errors import ServiceError

Answer = TypeVar("Answer")


class OptionalRights:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._denied: set[str] = set()

    def attempt(self, right: str, purpose: str, call: Callable[[], Answer]) -> Answer | None:
        """None if the right is denied, which gives one warning, and the call is not tried again in this run.

        `purpose` follows "to", as in "to judge where pods fit". `call` must not return a lazy iterator.
        """
        if right in self._denied:
            return None
        try:
            return call()
        except ServiceError as error:
            if not error.denied:
                raise
        if right not in self._denied:  # another thread may have been denied meanwhile
            self._denied.add(right)
            self._warn(f"The runner lacks the optional right {right}, and goes on without. Grant it to {purpose}.")
        return None
