"""Whether paired differences show a drop, rule one out, or do neither."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from .intervals import Estimate, change_interval, estimate_change

TOLERANCE_SHARE = 0.02  # of the scale's range
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Decision:
    """The mean change with its interval, which is NaN where there are too few differences."""

    verdict: str
    change: float
    low: float
    high: float
    items_needed: int | None = None


def corrected_level(n_systems: int) -> float:
    return 1 - 0.05 / max(n_systems, 1)


def is_regression(change: float, high: float, tolerance: float) -> bool:
    """Both significant and larger than the tolerance, by more than rounding."""
    return high < 0 and change < -tolerance - _ROUNDING


def decide(differences: np.ndarray, strata: np.ndarray, span: float, tolerance: float, level: float) -> Decision:
    """`differences` are new minus base, on a scale `span` wide."""
    estimate = estimate_change(differences, strata)
    change, (low, high) = estimate.value, change_interval(estimate, span, level)
    if is_regression(change, high, tolerance):
        return Decision("fail", change, low, high)
    if low >= -tolerance:
        return Decision("pass", change, low, high)
    return Decision("inconclusive", change, low, high, _items_needed(estimate, span, tolerance, level))


def _items_needed(estimate: Estimate, span: float, tolerance: float, level: float) -> int | None:
    """How many items in all would give a verdict, if the change and its spread stayed as they are."""
    is_drop = estimate.value < -tolerance - _ROUNDING
    gap = -estimate.value if is_drop else estimate.value + tolerance
    if not (tails := estimate.tails) or np.isnan(estimate.error) or gap <= _ROUNDING:
        return None
    n, step = estimate.n, 1.05
    while True:
        n = ceil(n * step)
        times = n / estimate.n
        grown = replace(tails, sizes=tails.sizes * times, skew=tails.skew / times, n_unusual=tails.n_unusual * times)
        larger = Estimate(estimate.value, estimate.error / times**0.5, estimate.freedom * times, n, grown)
        low, high = change_interval(larger, span, level)
        margin = high - estimate.value if is_drop else estimate.value - low
        if margin <= gap:
            return n
        step = min(max(margin / gap, 1.05), 1.5)  # a margin shrinks about as 1/n at the fastest
