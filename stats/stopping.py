"""Stopping a gate early: which items to take first, and when those taken settle the verdict on all of them."""

from math import sqrt

import numpy as np
import scipy

from .gate import LEVEL, Decision, corrected_level, gate_interval
from .intervals import estimate_change, estimate_mean
from .tails import effective_size
from .units import Units, number_groups

FIRST_LOOK = 50
_ERROR_RATE = 0.04  # shared among the looks, and for a fail among the systems too
_LAST_LOOK_SHARE = 0.75  # a look at more of the items would save too little
_FEWEST_ASKED = 3  # of a scenario's units
_FEWEST_TO_DROP = 6  # a scenario with fewer units can show no drop of its own


def plan_looks(units: Units, inputs: np.ndarray, scenarios: np.ndarray) -> list[np.ndarray]:
    """For each look, which items it holds. Each holds those of the look before, and about as many again.

    Units are drawn whole, and each scenario gives them in proportion to its weight in the mean. Scenarios that have
    the same inputs give them in the same order.
    """
    rng = np.random.default_rng(0)
    of_input = number_groups(inputs)
    draws = rng.random(len(inputs))[of_input][units.first]
    has_equal_weights = len(np.unique(units.strata)) > 1
    turns = np.zeros(len(draws))
    for scenario in np.unique(scenarios):
        among = scenarios[units.first] == scenario
        ranks = draws[among].argsort().argsort()
        turns[among] = ranks if has_equal_weights else (ranks + rng.random()) / max(len(ranks), 1)
    looks = []
    size = FIRST_LOOK
    ordered = np.sort(turns)
    while size <= len(turns) and (taken := turns <= ordered[size - 1]).mean() <= _LAST_LOOK_SHARE:
        looks.append(units.for_items(taken))
        size = 2 * int(taken.sum())
    return looks


def look_level(n_looks: int, n_systems: int) -> float:
    return 1 - _ERROR_RATE / (n_looks * max(n_systems, 1))


def decide_early(
    units: Units,
    differences: np.ndarray,
    is_asked: np.ndarray,
    span: float,
    tolerance: float,
    n_looks: int,
    n_systems: int = 1,
) -> Decision:
    """What `decide` would say of all the items, or inconclusive if that is open. A difference not asked for is NaN.

    The whole interval must lie on one side of the tolerance. So must the range in which the mean of all the items may
    yet fall, with room for the interval that the full run will put around that mean.
    """
    estimate = estimate_change(*units.clustered(differences))
    change = estimate.value
    low, high = gate_interval(estimate, span, tolerance, look_level(n_looks, 1), look_level(n_looks, n_systems))
    full = _weigh(units, np.ones(len(is_asked), dtype=bool))
    taken = _weigh(units, is_asked)
    # Both are relative to this sample's error. A large cluster that is still to come makes them large.
    full_error, distance = (np.linalg.norm(weights) / np.linalg.norm(taken) for weights in (full, full - taken))
    least, most = (change + (end - change) * distance for end in (low, high))
    plain = gate_interval(estimate, span, tolerance, LEVEL, corrected_level(n_systems))
    below, above = (abs(end - change) * full_error for end in plain)
    if high < -tolerance and most + above < 0:
        return Decision("fail", change, low, high)
    return Decision("pass" if min(low, least - below) >= -tolerance else "inconclusive", change, low, high)


def _weigh(units: Units, is_asked: np.ndarray) -> np.ndarray:
    """Each unit's share of the asked items of its stratum."""
    counts = units.sums(is_asked)
    strata = number_groups(units.strata)
    return counts / np.maximum(np.bincount(strata, counts), 1)[strata]


def may_scenario_drop(
    inputs: np.ndarray, scenarios: np.ndarray, differences: np.ndarray, is_asked: np.ndarray, tolerance: float
) -> bool:
    """Whether a sample has seen too little of some scenario, or points to a drop in it that the full run would name."""
    for scenario in np.unique(scenarios):
        among = scenarios == scenario
        n_all = len(np.unique(inputs[among]))
        n_asked = len(np.unique(inputs[among & is_asked]))
        if n_all < _FEWEST_TO_DROP:
            continue
        change = estimate_mean(*Units(inputs[among], scenarios[among]).clustered(differences[among]))
        if n_asked < _FEWEST_ASKED or change.value + 2 * change.error * sqrt(n_asked / n_all) < -tolerance:
            return True
    return False


def bound_share(units: Units, found: np.ndarray, is_asked: np.ndarray, level: float) -> tuple[float, float]:
    """Clopper-Pearson bounds on the share of all the items that are like those found among the asked ones.

    `found` has a share of each item's trials.
    A unit stands for as many items as its stratum left out, and unequal weights make the sample count as smaller.
    """
    strata = units.for_items(number_groups(units.strata))
    weights = is_asked * (np.bincount(strata) / np.maximum(np.bincount(strata, is_asked), 1))[strata]
    if not weights.any():
        return 0.0, 1.0
    n = effective_size(units.sums(weights))
    tail = (1 - level) / 2
    n_found, n_rest = (n * np.average(shares, weights=weights) for shares in (found, 1 - found))
    low = scipy.special.betaincinv(n_found, n_rest + 1, tail) if n_found else 0
    return float(low), float(scipy.special.betaincinv(n_found + 1, n_rest, 1 - tail) if n_rest else 1)
