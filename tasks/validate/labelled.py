"""Having every candidate judge score the labelled sample, and storing its scores beside people's."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...parsing.verdicts import Score
from ...readers.inputs import Inputs
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ...scorers.base import Scorer
from ...stats.overall import or_none
from ..judge.scoring import average_repeats, record_failures, score
from ..run.stage import Stage
from .sample import Sample


def attach_live_evidence(inputs: Inputs, responses: Iterable[Case]) -> None:
    """Give each label that has only a live system's words the passages and trace that came with them in this run."""
    labels = inputs.labels["judge"].as_read
    if labels.cases and not all(entry.file for entry in inputs.systems.values()):
        inputs.labels["judge"] = replace(labels.with_evidence(responses, inputs.systems), before_run=labels)


def panel_members(candidates: list[Scorer]) -> list[str]:
    """A judge that gives only an overall score has no rubric scores to add to the others'."""
    members = [judge for judge in candidates if not judge.is_overall_only]
    return [judge.name for judge in members or candidates]


def score_sample(stage: Stage, fresh: Collection[str]) -> Sample:
    """Writes `labels`, `preferences` and `label_scores`. The judges in `fresh` ignore earlier runs' replies."""
    labels = stage.run.inputs.labels[stage.name]
    cases = labels.random_cases
    candidates = stage.run.judges(stage.name)
    scorers = [*candidates, *stage.evaluation.checks_of(stage.name)]
    # In this order, one prompt's rubric text is the next one's cached prefix.
    grouped = sorted(cases, key=lambda case: (case.item.scenario, case.item.language))
    by_case = {id(case): verdicts for case, verdicts in score(stage, scorers, grouped, len(cases), "labelled", fresh)}
    verdicts = [by_case[id(case)] for case in cases]
    sample = Sample(stage.project, stage.name, labels, [judge.name for judge in candidates], verdicts)
    stage.state.scoring(stage.name).examples = stage.evaluation.examples[stage.name]
    write_labels(stage)
    for row in range(len(cases)):
        for judge in sample.judges:
            _write_label_scores(stage, sample, row, judge)
    return sample


def write_labels(stage: Stage) -> None:
    labels = stage.run.inputs.labels[stage.name]
    for rating in labels.ratings:
        row = {"rater": rating.rater, "rubric": rating.rubric, "score": rating.score, "selection": rating.selection}
        stage.write("labels", [row | {"comment": rating.comment or None} | _identify(stage, labels.cases[rating.case])])
    for choice in labels.preferences:
        row = {"rater": choice.rater, "rubric": choice.rubric, "winner": choice.winner, "selection": choice.selection}
        row["comment"] = choice.comment or None
        for side, number in (("a", choice.a), ("b", choice.b)):
            case = labels.cases[number]
            row.setdefault("item_id", case.item.item_id)
            row |= {f"system_{side}": case.system, f"response_id_{side}": case.response_id}
        stage.write("preferences", [row])


def _write_label_scores(stage: Stage, sample: Sample, row: int, judge: str) -> None:
    case = sample.cases[row]
    repeats = sample.verdicts[row][judge]
    record_failures(stage, case, judge, repeats)
    results = average_repeats(repeats)
    overall = or_none(sample.judges[judge][row, -1])
    if overall is not None and (OVERALL not in results or sample.grid.is_check.any()):
        results = results | {OVERALL: Score(overall, None)}
    is_quoted = row in sample.quoted.get(judge, ())
    for code, result in results.items():
        human = None if is_quoted else or_none(sample.human[row, sample.grid.columns[code]])
        verdict = {"judge": judge, "rubric": code, "score": result.score, "reason": result.reason}
        stage.write(
            "label_scores", [verdict | _identify(stage, case) | {"failure": result.failure, "human_score": human}]
        )


def _identify(stage: Stage, case: Case) -> dict[str, str | None]:
    return {"stage": stage.name, "item_id": case.item.item_id, "system": case.system, "response_id": case.response_id}
