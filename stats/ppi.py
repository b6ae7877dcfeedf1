"""Prediction-powered inference: PPI++ (Angelopoulos, Duchi and Zrnic, 2023), within strata."""

from dataclasses import replace

import numpy as np
import scipy

from .agreement import wilson_interval
from .intervals import Estimate, as_change, change_interval, split_by
from .tails import effective_size, measure_tails
from .units import mean_by_group, number_groups

_MIN_LABELS = 20
_MIN_DEGREES_OF_FREEDOM = 10


def labels_needed(n_strata: int) -> int:
    """The smallest sample whose interval is worth showing."""
    return max(_MIN_LABELS, n_strata + 1 + _MIN_DEGREES_OF_FREEDOM)


def estimate_with_predictions(labels: np.ndarray, predictions: np.ndarray, strata: np.ndarray) -> Estimate:
    """The mean over strata of the mean label, from labels on a random sample (else NaN) and predictions for all.

    The labels' mean is moved by how far the sample's predictions lie from everyone's, times one weight in [0, 1].
    A missing prediction becomes its stratum's mean, so the rows that a judge failed on still count, by their labels.
    The variance is pooled within strata: with a few labels in each, one for each stratum covers only 85-90%.
    """
    groups = number_groups(strata)
    is_labelled = ~np.isnan(labels)
    sizes = np.bincount(groups)
    sampled = np.bincount(groups[is_labelled], minlength=len(sizes))
    n = int(sampled.sum())
    k = len(sizes)
    if n < k + 2 or not sampled.all():
        return Estimate(np.nan, np.nan, np.nan, n)
    offsets = _find_offsets(predictions, groups)
    y = labels[is_labelled]
    x = offsets[is_labelled]
    within = groups[is_labelled]
    y_means = mean_by_group(y, within)
    x_means = mean_by_group(x, within)
    y = y - y_means[within]
    x = x - x_means[within]
    weight = _fit_weight(x, y)
    unexplained = ((y - weight * x) ** 2).sum() / (n - k - 1)
    # The error of the labels' mean if every row had a label, and what the rows without one add to it.
    variance = y @ y / (n - k) * (1 / sizes).sum() + unexplained * (1 / sampled - 1 / sizes).sum()
    if weight:  # which is itself an estimate
        variance += unexplained * x_means.sum() ** 2 / (x @ x)
    # A row without a label counts as far as the judge explains the labels, allowing for one more large mistake.
    tails = measure_tails(split_by(labels, groups))
    mistake = (tails.most - tails.least) ** 2
    share = (unexplained * (n - k - 1) + mistake) / (y @ y + mistake) if mistake else 1.0
    counted = 1 / (share / sampled + (1 - share) / sizes)
    tails = replace(tails, sizes=counted, skew=tails.skew * share, item_weight=1 / (k * sizes.min()))
    return Estimate(float((y_means - weight * x_means).mean()), float(np.sqrt(variance) / k), n - k - 1, n, tails)


def estimate_weighted(labels: np.ndarray, predictions: np.ndarray, strata: np.ndarray, weights: np.ndarray) -> Estimate:
    """The same for a mean in which the rows have these `weights`, which sum to 1.

    Each stratum weighs as its rows do, whatever its share of the labels. Unequal shares widen the interval.
    """
    _, groups, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    totals = np.bincount(groups, weights)
    is_labelled = ~np.isnan(labels)
    factors = (totals * len(sizes))[groups]
    estimate = estimate_with_predictions(labels * factors, predictions * factors, groups)
    if not np.allclose(factors, 1):
        pooled = estimate_with_predictions(labels, predictions, np.zeros_like(groups))
        shares = np.bincount(groups, is_labelled) / is_labelled.sum()
        error = pooled.error * float(np.sqrt((totals**2 / shares).sum()))
        estimate = replace(pooled, value=estimate.value, error=error)
    excess = weights - (totals / sizes)[groups]  # of a row that stands for many repeats
    value = estimate.value + float(excess @ _fill_labels(labels, predictions, groups))
    error = float(np.sqrt(estimate.error**2 + np.nanvar(labels, ddof=1) * excess @ excess))
    return replace(estimate, value=value, error=error)


def estimate_lead(
    labels: np.ndarray, predictions: np.ndarray, strata: np.ndarray, weights: np.ndarray, span: float
) -> tuple[float, ...]:
    """A lead and its 95% interval, from each row's difference between two systems, on a scale `span` wide.

    What the `weights` lack of 1 is the share of items on which the two are known to be level.
    """
    share = min(float(weights.sum()), 1)
    estimate = estimate_weighted(labels, predictions, strata, weights / share)
    share_error = estimate.value * np.sqrt((1 - share) / effective_size(weights))
    estimate = as_change(replace(estimate, error=float(np.hypot(estimate.error, share_error))), labels)
    return tuple((share * np.clip([estimate.value, *change_interval(estimate, span)], -span, span)).tolist())


def _fill_labels(labels: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's label, or else what its prediction and its stratum's labels suggest."""
    is_labelled = ~np.isnan(labels)
    offsets = _find_offsets(predictions, groups)
    offsets -= mean_by_group(np.where(is_labelled, offsets, np.nan), groups)[groups]
    means = mean_by_group(labels, groups)[groups]
    weight = _fit_weight(offsets[is_labelled], (labels - means)[is_labelled])
    return np.where(is_labelled, labels, means + weight * offsets)


def _find_offsets(predictions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each prediction less its stratum's mean, and 0 for a missing one."""
    return np.nan_to_num(predictions - mean_by_group(predictions, groups)[groups])


def _fit_weight(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.clip(x @ y / (x @ x), 0, 1)) if x @ x > 1e-12 else 0.0


def count_failures_in(answered: tuple[float, ...], share: float, n_items: float, bottom: float) -> tuple[float, ...]:
    """A score and its interval over all items, from those over the `share` that was answered. The rest are `bottom`."""
    value, low, high = answered
    fewest, most = wilson_interval(share, 0, n_items, 1.96)
    overall = bottom + share * (value - bottom)
    below = np.hypot(share * (value - low), (share - fewest) * (value - bottom))
    above = np.hypot(share * (high - value), (most - share) * (value - bottom))
    return overall, max(overall - below, bottom), min(overall + above, high)


def fit_rate(estimate: Estimate) -> tuple[float, float, float]:
    """A pass rate and its 95% interval: Wilson's at the effective sample size, widened for errors not yet seen.

    A judge that made no mistake on the labels shows no error, though it may make some. So the variance gains
    that of one more mistake.
    """
    if np.isnan(estimate.value):
        return np.nan, np.nan, np.nan
    rate = float(np.clip(estimate.value, 0, 1))
    is_flat = estimate.error < 1e-9 or rate in (0, 1)
    error = 0 if is_flat else np.hypot(estimate.error, 1 / estimate.n)
    low, high = wilson_interval(rate, error, estimate.n, scipy.special.stdtrit(estimate.freedom, 0.975))
    below, above = estimate.tails.margins(estimate.error, 0.95, 0, 1) if estimate.tails else (0, 0)
    return rate, max(min(low, rate - below), 0), min(max(high, rate + above), 1)
