"""Laying out the charts, which `web/charts.html` draws.

A place is a percentage of the plot's width or height, so a chart fits any screen and its text keeps its size.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from .sections.blocks import Block

_MOST_STEPS, _MOST_DATES = 6, 8
_N_COLOURS, _N_DASHES = 8, 3  # as many as charts.css has
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ChartAxis:
    """It starts and ends at a tick, and its ticks are evenly spaced."""

    title: str
    low: float
    high: float
    labels: list[str]
    is_log: bool = False

    def place(self, value: float) -> float:
        return round(100 * ((math.log10(value) if self.is_log else value) - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        """From the top, as SVG measures."""
        return round(100 - self.place(value), 2)


@dataclass(frozen=True)
class ChartMark:
    """A value with its interval. `hint` is the whole of it in words, and `figure` the value alone."""

    value: float
    low: float | None = None
    high: float | None = None
    figure: str = ""
    hint: str = ""
    link: str | None = None

    @property
    def extent(self) -> list[float]:
        return [value for value in (self.value, self.low, self.high) if value is not None]


@dataclass(frozen=True)
class ChartRow:
    """A row has a place for a mark of each series."""

    name: str
    marks: Sequence[ChartMark | None]
    note: str = ""
    link: str | None = None


@dataclass(frozen=True)
class ChartPoint:
    name: str
    cost: float
    mark: ChartMark
    about: str
    is_muted: bool = False


@dataclass(frozen=True)
class ChartNight:
    """`trouble` is its status if that is not complete. `is_break` is set if it cannot be compared with the last."""

    label: str
    hint: str
    marks: Mapping[str, ChartMark]
    trouble: str | None = None
    is_break: bool = False
    link: str | None = None


def responses_link(**filters: str) -> str:
    """The address of the list of responses, within the page."""
    return f"#responses?{urlencode(filters, quote_via=quote)}"


def linear_axis(title: str, values: Iterable[float], *, is_rate: bool = False, unit: str = "") -> ChartAxis:
    """Covers the values in steps of 1, 2 or 5 times a power of ten. A rate is shown as a percentage."""
    low, high = min(values := list(values)), max(values)
    if high - low < _ROUNDING:  # towards zero, which keeps the top of a scale at the end of the axis
        low, high = sorted((low, 0.8 * low)) if abs(low) > _ROUNDING else (0, 1)
    power = 10 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    step, first, last = next(
        (step, first, last)
        for step in (power * times for times in (1, 2, 5, 10, 20))
        for first, last in [(math.floor(low / step + _ROUNDING), math.ceil(high / step - _ROUNDING))]
        if last - first <= _MOST_STEPS
    )
    times, sign = (100, "%") if is_rate else (1, "")
    digits = max(0, -math.floor(math.log10(step * times) + _ROUNDING))
    labels = [f"{unit}{n * step * times:,.{digits if n else 0}f}{sign}" for n in range(first, last + 1)]
    return ChartAxis(title, first * step, last * step, labels)


def cost_axis(title: str, costs: Sequence[float]) -> ChartAxis:
    """From zero, or on a log scale if the dearest is over 20 times the cheapest."""
    if not 0 < 20 * min(costs) < max(costs):
        return linear_axis(title, [0, *costs], unit="$")
    first, last = math.floor(math.log10(min(costs))), math.ceil(math.log10(max(costs)))
    labels = [f"${10.0**power:,.{max(0, -power)}f}" for power in range(first, last + 1)]
    return ChartAxis(f"{title} (log scale)", first, last, labels, is_log=True)


def row_chart(
    name: str, title: str, rows: Sequence[ChartRow], series: Sequence[str], *, is_rate: bool = False
) -> list[Block]:
    """A row for each name. The series are named only if the second has a mark."""
    values = [value for row in rows for mark in row.marks if mark for value in mark.extent]
    if not values:
        return []
    shown = series if any(mark for row in rows for mark in row.marks[1:]) else series[:1]
    return _chart(name, "rows", x=linear_axis(title, values, is_rate=is_rate), rows=rows, series=shown)


def cost_chart(
    name: str, cost_title: str, title: str, points: Sequence[ChartPoint], *, is_rate: bool = False
) -> list[Block]:
    """The points are numbered and their names listed beside them, where no name can hide another."""
    y = linear_axis(title, [value for point in points for value in point.mark.extent], is_rate=is_rate)
    return _chart(name, "costs", x=cost_axis(cost_title, [point.cost for point in points]), y=y, points=points)


def bubble_chart(
    name: str,
    titles: tuple[str, str],
    bubbles: Sequence[tuple[float, float, int, str]],
    link: str | None,
    *,
    is_same_scale: bool,
) -> list[Block]:
    """A bubble is its two values, its count and its hint. On one scale, the axes are alike and there is a diagonal."""
    across, up = [bubble[0] for bubble in bubbles], [bubble[1] for bubble in bubbles]
    if is_same_scale:
        across = up = across + up
    most = max(count for _, _, count, _ in bubbles)
    circles = [
        (x, y, round(max(2, 15 * math.sqrt(count / most)), 1), hint)
        for x, y, count, hint in sorted(bubbles, key=lambda bubble: -bubble[2])
    ]
    x, y = linear_axis(titles[0], across), linear_axis(titles[1], up)
    return _chart(name, "bubbles", x=x, y=y, circles=circles, link=link, has_diagonal=is_same_scale)


def nights_chart(name: str, title: str, nights: Sequence[ChartNight], *, is_rate: bool = False) -> list[Block]:
    """A column for each night and a line for each system, which joins only neighbours that are complete."""
    values = [value for night in nights for mark in night.marks.values() for value in mark.extent]
    if not values:
        return []
    y, width = linear_axis(title, values, is_rate=is_rate), 100 / len(nights)
    systems = dict.fromkeys(system for night in nights for system in night.marks)
    lines = [
        {"system": system, "colour": at % _N_COLOURS, "dash": at // _N_COLOURS % _N_DASHES}
        | _paths(nights, system, y, min(0.04 * width, 0.7, 0.5 * width / len(systems)) * (at - (len(systems) - 1) / 2))
        for at, system in enumerate(systems)
    ]
    every = math.ceil(len(nights) / _MOST_DATES)
    dated = range(len(nights) - 1, -1, -every)
    narrow = dated[:: 2 if len(dated) > _MOST_DATES / 2 else 1]  # the dates that a phone has room for
    return _chart(name, "nights", y=y, nights=nights, width=round(width, 4), lines=lines, dated=dated, narrow=narrow)


def _paths(nights: Sequence[ChartNight], system: str, y: ChartAxis, shift: float) -> dict[str, str]:
    """SVG paths on a plot of 100 by 100. Each system is shifted a little, so that its intervals do not hide others."""
    paths: dict[str, list[str]] = {"line": [], "dots": [], "rings": [], "intervals": []}
    is_joined = False
    for at, night in enumerate(nights):
        mark, x = night.marks.get(system), f"{100 * (at + 0.5) / len(nights) + shift:.2f}"
        if mark:
            point = f"{x} {y.down(mark.value):g}"
            paths["rings" if night.trouble else "dots"].append(f"M{point}h0")
            if not night.trouble:
                paths["line"].append(f"{'L' if is_joined and not night.is_break else 'M'}{point}")
            if mark.low is not None and mark.high is not None:
                paths["intervals"].append(f"M{x} {y.down(mark.low):g}V{y.down(mark.high):g}")
        is_joined = bool(mark) and not night.trouble
    return {kind: "".join(steps) for kind, steps in paths.items()}


def _chart(name: str, shape: str, **parts: Any) -> list[Block]:
    return [{"kind": "chart", "name": name, "shape": shape, **parts}]
