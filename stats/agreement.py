"""How two sets of scores of the same texts agree. A missing score is NaN."""

import numpy as np
import scipy

from .units import number_groups, ratio

DRAWS = 1000
_MIN_ITEMS = 5  # four items that all point one way can still be chance


def _rounded(scores: np.ndarray) -> np.ndarray:
    """Means that differ only by rounding error are ties."""
    return np.round(scores, 9)


def wilson_interval(share: float, error: float, n: float, quantile: float) -> tuple[float, float]:
    """Wilson's interval at the effective sample size. A share that shows no error counts as one of n."""
    size = share * (1 - share) / error**2 if error > 1e-9 and 0 < share < 1 else n
    pull = quantile**2 / size
    centre = share + pull / 2
    margin = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4))
    return min(max((centre - margin) / (1 + pull), 0), share), max(min((centre + margin) / (1 + pull), 1), share)


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties sharing their mean rank."""
    _, inverse, counts = np.unique(_rounded(values), return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[inverse]


def credit_order(truth: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """For each pair, 1 if its sign is people's, 0 if not, and half for a tie. NaN where people saw a tie."""
    return np.where(truth == 0, np.nan, (1 + truth * signs) / 2)


class Pairs:
    """Every pair of texts in one group, such as the responses to one item."""

    def __init__(self, groups: np.ndarray) -> None:
        self.groups = number_groups(groups)
        order = np.argsort(self.groups, kind="stable")
        in_order = self.groups[order]
        steps = range(1, np.bincount(self.groups, minlength=1).max())
        found = [(order[at], order[at + n]) for n in steps for at in np.nonzero(in_order[:-n] == in_order[n:])]
        self.first, self.second = np.hstack([np.empty((2, 0), dtype=int), *found])

    def signs(self, scores: np.ndarray) -> np.ndarray:
        return np.sign(_rounded(scores[self.first] - scores[self.second]))

    def credits(self, scores: np.ndarray, human: np.ndarray) -> np.ndarray:
        return credit_order(self.signs(human), self.signs(scores))

    def kendall_w(self, first: np.ndarray, second: np.ndarray) -> float:
        """The mean over groups, with the tie correction. A group with a missing score or a constant side is skipped."""
        a, b = map(self._centred_ranks, (first, second))
        joint, spread_a, spread_b = (np.bincount(self.groups, values**2) for values in (a + b, a, b))
        counts = (spread_a > 0) & (spread_b > 0)  # false for NaN
        return float((joint[counts] / (2 * (spread_a + spread_b)[counts])).mean()) if counts.any() else np.nan

    def _centred_ranks(self, scores: np.ndarray) -> np.ndarray:
        signs = self.signs(scores)
        n = len(scores)
        return (np.bincount(self.first, signs, n) - np.bincount(self.second, signs, n)) / 2


class Draws:
    """A statistic and its value on each resample. Subtracting two from one Bootstrap gives a paired difference."""

    def __init__(self, values: np.ndarray, n_items: int) -> None:
        self._values = values
        self.value = float(values[0])
        self.n_items = n_items

    def __sub__(self, other: "Draws | float") -> "Draws":
        if isinstance(other, Draws):
            return Draws(self._values - other._values, min(self.n_items, other.n_items))
        return Draws(self._values - other, self.n_items)

    def __neg__(self) -> "Draws":
        return Draws(-self._values, self.n_items)

    def interval(self) -> tuple[float, float]:
        """95%, from the bootstrap's standard error and Student's t: percentiles are too narrow with few items."""
        drawn = self._values[1:][~np.isnan(self._values[1:])]
        n = self.n_items
        if n < _MIN_ITEMS or len(drawn) < 2:
            return np.nan, np.nan
        margin = float(drawn.std() * np.sqrt(n / (n - 1)) * scipy.special.stdtrit(n - 1, 0.975))
        return self.value - margin, self.value + margin

    def share_interval(self) -> tuple[float, float]:
        """The same for a share: Wilson's interval, at the sample size that would give the bootstrap's error."""
        low, high = self.interval()
        if np.isnan(low):
            return np.nan, np.nan
        quantile = float(scipy.special.stdtrit(self.n_items - 1, 0.975))
        return wilson_interval(self.value, (high - low) / 2 / quantile, self.n_items, quantile)

    @property
    def is_clearly_positive(self) -> bool:
        return self.interval()[0] > 1e-9


class Bootstrap:
    """Seeded resamples of the items. Each method takes values, and for each value the number of its item."""

    def __init__(self, n_items: int) -> None:
        self._n = max(n_items, 1)
        drawn = np.random.default_rng(0).multinomial(self._n, np.full(self._n, 1 / self._n), DRAWS)
        self._weights = np.vstack([np.ones(self._n), drawn])

    def sums(self, items: np.ndarray, *columns: np.ndarray) -> np.ndarray:
        """Each column's sum in the sample, and then in each resample."""
        by_item = np.array([np.bincount(items, column, self._n) for column in columns])
        return np.einsum("ci,di->cd", by_item, self._weights)  # BLAS's threads cost more than a product this small

    def mean(self, values: np.ndarray, items: np.ndarray) -> Draws:
        is_present = ~np.isnan(values)
        values = values[is_present]
        items = items[is_present]
        return Draws(ratio(*self.sums(items, values, np.ones(len(values)))), len(np.unique(items)))

    def correlation(self, first: np.ndarray, second: np.ndarray, items: np.ndarray, *, of_ranks: bool = False) -> Draws:
        """Pearson's, or Spearman's. The ranks are those of the whole sample in every resample."""
        is_present = ~np.isnan(first + second)
        items = items[is_present]
        a, b = (ranks(side[is_present]) if of_ranks else side[is_present] for side in (first, second))
        a, b = (_rounded(side - side.mean()) if len(side) else side for side in (a, b))
        n, *sums = self.sums(items, np.ones(len(a)), a, b, a * a, b * b, a * b)
        mean_a, mean_b, aa, bb, ab = (ratio(total, n) for total in sums)
        variances = np.maximum(aa - mean_a**2, 0), np.maximum(bb - mean_b**2, 0)
        spread = np.where(np.minimum(*variances) > 1e-12, np.sqrt(np.multiply(*variances)), 0)
        return Draws(np.clip(ratio(ab - mean_a * mean_b, spread), -1, 1), len(np.unique(items)))
