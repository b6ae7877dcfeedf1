"""Whether one night's mean fell below that of earlier nights, which had different items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .gate import LEVEL, corrected_level, is_regression
from .intervals import Estimate, estimate_from_groups, estimate_mean, split_by, unseen_change
from .tails import Tails, measure_tails

FEWEST_NIGHTS = 3
FEWEST_SCORES = 10
# Shares of the scale's range.
_ASSUMED_NIGHT_SPREAD = 0.02  # how far nights differ, until there are enough of them to tell
_MIN_ITEM_SPREAD = 0.05  # so that a few equal scores do not give an error of zero
_RAISED_SHARES = (0.02, 0.05, 0.1, 0.2, 0.35)  # of a night's values


class Night(NamedTuple):
    """One run's values for one system, none of them NaN. Each has a stratum, and is the mean of `counts` items."""

    values: np.ndarray
    strata: np.ndarray
    counts: np.ndarray | None = None

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.counts is None else self.counts

    def where(self, is_kept: np.ndarray) -> "Night":
        return Night(self.values[is_kept], self.strata[is_kept], self.weights[is_kept])

    def within(self, strata: ArrayLike) -> "Night":
        return self.where(np.isin(self.strata, strata))

    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))


def join_nights(nights: Sequence[Night]) -> Night:
    columns = zip(*((night.values, night.strata, night.weights) for night in nights), strict=True)
    return Night(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Change:
    """Tonight's mean, and its difference from the reference."""

    value: float
    difference: Estimate
    ends: tuple[float, float]  # between which a score that was not seen may lie
    distinct: "Change | None" = None  # with each input counted once, and no larger a drop than this one

    def interval(self, n_tests: int) -> tuple[float, float]:
        """The upper end, which raises the alarm, is corrected for `n_tests` (Bonferroni)."""
        return self.difference.interval(LEVEL, self.ends)[0], self.as_shown(n_tests)._upper_end(n_tests)

    def as_shown(self, n_tests: int) -> "Change":
        """This change, or that of the distinct inputs if a much-repeated one hides a drop in the others."""
        if self.distinct and self.distinct._upper_end(n_tests) < 0 <= self._upper_end(n_tests):
            return self.distinct
        return self

    def _upper_end(self, n_tests: int) -> float:
        return self.difference.interval(corrected_level(n_tests), self.ends)[1]


def name_verdict(change: float, low: float, high: float, tolerance: float) -> str:
    if is_regression(change, high, tolerance):
        return "drop"
    return "steady" if low >= -tolerance else "inconclusive"


def find_upper_end(
    change: Change, tonight: Night, compare: Callable[[Night], Change | None], tolerance: float, n_tests: int
) -> float:
    """The upper end of the change's interval, or one that shows the drop with the night's lowest values raised.

    A few failures widen the interval on both sides, and so could hide a drop in the other scores. A drop that shows
    with them raised is all the more there with them at the bottom.
    """
    high = change.interval(n_tests)[1]
    if high < 0 or change.difference.value >= -tolerance:
        return high
    for floor in np.unique(np.quantile(tonight.values, _RAISED_SHARES, method="higher")):
        raised = compare(tonight._replace(values=np.maximum(tonight.values, floor)))
        if raised and (end := raised.interval(n_tests)[1]) < 0:
            return end
    return high


def borrow_night_variances(windows: Sequence[Sequence[Night]], span: float) -> list[float]:
    """For each value of a slice, how much more the nights of the other values differ than their items explain.

    Its own nights would take a decline for noise, and are too few for a test that is corrected for many values.
    """
    excess, sizes = np.zeros((2, len(windows)))
    for at, window in enumerate(windows):
        if len(window) >= FEWEST_NIGHTS:
            whole, *nights = _centre([join_nights(window), *window], window, span)
            excess[at] = np.var([night.value for night in nights], ddof=1) - np.mean(
                [night.error**2 for night in nights]
            )
            sizes[at] = whole.n
    others = sizes * (1 - np.eye(len(windows)))
    return [
        float(np.average(excess, weights=row)) if row.any() else own for row, own in zip(others, excess, strict=True)
    ]


def compare_nights(
    tonight: Night,
    reference: Sequence[Night],
    window: Sequence[Night],
    span: float,
    night_variance: float | None = None,
) -> Change | None:
    """Tonight against the mean of the `reference` nights. None if too few scores are in strata that they share."""
    change = _compare_weighted(tonight, reference, window, span, night_variance)
    if not change or all((night.weights == 1).all() for night in (tonight, *reference, *window)):
        return change
    distinct = _compare_weighted(
        _unweigh(tonight), list(map(_unweigh, reference)), list(map(_unweigh, window)), span, night_variance
    )
    assert distinct  # weights change nothing about which scores there are
    lesser_drop = replace(distinct.difference, value=max(distinct.difference.value, change.difference.value))
    return replace(change, distinct=replace(distinct, difference=lesser_drop))


def _unweigh(night: Night) -> Night:
    return Night(night.values, night.strata)


def _compare_weighted(
    tonight: Night, reference: Sequence[Night], window: Sequence[Night], span: float, night_variance: float | None
) -> Change | None:
    """Each value weighs as its items do.

    Nights differ by more than their items explain, since the traffic does. So the standard error is the larger of
    the sampling error of the items, and the error of predicting one more night from the nights in `window`.
    A `night_variance` is added to the sampling error instead.
    """
    now, *before = _centre([tonight, *reference], reference, span)
    before = [night for night in before if night.n]
    if now.n < FEWEST_SCORES or not before:
        return None
    share = 1 + 1 / len(before)
    of_items = now.error**2 + sum(night.error**2 for night in before) / len(before) ** 2
    freedom = min(now.freedom, sum(night.freedom for night in before))
    means = [night.value for night in _centre([tonight, *window], window, span)[1:] if night.n]
    if night_variance is None and len(means) >= FEWEST_NIGHTS:
        variance = max(of_items, np.var(means, ddof=1) * share)
        freedom = min(freedom, len(means) - 1)
    else:
        variance = of_items + max(night_variance or 0, (_ASSUMED_NIGHT_SPREAD * span) ** 2) * share
        if night_variance and night_variance > 0:  # Satterthwaite's rule, since it comes from few nights
            freedom = min(freedom, (variance / (night_variance * share)) ** 2 * max(len(means) - 1, 1))
    difference = now.value - float(np.mean([night.value for night in before]))
    earlier = join_nights(reference)
    shared = tonight.within(earlier.strata)
    value = estimate_mean(*shared).value
    tails = _measure_tails(shared, earlier.within(tonight.strata))
    reach = unseen_change(span)
    ends = min(tails.least, tails.most - reach), max(tails.most, tails.least + reach)
    return Change(value, Estimate(difference, float(np.sqrt(variance)), freedom, now.n, tails), ends)


def _measure_tails(tonight: Night, before: Night) -> Tails:
    """Of tonight's strata less the same strata of the reference, whose nights are taken together."""
    groups = [group for night in (tonight, before) for group in split_by(night.values, night.strata)]
    counts = [group for night in (tonight, before) for group in split_by(night.weights, night.strata)]
    n_strata = len(groups) // 2
    return measure_tails(groups, np.repeat([1, -1], n_strata) / n_strata, counts)


def _centre(nights: list[Night], reference: Sequence[Night], span: float) -> list[Estimate]:
    """Each night's mean distance from the reference's level, in the strata that the first night shares with it.

    A night that happens to lack an easy scenario must not look like a drop.
    """
    levels = {}
    for stratum in np.unique(nights[0].strata):
        means = [night.where(night.strata == stratum).mean() for night in reference if stratum in night.strata]
        if means:
            levels[stratum] = np.mean(means)
    estimates = []
    for night in nights:
        shared = night.within(list(levels))
        names, numbers = np.unique(shared.strata, return_inverse=True)
        centred = shared.values - np.array([levels[name] for name in names])[numbers]
        found = estimate_from_groups(split_by(centred, numbers), split_by(shared.weights, numbers))
        error = np.fmax(found.error, _MIN_ITEM_SPREAD * span / np.sqrt(max(found.n, 1)))
        estimates.append(Estimate(found.value, float(error), max(1.0, found.freedom), found.n))
    return estimates


def has_moved(judge: Estimate, tolerance: float) -> bool:
    """Whether a judge's paired change on unchanged texts is both significant and large enough to matter."""
    return judge.p_value < 0.05 and abs(judge.value) > tolerance / 2


def find_cause(drop: Estimate, judge: Estimate | None, tolerance: float) -> str:
    """What caused a drop: the judge if its own change is significant, and the system if the remainder is."""
    if judge is None:
        return "unknown"
    error = float(np.hypot(drop.error, judge.error))
    freedom = min(drop.freedom, judge.freedom)
    is_system = Estimate(drop.value - judge.value, error, freedom, drop.n).interval(0.9)[1] < 0
    if judge.value < 0 and has_moved(judge, tolerance):
        return "both" if is_system and drop.value - judge.value < -tolerance else "judge"
    return "system" if is_system else "unknown"


def pool_scenarios(
    tonight: Night, reference: list[Night], window: list[Night]
) -> tuple[Night, list[Night], list[Night]]:
    """The same nights in one stratum each, so that every item weighs the same.

    Scores are moved to tonight's mix of scenarios, so that a night with more of a hard one does not look like a drop.
    Scenarios that tonight or the reference lacks are left out.
    """
    earlier = join_nights(reference)
    shared = np.intersect1d(earlier.strata, tonight.strata)
    levels = np.array([earlier.within([name]).mean() for name in shared])
    now = tonight.within(shared)
    mix = np.average(levels[shared.searchsorted(now.strata)], weights=now.weights) if len(shared) else 0

    def pool(night: Night) -> Night:
        night = night.within(shared)
        moved = night.values + mix - levels[shared.searchsorted(night.strata)]
        return Night(moved, np.zeros(len(moved), int), night.counts)

    return pool(tonight), list(map(pool, reference)), list(map(pool, window))
