"""The axes of the charts that `web/charts.html` draws.

A place is a percentage of the plot's width or height, so a chart fits any screen and its text keeps its size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ..blocks import ChartMark

_MOST_STEPS = 6
_ROUNDING = 1e-9
_LABEL_SIZE = 8  # in percent of a plot on a phone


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


def linear_axis(title: str, values: Sequence[float], is_rate: bool = False, unit: str = "") -> ChartAxis:
    """Covers the values in steps of 1, 2 or 5 times a power of ten. A rate is shown as a percentage."""
    low = min(values)
    high = max(values)
    if high - low < _ROUNDING:  # widened towards zero, which keeps the top of a scale at the end of the axis
        low, high = sorted((low, 0.8 * low)) if abs(low) > _ROUNDING else (0, 1)
    power = 10 ** math.floor(math.log10((high - low) / _MOST_STEPS))

    def ticks(step: float) -> range:
        return range(math.floor(low / step + _ROUNDING), math.ceil(high / step - _ROUNDING) + 1)

    step = next(power * times for times in (1, 2, 5, 10, 20) if len(ticks(power * times)) <= _MOST_STEPS + 1)
    shown_step = 100 * step if is_rate else step
    digits = max(0, -math.floor(math.log10(shown_step) + _ROUNDING))
    labels = [f"{unit}{n * shown_step:,.{digits if n else 0}f}{'%' if is_rate else ''}" for n in ticks(step)]
    return ChartAxis(title, ticks(step)[0] * step, ticks(step)[-1] * step, labels)


def cost_axis(title: str, costs: Sequence[float], unit: str = "$") -> ChartAxis:
    """From zero, or on a log scale if the dearest is over 20 times the cheapest."""
    if not 0 < 20 * min(costs) < max(costs):
        return linear_axis(title, [0, *costs], unit=unit)
    first = math.floor(math.log10(min(costs)))
    last = math.ceil(math.log10(max(costs)))
    labels = [f"{unit}{10.0**power:,.{max(0, -power)}f}" for power in range(first, last + 1)]
    return ChartAxis(f"{title} (log scale)", first, last, labels, is_log=True)


def place_labels(marks: Sequence[ChartMark], x: ChartAxis, y: ChartAxis) -> list[tuple[float, float]]:
    """For each mark, the nearest place at which its label hides no other label and no mark."""
    points = [(x.place(mark.x), y.down(mark.value or 0)) for mark in marks]
    grid = list(product(range(0, 101, 2), repeat=2))
    places = []
    for point in points:
        taken = [*points, *places]
        nearest = sorted(grid, key=lambda place: math.dist(place, point))
        clear = (place for place in nearest if all(math.dist(place, other) > _LABEL_SIZE for other in taken))
        is_alone = sum(math.dist(point, other) <= _LABEL_SIZE for other in points) == 1
        places.append(point if is_alone else next(clear, point))
    return places
