"""Which candidate is best on the labelled sample, and which cannot be told from it."""

import numpy as np

from ...schemas.suite import POOLED
from .comparing import Comparison

MIN_COVERAGE = 0.9
ENOUGH_ITEMS = 30
# For each value of `select`, what the best judge has.
MERITS = {
    "mae": "the lowest MAE",
    "adjusted_mae": "the lowest adjusted MAE",
    "kappa": "the highest kappa",
    "pearson": "the highest Pearson correlation",
    "spearman": "the highest Spearman correlation",
    "order": "the highest order agreement",
}
_FALLBACKS = ("mae", "spearman", "order")


class Ranking:
    """By `select`, or by the next figure that these labels allow: MAE needs one scale, and order needs pairs."""

    def __init__(self, comparison: Comparison, select: str, rubric: str = POOLED) -> None:
        sample = comparison.sample
        self.quoting = []  # left too few texts unquoted, and all candidates are compared on the texts that none quotes
        self.sparse = []  # scored too little of the sample
        for name, table in sample.judges.items():
            unquoted = comparison.without(sample.is_quoted([name])) if name in sample.quoted else comparison
            if sample.count_unquoted_items([name]) < min(ENOUGH_ITEMS, sample.n_items / 2):
                self.quoting.append(name)
            elif unquoted.coverage(table, rubric) < MIN_COVERAGE:
                self.sparse.append(name)
        spreads = {name: comparison.spread(table, rubric) for name, table in sample.judges.items()}
        self.constant = [name for name in spreads if spreads[name] == 0]
        self.passed_over = self.constant if any(spread > 0 for spread in spreads.values()) else []
        left_out = self.quoting + self.sparse + self.passed_over
        self.able = {name: table for name, table in sample.judges.items() if name not in left_out}

        self.tied: list[str] = []  # the best first. It stays empty if nothing can be measured
        self.ranked: list[str] = []  # all that have a figure, in the same order
        self.unrelated = []  # have a slope of 0, so their adjusted MAE is a constant's and does not count
        metrics = [name for name in (select, *_FALLBACKS) if name in MERITS and comparison.can_rank_by(name, rubric)]
        self.metric = metrics[0]
        for metric in metrics if self.able else ():
            self.tied = self._find_tied(comparison, metric, rubric)
            if self.tied:
                self.metric = metric
                break

    def _find_tied(self, comparison: Comparison, metric: str, rubric: str) -> list[str]:
        merits = comparison.merits(metric, self.able, rubric)
        names = [name for name in merits if not np.isnan(merits[name].value)]
        self.unrelated = []
        if metric == "adjusted_mae":
            self.unrelated = [name for name in merits if not comparison.rises_with_labels(self.able[name], rubric)]
            names = [name for name in names if name not in self.unrelated]
            if comparison.is_same_scale(rubric):  # of two equals, the one that needs no adjusting comes first
                raw = comparison.merits("mae", self.able, rubric)
                names.sort(key=lambda name: -round(raw[name].value, 9))
        names.sort(key=lambda name: -round(merits[name].value, 9))
        self.ranked = names
        return [name for name in names if not (merits[names[0]] - merits[name]).is_clearly_positive]
