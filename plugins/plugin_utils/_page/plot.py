# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plots over stretches of time, in SVG. Marks stretch with the window and text keeps its size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from xml.etree.ElementTree import Element

from .markup import tag

Span = tuple[float, float]

_MOST_SEPARATE_BARS = 100


@dataclass(frozen=True)
class Axis:
    """Places on it are fractions of its length."""

    title: str
    buckets: Sequence[tuple[str, float]]
    """The label and the length of each, in any one unit."""
    ticks: Sequence[tuple[float, str]]
    gaps: Sequence[tuple[float, float]] = ()

    @property
    def spans(self) -> list[Span]:
        """Where each bucket starts and ends, in a unit in which the longest is 1."""
        longest = max((length for _, length in self.buckets), default=1)
        return list(pairwise(accumulate((length / longest for _, length in self.buckets), initial=0.0)))


@dataclass(frozen=True)
class Series:
    """A value for each bucket, where None leaves a hole. `style` is a class of the style sheet."""

    label: str
    style: str
    values: Sequence[float | None]
    is_line: bool = False


def round_step(span: float, most: int) -> float:
    """The least of 1, 2, 5, 10, 20 and so on that cuts the span into at most that many parts."""
    power = 10.0 ** math.floor(math.log10(span / most))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= span)


def plot(title: str, unit: str, axis: Axis, series: Sequence[Series], *, reach: float = 0) -> Element:
    """Bars are stacked. The scale always takes in zero and `reach`."""
    stacks = _stacked([each for each in series if not each.is_line])
    lines = [each for each in series if each.is_line]
    heights = [0, reach, *(top for _, bars in stacks for _, _, top in bars)]
    heights += [value for each in lines for value in each.values if value is not None]
    lowest, highest = min(heights), max(heights) or 1
    step = round_step(highest - lowest, 5)
    levels = [step * n for n in range(math.floor(round(lowest / step, 6)), math.ceil(round(highest / step, 6)) + 1)]

    def y(value: float) -> float:
        return round(100 * (levels[-1] - value) / (levels[-1] - levels[0]), 2)

    spans = axis.spans
    length = spans[-1][1] if spans else 1
    inset = 0.08 if len(spans) <= _MOST_SEPARATE_BARS else 0
    marks = [
        tag("path", class_=each.style, d="".join(_bar(spans[at], inset, y(low), y(high)) for at, low, high in bars))
        for each, bars in stacks
    ]
    marks += [tag("path", class_=each.style, d="".join(_steps(spans, each.values, y))) for each in lines]
    picture = tag(
        "svg",
        *_scales(axis, levels, y),
        tag("svg", *marks, viewBox=f"0 0 {length:g} 100", preserveAspectRatio="none", overflow="visible"),
        *(_band(start, end, "gap") for start, end in axis.gaps),
        *(_band(a / length, b / length, "hover", _tip(axis, series, at)) for at, (a, b) in enumerate(spans)),
        role="img",
        aria_label=f"{title}. {unit}, {axis.title}.",
    )
    caption = tag("div", tag("h2", title), _legend(series, has_gaps=bool(axis.gaps)), class_="caption")
    return tag("section", caption, tag("p", f"{unit}, {axis.title}"), tag("div", picture, class_="plot"))


def _stacked(series: Sequence[Series]) -> list[tuple[Series, list[tuple[int, float, float]]]]:
    """For each series, its bars' bucket, foot and top. A negative value hangs below zero."""
    reached: dict[tuple[int, bool], float] = {}
    stacks = []
    for each in series:
        bars = []
        for at, value in enumerate(each.values):
            if value:
                foot = reached.get((at, value > 0), 0)
                reached[at, value > 0] = foot + value
                bars.append((at, foot, foot + value))
        stacks.append((each, bars))
    return stacks


def _bar(span: Span, inset: float, foot: float, top: float) -> str:
    margin = inset * (span[1] - span[0])
    return f"M{span[0] + margin:g} {foot:g}V{top:g}H{span[1] - margin:g}V{foot:g}Z"


def _steps(spans: Sequence[Span], values: Sequence[float | None], y: Callable[[float], float]) -> Iterator[str]:
    for at, value in enumerate(values):
        if value is not None:
            joins = at and values[at - 1] is not None
            yield f"{'V' if joins else f'M{spans[at][0]:g} '}{y(value):g}H{spans[at][1]:g}"


def _scales(axis: Axis, levels: Sequence[float], y: Callable[[float], float]) -> Iterator[Element]:
    places = max(0, -math.floor(round(math.log10(levels[1] - levels[0]), 6)))
    for level in levels:
        height = f"{y(level):g}%"
        yield tag("line", x2="100%", y1=height, y2=height, class_="grid" if level else "zero")
        yield tag("text", f"{level:,.{places}f}", x=-8, y=height, dy=4, text_anchor="end")
    for number, (place, label) in enumerate(axis.ticks):
        rank = "minor" if number % 2 else "major"
        yield tag("text", label, x=f"{place:.2%}", y="100%", dy=18, text_anchor="middle", class_=rank)


def _band(start: float, end: float, style: str, *content: Element) -> Element:
    return tag("rect", *content, x=f"{start:.3%}", width=f"{end - start:.3%}", height="100%", class_=style)


def _tip(axis: Axis, series: Sequence[Series], at: int) -> Element:
    said = (f"{each.label}: {'unknown' if each.values[at] is None else f'{each.values[at]:,.2f}'}" for each in series)
    return tag("title", "\n".join([axis.buckets[at][0], *said]))


def _legend(series: Sequence[Series], *, has_gaps: bool) -> Element:
    keys = [(each.label, each.style, each.is_line) for each in series] + [("Gap", "gap", False)] * has_gaps
    items = (
        tag("li", tag("svg", tag("path", d="M0 6H16" if is_line else "M0 0H16V11H0Z", class_=style)), label)
        for label, style, is_line in keys
    )
    return tag("ul", *items)


def hatching() -> Element:
    """The fill of gaps. A page that has any needs it once."""
    marks = tag("rect", width=6, height=6), tag("path", d="M3 0V6")
    pattern = tag(
        "pattern", *marks, id="hatch", width=6, height=6, patternUnits="userSpaceOnUse", patternTransform="rotate(45)"
    )
    return tag("svg", pattern, width=0, height=0, style="position: absolute", aria_hidden="true")
