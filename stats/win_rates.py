"""Win rates and Bradley-Terry strengths, from comparisons of two systems."""

from dataclasses import dataclass

import numpy as np
import scipy

from .intervals import bounded_mean
from .units import number_groups

_WEAK_PENALTY = 1000  # as scikit-learn's C. It keeps an unbeaten system's strength finite
_LENGTH_SCALE = 20  # penalises length far less than a system, so that wins which either could explain go to length


def find_connected(pairs: np.ndarray, n_systems: int) -> np.ndarray:
    """For each system, the number of the group that a chain of these pairs puts it in."""
    first, second = pairs.reshape(-1, 2).T.astype(int)
    links = scipy.sparse.coo_array((np.ones(len(first)), (first, second)), (n_systems, n_systems))
    return scipy.sparse.csgraph.connected_components(links, False)[1]


def estimate_share(shares: np.ndarray, items: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """The mean of shares from 0 to 1, and its 95% interval over items, which allows a NaN to have been 0 or 1."""

    def estimate(values: np.ndarray) -> tuple[float, ...]:
        is_known = ~np.isnan(values)
        groups = number_groups(items[is_known])
        sizes = np.bincount(groups, weights[is_known])
        means = np.bincount(groups, (values * weights)[is_known]) / sizes
        return bounded_mean(means, np.zeros(len(means)), 0, 1, sizes / sizes.min())

    if np.isnan(shares).all():
        return np.nan, np.nan, np.nan
    value, low, high = estimate(shares)
    if np.isnan(shares).any():
        low = min(low, estimate(np.nan_to_num(shares, nan=0))[1])
        high = max(high, estimate(np.nan_to_num(shares, nan=1))[2])
    return value, low, high


@dataclass(frozen=True)
class Matches:
    """Each row is a comparison of two systems on an item. Systems and items are numbered from 0."""

    n_systems: int
    pairs: np.ndarray  # two columns
    items: np.ndarray
    shares: np.ndarray  # what the first system won: 1, 0, half for a tie, and NaN for no verdict
    weights: np.ndarray
    length_ratios: np.ndarray  # of the first response to the second; NaN unless there are both

    def win_rate(self, system: int, other: int | None = None) -> tuple[float, ...]:
        """With its interval, against one other system or all."""
        among = self.has(system) if other is None else self.has(system) & self.has(other)
        shares = np.where(self.pairs[:, 0] == system, self.shares, 1 - self.shares)
        return estimate_share(shares[among], self.items[among], self.weights[among])

    def has(self, system: int) -> np.ndarray:
        return (self.pairs == system).any(axis=1)

    def find_widening(self, system: int) -> float:
        """How much wider a 95% margin must be to hold for all the systems that it met at once, by Bonferroni."""
        n_rivals = len(np.unique(self.pairs[self.has(system)])) - 1
        return float(scipy.special.ndtri(0.025 / max(n_rivals, 1)) / scipy.special.ndtri(0.025))

    def count_items(self, system: int) -> int:
        """Those on which it has a verdict."""
        return len(np.unique(self.items[self.has(system) & ~np.isnan(self.shares)]))

    def strengths(self) -> np.ndarray:
        """They sum to 1. NaN unless the verdicts connect all systems."""
        is_decided = ~np.isnan(self.shares)
        if find_connected(self.pairs[is_decided], self.n_systems).any():
            return np.full(self.n_systems, np.nan)
        return scipy.special.softmax(self._fit(is_decided, np.zeros(len(self.shares)), _WEAK_PENALTY)[:-1])

    def length_gains(self) -> np.ndarray:
        """For each system, how much of its win rate a Bradley-Terry model with a term for length puts down to that."""
        is_decided = ~np.isnan(self.shares)
        gaps = _LENGTH_SCALE * np.tanh(np.log(self.length_ratios))
        has_lengths = is_decided & ~np.isnan(gaps)
        if not has_lengths.any():
            return np.full(self.n_systems, np.nan)
        gaps = np.nan_to_num(gaps)
        terms = self._fit(has_lengths, gaps, 1)
        leads = terms[self.pairs] @ [1, -1]
        weights = self.weights * is_decided
        gains = weights * (scipy.special.expit(leads + terms[-1] * gaps) - scipy.special.expit(leads))
        sides = self._sides().T
        return (sides @ gains) / np.maximum(abs(sides) @ weights, 1e-12)

    def _sides(self) -> "scipy.sparse.coo_array":
        """A column for each system: 1 where it is first, and -1 where it is second."""
        n = len(self.shares)
        return scipy.sparse.coo_array(
            (np.tile([1.0, -1.0], n), (np.arange(n).repeat(2), self.pairs.ravel())), (n, self.n_systems)
        )

    def _fit(self, among: np.ndarray, gaps: np.ndarray, inverse_penalty: float) -> np.ndarray:
        """A term for each system, and a last one for the gaps. Each comparison is part a win and part a loss."""
        from sklearn.linear_model import LogisticRegression

        rows = np.flatnonzero(among).repeat(2)
        is_win = np.arange(len(rows)) % 2 == 0
        weights = self.weights[rows] * np.where(is_win, self.shares[rows], 1 - self.shares[rows])
        features = scipy.sparse.hstack([self._sides(), gaps[:, None]], format="csr")[rows]  # pyright: ignore[reportIndexIssue]
        model = LogisticRegression(C=inverse_penalty, fit_intercept=False, solver="newton-cholesky", tol=1e-7)
        return model.fit(features, is_win, weights).coef_[0]
