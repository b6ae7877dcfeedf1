"""Measure how often the 95% interval of a lead from paired labels covers the truth, and how often it finds the lead.

python benchmarks/human_leads.py [--trials 1200]

Two systems answer 300 items in three scenarios. Their scores share each item's difficulty, and a judge sees them with
noise and favours the worse system. People label the same random items for both.
"""

import argparse
from itertools import product

import numpy as np

from saiten.stats.intervals import fit_to_scale
from saiten.stats.ppi import estimate_lead, estimate_weighted, fit_rate

N_ITEMS = 300
LABELLED = (21, 51, 99)
# For each kind of score: the pass mark if it has one, and the share of items on which the two systems answer alike.
KINDS = {"1 to 10": (None, 0), "1 to 10, 90% alike": (None, 0.9), "55% pass": (6, 0), "90% pass": (3.5, 0)}


def draw(rng: np.random.Generator, n: int, mark: float | None, alike: float) -> list[np.ndarray]:
    """People's scores and the judge's, as system by item."""
    quality = 6 + rng.normal(0, 1.7, n) + rng.normal(0, 1, (2, n)) + [[0.5], [0]]
    judged = quality + rng.normal(0, 1, (2, n)) + [[0], [0.3]]
    is_alike = rng.random(n) < alike
    tables = [np.where(is_alike, table[0], table) for table in (quality, judged)]
    return [np.clip(table.round(), 1, 10) if mark is None else 1.0 * (table > mark) for table in tables]


def simulate(mark: float | None, alike: float, n_labelled: int, trials: int) -> np.ndarray:
    """The shares of trials in which the interval covers the lead, finds it, and two separate intervals find it."""
    rng = np.random.default_rng(0)
    truth = np.subtract(*draw(rng, 500_000, mark, alike)[0]).mean()
    strata = np.arange(N_ITEMS) % 3
    weights = np.full(N_ITEMS, 1 / N_ITEMS)
    outcomes = []
    for _ in range(trials):
        human, judged = draw(rng, N_ITEMS, mark, alike)
        human[:, n_labelled:] = np.nan
        _, low, high = estimate_lead(human[0] - human[1], judged[0] - judged[1], strata, weights, 1 if mark else 9)
        alone = [estimate_weighted(*rows, strata, weights) for rows in zip(human, judged, strict=True)]
        first, second = (fit_rate(estimate) if mark else fit_to_scale(estimate, 1, 10) for estimate in alone)
        outcomes.append((low <= truth <= high, low > 0, first[1] > second[2]))
    return np.mean(outcomes, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=1200)
    trials = parser.parse_args().trials
    print("| Scores | Items labelled | Coverage | Leads found | The same, by intervals that do not overlap |")
    for kind, n_labelled in product(KINDS, LABELLED):
        covers, found, found_apart = simulate(*KINDS[kind], n_labelled, trials)
        print(f"| {kind} | {n_labelled} | {covers:.1%} | {found:.0%} | {found_apart:.0%} |")


if __name__ == "__main__":
    main()
