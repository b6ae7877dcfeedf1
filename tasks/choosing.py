"""Choosing the judge that scores everything."""

from dataclasses import asdict, dataclass

import numpy as np

from ..readers.project import Project
from ..schemas.suite import POOLED
from ..warehouse.manifest import Manifest
from .identity import selection_key
from .labelled import Sample, score_sample
from .stage import Stage

MIN_COVERAGE = 0.9


@dataclass(frozen=True)
class Choice:
    """The judge whose scores are final. It is kept in the run's manifest."""

    key: str
    judges: list[str]
    reason: str
    is_validated: bool


def choose_judge(stage: Stage) -> Choice:
    """Have every candidate score the labelled sample, and choose, unless an earlier run's choice stands."""
    sample = score_sample(stage)
    key = selection_key(stage.project, stage.run.inputs, stage.name)
    choice = find_standing_choice(stage.run.earlier_runs(), stage.name, key) or _choose(key, sample)
    stage.state["choice"] = asdict(choice)
    stage.write("judge_agreement", _agreement_rows(stage.name, sample, choice))
    if not choice.is_validated:
        stage.notice("unvalidated", f"The {stage.name} stage's judge, {choice.judges[0]}, is unvalidated.")
    return choice


def is_panel(project: Project, stage: str) -> bool:
    return (project.settings.scoring(stage).select or project.suite.select) == "panel"


def find_standing_choice(runs: list[Manifest], stage: str, key: str) -> Choice | None:
    stored = (run.state.get(stage, {}).get("choice") for run in runs if run.status != "failed")
    return next((Choice(**choice) for choice in stored if choice and choice["key"] == key), None)


def _choose(key: str, sample: Sample) -> Choice:
    first, human = next(iter(sample.judges)), sample.human[:, :-1]
    is_labelled = ~np.isnan(human)
    if not is_labelled.any():
        return Choice(key, [first], "it is listed first, and there are no labels to check it against", False)
    scored = {name: ~np.isnan(table[:, :-1]) & is_labelled for name, table in sample.judges.items()}
    able = [name for name, cells in scored.items() if cells.sum() >= MIN_COVERAGE * is_labelled.sum()]
    if not able:
        fullest = max(scored, key=lambda name: scored[name].sum())
        return Choice(key, [fullest], "it scored the most labelled cells, though under 90% of them", False)
    common = np.all([scored[name] for name in able], axis=0)
    errors = {name: np.abs(sample.judges[name][:, :-1] - human)[common].mean() for name in able}
    return Choice(key, [min(able, key=errors.__getitem__)], "it has the lowest MAE against the labels", True)


def _agreement_rows(stage: str, sample: Sample, choice: Choice) -> list[dict]:
    rows = []
    for name, table in sample.judges.items():
        differences = (table - sample.human)[:, :-1]
        differences = differences[~np.isnan(differences)]
        figures = {"mae": np.abs(differences).mean(), "bias": differences.mean()} if len(differences) else {}
        row = {"stage": stage, "judge": name, "kind": "judge", "rubric": POOLED, "n": len(differences)}
        rows.append(row | figures | {"is_chosen": name in choice.judges})
    return rows
