"""How often the 95% interval of a win rate holds the true rate."""

import numpy as np
from scipy.special import expit

from saiten.stats.win_rates import estimate_share

N_RUNS = 1000


def draw(rng: np.random.Generator, n_items: int, lead: float, most_votes: int, ties: float) -> tuple[np.ndarray, ...]:
    """An item favours one side in all its comparisons, of which it has from 1 to `most_votes`."""
    items = np.arange(n_items).repeat(rng.integers(1, most_votes + 1, n_items))
    chances = expit(lead + rng.normal(0, 1.5, n_items))[items]
    shares = np.where(rng.random(len(items)) < ties, 0.5, rng.random(len(items)) < chances)
    return shares, items, np.ones(len(items))


def measure_coverage(n_items: int, *design: float) -> float:
    rng = np.random.default_rng(0)
    truth = draw(rng, 200_000, *design)[0].mean()
    intervals = [estimate_share(*draw(rng, n_items, *design))[1:] for _ in range(N_RUNS)]
    return float(np.mean([low <= truth <= high for low, high in intervals]))


def main() -> None:
    designs = [(lead, votes, ties) for lead in (0, 1.5, 3) for votes, ties in ((1, 0), (1, 0.3), (20, 0.3))]
    for n_items in (5, 13, 50, 200):
        covered = [measure_coverage(n_items, *design) for design in designs]
        print(f"{n_items} items: mean {np.mean(covered):.1%}, lowest {min(covered):.1%}", np.round(covered, 3))


if __name__ == "__main__":
    main()
