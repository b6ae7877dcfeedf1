"""The judge stage: the chosen judge scores every response."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np

from ...prompts.evidence import describe_evidence
from ...readers.scores.scored_text import own_key, text_key
from ...schemas.base import hash_value
from ...schemas.check import CHECK_JUDGE
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ...scorers.checklist import criterion_rows
from ...scorers.registry import make_checks
from ..run.hashes import checks_key, scoring_key
from ..run.stage import Stage
from ..run.text_size import count_chars, in_groups
from ..validate.calibrating import Calibrator
from ..validate.choosing import Choice
from ..validate.labelled import write_labels
from .score_grid import Grid
from .scoring import Verdicts, average_judges, check_scores, record_failures, score

_BATCH = 250

Scored = tuple[list[Case], np.ndarray, np.ndarray]  # responses, with their tables of raw and of final scores


def choose_checks(stage: Stage) -> Choice:
    """In a suite of checks alone, they take the judge's place."""
    choice = Choice(
        checks_key(stage.project), [CHECK_JUDGE], "every rubric is a check", made_in=stage.run.manifest.run_id
    )
    stage.state["choice"] = asdict(choice)
    write_labels(stage)
    return choice


def record_hashes(stage: Stage, choice: Choice, has_silent_system: bool) -> None:
    """Called once the responses are scored, since both hashes hold the kinds of evidence that the judge was shown.

    A scheduled run keeps the kinds of the one before, and so does a run in which a system answered nothing. Otherwise
    an outage, or a night without images, could not be compared with anything.
    """
    key = stage.state["scoring_key"] = scoring_key(stage.project, stage.run.inputs, choice.judges)
    kinds, run_kind = set(stage.state.get("evidence", ())), stage.run.manifest.original_kind
    if has_silent_system or run_kind == "scheduled":
        states = (run.state.get("judge", {}) for run in stage.run.earlier_runs() if run.original_kind == run_kind)
        alike = (
            one for one in states if one.get("scoring_key") == key or one.get("choice", {}).get("key") == choice.key
        )
        kinds.update(next(alike, {}).get("evidence", ()))
    if kinds:
        stage.state["evidence"] = sorted(kinds)
    evidence = describe_evidence(kinds)
    stage.changes["judging_hash"] = hash_value([choice.key, choice.judges, bool(choice.calibration), *evidence])
    stage.changes["scoring_hash"] = hash_value([key, *evidence])


def score_responses(stage: Stage, choice: Choice, cases: Iterable[Case], total: int) -> Iterator[Scored]:
    """Writes `scores`, `final_scores` and `response_scores`. Recorded judges cost nothing, so all are stored."""
    inputs, grid = stage.run.inputs, Grid(stage.suite, "judge")
    judges = [one for one in stage.run.judges("judge") if one.name in choice.judges or not one.is_live]
    chosen = [one.name for one in judges if one.name in choice.judges]
    is_overall_only = bool(chosen) and all(one.is_overall_only for one in judges if one.name in chosen)
    judges += make_checks(stage.project, "judge")
    labels, calibrator = inputs.labels["judge"], choice.calibration and Calibrator(stage, choice.calibration)
    labelled = {labels.keys[one.case] for one in labels.random_ratings} if stage.name == "judge" else set()
    results = score(stage, judges, cases, total, "scoring" if stage.name == "export" else "")
    for batch, _ in in_groups(results, _BATCH, lambda result: count_chars(result[0])):
        for case, verdicts in batch:
            # The failures on a labelled text were recorded with the sample.
            _write_scores(stage, case, verdicts, choice, not labelled & {own_key(case), text_key(case)})
        responses = [case for case, _ in batch]
        if kinds := {kind for judge in judges for case in responses for kind in judge.evidence_shown(case)}:
            stage.state["evidence"] = sorted(kinds.union(stage.state.get("evidence", ())))
        applies = grid.applies([case.item.scenario for case in responses])
        checked = [check_scores(verdicts) for _, verdicts in batch]
        raw = final = grid.with_checks([average_judges(verdicts, chosen) for _, verdicts in batch], checked, applies)
        if calibrator:
            each = [
                grid.with_checks([average_judges(found, [name]) for _, found in batch], checked, applies)
                for name in chosen
            ]
            final = calibrator.apply(responses, applies, each)
        _write_final_scores(stage, grid, (responses, raw, final), is_overall_only)
        yield responses, raw, final


def _write_scores(stage: Stage, case: Case, verdicts: Verdicts, choice: Choice, has_new_failures: bool) -> None:
    item_id, system = case.item.item_id, case.system
    for judge, repeats in verdicts.items():
        is_check = judge == CHECK_JUDGE and bool(stage.suite.checks)
        if not (is_check or judge in choice.judges) and all(
            result.failure == "missing" for result in repeats[0].scores.values()
        ):
            continue
        if has_new_failures or is_check:
            record_failures(stage, case, judge, repeats)
        rows = [
            {
                "item_id": item_id,
                "system": system,
                "judge": judge,
                "rubric": code,
                "repeat": repeat,
                "score": result.score,
                "reason": result.reason,
                "failure": result.failure,
            }
            for repeat, verdict in enumerate(repeats)
            for code, result in verdict.scores.items()
        ]
        stage.write("scores", rows)
        if criteria := criterion_rows(repeats):
            about = {"item_id": item_id, "system": system, "judge": judge}
            stage.write("criterion_scores", [about | row for row in criteria])


def _write_final_scores(stage: Stage, grid: Grid, scored: Scored, is_overall_only: bool) -> None:
    responses, *tables = scored
    raws, finals = (np.where(np.isnan(table), None, table).tolist() for table in tables)  # pyright: ignore[reportCallIssue, reportArgumentType]
    checks = stage.suite.checks
    shown = {name: [OVERALL, *(one for one in codes if one in checks)] for name, codes in grid.codes.items()}
    for case, raw, final in zip(responses, raws, finals, strict=True):
        item, system = case.item, case.system
        rows = [
            {"item_id": item.item_id, "system": system, "rubric": code, "raw_score": raw[at], "score": final[at]}
            for code in (shown if is_overall_only else grid.codes)[item.scenario]
            for at in [grid.columns[code]]
        ]
        stage.write("final_scores", rows)
        stage.count(system or "", sum(row["raw_score"] is None for row in rows), len(rows))
        about = {"scenario": item.scenario, "language": item.language, "split": item.split}
        overall = {"item_id": item.item_id, "system": system, "raw_score": raw[-1], "score": final[-1]}
        stage.write("response_scores", [overall | about])
