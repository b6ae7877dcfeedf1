"""The judge stage: the chosen judge scores every response."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from ...prompts.evidence import describe_evidence
from ...schemas.base import hash_value
from ...schemas.check import CHECK_JUDGE
from ...schemas.failures import ECHOED
from ...schemas.labels import own_key, text_key, twins_key
from ...schemas.records import Case
from ...schemas.state import Choice, ScoringState
from ...schemas.suite import OVERALL
from ...scorers.base import Verdict
from ...scorers.checklist import criterion_rows
from ..run.hashes import checks_key, scoring_key, scoring_parts
from ..run.shards import SHARD_SIZE
from ..run.stage import Stage
from ..run.text_size import in_groups
from ..validate.calibrating import Calibrator
from ..validate.labelled import write_labels
from .score_grid import Grid
from .scoring import Verdicts, average_judges, average_repeats, check_scores, record_failures, score_batches

_SCORE_COLUMNS = ("item_id", "system", "trial", "judge", "rubric", "repeat", "score", "reason", "failure")

Scored = tuple[list[Case], np.ndarray, np.ndarray]  # responses, with their tables of raw and of final scores


def choose_checks(stage: Stage) -> Choice:
    """In a suite of checks alone, they take the judge's place."""
    choice = Choice(
        checks_key(stage.evaluation), [CHECK_JUDGE], "every rubric is a check", made_in=stage.run.manifest.run_id
    )
    stage.state.judge.choice = choice
    write_labels(stage)
    return choice


def record_hashes(stage: Stage, choice: Choice, has_silent_system: bool) -> None:
    """Called once the responses are scored, since both hashes hold the kinds of evidence that the judge was shown.

    A scheduled run keeps the kinds of the one before, and so does a run in which a system answered nothing. Otherwise
    an outage, or a night without images, could not be compared with anything.
    """
    key = stage.state.judge.scoring_key = scoring_key(stage.evaluation, choice.judges)
    stage.state.judge.scoring_parts = scoring_parts(stage.evaluation, choice.judges)
    kinds = set(stage.state.judge.evidence)
    run_kind = stage.run.manifest.original_kind
    if has_silent_system or run_kind == "scheduled":
        states = (run.state.judge for run in stage.run.earlier_runs() if run.original_kind == run_kind)
        alike = (state for state in states if state.scoring_key == key or state.selection_key == choice.key)
        kinds.update(next(alike, ScoringState()).evidence)
    stage.state.judge.evidence = sorted(kinds)
    evidence = describe_evidence(kinds)
    stage.changes["judging_hash"] = hash_value([choice.key, choice.judges, bool(choice.calibration), *evidence])
    stage.changes["scoring_hash"] = hash_value([key, *evidence])


def score_responses(
    stage: Stage, choice: Choice, cases: Iterable[Case], total: int, failed: Iterable[Case] = ()
) -> Iterator[Scored]:
    """Writes `scores`, `final_scores` and `response_scores`. Recorded judges cost nothing, so all are stored.

    The `failed` cases get the bottom of the scale, without any judge or calibration. So does a response whose own
    verdict a chosen judge copied, which is given that `failure` here.
    """
    writer = _ScoreWriter(stage, choice)
    step = "scoring" if stage.name == "export" else ""
    for batch, verdicts in score_batches(stage, writer.scorers, cases, total, step):
        yield writer.write_judged(batch, verdicts)
    for batch, _ in in_groups(failed, SHARD_SIZE):
        unscored = np.full((len(batch), len(writer.grid.columns)), np.nan)
        yield writer.write_final_scores(batch, unscored, unscored)


def rehearse_scoring(stage: Stage, choice: Choice, cases: Iterable[Case], total: int) -> None:
    """Make the requests of `score_responses`, and keep no score."""
    judges = [judge for judge in stage.run.judges("judge") if judge.name in choice.judges and judge.is_live]
    for _ in score_batches(stage, judges, cases, total) if judges else ():
        pass


class _ScoreWriter:
    """Turns verdicts into rows, a batch of responses at a time."""

    def __init__(self, stage: Stage, choice: Choice) -> None:
        self._stage = stage
        self.grid = Grid(stage.suite, "judge")
        judges = stage.run.judges("judge")
        self.scorers = [judge for judge in judges if judge.name in choice.judges or not judge.is_live]
        self._optional = {judge.name for judge in self.scorers if judge.name not in choice.judges}
        self.scorers += stage.evaluation.checks_of("judge")
        chosen = [judge for judge in judges if judge.name in choice.judges]
        self._chosen = [judge.name for judge in chosen]
        self._calibrator = Calibrator(stage, choice.calibration) if choice.calibration else None
        labels = stage.run.inputs.labels["judge"]
        self._labelled = {labels.keys[rating.case] for rating in labels.random_ratings if stage.name == "judge"}
        stored = self.grid.codes
        if chosen and all(judge.is_overall_only for judge in chosen):
            stored = {
                scenario: [OVERALL, *(code for code in codes if code in stage.suite.checks)]
                for scenario, codes in stored.items()
            }
        # By scenario, the columns of the rubrics that a response has in `final_scores`.
        self._stored = {scenario: [self.grid.columns[code] for code in codes] for scenario, codes in stored.items()}
        self._codes = np.array(list(self.grid.columns), object)

    def write_judged(self, cases: list[Case], verdicts: list[Verdicts]) -> Scored:
        self._write_verdicts(cases, verdicts)
        applies = self.grid.applies([case.item.scenario for case in cases])
        checked = list(map(check_scores, verdicts))

        def tabulate(judges: list[str]) -> np.ndarray:
            return self.grid.with_checks([average_judges(own, judges) for own in verdicts], checked, applies)

        raw = final = tabulate(self._chosen)
        if self._calibrator:
            final = self._calibrator.apply(cases, applies, [tabulate([name]) for name in self._chosen])
        rows, columns = self._list_stored_cells(cases)
        is_unscored = np.isnan(raw[rows, columns])
        systems = np.array([case.system or "" for case in cases], object)
        for system in dict.fromkeys(systems):
            is_own = (systems == system)[rows]
            self._stage.count(system, int(is_unscored[is_own].sum()), int(is_own.sum()))
        return self.write_final_scores(cases, raw, final)

    def _write_verdicts(self, cases: list[Case], verdicts: list[Verdicts]) -> None:
        stage = self._stage
        evidence = set(stage.state.judge.evidence)
        rows = []
        for case, by_judge in zip(cases, verdicts, strict=True):
            item_id, system, trial = case.item.item_id, case.system, case.trial
            for judge, repeats in by_judge.items():
                evidence.update(repeats[0].evidence)
                if judge in self._optional and all(own.failure == "missing" for own in repeats[0].scores.values()):
                    continue
                has_failure = False
                for repeat, verdict in enumerate(repeats):
                    for code, own in verdict.scores.items():
                        rows.append((item_id, system, trial, judge, code, repeat, own.score, own.reason, own.failure))
                        has_failure = has_failure or own.failure
                    if verdict.criteria:
                        about = case.key_columns | {"judge": judge, "repeat": repeat}
                        stage.write("criterion_scores", [about | row for row in criterion_rows(verdict)])
                if has_failure:
                    self._note_failures(case, judge, repeats)
        stage.state.judge.evidence = sorted(evidence)
        if rows:
            stage.write_columns("scores", dict(zip(_SCORE_COLUMNS, zip(*rows, strict=True), strict=True)))

    def _note_failures(self, case: Case, judge: str, repeats: list[Verdict]) -> None:
        is_check = judge == CHECK_JUDGE and self._stage.suite.checks
        is_labelled = self._labelled & {own_key(case), twins_key(case), text_key(case)}
        if is_check or not is_labelled:  # a judge's failures on a labelled text were recorded with the sample
            record_failures(self._stage, case, judge, repeats)
        if judge in self._chosen and any(own.failure == ECHOED for own in average_repeats(repeats).values()):
            case.failure = ECHOED

    def _list_stored_cells(self, cases: list[Case]) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each cell of these cases' table that `final_scores` holds."""
        columns = [self._stored[case.item.scenario] for case in cases]
        return np.repeat(np.arange(len(cases)), list(map(len, columns))), np.fromiter(chain(*columns), int)

    def write_final_scores(self, cases: list[Case], raw: np.ndarray, final: np.ndarray) -> Scored:
        """Returns the scores as they are stored, with each system's own failure at the bottom."""
        raw, final = (self.grid.with_failures(table, cases) for table in (raw, final))
        keys = {
            "item_id": np.array([case.item.item_id for case in cases], object),
            "system": np.array([case.system for case in cases], object),
            "trial": np.array([case.trial for case in cases]),
        }
        scores = {"raw_score": np.ma.masked_invalid(raw), "score": np.ma.masked_invalid(final)}
        rows, columns = self._list_stored_cells(cases)
        by_rubric = {name: values[rows] for name, values in keys.items()} | {"rubric": self._codes[columns]}
        by_rubric |= {name: table[rows, columns] for name, table in scores.items()}
        self._stage.write_columns("final_scores", by_rubric)
        by_response = {
            "scenario": [case.item.scenario for case in cases],
            "language": [case.item.language for case in cases],
            "split": [case.item.split for case in cases],
            "is_failed": [bool(case.failure) for case in cases],
            "is_passed": np.ma.masked_invalid(self.grid.find_passes(raw)) == 1,
        }
        by_response |= {name: table[:, -1] for name, table in scores.items()}
        self._stage.write_columns("response_scores", keys | by_response)
        return cases, raw, final
