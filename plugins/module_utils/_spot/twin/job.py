"""One run of spot_group: sends its writes, waits for AWS, and remembers what it has done."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from ..._aws.client import Aws
from ..._aws.launch_source import Raw
from ..._core.errors import NodetideError
from ..._core.runner import Request
from .blueprint import Found
from .options import Order
from .reading import look_again
from .writes import Write

Answer = TypeVar("Answer")

_BUSY = ("CREATING", "UPDATING", "DELETING")
_SHORTEST_WAIT, _LONGEST_WAIT = 0.25, 10.0


class Job:
    def __init__(self, request: Request, order: Order, say: Callable[[str], None]) -> None:
        self.aws, self.order, self.say = Aws(request.params), order, say
        self.check_mode, self.warn = request.check_mode, request.warn
        self.deadline = time.monotonic() + order.timeout
        self.steps: list[str] = []

    def note(self, step: str) -> None:
        self.steps.append(step)
        if not self.check_mode:
            self.say(step)

    def send(self, write: Write) -> Raw:
        """Returns once the write has taken effect, if it is one of EKS's updates. Empty in check mode."""
        reply = {} if self.check_mode else self.aws.call(write.action, **write.request)
        self.note(write.step)
        if "update" in reply:
            self._await_update(write.request["nodegroupName"], reply["update"]["id"])
        return reply

    def send_all(self, writes: Iterable[Write]) -> None:
        for write in writes:
            self.send(write)

    def wait(self, look: Callable[[], Answer], done: Callable[[Answer], object], what: str) -> Answer:
        pause = _SHORTEST_WAIT
        while not done(answer := look()):
            if (left := self.deadline - time.monotonic()) <= 0:
                raise NodetideError(
                    f"After {self.order.timeout:g} s we still wait for {what}. The next run goes on from here."
                )
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, _LONGEST_WAIT)
        return answer

    def at_rest(self, found: Found) -> Found | None:
        """The group once AWS has made, updated or deleted it. Check mode does not wait."""
        if not (status := _busy_with(found)) or self.check_mode:
            return found
        self.say(f"Wait for {found.name}, which is {status.lower()}.")
        return self.wait(
            lambda: look_again(self.aws, self.order.cluster, found),
            lambda latest: not (latest and _busy_with(latest)),
            f"{found.name}, which is {status.lower()}",
        )

    def _await_update(self, name: str, update_id: str) -> None:
        request = {"name": self.order.cluster, "nodegroupName": name, "updateId": update_id}
        update = self.wait(
            lambda: self.aws.call("eks:DescribeUpdate", **request)["update"],
            lambda latest: latest["status"] != "InProgress",
            f"EKS to update {name}",
        )
        if update["status"] != "Successful":
            errors = " ".join(
                f"{each.get('errorCode')}: {each.get('errorMessage')}" for each in update.get("errors", ())
            )
            raise NodetideError(f"EKS could not update {name} ({update['status']}). {errors}".strip())


def _busy_with(found: Found) -> str:
    if found.node_group:
        return str(found.node_group["status"]) if found.node_group["status"] in _BUSY else ""
    return "DELETING" if found.group.get("Status") else ""


def health_issues(found: Found) -> str:
    issues = found.node_group.get("health", {}).get("issues", ())
    return " ".join(f"{each.get('code')}: {each.get('message')}" for each in issues)
