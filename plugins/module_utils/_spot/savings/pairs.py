# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The ledger books each Auto Scaling group by itself. A report shows a pair as one group, as the switch does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from .ledger import Cause, Day, Ledger, Usage, joined, total


def with_pairs_joined(ledger: Ledger, names: Mapping[str, str]) -> Ledger:
    """`names` has the pair's name for each of its two groups."""

    def day_of(day: Day) -> Day:
        used: dict[str | None, list[Usage]] = defaultdict(list)
        for group, usage in day.groups.items():
            used[group and names.get(group, group)].append(usage)
        return Day(day.start, {name: total(usages) for name, usages in used.items()})

    gaps = (
        gap._replace(subject=names.get(gap.subject, gap.subject)) if gap.cause == Cause.INSTANCES_LOST else gap
        for gap in ledger.gaps
    )
    return replace(ledger, days=tuple(map(day_of, ledger.days)), gaps=joined(gaps))
