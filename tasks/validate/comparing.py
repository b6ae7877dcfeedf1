"""Setting tables of scores against people's, on the labelled sample."""

import numpy as np

from ...schemas.suite import OVERALL, POOLED
from ...stats.agreement import Bootstrap, Draws, Pairs
from ...stats.overall import mean_of_present
from .labelled import Sample


class Comparison:
    """People's table, ready for others with the same rows. A `rubric` is a code, all or overall."""

    def __init__(self, sample: Sample, human: np.ndarray, items: np.ndarray, groups: np.ndarray) -> None:
        """Texts are ranked within `groups`, and resampled by `items`."""
        self.human, self._sample, self._items, self._pairs = human, sample, items, Pairs(groups)
        self._bootstrap: Bootstrap = sample.bootstrap

    def columns(self, rubric: str, *tables: np.ndarray) -> list[int]:
        """`all` is every rubric's cells, or the overall scores where one side has nothing else."""
        if rubric == POOLED and not any(np.isnan(table[:, :-1]).all() for table in (self.human, *tables)):
            return list(range(len(self._sample.grid.rubrics)))
        return [self._sample.grid.columns[OVERALL if rubric == POOLED else rubric]]

    def cells(self, table: np.ndarray, rubric: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The table's scores, people's, and their items, on the cells that both scored."""
        columns = self.columns(rubric, table)
        rows, at = np.nonzero(~np.isnan(table[:, columns] + self.human[:, columns]))
        return table[:, columns][rows, at], self.human[:, columns][rows, at], self._items[rows]

    def measure(self, metric: str, table: np.ndarray, rubric: str = POOLED) -> Draws:
        """`metric` is mae, bias, pearson, spearman or order. The order of `all` is that of the overall scores."""
        if metric == "order":
            (column,) = self.columns(OVERALL if rubric == POOLED else rubric)
            credits = self._pairs.credits(table[:, column], self.human[:, column])
            return self._bootstrap.mean(credits, self._items[self._pairs.first])
        scores, human, items = self.cells(table, rubric)
        if metric in ("pearson", "spearman"):
            return self._bootstrap.correlation(scores, human, items, of_ranks=metric == "spearman")
        return self._bootstrap.mean(np.abs(scores - human) if metric == "mae" else scores - human, items)

    def kendall_w(self, table: np.ndarray, rubric: str) -> float:
        values = [self._pairs.kendall_w(table[:, at], self.human[:, at]) for at in self.columns(rubric, table)]
        return float(mean_of_present(np.array(values)))

    def merits(self, metric: str, tables: dict[str, np.ndarray], rubric: str = POOLED) -> dict[str, Draws]:
        """Each table's figure on the cells that all of them scored, signed so that more is better."""
        is_shared = ~np.isnan(list(tables.values())).any(axis=0)
        figures = {name: self.measure(metric, np.where(is_shared, one, np.nan), rubric) for name, one in tables.items()}
        return {name: -draws if metric == "mae" else draws for name, draws in figures.items()}

    def coverage(self, table: np.ndarray, rubric: str = POOLED) -> float:
        """The share of the labelled cells that the table has."""
        labelled = int((~np.isnan(self.human[:, self.columns(rubric, table)])).sum())
        return len(self.cells(table, rubric)[0]) / max(labelled, 1)


def against_mean(sample: Sample) -> Comparison:
    return Comparison(sample, sample.human, sample.items, sample.items)


def against_each(sample: Sample) -> tuple[Comparison, np.ndarray]:
    """Single raters' tables one under another, and for each of those rows its row in the sample."""
    shape = (len(sample.raters), *sample.human.shape)
    tables = np.array(sample.raters).reshape(shape)
    whose, rows = np.nonzero(~np.isnan(tables).all(axis=2))
    items = sample.items[rows]
    return Comparison(sample, tables[whose, rows], items, whose * len(sample.cases) + items), rows


def among_raters(sample: Sample) -> tuple[Comparison, np.ndarray]:
    """Each rater against each other one, both ways round, with the table of the side that plays the judge."""
    has_rated = [~np.isnan(table).all(axis=1) for table in sample.raters]
    meetings = [
        (a, b, rows)
        for a, rated_a in enumerate(has_rated)
        for b, rated_b in enumerate(has_rated)
        if a != b and len(rows := np.flatnonzero(rated_a & rated_b))
    ]
    none, items = sample.human[:0], sample.items
    judged = np.vstack([none, *(sample.raters[a][rows] for a, _, rows in meetings)])
    human = np.vstack([none, *(sample.raters[b][rows] for _, b, rows in meetings)])
    of_item = np.hstack([items[:0], *(items[rows] for *_, rows in meetings)])
    groups = np.hstack([items[:0], *(at * len(items) + items[rows] for at, (*_, rows) in enumerate(meetings))])
    return Comparison(sample, human, of_item, groups), judged
