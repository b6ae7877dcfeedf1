"""Whether paired differences show a drop, rule one out, or do neither."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from .intervals import Estimate, estimate_mean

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
    estimate = estimate_mean(differences, strata)
    change, margin = estimate.value, _margin(estimate, span, level)
    low, high = np.clip([change - margin, change + margin], -span, span).tolist()
    if is_regression(change, high, tolerance):
        return Decision("fail", change, low, high)
    if low >= -tolerance:
        return Decision("pass", change, low, high)
    return Decision("inconclusive", change, low, high, _items_needed(estimate, span, tolerance, level))


def _margin(estimate: Estimate, span: float, level: float) -> float:
    """The t margin, widened for one unseen item that moves by half the scale: a few equal differences prove little."""
    return float(np.hypot(estimate.interval(level)[1] - estimate.value, span / 2 / max(estimate.n, 1)))


def _items_needed(estimate: Estimate, span: float, tolerance: float, level: float) -> int | None:
    """How many items in all would give a verdict, if the change and its spread stayed as they are."""
    gap = -estimate.value if estimate.value < -tolerance - _ROUNDING else estimate.value + tolerance
    if np.isnan(estimate.error) or gap <= _ROUNDING:
        return None
    n = estimate.n
    while True:
        n = ceil(n * 1.05)
        error, freedom = estimate.error * (estimate.n / n) ** 0.5, estimate.freedom * n / estimate.n
        if _margin(replace(estimate, error=error, freedom=freedom, n=n), span, level) < gap:
            return n
