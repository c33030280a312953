"""The errors that reach users. Each message names the cause and, where one is known, the cure."""

from __future__ import annotations


class NodetideError(Exception):
    """A failure that the runner shows as a message, with no traceback."""


class InputError(NodetideError):
    """An option, tag or file that cannot be used as it is."""


class ServiceError(NodetideError):
    """A call that a service refused or did not answer. `code` is the service's name for the fault."""

    def __init__(self, message: str, *, code: str = "", status: int = 0, denied: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.denied = denied

    @property
    def transient(self) -> bool:
        """Whether the same call may well succeed later: no answer, throttling or a fault on the server."""
        return self.status in (0, 429) or self.status >= 500
