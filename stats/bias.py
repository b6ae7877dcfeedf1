"""The figures of the audits, with 95% intervals that treat an item, not a response, as the unit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .intervals import interval_without_spread

FEWEST_ITEMS = 5
_TINY = 1e-9


@dataclass(frozen=True)
class Figure:
    """An estimate, its interval, and how many observations it is based on."""

    value: float
    low: float
    high: float
    n: int

    def side_of(self, fair: float) -> int:
        """1 if the whole interval is above `fair`, -1 if it is below, and otherwise 0."""
        return int(self.low > fair + _TINY) - int(self.high < fair - _TINY)

    def within(self, lowest: float, highest: float) -> "Figure":
        return Figure(self.value, max(self.low, lowest), min(self.high, highest), self.n)


def clustered_mean(values: np.ndarray, items: np.ndarray, reach: float) -> Figure | None:
    """None with too few items. If all items agree, `reach` is how far from them an unseen item may be."""
    return _ratio(values, np.ones(len(values)), items, reach)


def pooled_deviation(variances: np.ndarray, items: np.ndarray, reach: float) -> Figure | None:
    """The root of the mean variance. A mean of standard deviations would be a fifth too low at two repeats."""
    if (mean := clustered_mean(variances, items, reach**2)) is None:
        return None
    value, low, high = np.sqrt(np.maximum([mean.value, mean.low, mean.high], 0)).tolist()
    return Figure(value, low, high, mean.n)


def slope_within(
    outcome: np.ndarray,
    feature: np.ndarray,
    groups: np.ndarray,
    items: np.ndarray,
    reach: float,
    control: np.ndarray | None = None,
) -> Figure | None:
    """What one unit of `feature` adds to `outcome` between members of one group, at equal `control` if that is given.

    For a feature of 0 or 1 that is a difference of means. Groups in which the feature does not vary are left out.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    varies = (np.bincount(groups, _centre(feature, groups) ** 2) > _TINY)[groups]
    y, x = _centre(outcome, groups)[varies], _centre(feature, groups)[varies]
    if control is not None and (z := _centre(control, groups)[varies]) @ z > _TINY:
        y, x = y - z * (z @ y) / (z @ z), x - z * (z @ x) / (z @ z)
    return _ratio(x * y, x * x, items[varies], reach)


def _centre(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]


def _ratio(numerators: np.ndarray, weights: np.ndarray, items: np.ndarray, reach: float) -> Figure | None:
    """sum(numerators) / sum(weights), with a jackknife that leaves out one item at a time."""
    numbers = np.unique(items, return_inverse=True)[1]
    numerator, weight = np.bincount(numbers, numerators), np.bincount(numbers, weights)
    n_items = int((weight > _TINY).sum())
    if n_items < FEWEST_ITEMS:
        return None
    value = float(numerator.sum() / weight.sum())
    left_out = (numerator.sum() - numerator) / (weight.sum() - weight)
    error = float(np.sqrt((len(numerator) - 1) * left_out.var()))
    if error < _TINY:
        return Figure(value, *interval_without_spread(value, n_items, value - reach, value + reach), len(numerators))
    # A few items with extreme features can carry most of the weight, and then count as few.
    freedom = max(weight.sum() ** 2 / (weight**2).sum(), FEWEST_ITEMS) - 1
    margin = error * float(stdtrit(freedom, 0.975))
    return Figure(value, value - margin, value + margin, len(numerators))
