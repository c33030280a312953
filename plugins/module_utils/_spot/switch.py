"""The action of the module spot_switch."""

from __future__ import annotations

import time
from dataclasses import replace

from .._aws.client import Aws
from .._core import values
from .._core.errors import NodetideError
from .._core.runner import Outcome, Request
from . import report
from .engine import Engine
from .progress import progress_to
from .settings import read_settings, switch_options, with_defaults


def switch(request: Request) -> Outcome:
    params = with_defaults(request.params, switch_options())
    settings = read_settings(params)
    deadline = time.monotonic() + values.seconds(params["timeout"], "timeout", least=1)
    recommend_only = values.boolean(params["recommend_only"], "recommend_only")
    planned = recommend_only or request.check_mode

    failure = ""
    with progress_to(params["progress_file"]) as say:
        engine = Engine(Aws(params), settings, say)
        if engine.survey():
            try:
                if planned:
                    engine.preview()
                else:
                    engine.work(deadline)
            except NodetideError as error:
                failure = f"{error} The next run goes on from here."
    outcome = report.outcome(
        engine.courses.values(), engine.observer.prices, request.warn, planned=planned, failure=failure
    )
    return replace(outcome, changed=False, before=None, after=None) if recommend_only else outcome
