"""The labelled sample: every candidate judge scores it, beside the people who did."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..readers.scores import Labels, Rating
from ..schemas.records import Subject
from ..schemas.suite import OVERALL, Suite
from ..stats.overall import fill_overall, or_none
from .scoring import Verdicts, average_repeats, record_failures, score
from .stage import Stage


class Grid:
    """Lays scores out as stats.overall has them: a column for each of a stage's rubrics, then overall."""

    def __init__(self, suite: Suite, kind: str) -> None:
        self.rubrics = list(suite.all_rubrics(kind))
        self.columns = {code: index for index, code in enumerate([*self.rubrics, OVERALL])}
        self.rule = "mean" if kind == "quality" else suite.overall
        self.codes = {name: list(suite.rubrics_for(kind, name)) for name in suite.scenarios}

    def applies(self, scenarios: list[str]) -> np.ndarray:
        rows = {name: [code in codes for code in self.rubrics] for name, codes in self.codes.items()}
        return np.array([rows[name] for name in scenarios], dtype=bool).reshape(len(scenarios), len(self.rubrics))

    def table(self, scores: list[dict[str, float]], applies: np.ndarray) -> np.ndarray:
        cells = np.array([[row.get(code, np.nan) for code in self.columns] for row in scores], dtype=float)
        return fill_overall(cells.reshape(len(scores), len(self.columns)), applies, self.rule)


@dataclass
class Sample:
    """Tables with a row for each labelled text."""

    grid: Grid
    subjects: list[Subject]
    applies: np.ndarray
    human: np.ndarray  # the mean of the raters
    judges: dict[str, np.ndarray]
    costs: dict[str, float | None]  # of scoring the sample once, at list prices

    @property
    def items(self) -> np.ndarray:
        """For each text, the number of its item."""
        return np.unique([subject.item.item_id for subject in self.subjects], return_inverse=True)[1]


def score_sample(stage: Stage) -> Sample:
    """Writes `labels` and `label_scores`."""
    labels, candidates = stage.run.inputs.labels[stage.name], stage.run.inputs.candidates[stage.name]
    grid, subjects = Grid(stage.suite, stage.name), labels.subjects
    applies = grid.applies([subject.item.scenario for subject in subjects])
    human = grid.table(mean_ratings(labels.random_ratings, len(subjects)), applies)
    _write_labels(stage, labels)
    # In this order, one prompt's rubric text is the next one's cached prefix.
    in_order = sorted(subjects, key=lambda subject: (subject.item.scenario, subject.item.language))
    scored = {
        id(one): found for one, found in score(stage, stage.name, candidates, in_order, len(subjects), is_sample=True)
    }
    verdicts = [scored[id(subject)] for subject in subjects]
    for subject, found, row in zip(subjects, verdicts, human, strict=True):
        _write_label_scores(stage, subject, found, dict(zip(grid.columns, map(or_none, row), strict=True)))
    tables = {one.name: grid.table([_scores_of(found, one.name) for found in verdicts], applies) for one in candidates}
    return Sample(
        grid, subjects, applies, human, tables, {one.name: _cost_of(verdicts, one.name) for one in candidates}
    )


def mean_ratings(ratings: list[Rating], n_subjects: int) -> list[dict[str, float]]:
    scores: list[dict[str, list[float]]] = [defaultdict(list) for _ in range(n_subjects)]
    for rating in ratings:
        scores[rating.subject][rating.rubric].append(rating.score)
    return [{code: sum(values) / len(values) for code, values in row.items()} for row in scores]


def _scores_of(verdicts: Verdicts, judge: str) -> dict[str, float]:
    return {code: cell.score for code, cell in average_repeats(verdicts[judge]).items() if cell.score is not None}


def _cost_of(verdicts: list[Verdicts], judge: str) -> float | None:
    costs = [verdict.cost_usd for found in verdicts for verdict in found[judge] if verdict.cost_usd is not None]
    n_verdicts = sum(len(found[judge]) for found in verdicts)
    return sum(costs) / len(costs) * n_verdicts if costs else None


def _name(stage: Stage, subject: Subject) -> dict[str, str | None]:
    item_id = subject.item.item_id
    return {"stage": stage.name, "item_id": item_id, "system": subject.system, "response_id": subject.response_id}


def _write_labels(stage: Stage, labels: Labels) -> None:
    names = [_name(stage, subject) for subject in labels.subjects]
    rows = (
        names[one.subject] | {"rater": one.rater, "rubric": one.rubric, "score": one.score, "selection": one.selection}
        for one in labels.ratings
    )
    stage.write("labels", rows)


def _write_label_scores(stage: Stage, subject: Subject, verdicts: Verdicts, human: dict[str, float | None]) -> None:
    name = _name(stage, subject)
    for judge, repeats in verdicts.items():
        record_failures(stage, subject, judge, repeats)
        rows = (
            {"judge": judge, "rubric": code, "score": cell.score, "reason": cell.reason, "failure": cell.failure}
            | {"human_score": human[code], **name}
            for code, cell in average_repeats(repeats).items()
        )
        stage.write("label_scores", rows)
