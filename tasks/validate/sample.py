"""The labelled sample as tables of scores: people's, and every candidate judge's."""

from collections import defaultdict
from functools import cached_property
from statistics import fmean

import numpy as np

from ...readers.project import Project
from ...readers.scores.quoted import find_quoted
from ...schemas.labels import RANDOM, Labels, Rating
from ...schemas.suite import OVERALL
from ...stats.agreement import Bootstrap
from ...stats.votes import Votes
from ..judge.score_grid import Grid
from ..judge.scoring import Verdicts, average_judges, check_scores


class Sample:
    """Each table has a row for each of `labels.random_cases`, and the columns of `grid`."""

    def __init__(
        self, project: Project, stage: str, labels: Labels, candidates: list[str], verdicts: list[Verdicts]
    ) -> None:
        """`verdicts` has the candidates' and the checks' for each row."""
        self._labels = labels
        self.verdicts = verdicts
        self.cases = labels.random_cases
        entries = {entry.title: entry for entry in project.settings.scoring(stage).judges if entry.model}
        self.quoted = find_quoted(project, stage, entries, self.cases)  # these rows are NaN in that judge's table
        self.grid = Grid(project.suite, stage)
        self.label_grid = Grid(project.label_suite(stage), stage)  # with the scales that people used
        self.is_same_scale = project.label_scale(stage) == project.suite.scale
        self.judged_columns = np.flatnonzero(~self.grid.is_check).tolist()
        self._checked = list(map(check_scores, verdicts))
        applies = self.grid.applies([case.item.scenario for case in self.cases])
        self.applies = self.grid.without_unknown_checks(applies, self._checked)
        self.judges = {name: self.mean_of([name]) for name in candidates}

        ratings = labels.random_ratings
        self.human = self._table_of(ratings)  # the mean of the raters
        tables = [
            self._table_of([rating for rating in ratings if rating.rater == rater])
            for rater in dict.fromkeys(rating.rater for rating in ratings)
        ]
        self.raters = np.reshape(tables, (len(tables), *self.human.shape))
        drawn = [rating.case for rating in ratings if rating.selection == RANDOM]
        self.is_balanced = ~np.isin(labels.random_numbers, drawn)  # whether a text is only in a balanced sample
        self.votes = self._count_votes()

        item_ids, self.items = np.unique([case.item.item_id for case in self.cases], return_inverse=True)
        self.n_items = len(item_ids)
        self.bootstrap = Bootstrap(self.n_items)

    def _table_of(self, ratings: list[Rating]) -> np.ndarray:
        means = mean_ratings(ratings, len(self._labels.cases))
        rated = [means[number] for number in self._labels.random_numbers]
        return self.label_grid.table(list(map(beside_checks, rated, self._checked)), self.applies)

    def _count_votes(self) -> Votes:
        """Each vote that names no rater counts as another person's."""
        rows = {number: row for row, number in enumerate(self._labels.random_numbers)}
        raters = {}
        votes = []
        for place, choice in enumerate(self._labels.random_preferences):
            rater = raters.setdefault(choice.rater or place, place)
            votes.append((rows[choice.a], rows[choice.b], self.grid.columns[choice.rubric], choice.vote, rater))
        return Votes.of(votes)

    def mean_of(self, judges: list[str]) -> np.ndarray:
        """The table of one judge, or of a panel."""
        means = [average_judges(verdicts, judges) for verdicts in self.verdicts]
        table = self.grid.with_checks(means, self._checked, self.applies)
        table[self.is_quoted(judges)] = np.nan
        return table

    def is_quoted(self, judges: list[str]) -> np.ndarray:
        """For each text, whether any of these judges' prompts quotes it."""
        return np.isin(range(len(self.cases)), [row for name in judges for row in self.quoted.get(name, ())])

    def count_unquoted_items(self, judges: list[str]) -> int:
        return len(set(self.items[~self.is_quoted(judges)]))

    def cost_of(self, judges: list[str]) -> float | None:
        """Of scoring the sample once, at list prices. A verdict that has no cost counts as an average one."""
        total = 0
        for judge in judges:
            costs = [verdict.cost_usd for verdicts in self.verdicts for verdict in verdicts[judge]]
            known = [cost for cost in costs if cost is not None]
            if not known:
                return None
            total += fmean(known) * len(costs)
        return total

    @cached_property
    def pass_fail_columns(self) -> set[int]:
        """Where people and judges both say pass or fail. The overall score does if every rater's is 0 or 1."""
        *judged, judged_overall = self.grid.scales
        *labelled, labelled_overall = self.label_grid.scales
        columns = {at for at, scale in enumerate(judged) if scale.is_pass_fail and labelled[at].is_pass_fail}
        is_whole = np.isin(np.nan_to_num(self.raters[..., -1]), (0, 1)).all()
        is_rate = all((scale.min, scale.max) == (0, 1) for scale in (judged_overall, labelled_overall))
        if is_whole and is_rate and all(judged[at].is_pass_fail for at in self.judged_columns):
            columns.add(len(judged))
        return columns

    @property
    def labelled_rubrics(self) -> list[str]:
        is_labelled = ~np.isnan(self.human).all(axis=0) & np.append(~self.grid.is_check, True)
        return [code for code, at in self.grid.columns.items() if is_labelled[at] or at in self.votes.columns]


def mean_ratings(ratings: list[Rating], n_cases: int) -> list[dict[str, float]]:
    by_case = defaultdict(list)
    for rating in ratings:
        by_case[rating.case].append(rating)
    return [mean_by_rubric(by_case[number]) for number in range(n_cases)]


def mean_by_rubric(ratings: list[Rating]) -> dict[str, float]:
    scores = defaultdict(list)
    for rating in ratings:
        scores[rating.rubric].append(rating.score)
    return {code: fmean(values) for code, values in scores.items()}


def beside_checks(rated: dict[str, float], checked: dict[str, float]) -> dict[str, float]:
    """People need not rate what a check decides. An overall score of their own stands as they gave it."""
    return checked | rated if rated and OVERALL not in rated else rated
