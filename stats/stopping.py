"""Stopping a gate early: which items to take first, and when those taken settle the verdict on all of them."""

from math import sqrt

import numpy as np
from scipy.special import betaincinv

from .gate import Decision, corrected_level
from .intervals import change_interval, estimate_change
from .units import Units

FIRST_LOOK = 50
_ERROR_RATE = 0.04  # shared among the looks and the systems
_LAST_LOOK_SHARE = 0.75  # a look at more of the items would save too little


def plan_looks(units: Units, inputs: np.ndarray, scenarios: np.ndarray, seed: int = 0) -> list[np.ndarray]:
    """For each look, which items it holds. Each holds those of the look before, and about as many again.

    Units are drawn whole, and each scenario gives them in proportion to its weight in the mean. Scenarios that have
    the same inputs give them in the same order.
    """
    rng, of_input = np.random.default_rng(seed), np.unique(inputs, return_inverse=True)[1]
    draws = rng.random(len(inputs))[of_input][units.first]
    has_equal_weights, turns = len(np.unique(units.strata)) > 1, np.zeros(len(draws))
    for scenario in np.unique(scenarios):
        among = scenarios[units.first] == scenario
        ranks = draws[among].argsort().argsort()
        turns[among] = ranks if has_equal_weights else (ranks + rng.random()) / max(len(ranks), 1)
    looks, size, ordered = [], FIRST_LOOK, np.sort(turns)
    while size <= len(turns) and (taken := turns <= ordered[size - 1]).mean() <= _LAST_LOOK_SHARE:
        looks.append(units.for_items(taken))
        size = 2 * int(taken.sum())
    return looks


def look_level(n_looks: int, n_systems: int) -> float:
    return 1 - _ERROR_RATE / (n_looks * max(n_systems, 1))


def decide_early(
    units: Units, differences: np.ndarray, is_asked: np.ndarray, span: float, tolerance: float, level: float
) -> Decision:
    """What `decide` would say of all the items, or inconclusive if that is open. A difference not asked for is NaN.

    The whole interval must lie on one side of the tolerance. So must the range in which the mean of all the items may
    yet fall, with room for the interval that the full run will put around that mean.
    """
    estimate = estimate_change(*units.sample(differences))
    change, (low, high) = estimate.value, change_interval(estimate, span, level)
    strata = np.unique(units.strata, return_inverse=True)[1]
    sizes, taken = np.bincount(strata), np.bincount(strata, is_asked[units.first])
    share = float((1 / sizes).sum() / (1 / np.maximum(taken, 1)).sum())  # the full run's variance over this one's
    least, most = (change + (end - change) * sqrt(1 - share) for end in (low, high))
    plain = change_interval(estimate, span, corrected_level(1))
    below, above = (abs(end - change) * sqrt(share) for end in plain)
    if high < -tolerance and most + above < 0:
        return Decision("fail", change, low, high)
    return Decision("pass" if min(low, least - below) >= -tolerance else "inconclusive", change, low, high)


def bound_share(units: Units, is_found: np.ndarray, is_asked: np.ndarray, level: float) -> tuple[float, float]:
    """Clopper-Pearson bounds on the share of all the items that are like those found among the asked ones.

    A unit stands for as many items as its stratum left out, and unequal weights make the sample count as smaller.
    """
    strata = units.for_items(np.unique(units.strata, return_inverse=True)[1])
    weights = is_asked * (np.bincount(strata) / np.maximum(np.bincount(strata, is_asked), 1))[strata]
    of_units = np.bincount(units.for_items(np.arange(len(units.first))), weights)
    if not weights.any():
        return 0.0, 1.0
    n, tail = of_units.sum() ** 2 / (of_units**2).sum(), (1 - level) / 2
    found, rest = (n * weights[among].sum() / weights.sum() for among in (is_found, ~is_found))
    low = betaincinv(found, rest + 1, tail) if found else 0
    return float(low), float(betaincinv(found + 1, rest, 1 - tail) if rest else 1)
