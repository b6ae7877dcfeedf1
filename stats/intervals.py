"""The mean over strata of the mean within each, with its uncertainty. A missing value is NaN."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

DRAWS = 2000
_Z = 1.96
# Outside these sizes Student's t is used: a smaller stratum makes the bootstrap degenerate, and above it they agree.
_FEWEST_TO_RESAMPLE, _MOST_TO_RESAMPLE = 8, 2000


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard error, which is NaN where a single value cannot give one."""

    value: float
    error: float
    freedom: float
    n: int

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        margin = self.error * float(stdtrit(self.freedom, (1 + level) / 2))
        return self.value - margin, self.value + margin

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        if np.isnan(self.error) or self.value == 0:
            return 1.0
        return 0.0 if self.error == 0 else float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


def split_by(values: np.ndarray, strata: np.ndarray) -> list[np.ndarray]:
    """The values of each stratum that has any."""
    is_present = ~np.isnan(values)
    values, strata = values[is_present], strata[is_present]
    return [values[strata == stratum] for stratum in np.unique(strata)]


def estimate_mean(values: np.ndarray, strata: np.ndarray) -> Estimate:
    """With Welch's degrees of freedom. A stratum of one value borrows the variance within the others."""
    groups = split_by(values, strata)
    if not groups:
        return Estimate(np.nan, np.nan, np.nan, 0)
    sizes, means = np.array([len(group) for group in groups]), np.array([group.mean() for group in groups])
    n, k, value = int(sizes.sum()), len(groups), float(means.mean())
    if n == k:
        return Estimate(value, float(means.std(ddof=1) / np.sqrt(k)) if k > 1 else np.nan, k - 1, n)
    squares = np.array([((group - mean) ** 2).sum() for group, mean in zip(groups, means, strict=True)])
    if sizes.min() == 1:
        return Estimate(value, float(np.sqrt(squares.sum() / (n - k) * (1 / sizes).sum()) / k), n - k, n)
    shares = squares / (sizes - 1) / sizes
    freedom = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum() if shares.sum() > 1e-20 else n - k
    return Estimate(value, float(np.sqrt(shares.sum()) / k), float(freedom), n)


def mean_interval(values: np.ndarray, strata: np.ndarray, seed: int = 0) -> tuple[float, float, float]:
    """The mean and its 95% interval, by a studentised bootstrap within strata.

    Scores pile up at the top of a scale, and at 22 values a stratum a percentile bootstrap covers only 92%.
    """
    estimate, groups = estimate_mean(values, strata), split_by(values, strata)
    if not estimate.error > 1e-9 or estimate.n > _MOST_TO_RESAMPLE or min(map(len, groups)) < _FEWEST_TO_RESAMPLE:
        return estimate.value, *estimate.interval()
    rng = np.random.default_rng(seed)
    means, variances = np.zeros(DRAWS), np.zeros(DRAWS)
    for group in groups:
        drawn = np.sort(group)[rng.integers(len(group), size=(DRAWS, len(group)))]
        means += drawn.mean(axis=1)
        variances += drawn.var(axis=1, ddof=1) / len(group)
    if (variances < 1e-18).mean() > 0.01:  # nearly all values are equal, so many draws have no spread to divide by
        return estimate.value, *estimate.interval()
    pivots = (means - estimate.value * len(groups)) / np.sqrt(np.maximum(variances, 1e-18))
    upper, lower = np.quantile(pivots, [0.975, 0.025])
    return (
        estimate.value,
        estimate.value - float(upper) * estimate.error,
        estimate.value - float(lower) * estimate.error,
    )


def interval_without_spread(value: float, n: int, lowest: float, highest: float) -> tuple[float, float]:
    """The interval for n equal values, by the rule of three: a share of about 3/n could lie anywhere on the scale."""
    unseen = 1 - 0.05 ** (1 / n)
    return value - unseen * (value - lowest), value + unseen * (highest - value)


def fit_to_scale(estimate: Estimate, lowest: float, highest: float) -> tuple[float, ...]:
    """The value and Student's 95% interval as they are shown: inside the scale, and never of zero width."""
    low, high = estimate.interval()
    if high - low < 1e-9:
        low, high = interval_without_spread(estimate.value, estimate.n, lowest, highest)
    return tuple(np.clip([estimate.value, low, high], lowest, highest).tolist())


def bounded_mean(values: np.ndarray, strata: np.ndarray, lowest: float, highest: float) -> tuple[float, ...]:
    """`mean_interval` of scores on a scale, with room for one more score at the scale's far end.

    A judge that gives nearly everything 9 now and then gives a 1. No resampling of a sample that holds no such score
    can show it, and without this room the interval covered 87% for such a judge.
    """
    estimate = estimate_mean(values, strata)
    if not estimate.error > 1e-9:
        return fit_to_scale(estimate, lowest, highest)
    value, low, high = mean_interval(values, strata)
    room = _Z * max(value - lowest, highest - value) / estimate.n
    if value - lowest >= highest - value:
        low = value - np.hypot(value - low, room)
    else:
        high = value + np.hypot(high - value, room)
    return tuple(np.clip([value, low, high], lowest, highest).tolist())
