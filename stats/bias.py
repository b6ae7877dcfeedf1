"""The figures of the audits, with 95% intervals that treat an item, not a response, as the unit."""

from dataclasses import dataclass

import numpy as np
import scipy

from .tails import effective_size
from .units import mean_by_group, number_groups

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
    mean = clustered_mean(variances, items, reach**2)
    if not mean:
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
    groups = number_groups(groups)
    varies = (np.bincount(groups, _centre(feature, groups) ** 2) > _TINY)[groups]
    y = _centre(outcome, groups)[varies]
    x = _centre(feature, groups)[varies]
    z = _centre(control, groups)[varies] if control is not None else np.zeros(0)
    if z @ z > _TINY:
        y = y - z * (z @ y) / (z @ z)
        x = x - z * (z @ x) / (z @ z)
    return _ratio(x * y, x * x, items[varies], reach)


def _centre(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - mean_by_group(values, groups)[groups]


def _ratio(numerators: np.ndarray, weights: np.ndarray, items: np.ndarray, reach: float) -> Figure | None:
    """sum(numerators) / sum(weights), with a jackknife that leaves out one item at a time."""
    numbers = number_groups(items)
    numerator = np.bincount(numbers, numerators)
    weight = np.bincount(numbers, weights)
    n_items = int((weight > _TINY).sum())
    if n_items < FEWEST_ITEMS:
        return None
    value = float(numerator.sum() / weight.sum())
    left_out = (numerator.sum() - numerator) / (weight.sum() - weight)
    error = float(np.sqrt((len(numerator) - 1) * left_out.var()))
    if error < _TINY:  # by the rule of three, a share of about 3/n could lie as far off as `reach`
        margin = (1 - 0.05 ** (1 / n_items)) * reach
    else:  # a few items with extreme features can carry most of the weight, and then count as few
        margin = error * float(scipy.special.stdtrit(max(effective_size(weight), FEWEST_ITEMS) - 1, 0.975))
    return Figure(value, value - margin, value + margin, len(numerators))
