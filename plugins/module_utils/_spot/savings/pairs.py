# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The ledger books each Auto Scaling group by itself. A report shows a pair as one group, as the switch does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from .ledger import Cause, Day, Ledger, combined, joined, total

_T = TypeVar("_T")


def with_pairs_joined(ledger: Ledger, names: Mapping[str, str]) -> Ledger:
    """`names` has the pair's name for each of its two groups."""

    def summed(by_group: Mapping[str | None, _T], add: Callable[[list[_T]], _T]) -> dict[str | None, _T]:
        parts: dict[str | None, list[_T]] = defaultdict(list)
        for group, part in by_group.items():
            parts[group and names.get(group, group)].append(part)
        return {name: add(each) for name, each in parts.items()}

    days = tuple(Day(day.start, summed(day.groups, total)) for day in ledger.days)
    splits = {start: summed(by_group, combined) for start, by_group in ledger.splits.items()}
    gaps = (
        gap._replace(subject=names.get(gap.subject, gap.subject)) if gap.cause == Cause.INSTANCES_LOST else gap
        for gap in ledger.gaps
    )
    return replace(ledger, days=days, splits=splits, gaps=joined(gaps))
