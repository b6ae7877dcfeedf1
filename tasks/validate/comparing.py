"""Setting tables of scores against people's, on the labelled sample."""

import numpy as np

from ...schemas.suite import OVERALL, POOLED
from ...stats.adjustment import adjust_out_of_fold, fit_slope
from ...stats.agreement import Draws, Pairs
from ...stats.overall import mean_of_present
from ...stats.verdicts import Confusion
from ...stats.votes import Votes
from ..judge.score_grid import Grid
from .sample import Sample


class Comparison:
    """People's table, ready for others with the same rows. A `rubric` is a code, all or overall."""

    def __init__(
        self,
        sample: Sample,
        human: np.ndarray,
        items: np.ndarray,
        groups: np.ndarray,
        votes: Votes | None = None,
        grids: tuple[Grid, Grid] | None = None,
    ) -> None:
        """Texts are ranked within `groups`, and resampled by `items`. `grids` has the others' scales, then people's."""
        self.sample = sample
        self.human = human
        self._items = items
        self._pairs = Pairs(groups)
        self._votes = votes or Votes.of([])
        self._grids = grids or (sample.grid, sample.label_grid)
        self._overall = sample.grid.columns[OVERALL]
        self._rated = [at for at in sample.judged_columns if not np.isnan(human[:, at]).all()]

    def columns(self, rubric: str, *tables: np.ndarray) -> list[int]:
        """`all` is the cells of every rubric but the checks, or the overall scores where one side has nothing else."""
        judged = self.sample.judged_columns
        if rubric == POOLED and self._rated and not any(np.isnan(table[:, judged]).all() for table in tables):
            return self._rated
        return [self._overall if rubric == POOLED else self.sample.grid.columns[rubric]]

    def cells(self, table: np.ndarray, rubric: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The table's scores, people's, and the numbers of their rubrics and items, on the cells that both scored.

        Rubrics with different scales are first put on the scale of the overall score.
        """
        columns = self.columns(rubric, table)
        sides = [table[:, columns], self.human[:, columns]]
        if any(len({(grid.scales[at].min, grid.scales[at].max) for at in columns}) > 1 for grid in self._grids):
            for side, grid in enumerate(self._grids):
                sides[side] = grid.rule.shifts[columns] + grid.rule.slopes[columns] * sides[side]
        judged, human = sides
        rows, rubrics = np.nonzero(~np.isnan(judged + human))
        return judged[rows, rubrics], human[rows, rubrics], rubrics, self._items[rows]

    def confusion(self, table: np.ndarray, rubric: str = POOLED) -> Confusion | None:
        """On the rubrics that pass or fail, if there are any."""
        columns = [at for at in self.columns(rubric, table) if at in self.sample.pass_fail_columns]
        if not columns:
            return None
        items = np.repeat(self._items, len(columns))
        return Confusion(table[:, columns].ravel(), self.human[:, columns].ravel(), items, self.sample.bootstrap)

    def credits(self, table: np.ndarray, rubric: str = POOLED) -> tuple[np.ndarray, np.ndarray]:
        """The credit for each pair that people ordered, and its item. Their preference replaces their two scores."""
        (column,) = self.columns(OVERALL if rubric == POOLED else rubric)
        pairs = self._pairs
        votes = self.votes_on(rubric)
        n_rows = len(self.human)
        voted_pairs = (votes.first * n_rows + votes.second)[votes.columns == column]
        is_scored = ~np.isin(pairs.first * n_rows + pairs.second, voted_pairs)
        credits = np.hstack([pairs.credits(table[:, column], self.human[:, column])[is_scored], votes.credits(table)])
        return credits, self._items[np.hstack([pairs.first[is_scored], votes.first])]

    def votes_on(self, rubric: str) -> Votes:
        return self._votes if rubric == POOLED else self._votes[self._votes.columns == self.columns(rubric)[0]]

    def measure(self, metric: str, table: np.ndarray, rubric: str = POOLED) -> Draws:
        """`metric` is bias or a value of `select`. The order of `all` is that of the overall scores."""
        if metric == "order":
            return self.sample.bootstrap.mean(*self.credits(table, rubric))
        if metric == "kappa":
            confusion = self.confusion(table, rubric)
            return confusion.kappa if confusion else self.sample.bootstrap.mean(np.empty(0), self._items[:0])
        scores, human, rubrics, items = self.cells(table, rubric)
        if metric in ("pearson", "spearman"):
            return self.sample.bootstrap.correlation(scores, human, items, of_ranks=metric == "spearman")
        if metric == "adjusted_mae":
            scores = adjust_out_of_fold(scores, human, rubrics, items)
        return self.sample.bootstrap.mean(scores - human if metric == "bias" else np.abs(scores - human), items)

    def rises_with_labels(self, table: np.ndarray, rubric: str = POOLED) -> bool:
        return fit_slope(*self.cells(table, rubric)) > 0

    def kendall_w(self, table: np.ndarray, rubric: str) -> float:
        values = [self._pairs.kendall_w(table[:, at], self.human[:, at]) for at in self.columns(rubric, table)]
        return float(mean_of_present(np.array(values)))

    def is_same_scale(self, rubric: str = POOLED) -> bool:
        """A rubric with a scale of its own is labelled on it, whatever `label_scale` says."""
        if self.sample.is_same_scale or rubric == POOLED:
            return self.sample.is_same_scale
        own, theirs = (grid.scales[grid.columns[rubric]] for grid in self._grids)
        return own == theirs

    def can_rank_by(self, metric: str, rubric: str = POOLED) -> bool:
        """Against labels that all pass, or all fail, every judge has a kappa of 0 or none."""
        if metric == "kappa":
            confusion = self.confusion(self.human, rubric)
            return bool(confusion and confusion.has_both_labels)
        return metric != "mae" or self.is_same_scale(rubric)

    def merits(self, metric: str, tables: dict[str, np.ndarray], rubric: str = POOLED) -> dict[str, Draws]:
        """Each table's figure on the cells that all of them scored, signed so that more is better."""
        is_shared = ~np.isnan(list(tables.values())).any(axis=0)
        merits = {}
        for name, table in tables.items():
            draws = self.measure(metric, np.where(is_shared, table, np.nan), rubric)
            merits[name] = -draws if metric.endswith("mae") else draws
        return merits

    def coverage(self, table: np.ndarray, rubric: str = POOLED) -> float:
        """The share of the labelled cells, and of the compared pairs, that the table has."""
        votes = self.votes_on(rubric)
        n_labelled = np.isfinite(self.human[:, self.columns(rubric, table)]).sum()
        n_compared = np.isfinite(table[votes.first, votes.columns] + table[votes.second, votes.columns]).sum()
        return (len(self.cells(table, rubric)[0]) + n_compared) / max(n_labelled + len(votes), 1)

    def without(self, is_left_out: np.ndarray) -> "Comparison":
        """Without people's scores of some texts, and their preferences about them."""
        votes = self._votes[~(is_left_out[self._votes.first] | is_left_out[self._votes.second])]
        human = np.where(is_left_out[:, None], np.nan, self.human)
        return Comparison(self.sample, human, self._items, self._pairs.groups, votes, self._grids)

    def spread(self, table: np.ndarray, rubric: str = POOLED) -> float:
        """The widest range of a judge's own scores on a rubric that it is compared on. NaN without two scores.

        An overall score that varies only because a check does is no work of the judge's.
        """
        columns = {*self.columns(rubric, table), *self.votes_on(rubric).columns.tolist()}
        if self._overall in columns and not np.isnan(table[:, self.sample.judged_columns]).all():
            columns = self.sample.judged_columns
        scores = (table[~np.isnan(table[:, at]), at] for at in columns)
        return max((round(float(np.ptp(some)), 9) for some in scores if len(some) > 1), default=np.nan)


def against_mean(sample: Sample) -> Comparison:
    return Comparison(sample, sample.human, sample.items, sample.items, sample.votes.by_majority())


def against_each(sample: Sample) -> tuple[Comparison, np.ndarray]:
    """Single raters' tables one under another, and for each of those rows its row in the sample."""
    tables = sample.raters
    raters, rows = np.nonzero(~np.isnan(tables).all(axis=2))
    human = tables[raters, rows]
    groups = raters * len(sample.cases) + sample.items[rows]
    if sample.votes:  # they are about the sample's own rows, so those go first, without scores and each in a group
        own = np.arange(len(sample.cases))
        human = np.vstack([np.full_like(sample.human, np.nan), human])
        rows = np.hstack([own, rows])
        groups = np.hstack([-1 - own, groups])
    return Comparison(sample, human, sample.items[rows], groups, sample.votes.by_rater()), rows


def among_raters(sample: Sample, *, both_ways: bool) -> tuple[Comparison, np.ndarray]:
    """Each rater against each other one, with the table of the side that plays the judge."""
    tables = sample.raters
    has_rated = np.isfinite(tables).sum(axis=2) > 0
    first, second, rows = np.nonzero(has_rated[:, None] & has_rated)
    is_wanted = first != second if both_ways else first < second
    first, second, rows = np.array([first, second, rows])[:, is_wanted]
    items = sample.items[rows]
    groups = (first * len(tables) + second) * len(sample.cases) + items
    return Comparison(
        sample, tables[second, rows], items, groups, grids=(sample.label_grid, sample.label_grid)
    ), tables[first, rows]
