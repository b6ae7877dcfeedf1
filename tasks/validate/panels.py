"""The best few judges as a panel, and how well a panel that is chosen in that way does on other labels."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ...stats.overall import mean_of_present
from .agreement import Agreement, Figures, Predictor
from .comparing import Comparison
from .ranking import Ranking

PANEL_METRIC = "adjusted_mae"
_FOLDS = 5
_SIZES = (1, 2, 3)
_FIGURES = ("adjusted_mae", "kappa", "order_agreement", "order_low", "order_high")


class Panels:
    """Panels of any size, from the candidates in `members`."""

    def __init__(self, agreement: Agreement, members: list[str]) -> None:
        self._agreement = agreement
        self._sample = agreement.sample
        self._members = members
        self._mean_of = cache(lambda names: self._sample.mean_of(sorted(names)))
        self._ranked = self._rank(agreement.comparison)
        folds = self._sample.items % _FOLDS
        held_out = [folds == fold for fold in np.unique(folds)] if len(members) > 1 else []
        self._folds = [(rows, self._rank(agreement.comparison.without(rows))) for rows in held_out]

    def choose(self, size: int | None) -> list[str]:
        """In the order of the project file."""
        return sorted(self._ranked[:size], key=self._members.index)

    def held_out_table(self, size: int) -> np.ndarray:
        """Each item's scores from the panel that the other items choose, moved to the chosen panel's harshness."""
        chosen = self._mean_of(frozenset(self._ranked[:size]))
        table = chosen.copy()
        for rows, ranked in self._folds:
            scores = self._mean_of(frozenset(ranked[:size]))
            shifts = np.nan_to_num(mean_of_present(chosen - scores))
            shifts[list(self._sample.pass_fail_columns)] = 0
            table[rows] = scores[rows] + shifts
        return table

    def list_rows(self, chosen_size: int) -> Iterator[Figures]:
        """Of `judge_panels`. There are none without labels and a choice of judges."""
        sizes = {min(size, len(self._members)) for size in (*_SIZES, chosen_size, len(self._members))}
        for size in sorted(sizes) if self._folds else ():
            judges = self.choose(size)
            figures = self._agreement.row(Predictor("panel", "panel", self.held_out_table(size)))
            cost = self._sample.cost_of(judges)
            row = {
                "size": size,
                "judges": ", ".join(judges),
                "cost_per_text_usd": cost and cost / len(self._sample.cases),
            }
            yield row | {name: figures.get(name) for name in _FIGURES}

    def _rank(self, comparison: Comparison) -> list[str]:
        """The best first. Those that have no figure follow, and last those that cannot tell good from bad."""
        ranking = Ranking(comparison, PANEL_METRIC)
        others = sorted(self._members, key=lambda name: name in ranking.unrelated + ranking.passed_over)
        return [name for name in dict.fromkeys(ranking.ranked + others) if name in self._members]
