"""The mean over strata of the mean within each, with its uncertainty. A missing value is NaN."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from .tails import Tails, measure_tails, typical_size

_Z = 1.96
# The values that a sample needs to show its skew.
_FEWEST_IN_ALL, _FEWEST_IN_TAIL, _FEWEST_IN_STRATUM = 50, 20, 8


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard error, which is NaN where a single value cannot give one."""

    value: float
    error: float
    freedom: float
    n: int
    tails: Tails | None = field(default=None, compare=False, repr=False)

    def interval(self, level: float = 0.95, ends: tuple[float, float] | None = None) -> tuple[float, float]:
        """Student's interval. Given the `ends` of the scale, each side also reaches as far as the tails require."""
        below = above = self.error * float(stdtrit(self.freedom, (1 + level) / 2))
        if ends and self.tails and not np.isnan(below):
            below, above = (max(below, margin) for margin in self.tails.margins(self.error, level, *ends))
        return self.value - below, self.value + above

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
    groups = split_by(values, strata)
    return replace(estimate_from_groups(groups), tails=measure_tails(groups) if groups else None)


def estimate_from_groups(groups: list[np.ndarray]) -> Estimate:
    """With Welch's degrees of freedom, and no tails. A stratum of one value borrows the variance within the others."""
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


def estimate_change(differences: np.ndarray, strata: np.ndarray) -> Estimate:
    """`estimate_mean` of paired differences. A change that was seen in one direction may also come in the other.

    An unseen drop is taken to be larger than an unseen gain, since it is what would undo a lead or a pass.
    """
    estimate = estimate_mean(differences, strata)
    if not estimate.tails:
        return estimate
    changes = np.abs(differences[np.abs(differences) > 1e-9])
    gain = typical_size(changes)
    drop = (gain + float(changes.max(initial=0))) / 2
    return replace(estimate, tails=replace(estimate.tails, least=-drop, most=gain, n_unusual=len(changes)))


def unseen_change(span: float) -> float:
    """How far an item may move where none was seen to: half the scale, or all of a scale from 0 to 1."""
    return max(span / 2, min(span, 1))


def change_interval(change: Estimate, span: float, level: float = 0.95) -> tuple[float, float]:
    """The interval of a mean difference between scores on a scale `span` wide."""
    seen = max(-change.tails.least, change.tails.most) if change.tails else 0
    reach = seen + (span - seen) * unseen_change(span) / span
    low, high = np.clip(change.interval(level, (-reach, reach)), -span, span).tolist()
    return low, high


def bounded_change(differences: np.ndarray, strata: np.ndarray, span: float) -> tuple[float, ...]:
    """The mean of paired differences and its 95% interval."""
    change = estimate_change(differences, strata)
    return change.value, *change_interval(change, span)


def interval_without_spread(value: float, n: int, lowest: float, highest: float) -> tuple[float, float]:
    """The interval for n equal values, by the rule of three: a share of about 3/n could lie anywhere on the scale."""
    unseen = 1 - 0.05 ** (1 / n)
    return value - unseen * (value - lowest), value + unseen * (highest - value)


def fit_to_scale(estimate: Estimate, lowest: float, highest: float) -> tuple[float, ...]:
    """A mean score and its 95% interval, inside the scale, with room for one more score at its far end.

    A judge that gives nearly everything 8 to 10 now and then gives a 1, and a sample that holds no such score shows
    no sign of it.
    """
    value, (low, high) = estimate.value, estimate.interval(ends=(lowest, highest))
    if tails := estimate.tails:
        (least, most), weight = tails.limits(lowest, highest), _Z * tails.item_weight
        if value - lowest >= highest - value:
            low = value - np.hypot(value - low, weight * (least - lowest))
        else:
            high = value + np.hypot(high - value, weight * (highest - most))
    return tuple(np.clip([value, low, high], lowest, highest).tolist())


def bounded_mean(values: np.ndarray, strata: np.ndarray, lowest: float, highest: float) -> tuple[float, ...]:
    """The mean of scores and its 95% interval. Where there are enough to show their skew, the short side is cut."""
    estimate = estimate_mean(values, strata)
    value, low, high = fit_to_scale(estimate, lowest, highest)
    tails = estimate.tails
    if not tails or not tails.skew or estimate.n < _FEWEST_IN_ALL:
        return value, low, high
    n_in_tail = (estimate.error / tails.skew) ** 2  # exactly so for a few equal values far from the rest
    if n_in_tail >= _FEWEST_IN_TAIL and tails.sizes.min() >= _FEWEST_IN_STRATUM:
        short = estimate.interval()[1] - value - _Z**2 * abs(tails.skew) / 2
        below, above = tails.unseen_margins(0.95, lowest, highest)
        if tails.skew < 0 and value - lowest >= highest - value:
            high = min(high, value + max(short, above))
        elif tails.skew > 0 and value - lowest < highest - value:
            low = max(low, value - max(short, below))
    return value, low, high
