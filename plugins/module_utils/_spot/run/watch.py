"""The action of the module spot_watch: a switch each minute, and one at once on each notice."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache

from ..._aws.client import Aws
from ..._aws.notices import queue_url
from ..._core import values
from ..._core.errors import NodetideError, ServiceError
from ..._core.runner import Outcome, Request
from ..model.names import queue_name
from ..model.reasons import Code
from ..observe import notices
from ..settings import read_settings, watch_options, with_defaults
from . import report
from .bookkeeping import keep_ledger
from .engine import Engine
from .listener import Listener
from .progress import progress_to

PASS_EVERY = 60
RETRY_AFTER = 3
RECORD_EVERY = 300
_SOON_OVER = (Code.LEASE_HELD, Code.KUBERNETES_UNREACHABLE)


def watch(request: Request) -> Outcome:
    params = with_defaults(request.params, watch_options())
    settings = read_settings(params)
    deadline = time.monotonic() + values.seconds(params["duration"], "duration", least=1)
    rebalance = values.boolean(params["rebalance"], "rebalance")
    aws = Aws(params)
    url = queue_url(aws, values.text(params["queue"] or queue_name(settings.cluster)))

    with progress_to(params) as say:
        engine = Engine(aws, settings, time, say, resident=True)

        @cache
        def warn_once(message: str) -> None:
            say(message)
            request.warn(message)

        def take(events: list[str]) -> list[notices.Notice]:
            return engine.take_notices(
                notices.read_notices(events, warn_once, time.time(), rebalance=rebalance), write=True
            )

        listener = Listener(aws, url, time, deadline, take, warn_once)
        has_work, failure = engine.survey(), ""
        if not request.check_mode:
            listener.thread.start()
            try:
                _keep_watch(engine, listener, deadline, warn_once, has_work=has_work)
            except NodetideError as error:
                failure = str(error)
        elif has_work:
            engine.preview()  # receiving would hide messages from a real watch

    outcome = report.outcome(engine, request.warn, planned=request.check_mode, failure=failure or listener.failure)
    return report.with_notices(outcome, listener.heard)


class _Chores:
    """What falls due by the clock. One group's switch can keep the engine at work for hours."""

    def __init__(self, engine: Engine, warn: Callable[[str], None]) -> None:
        self._engine, self._warn = engine, warn
        self._retried, self._recorded = time.monotonic(), -float("inf")

    def catch_up(self) -> None:
        now = time.monotonic()
        if now - self._retried > PASS_EVERY:
            self._retried = now
            self._engine.try_again()
        if now - self._recorded > RECORD_EVERY:
            self._recorded = now
            keep_ledger(self._engine, self._warn)


def _keep_watch(
    engine: Engine, listener: Listener, deadline: float, warn: Callable[[str], None], *, has_work: bool
) -> None:
    chores = _Chores(engine, warn)

    def wait(seconds: float) -> bool:
        if not listener.news.is_set():
            chores.catch_up()
        woken = listener.news.wait(seconds)
        if woken:
            listener.news.clear()
            engine.try_again()
        return woken

    while not listener.failure:
        pause = PASS_EVERY
        try:
            if has_work or engine.survey():
                engine.work(deadline, wait)
        except NodetideError as error:
            if isinstance(error, ServiceError) and not error.transient:
                raise
            warn(str(error))
            pause = RETRY_AFTER
        obstacles = [each.plan.progress.obstacle for each in engine.groups.values() if each.plan.to_replace]
        if any(obstacle and obstacle.code in _SOON_OVER for obstacle in obstacles):
            pause = RETRY_AFTER
        has_work = wait(min(pause, max(0, deadline - time.monotonic())))
        if time.monotonic() >= deadline:
            listener.thread.join()
            has_work = has_work or wait(0)
            if not has_work:
                return
        engine.try_again()
