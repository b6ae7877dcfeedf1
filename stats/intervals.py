"""The mean over strata of the mean within each, with its uncertainty. A missing value is NaN."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy

from .agreement import wilson_interval
from .tails import Tails, effective_size, measure_tails, typical_size

_Z = 1.96
# The values that a sample needs to show its skew.
_FEWEST_IN_ALL = 50
_FEWEST_IN_TAIL = 20
_FEWEST_IN_STRATUM = 8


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
        below = above = self.error * float(scipy.special.stdtrit(self.freedom, (1 + level) / 2))
        if ends and self.tails and not np.isnan(below):
            below, above = (max(below, margin) for margin in self.tails.margins(self.error, level, *ends))
        return self.value - below, self.value + above

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        if np.isnan(self.error) or self.value == 0:
            return 1.0
        return 0.0 if self.error == 0 else float(2 * scipy.special.stdtr(self.freedom, -abs(self.value) / self.error))


def split_by(values: np.ndarray, strata: np.ndarray) -> list[np.ndarray]:
    """The values of each stratum that has any."""
    is_present = ~np.isnan(values)
    values = values[is_present]
    strata = strata[is_present]
    return [values[strata == stratum] for stratum in np.unique(strata)]


def estimate_mean(values: np.ndarray, strata: np.ndarray, counts: np.ndarray | None = None) -> Estimate:
    """A value may be the mean of a cluster of items. `counts` then says how many, and it weighs as they do."""
    groups = split_by(values, strata)
    weights = None if counts is None else split_by(np.where(np.isnan(values), np.nan, counts), strata)
    tails = measure_tails(groups, counts=weights) if groups else None
    return replace(estimate_from_groups(groups, weights), tails=tails)


def estimate_from_groups(groups: list[np.ndarray], counts: list[np.ndarray] | None = None) -> Estimate:
    """With Welch's degrees of freedom, and no tails. A stratum of one value borrows the variance within the others.

    Unequal `counts` make a stratum count as smaller. The usual cluster-robust error would take a cluster that holds
    most of the items for exact, since the mean lies close to it whatever its value is.
    """
    if not groups:
        return Estimate(np.nan, np.nan, np.nan, 0)
    counts = counts or [np.ones(len(group)) for group in groups]
    sizes = np.array([effective_size(weights) for weights in counts])
    means, spreads = np.array([_moments(*stratum) for stratum in zip(groups, counts, strict=True)]).T
    n = sum(map(len, groups))
    k = len(groups)
    value = float(means.mean())
    if n == k:
        return Estimate(value, float(means.std(ddof=1) / np.sqrt(k)) if k > 1 else np.nan, k - 1, n)
    squares = spreads * sizes
    freedom = sizes.sum() - k
    if min(map(len, groups)) == 1:
        error = np.sqrt(squares.sum() / freedom * (1 / sizes).sum()) / k
    else:
        shares = squares / (sizes - 1) / sizes
        error = np.sqrt(shares.sum()) / k
        if shares.sum() > 1e-20:
            freedom = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
    return Estimate(value, float(error), max(float(freedom), 1), n)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean, and the mean square about it."""
    mean = np.average(values, weights=weights)
    return float(mean), float(np.average((values - mean) ** 2, weights=weights))


def estimate_change(differences: np.ndarray, strata: np.ndarray, counts: np.ndarray | None = None) -> Estimate:
    """`estimate_mean` of paired differences."""
    return as_change(estimate_mean(differences, strata, counts), differences)


def as_change(estimate: Estimate, differences: np.ndarray) -> Estimate:
    """A change that was seen in one direction may also come in the other.

    An unseen drop is taken to be larger than an unseen gain, since it is what would undo a lead or a pass.
    """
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


def bounded_change(
    differences: np.ndarray, strata: np.ndarray, span: float, counts: np.ndarray | None = None
) -> tuple[float, ...]:
    """The mean of paired differences and its 95% interval, which excludes 0 if `interval_of_distinct` does."""
    change = estimate_change(differences, strata, counts)
    low, high = change_interval(change, span)
    if counts is not None and low <= 0 <= high:
        least, most = interval_of_distinct(change.value, differences, strata, span)
        low = least if least > 0 else low
        high = most if most < 0 else high
    return change.value, low, high


def interval_of_distinct(
    change: float, differences: np.ndarray, strata: np.ndarray, span: float, level: float = 0.95
) -> tuple[float, float]:
    """The interval with each cluster counted once, stretched to hold the same margins around the weighted `change`.

    One large cluster widens the weighted interval so far that it could hide a change in all the other items.
    """
    distinct = estimate_change(differences, strata)
    (low, high) = change_interval(distinct, span, level)
    shift = change - distinct.value
    return low + min(shift, 0), high + max(shift, 0)


def fit_to_scale(estimate: Estimate, lowest: float, highest: float) -> tuple[float, ...]:
    """A mean score and its 95% interval, inside the scale, with room for one more score at its far end.

    A judge that gives nearly everything 8 to 10 now and then gives a 1, and a sample that holds no such score shows
    no sign of it.
    """
    value = estimate.value
    low, high = estimate.interval(ends=(lowest, highest))
    tails = estimate.tails
    if tails:
        (least, most) = tails.limits(lowest, highest)
        weight = _Z * tails.item_weight
        if value - lowest >= highest - value:
            low = value - np.hypot(value - low, weight * (least - lowest))
        else:
            high = value + np.hypot(high - value, weight * (highest - most))
    return tuple(np.clip([value, low, high], lowest, highest).tolist())


def bounded_mean(
    values: np.ndarray, strata: np.ndarray, lowest: float, highest: float, counts: np.ndarray | None = None
) -> tuple[float, ...]:
    """The mean of scores and its 95% interval, which for passes and fails in one stratum is Wilson's.

    For other scores the short side is cut, where there are enough to show their skew.
    """
    estimate = estimate_mean(values, strata, counts)
    tails = estimate.tails
    is_pass_rate = (lowest, highest) == (0, 1) and np.isin(values[~np.isnan(values)], (0, 1)).all()
    if is_pass_rate and tails and len(tails.sizes) == 1:
        return estimate.value, *wilson_interval(estimate.value, 0, tails.sizes[0], _Z)
    value, low, high = fit_to_scale(estimate, lowest, highest)
    if not tails or not tails.skew or tails.sizes.sum() < _FEWEST_IN_ALL:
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
