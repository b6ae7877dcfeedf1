"""Calibrating judges' scores to human labels, and out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

FOLDS = 5
_KNOTS = 37  # quarter points on a scale of 1 to 10
_MEAN_SHARE = 0.65  # of the model with squared loss
_RAW_SHARE = 0.05  # so that responses which the trees cannot tell apart keep their order


@dataclass(frozen=True)
class Cells:
    """The calibration's features, with a row for each response and rubric. Length and system are left out."""

    raw: np.ndarray  # the mean of the judges
    level: np.ndarray  # the mean of `raw` over the response's rubrics
    judges: np.ndarray  # a column for each judge, with `raw` where that judge gave nothing
    scenario: np.ndarray
    rubric: np.ndarray
    language: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


class Calibration:
    """A blend of two boosted models, both monotone in the judges' scores.

    The one with absolute loss has the lower error, and the one with squared loss orders responses better.
    """

    def __init__(self, features: Cells, human: np.ndarray, lowest: float, highest: float) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor as Boosting

        self._known = features
        self._lowest = lowest
        self._highest = highest
        self._leaf = int(np.clip(len(human) // 15, 2, 20))
        self._offset = float(np.median(human - features.raw))
        self._names = [_commonest(names) for names in (features.scenario, features.rubric, features.language)]
        shared: dict[str, Any] = {"max_iter": 40, "learning_rate": 0.15, "min_samples_leaf": self._leaf}
        shared |= {"categorical_features": [0, 1, 2], "early_stopping": False, "random_state": 0}
        monotonic = [0, 0, 0, *[1] * (2 + features.judges.shape[1])]
        categories = self._categories(features)
        with _one_thread():
            self._median = Boosting(loss="absolute_error", **shared).fit(
                np.column_stack([categories, features.raw]), human
            )
            self._mean = Boosting(monotonic_cst=monotonic, max_features=0.6, **shared)
            self._mean.fit(np.column_stack([categories, features.raw, features.level, features.judges]), human)
        self._curves: dict[tuple[float, ...], np.ndarray] = {}

    def predict(self, features: Cells) -> np.ndarray:
        """A scenario or a rubric with no labels keeps its raw scores."""
        scores = features.raw.copy()
        is_covered = np.isin(features.scenario, self._known.scenario) & np.isin(features.rubric, self._known.rubric)
        if is_covered.any():
            features = features[is_covered]
            categories = self._categories(features)
            with _one_thread():
                mean = self._mean.predict(np.column_stack([categories, features.raw, features.level, features.judges]))
                trees = _MEAN_SHARE * mean + (1 - _MEAN_SHARE) * self._predict_median(categories, features.raw)
            fitted = (1 - _RAW_SHARE) * trees + _RAW_SHARE * (features.raw + self._offset)
            scores[is_covered] = self._limit_extrapolation(features, fitted)
        return np.clip(scores, self._lowest, self._highest)

    def _categories(self, features: Cells) -> np.ndarray:
        """Scenario, rubric and language as numbers. Those with the fewest labels, or none, share one."""
        columns = zip((features.scenario, features.rubric, features.language), self._names, strict=True)
        numbers = [np.where(np.isin(own, known), np.searchsorted(known, own), 255) for own, known in columns]
        return np.column_stack(numbers).astype(float)

    def _predict_median(self, categories: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Boosting breaks a monotone constraint under absolute loss, so each curve gets an isotonic fit."""
        from scipy.optimize import isotonic_regression

        knots = np.linspace(self._lowest, self._highest, _KNOTS)
        distinct, inverse = np.unique(categories, axis=0, return_inverse=True)
        new = [category for category in map(tuple, distinct) if category not in self._curves]
        if new:
            grid = np.column_stack([np.repeat(new, _KNOTS, axis=0), np.tile(knots, len(new))])
            curves = self._median.predict(grid).reshape(len(new), _KNOTS)
            self._curves |= {
                category: isotonic_regression(curve).x for category, curve in zip(new, curves, strict=True)
            }
        scores = np.empty(len(raw))
        for number, category in enumerate(map(tuple, distinct)):
            scores[inverse == number] = np.interp(raw[inverse == number], knots, self._curves[category])
        return scores

    def _limit_extrapolation(self, features: Cells, fitted: np.ndarray) -> np.ndarray:
        """Beyond the labelled range, move back to the raw score: trees never predict past the labels they saw."""
        for sign, end in ((1, self._lowest), (-1, self._highest)):
            coverage = np.minimum(*(self._coverage(features, feature, sign, end) for feature in ("raw", "level"))) ** 2
            fitted = coverage * fitted + (1 - coverage) * sign * np.minimum(sign * fitted, sign * features.raw)
        return fitted

    def _coverage(self, features: Cells, feature: str, sign: int, end: float) -> np.ndarray:
        """1 as far as the scenario's labels reach towards one end of the scale, falling to 0 at that end."""
        known, own = (sign * (getattr(cells, feature) - end) for cells in (self._known, features))
        reach = np.full(len(own), np.sort(known)[: self._leaf][-1])  # a full leaf of labels
        for name in np.unique(features.scenario):
            among = features.scenario == name
            reach[among] = reach[among].clip(known[self._known.scenario == name].min())
        return np.divide(own, reach, out=np.ones(len(own)), where=reach > 1e-9).clip(0, 1)


def _commonest(names: np.ndarray) -> np.ndarray:
    """In sorted order. The trees take 255 categories, of which one is for all other names."""
    distinct, counts = np.unique(names, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:254]])


def _one_thread() -> Any:
    """These fits are small, and on a busy machine OpenMP's waiting threads make them many times slower."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "openmp")


def out_of_fold(items: np.ndarray, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """For each row, what `predict(known rows, unseen rows)` gives it when its whole item is unseen."""
    distinct, numbers = np.unique(items, return_inverse=True)
    folds = (np.random.default_rng(0).permutation(len(distinct)) % FOLDS)[numbers]
    predictions = np.full(len(items), np.nan)
    for fold in np.unique(folds) if len(distinct) > 1 else ():
        predictions[folds == fold] = predict(folds != fold, folds == fold)
    return predictions


def constant_out_of_fold(human: np.ndarray, groups: np.ndarray, items: np.ndarray) -> np.ndarray:
    """The baseline that ignores the response: the median label of each group, or of all where the group has none."""

    def predict(known: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        medians = {group: np.median(human[known & (groups == group)]) for group in np.unique(groups[known])}
        of_all = np.median(human[known])
        return np.array([medians.get(group, of_all) for group in groups[unseen]])

    return out_of_fold(items, predict)
