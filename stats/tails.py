"""How far a mean may be off in ways that its standard error does not show: skew, and values not yet seen."""

from dataclasses import dataclass

import numpy as np
import scipy


@dataclass(frozen=True)
class Tails:
    """Of the sample behind an estimate, which is the sum of `weights * means` over its strata."""

    weights: np.ndarray
    means: np.ndarray
    sizes: np.ndarray  # by `effective_size`
    least: float  # a typical low value, by `typical_size`
    most: float
    n_unusual: float  # the values that differ from the usual one
    skew: float  # the estimate's third cumulant over its variance
    item_weight: float  # the largest that one item has

    def limits(self, lowest: float, highest: float) -> tuple[float, float]:
        """Where an unseen value is taken to lie: a typical low and high value, moved toward the ends of the scale.

        The fewer unusual values there are, the less they say about the next: after m, it is the largest one time in
        m + 1.
        """
        share = 1 / (self.n_unusual + 1)
        return self.least - share * max(self.least - lowest, 0), self.most + share * max(highest - self.most, 0)

    def margins(self, error: float, level: float, lowest: float, highest: float) -> tuple[float, float]:
        """The least that an interval must reach below the estimate, and above it."""
        below, above = self.unseen_margins(level, lowest, highest)
        return (
            max(self._skewed_margin(error, level, -self.skew), below),
            max(self._skewed_margin(error, level, self.skew), above),
        )

    def unseen_margins(self, level: float, lowest: float, highest: float) -> tuple[float, float]:
        least, most = self.limits(lowest, highest)
        down = self.weights * (self.means - least)
        up = self.weights * (most - self.means)
        # A stratum that is subtracted lowers the estimate when it rises.
        return self._unseen_margin(np.maximum(down, -up), level), self._unseen_margin(np.maximum(up, -down), level)

    def _skewed_margin(self, error: float, level: float, skew: float) -> float:
        """A score interval, whose variance changes with the mean. For one stratum of 0s and 1s it is Wilson's."""
        square = float(scipy.special.ndtri((1 + level) / 2)) ** 2
        pull = 1 + square * float((self.weights**2 / self.sizes).sum() / np.abs(self.weights).sum() ** 2)
        return float(square * skew / 2 + np.sqrt((square * skew / 2) ** 2 + pull * square * error**2)) / pull

    def _unseen_margin(self, distances: np.ndarray, level: float) -> float:
        """The rule of three, in the strata where it matters most: n values can all miss a share of about 3/n.

        `distances` are how far the estimate would move if all of a stratum lay at the limit.
        """
        order = np.argsort(-distances / self.sizes)[: np.count_nonzero(distances > 1e-12)]
        distances = distances[order]
        sizes = self.sizes[order]
        together = distances.cumsum()
        effective_sizes = together**2 / (distances**2 / sizes).cumsum()
        return float((together * (1 - (1 - level) ** (1 / effective_sizes))).max(initial=0))


def effective_size(counts: np.ndarray) -> float:
    """How many values of equal weight would give as exact a mean as values with these weights do (Kish, 1965)."""
    return float(counts.sum() ** 2 / (counts**2).sum())


def measure_tails(
    groups: list[np.ndarray], weights: np.ndarray | None = None, counts: list[np.ndarray] | None = None
) -> Tails:
    """Without `weights`, the groups weigh the same. Without `counts`, so do the values in each group."""
    weights = np.full(len(groups), 1 / len(groups)) if weights is None else weights
    counts = counts or [np.ones(len(group)) for group in groups]
    sizes = np.array([effective_size(group) for group in counts])
    values = np.concatenate(groups)
    within = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    frequencies = np.concatenate([group * size / group.sum() for group, size in zip(counts, sizes, strict=True)])
    means = np.bincount(within, frequencies * values) / sizes
    effects = (values - means[within]) * (weights / sizes)[within]
    squares = frequencies * effects**2  # no `@` here: waking its threads takes far longer than these sums
    variance = float(squares.sum())
    skew = float((squares * effects).sum()) / variance if variance > 1e-20 else 0.0
    n_unusual = len(values) - int(np.unique(values.round(9), return_counts=True)[1].max())
    centre = float(np.average(values, weights=frequencies))
    least, most = (centre + side * typical_size(np.maximum(side * (values - centre), 0)) for side in (-1, 1))
    return Tails(weights, means, sizes, least, most, n_unusual, skew, float((np.abs(weights) / sizes).max()))


def typical_size(distances: np.ndarray) -> float:
    """Their mean, weighted by what each adds to the variance. If all that are not 0 are equal, it is that one."""
    squares = distances**2
    return float((squares * distances).sum() / squares.sum()) if squares.any() else 0.0
