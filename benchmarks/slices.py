"""Measure the false alarms and the power of the tests within slices, by seeded simulation.

python benchmarks/slices.py [--trials 100]

Scores are passes and fails, and the tolerance is the default. An alarm in any slice counts.
"""

import argparse
from collections.abc import Sequence
from functools import partial

import numpy as np

from saiten.stats.drift import Night, borrow_night_variances, compare_nights, find_upper_end
from saiten.stats.gate import TOLERANCE_SHARE, are_apart, corrected_level, is_regression, show_drop
from saiten.stats.intervals import estimate_mean


def draw(rng: np.random.Generator, rate: float, n: int) -> Night:
    return Night((rng.random(n) < rate).astype(float), np.zeros(n, int))


def stands_out(rng: np.random.Generator, n_slices: int, n: int) -> bool:
    scores, strata, _ = draw(rng, 0.8, n_slices * n)
    means = scores.reshape(n_slices, n).mean(axis=1)
    for extreme in (means.argmin(), means.argmax()):  # the slices are of one size, so no other can stand out first
        among = np.arange(len(scores)) // n == extreme
        own, rest = (estimate_mean(scores[part], strata[part]) for part in (among, ~among))
        if are_apart(own, rest, corrected_level(n_slices), (0, 1)):
            return True
    return False


def gate_alarms(rng: np.random.Generator, n_slices: int, n: int, first_rate: float = 0.9) -> bool:
    """Every response is drawn again. Only the first slice's rate may change."""
    for rate in [first_rate] + [0.9] * (n_slices - 1):
        differences = draw(rng, rate, n).values - draw(rng, 0.9, n).values
        if show_drop(differences, np.zeros(n), 1, TOLERANCE_SHARE, corrected_level(n_slices)) is not None:
            return True
    return False


def drift_alarms(
    rng: np.random.Generator, n_slices: int, n: int, rates: Sequence[float] = (0.9,) * 5, spread: float = 0
) -> bool:
    """On the last night. `rates` are the first slice's, and each slice's nights differ by `spread`."""
    levels = np.array([rates] + [[0.9] * len(rates)] * (n_slices - 1))
    slices = [[draw(rng, rate + rng.normal(0, spread), n) for rate in row] for row in levels]
    variances = borrow_night_variances([nights[:-1] for nights in slices], 1)
    for (*window, tonight), variance in zip(slices, variances, strict=True):
        if tonight.mean() >= np.mean([night.mean() for night in window]) - TOLERANCE_SHARE:
            continue  # only to save time
        compare = partial(compare_nights, reference=window, window=window, span=1, night_variance=variance)
        change = compare(tonight)
        assert change
        high = find_upper_end(change, tonight, compare, TOLERANCE_SHARE, n_slices)
        if is_regression(change.difference.value, high, TOLERANCE_SHARE):
            return True
    return False


SUDDEN = (0.9, 0.9, 0.9, 0.9, 0.49)
GRADUAL = (0.9, 0.8, 0.7, 0.6, 0.49)
CASES = {
    "summary, no difference, 50 slices of 40": partial(stands_out, n_slices=50, n=40),
    "gate, no change, 50 slices of 40": partial(gate_alarms, n_slices=50, n=40),
    "gate, one of them falls to 49%": partial(gate_alarms, n_slices=50, n=40, first_rate=0.49),
    "drift, no change, 50 slices of 40": partial(drift_alarms, n_slices=50, n=40),
    "the same, slices of 200, nights differ by 3 points": partial(drift_alarms, n_slices=50, n=200, spread=0.03),
    "the same, 3 slices of 500, by 5 points": partial(drift_alarms, n_slices=3, n=500, spread=0.05),
    "drift, one of 50 slices of 50 falls at once": partial(drift_alarms, n_slices=50, n=50, rates=SUDDEN),
    "drift, one of 3 slices of 50 falls at once": partial(drift_alarms, n_slices=3, n=50, rates=SUDDEN),
    "the same, over five nights": partial(drift_alarms, n_slices=3, n=50, rates=GRADUAL),
    "the same, slices of 100": partial(drift_alarms, n_slices=3, n=100, rates=GRADUAL),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    for name, alarms in CASES.items():
        rng = np.random.default_rng(0)
        print(f"{name:52}{np.mean([alarms(rng) for _ in range(trials)]):7.1%}", flush=True)


if __name__ == "__main__":
    main()
