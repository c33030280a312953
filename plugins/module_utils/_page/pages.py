# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of a savings report, and of a backtest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date
from xml.etree.ElementTree import Element

from .._core.times import moment
from .._savings.formats import ROLLED_UP, Result, minute, shown
from .._savings.ledger import DAY, Cause, Gap, joined
from .markup import document, table, tiles
from .plot import Axis, Series, hatching, plot, round_step

_MOST_TICKS = 10


def savings_page(result: Result) -> str:
    totals, days, gaps, currency = result["totals"], result["days"], result["gaps"], result["currency"]
    nodes = [
        {market: _ratio(day[f"{market}_hours"], day["hours"]) for market in ("spot", "on_demand")} | dict(day)
        for day in days
    ]
    thresholds = [group["threshold"] for group in result["groups"] if group["name"]] or [result["threshold"]]
    caveat = "" if totals["complete"] else ", with gaps"
    spot_share = _ratio(totals["spot_hours"], (totals["spot_hours"] or 0) + (totals["on_demand_hours"] or 0))
    parts = [
        hatching(),
        tiles(
            ("Saved", shown(totals["saved"]), currency + caveat),
            ("Spent", shown(totals["spent"]), currency + caveat),
            ("Share saved", shown(totals["saved_percent"], 1, "%"), _of(totals, currency)),
            ("On spot", _percent(spot_share, 1), "of instance hours"),
        ),
        *_plots(_day_axis(days, gaps), nodes, thresholds, currency),
        _group_table(result),
    ]
    if gaps:
        rows = ((minute(gap["start"]), minute(gap["end"]), gap["message"]) for gap in gaps)
        parts.append(table("Gaps", ("From (UTC)", "To", "What is missing"), rows, "gaps"))
    return document(
        f"Spot savings of {result['cluster_name']}",
        f"{result['region']}, {minute(result['start'])} to {minute(result['end'])} UTC",
        parts,
        "Each instance is priced by the second, at the Linux price in force while it ran. Volumes, traffic, taxes "
        "and discounts are not counted, so this is no bill. The first and the last day may be partial.",
    )


def backtest_page(result: Result) -> str:
    timeline = result["timeline"]
    axis = _minute_axis(timeline)
    unserved = Series("Unserved", "unserved", [bucket["unserved"] for bucket in timeline])
    parts = [
        tiles(
            ("Captured", _percent(result["captured"], 1), "of the possible saving"),
            ("Unserved", _percent(result["unserved"], 2), "of the node time that was wanted"),
            ("Replacements", shown(result["replacements"], 0), f"nodes, in {result['days']:,.1f} days"),
        ),
        *_plots(axis, timeline, [result["threshold"]], "On-demand node-hours"),
    ]
    parts.insert(2, plot("Unserved capacity", "Mean missing nodes", axis, [unserved]))
    return document(
        "Spot backtest",
        f"Strategy {result['strategy']}, in {result['mode']} mode",
        parts,
        "A simulation on recorded capacity. One on-demand node-hour is what one node costs for an hour on on-demand.",
    )


def _plots(axis: Axis, buckets: Sequence[Result], thresholds: Sequence[float], money: str) -> list[Element]:
    def series(label: str, key: str) -> Series:
        return Series(label, key.replace("_", "-"), [bucket[key] for bucket in buckets])

    low, high = min(thresholds), max(thresholds)
    limits = {"Threshold": low} if low == high else {"Lowest threshold": low, "Highest threshold": high}
    prices = [
        Series("Mean spot price", "price", [bucket["price_percent"] for bucket in buckets], is_line=True),
        *(Series(f"{name} ({at:g}%)", "threshold", [at] * len(buckets), is_line=True) for name, at in limits.items()),
    ]
    return [
        plot("Market mix", "Mean nodes", axis, [series("Spot", "spot"), series("On-demand", "on_demand")]),
        plot("Price against threshold", "Percent of the on-demand price", axis, prices, reach=100),
        plot("Spent and saved", money, axis, [series("Spent", "spent"), series("Saved", "saved")]),
    ]


def _day_axis(days: Sequence[Result], gaps: Sequence[Result]) -> Axis:
    dates = [date.fromisoformat(day["day"]) for day in days]
    origin, length = moment(f"{dates[0]}T00:00:00Z"), len(days) * DAY
    every = math.ceil(len(days) / _MOST_TICKS)
    ticks = [((at + 0.5) / len(days), f"{day.day} {day:%b}") for at, day in enumerate(dates)][::every]
    bands = joined(Gap(int(moment(gap["start"])), int(moment(gap["end"])), Cause.UNOBSERVED) for gap in gaps)
    places = [((band.start - origin) / length, (band.end - origin) / length) for band in bands]
    return Axis("by day (UTC)", [day["day"] + ("" if day["complete"] else ", has gaps") for day in days], ticks, places)


def _minute_axis(timeline: Sequence[Result]) -> Axis:
    size = timeline[0]["minutes"] if timeline else 1
    length = size * max(1, len(timeline))
    unit, minutes = ("day", 1440) if length >= 3 * 1440 else ("hour", 60)
    step = max(1, round(round_step(length / minutes, _MOST_TICKS)))
    ticks = [(at * minutes / length, f"{unit} {at}") for at in range(0, int(length // minutes) + 1, step)]
    labels = [f"From {unit} {bucket['minute'] / minutes:.2f}" for bucket in timeline]
    return Axis(f"in steps of {size:,g} min", labels, ticks)


def _group_table(result: Result) -> Element:
    def row(name: str, figures: Result) -> list[str]:
        return [
            name,
            shown(figures["spent"]),
            shown(figures["saved"]),
            shown(figures["saved_percent"], 1, "%"),
            shown(figures["spot_hours"], 1),
            shown(figures["on_demand_hours"], 1),
            shown(figures["price_percent"], 0, "%"),
            f"{figures['threshold']:g}%" if figures.get("threshold") else "",
            "no" if figures["complete"] else "yes",
        ]

    groups = sorted(result["groups"], key=lambda group: -(group["saved"] or 0))
    rows = [*(row(group["name"] or ROLLED_UP, group) for group in groups), row("Total", result["totals"])]
    money = [f"{heading} ({result['currency']})" for heading in ("Spent", "Saved")]
    headings = ["Group", *money, "Saved %", "Spot hours", "On-demand hours", "Spot price", "Threshold", "Gaps"]
    return table("By group", headings, rows, "groups")


def _of(totals: Result, currency: str) -> str:
    equivalent = totals["on_demand_equivalent"]
    return "" if equivalent is None else f"of {shown(equivalent)} {currency} on-demand"


def _ratio(part: float | None, whole: float) -> float | None:
    return part / whole if part is not None and whole else None


def _percent(fraction: float | None, places: int) -> str:
    return shown(None if fraction is None else 100 * fraction, places, "%")
