"""Whether paired differences show a drop, rule one out, or do neither."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from .intervals import Estimate, change_interval, estimate_change, interval_of_distinct, unseen_change

TOLERANCE_SHARE = 0.02  # of the scale's range
LEVEL = 0.95
_ROUNDING = 1e-9
_CAP_SHARES = (0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08, 0.05, 0.03, 0.015, 0)  # of the largest change


@dataclass(frozen=True)
class Decision:
    """The mean change with its interval, which is NaN where there are too few differences."""

    verdict: str
    change: float
    low: float
    high: float
    items_needed: int | None = None


def corrected_level(n_tests: int) -> float:
    return 1 - 0.05 / max(n_tests, 1)


def is_regression(change: float, high: float, tolerance: float) -> bool:
    """Both significant and larger than the tolerance, by more than rounding."""
    return high < 0 and change < -tolerance - _ROUNDING


def are_apart(first: Estimate, second: Estimate, level: float, ends: tuple[float, float]) -> bool:
    """Whether two independent means differ, by Newcombe's rule: the margins that face each other add in squares."""
    lower, higher = sorted([first, second], key=lambda estimate: estimate.value)
    margin = np.hypot(lower.interval(level, ends)[1] - lower.value, higher.value - higher.interval(level, ends)[0])
    return bool(higher.value - lower.value > margin)


def gate_interval(
    change: Estimate, span: float, tolerance: float, pass_level: float, fail_level: float
) -> tuple[float, float]:
    """The lower end decides a pass, and the upper end a fail, so each has a level of its own.

    The lower end always leaves room for a rare large drop. Many small changes, such as a judge's noise, are no
    evidence that there is none. With too few items for the tolerance, only a proven gain makes up for that room.
    """
    low = change_interval(change, span, pass_level)[0]
    high = change_interval(change, span, fail_level)[1]
    if not change.tails or np.isnan(low):
        return low, high
    reach = unseen_change(span)
    unchanged = replace(change.tails, least=-reach, means=np.zeros(len(change.tails.means)))
    room = unchanged.unseen_margins(pass_level, -reach, reach)[0]
    start = change.value if room <= tolerance else min(change.value, max(low, 0))
    return max(min(low, start - room), -span), high


def decide(
    differences: np.ndarray,
    strata: np.ndarray,
    span: float,
    tolerance: float,
    level: float,
    counts: np.ndarray | None = None,
) -> Decision:
    """`differences` are new minus base, on a scale `span` wide. `counts` says how many items each stands for.

    `level` is for `fail` alone. Several systems pass only if each does, so a pass needs no correction.
    """
    estimate = estimate_change(differences, strata, counts)
    change = estimate.value
    (low, high) = gate_interval(estimate, span, tolerance, LEVEL, level)
    if change < -tolerance - _ROUNDING:
        bound = show_drop(differences, strata, span, 0, level, counts)
        if bound is not None:
            return Decision("fail", change, low, bound)
    elif low >= -tolerance:
        return Decision("pass", change, low, high)
    else:
        for capped in _cap(differences, side=1):
            bound = gate_interval(estimate_change(capped, strata, counts), span, tolerance, LEVEL, level)[0]
            if bound >= -tolerance:
                return Decision("pass", change, bound, high)
    return Decision("inconclusive", change, low, high, _items_needed(estimate, span, tolerance, level))


def show_drop(
    differences: np.ndarray,
    strata: np.ndarray,
    span: float,
    size: float,
    level: float,
    counts: np.ndarray | None = None,
) -> float | None:
    """The upper end of an interval that shows a drop of more than `size`, or None if there is no such interval."""
    for values in (differences, *_cap(differences, side=-1)):
        estimate = estimate_change(values, strata, counts)
        if not estimate.value < -size:
            break
        high = change_interval(estimate, span, level)[1]
        if counts is not None and not high < -size:
            high = interval_of_distinct(estimate.value, values, strata, span, level)[1]
        if high < -size:
            return high
    return None


def _cap(differences: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """The differences with their gains (1) or their drops (-1) cut to smaller and smaller sizes.

    One large change widens an interval on both sides, so a crash could hide a steady drop, and a mended crash could
    cost a pass. What holds of the capped differences holds all the more of the real ones.
    """
    largest = np.nanmax(side * differences, initial=0)
    for share in _CAP_SHARES if largest else ():
        yield side * np.minimum(side * differences, share * largest)


def put_excess_at_bottom(
    base: np.ndarray,
    new: np.ndarray,
    failed: np.ndarray,
    bottom: float,
    unscored: Sequence[np.ndarray | float] = (0, 0),
) -> np.ndarray:
    """The differences if the new run's unscored trials, as far as they outweigh the base's, were the system's failures.

    Those of the items that the base scored highest are taken. `failed` is the share of each item's trials that are the
    system's real failures in the new run. One on an item that the base left unscored is set against the base's mean, so
    that it cannot hide there. `unscored` has, for each run, the share that is unscored of an item that has a score.
    """
    is_unscored = np.isnan(base)
    before = np.where(is_unscored, 1, unscored[0])
    after = np.where(np.isnan(new), 1, unscored[1])
    regained = np.maximum(before - after - failed * is_unscored, 0).sum()
    order = np.argsort(base, kind="stable")
    excess = np.zeros(len(base))
    excess[order] = find_excess(np.maximum(after - before, 0)[order], regained)
    lowered = move_to_bottom(np.where(np.isnan(new), base, new), excess, bottom)
    differences = np.where(excess > 0, lowered, new) - base
    if not is_unscored.all():
        is_hidden = is_unscored & (failed > 0)
        differences[is_hidden] = failed[is_hidden] * (bottom - np.nanmean(base))
    return differences


def find_excess(shares: np.ndarray, allowed: float) -> np.ndarray:
    """What is left of each share once the first ones have used up what is allowed."""
    return np.clip((shares.cumsum() - allowed).round(9), 0, shares)


def move_to_bottom(scores: np.ndarray, shares: np.ndarray, bottom: float) -> np.ndarray:
    """Each item's score if this share of its trials had the lowest one."""
    return (1 - shares) * scores + shares * bottom


def _items_needed(estimate: Estimate, span: float, tolerance: float, level: float) -> int | None:
    """How many items in all would give a verdict, if the change and its spread stayed as they are."""
    is_drop = estimate.value < -tolerance - _ROUNDING
    gap = -estimate.value if is_drop else estimate.value + tolerance
    tails = estimate.tails
    if not tails or np.isnan(estimate.error) or gap <= _ROUNDING:
        return None
    n = estimate.n
    step = 1.05
    while True:
        n = ceil(n * step)
        times = n / estimate.n
        grown = replace(tails, sizes=tails.sizes * times, skew=tails.skew / times, n_unusual=tails.n_unusual * times)
        larger = Estimate(estimate.value, estimate.error / times**0.5, estimate.freedom * times, n, grown)
        low, high = gate_interval(larger, span, tolerance, LEVEL, level)
        margin = high - estimate.value if is_drop else estimate.value - low
        if margin <= gap:
            return n
        step = min(max(margin / gap, 1.05), 1.5)  # a margin shrinks about as 1/n at the fastest
