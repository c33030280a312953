# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The days that a report is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from ..._core import values
from ..._core.errors import InputError
from ..._core.runner import Params
from .encoding import KEPT_DAYS
from .ledger import DAY, midnight


@dataclass(frozen=True)
class Period:
    start: int
    end: int
    fixed_start: bool = False  # otherwise it starts no earlier than the ledger


def read_period(params: Params, now: int) -> Period:
    last = min(_day(params["last_day"], "last_day"), midnight(now)) if params["last_day"] else midnight(now)
    if params["first_day"]:
        first = _day(params["first_day"], "first_day")
    else:
        first = last - (values.count(params["days"], "days", least=1) - 1) * DAY
    if first > last:
        raise InputError(f"first_day is {params['first_day']!r}, which is after last_day or today. Days are in UTC.")
    if last - first >= KEPT_DAYS * DAY:
        raise InputError(
            f"The period has {(last - first) // DAY + 1} days. Ask for at most {KEPT_DAYS}, which the ledger keeps."
        )
    return Period(first, min(last + DAY, now), fixed_start=bool(params["first_day"]))


def _day(value: object, what: str) -> int:
    try:
        day = date.fromisoformat(values.text(value))
        if day.year >= 2000:
            return int(datetime.combine(day, time(), UTC).timestamp())
    except ValueError:
        pass
    raise InputError(f"{what} is {value!r}. Use a day of this century as year-month-day, such as 2026-11-30.")
