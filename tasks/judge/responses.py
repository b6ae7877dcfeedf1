"""The judge stage: the chosen judge scores every response."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...prompts.evidence import describe_evidence
from ...schemas.base import hash_value
from ...schemas.check import CHECK_JUDGE
from ...schemas.failures import ECHOED
from ...schemas.labels import own_key, text_key, twins_key
from ...schemas.records import Case
from ...schemas.state import Choice, ScoringState
from ...schemas.suite import OVERALL
from ...scorers.checklist import criterion_rows
from ..run.hashes import checks_key, scoring_key, scoring_parts
from ..run.stage import Stage
from ..run.text_size import count_chars, in_groups
from ..validate.calibrating import Calibrator
from ..validate.labelled import write_labels
from .score_grid import Grid
from .scoring import Verdicts, average_judges, average_repeats, check_scores, record_failures, score

_BATCH = 250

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
    results = score(stage, writer.scorers, cases, total, "scoring" if stage.name == "export" else "")
    for batch, _ in in_groups(results, _BATCH, lambda result: count_chars(result[0])):
        yield writer.write_judged(batch)
    for batch, _ in in_groups(failed, _BATCH, count_chars):
        unscored = np.full((len(batch), len(writer.grid.columns)), np.nan)
        yield writer.write_final_scores(batch, unscored, unscored)


def rehearse_scoring(stage: Stage, choice: Choice, cases: Iterable[Case], total: int) -> None:
    """Make the requests of `score_responses`, and keep no score."""
    judges = [judge for judge in stage.run.judges("judge") if judge.name in choice.judges and judge.is_live]
    for _ in score(stage, judges, cases, total) if judges else ():
        pass


class _ScoreWriter:
    """Turns verdicts into rows, a batch of responses at a time."""

    def __init__(self, stage: Stage, choice: Choice) -> None:
        self._stage = stage
        self.grid = Grid(stage.suite, "judge")
        judges = stage.run.judges("judge")
        self.scorers = [judge for judge in judges if judge.name in choice.judges or not judge.is_live]
        self.scorers += stage.evaluation.checks_of("judge")
        chosen = [judge for judge in judges if judge.name in choice.judges]
        self._chosen = [judge.name for judge in chosen]
        self._calibrator = Calibrator(stage, choice.calibration) if choice.calibration else None
        labels = stage.run.inputs.labels["judge"]
        self._labelled = {labels.keys[rating.case] for rating in labels.random_ratings if stage.name == "judge"}
        self._stored_rubrics = self.grid.codes  # by scenario, those that a response has in `final_scores`
        if chosen and all(judge.is_overall_only for judge in chosen):
            self._stored_rubrics = {
                scenario: [OVERALL, *(code for code in codes if code in stage.suite.checks)]
                for scenario, codes in self.grid.codes.items()
            }

    def write_judged(self, batch: list[tuple[Case, Verdicts]]) -> Scored:
        state = self._stage.state.judge
        evidence = set(state.evidence)
        for case, verdicts in batch:
            self._write_verdicts(case, verdicts)
            evidence.update(*(repeats[0].evidence for repeats in verdicts.values()))
            failures = (result.failure for name in self._chosen for result in average_repeats(verdicts[name]).values())
            case.failure = ECHOED if ECHOED in failures else None
        state.evidence = sorted(evidence)

        cases = [case for case, _ in batch]
        applies = self.grid.applies([case.item.scenario for case in cases])
        checked = [check_scores(verdicts) for _, verdicts in batch]

        def tabulate(judges: list[str]) -> np.ndarray:
            return self.grid.with_checks([average_judges(verdicts, judges) for _, verdicts in batch], checked, applies)

        raw = final = tabulate(self._chosen)
        if self._calibrator:
            final = self._calibrator.apply(cases, applies, [tabulate([name]) for name in self._chosen])
        for case, is_unscored in zip(cases, np.isnan(raw).tolist(), strict=True):
            codes = self._stored_rubrics[case.item.scenario]
            self._stage.count(
                case.system or "", sum(is_unscored[self.grid.columns[code]] for code in codes), len(codes)
            )
        return self.write_final_scores(cases, raw, final)

    def _write_verdicts(self, case: Case, verdicts: Verdicts) -> None:
        stage = self._stage
        is_labelled = self._labelled & {own_key(case), twins_key(case), text_key(case)}
        for judge, repeats in verdicts.items():
            is_check = judge == CHECK_JUDGE and stage.suite.checks
            is_optional = not is_check and judge not in self._chosen
            if is_optional and all(result.failure == "missing" for result in repeats[0].scores.values()):
                continue
            if is_check or not is_labelled:  # a judge's failures on a labelled text were recorded with the sample
                record_failures(stage, case, judge, repeats)
            about = case.key_columns | {"judge": judge}
            rows = [
                dict(
                    about, rubric=code, repeat=repeat, score=result.score, reason=result.reason, failure=result.failure
                )
                for repeat, verdict in enumerate(repeats)
                for code, result in verdict.scores.items()
            ]
            stage.write("scores", rows)
            stage.write("criterion_scores", [about | row for row in criterion_rows(repeats)])

    def write_final_scores(self, cases: list[Case], raw: np.ndarray, final: np.ndarray) -> Scored:
        """Returns the scores as they are stored, with each system's own failure at the bottom."""
        raw, final = (self.grid.with_failures(table, cases) for table in (raw, final))
        nullable = (np.ma.masked_invalid(table).tolist() for table in (raw, final, self.grid.find_passes(raw)))
        for case, raw_scores, scores, passed in zip(cases, *nullable, strict=True):
            item = case.item
            about = case.key_columns
            columns = {code: self.grid.columns[code] for code in self._stored_rubrics[item.scenario]}
            rows = [
                dict(about, rubric=code, raw_score=raw_scores[at], score=scores[at]) for code, at in columns.items()
            ]
            self._stage.write("final_scores", rows)
            about.update(scenario=item.scenario, language=item.language, split=item.split, is_failed=bool(case.failure))
            about.update(raw_score=raw_scores[-1], score=scores[-1], is_passed=None if passed is None else bool(passed))
            self._stage.write("response_scores", [about])
        return cases, raw, final
