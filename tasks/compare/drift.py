"""After a scheduled run is judged: add its scores to `history`, and test whether they dropped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any

from ...errors import InputError, suggest
from ...readers.project import Project
from ...readers.slices import choose_groups
from ...schemas.project import Drift
from ...schemas.state import DriftState
from ...stats import drift as drift_stats
from ...stats.drift import FEWEST_NIGHTS, FEWEST_SCORES, Change, Night
from ...stats.gate import TOLERANCE_SHARE
from ...stats.intervals import change_interval
from ...warehouse.damage import DamagedFile, refuse_stand_in
from ...warehouse.manifest import Manifest
from ...warehouse.newest import find_baseline, find_named
from ...warehouse.nights import NIGHT_TABLES, is_same_night, list_nights, place_in_time
from ...warehouse.store import Warehouse
from ...warehouse.writer import Commit
from ...wording import count, listed, name_slice
from ..judge.slices import load_slice
from ..run.changed_parts import describe_other_episodes, describe_other_scoring
from ..run.stage import ActiveRun
from .alarms import describe_alarm, describe_unwatched
from .judged_run import JudgedRun, measure_judge_change
from .pairing import group_items

_HISTORY_COLUMNS = ["system", "score", "low", "high", "raw_score", "n_scored", "n_total", "n_failed"]


def check_baseline(project: Project, kind: str, name: str | None) -> None:
    """Refuse a baseline that is missing or unfinished, unless this manual run is about to become it."""
    baseline = project.settings.drift and project.settings.drift.baseline
    if baseline and (kind == "scheduled" or (kind == "manual" and name != baseline)):
        _require_baseline(project, baseline)


def _require_baseline(project: Project, name: str) -> Manifest:
    runs, damaged = Warehouse(project.warehouse).survey()
    found = find_baseline(runs, name)
    refuse_stand_in(damaged, found, name)
    if found:
        return found
    if named := find_named(runs, name):
        cause = f'run "{name}" is {named.status}, and a baseline must be complete and judged.'
    else:
        known = [run.name or run.run_id for run in runs]
        cause = f'{project.warehouse} holds no run called "{name}". {suggest(name, known) if known else ""}'.strip()
    raise InputError(
        f"{project.title}: drift.baseline: {cause}\nName another, or make it with: saiten run --name {name}"
    )


def watch(run: ActiveRun) -> None:
    """Writes `history`, `drift` and `drift_by_slice`, in a commit of their own. A resumed run replaces them."""
    manifest = run.manifest
    if manifest.kind != "scheduled" or not manifest.judging_hash:
        return
    current = JudgedRun(run.warehouse, manifest, manifest)
    state = DriftState()
    rows = []
    settings = run.project.settings.drift
    if settings:
        try:
            rows, state.unwatched = _compare(run, current, settings)
        except DamagedFile as error:  # the night is still stored, so that the history has no gap
            state.unwatched = f"Run {manifest.title} is stored, but could not be tested for drift. {error}"
            state.is_damaged = True
    state.dropped = sorted({row["system"] for row in rows if row["verdict"] == "drop"})
    state.alarm = describe_alarm(rows, manifest.run_id, current.scale_of())
    about = manifest.model_dump(include={"started_at", "date", "judging_hash", "scoring_hash"})
    with Commit(run.warehouse, manifest, "drift") as commit:
        commit.add("history", [about | row for row in run.rows("leaderboard", _HISTORY_COLUMNS)])
        commit.add("drift", [row for row in rows if "part" not in row])
        commit.add("drift_by_slice", [row for row in rows if "part" in row])
        run.manifest = commit.finish({"state": manifest.state.changed(drift=state)}, replace=NIGHT_TABLES)


@dataclass
class _DriftTest:
    """One system against one reference, in one measure."""

    system: str
    measure: str
    reference: str
    current: JudgedRun
    runs: list[JudgedRun]  # those of the reference
    window: list[JudgedRun]
    reference_problem: str | None
    part: str | None = None  # a value of a slice, to which the runs are cut down
    night_variance: float | None = None

    def within(self, part: str, gaps: dict[str, dict[str, float]]) -> "_DriftTest":
        """`gaps` has the part's items in each run."""

        def cut(runs: list[JudgedRun]) -> list[JudgedRun]:
            return [run.within(self.system, gaps[run.run_id]) for run in runs]

        runs, window = (
            [run for run in cut(runs) if run.n_scored(self.system) >= FEWEST_SCORES]
            for runs in (self.runs, self.window)
        )
        problem = None
        if len(runs) < min(len(self.runs), FEWEST_NIGHTS):
            problem = f"too few earlier runs have {FEWEST_SCORES} scored responses with this value"
        return replace(
            self, part=part, current=cut([self.current])[0], runs=runs, window=window, reference_problem=problem
        )

    @property
    def span(self) -> float:
        return self.current.scale.span if self.measure == "score" else 1.0

    @cached_property
    def tonight(self) -> Night:
        return self.current.night(self.system, self.measure)

    @cached_property
    def problem(self) -> str | None:
        n_inputs = len(self.tonight.values)
        if self.reference_problem or n_inputs >= FEWEST_SCORES:
            return self.reference_problem
        unit = " distinct inputs" if n_inputs < self.current.n_scored(self.system) else ""
        return f"too few responses: this run has {n_inputs}{unit} to compare, and {FEWEST_SCORES} are needed"

    @cached_property
    def change(self) -> Change | None:
        return None if self.problem else self.compare(self.tonight)

    @cached_property
    def earlier_nights(self) -> list[list[Night]]:
        return [[run.night(self.system, self.measure) for run in runs] for runs in (self.runs, self.window)]

    def compare(self, tonight: Night) -> Change | None:
        before, recent = self.earlier_nights
        if self.current.averaging.average == "items":
            tonight, before, recent = drift_stats.pool_scenarios(tonight, before, recent)
        return drift_stats.compare_nights(tonight, before, recent, self.span, self.night_variance)

    def to_row(self, score_tolerance: float, n_tests: int) -> dict[str, Any]:
        tolerance = score_tolerance if self.measure == "score" else TOLERANCE_SHARE
        row = {"system": self.system, "reference": self.reference, "measure": self.measure, "tolerance": tolerance}
        row["reference_runs"] = [run.run_id for run in self.runs]
        if self.part:
            row["part"] = self.part
        change = self.change
        if not change:
            detail = self.problem or "too few of this run's responses are in scenarios that the earlier runs have"
            return row | {"verdict": "not_compared", "detail": detail}

        # Failures make the test no more lenient: unscored ones cannot lift its lower end, nor the system's its upper.
        low = change.interval(n_tests)[0]
        usual_share = fmean(run.unscored_share(self.system) for run in self.runs)
        if self.current.unscored_share(self.system) > usual_share:
            at_worst = self.compare(self.current.night(self.system, self.measure, usual_share)) or change
            low = min(low, at_worst.interval(n_tests)[0])
        high = drift_stats.find_upper_end(change, self.tonight, self.compare, tolerance, n_tests)
        row["verdict"] = drift_stats.name_verdict(change.difference.value, low, high, tolerance)
        row |= {"value": change.value, "change": change.difference.value, "judge_change": None}
        row |= {"low": max(low, -self.span), "high": min(high, self.span)}
        if self.measure == "score" and (row["verdict"] == "drop" or not self.part):
            judge = measure_judge_change(self.current, self.runs, tolerance)
            if judge:
                row["judge_change"] = judge.value
                row["judge_low"], row["judge_high"] = change_interval(judge, self.span)
                row["has_judge_moved"] = bool(drift_stats.has_moved(judge, tolerance))
            if row["verdict"] == "drop":
                row["cause"] = drift_stats.find_cause(change.as_shown(n_tests).difference, judge, tolerance)
        return row


def _compare(run: ActiveRun, current: JudgedRun, settings: Drift) -> tuple[list[dict[str, Any]], str | None]:
    """The rows of `drift`, and a warning if a change of judging left a system with nothing to be compared with."""
    run.warehouse.require_nights()
    tonight = run.manifest
    nights = [
        JudgedRun(run.warehouse, night, tonight)
        for night in list_nights(run.earlier_runs())
        if night.status == "complete"
        and place_in_time(night) < place_in_time(tonight)
        and not is_same_night(night, tonight)
    ]
    baseline = None
    if settings.baseline:
        baseline = JudgedRun(run.warehouse, _require_baseline(run.project, settings.baseline), tonight)
    others = [other for other in (baseline, *nights) if other]
    unlike = [other for other in others if _find_other_rules(other, current) or not other.is_comparable_with(current)]
    # A system that is gone from the logs has no score in this run, and must still be reported.
    systems = dict.fromkeys(row["system"] for night in (current, *nights[:1]) for row in night.rows("leaderboard"))
    tests = [
        test for system in systems for test in _plan_tests(system, current, nights, baseline, unlike, settings.window)
    ]
    tolerance = TOLERANCE_SHARE * current.scale.span if settings.tolerance is None else settings.tolerance
    rows = []
    of_slices = [test for name in dict.fromkeys(current.slices) for test in _slice_tests(name, tests, current)]
    for family in (tests, of_slices):  # corrected apart, so that slices make the test of the whole no weaker
        n_tests = len({(test.system, test.reference, test.part) for test in family if test.change})
        rows += [test.to_row(tolerance, n_tests) for test in family]
    return rows, _warn_if_unwatched(tests, unlike, baseline)


def _slice_tests(name: str, tests: list[_DriftTest], current: JudgedRun) -> Iterator[_DriftTest]:
    """Each test of a score, within each value that the slice has tonight. Earlier runs need not have named it."""
    tests = [test for test in tests if test.measure == "score" and test.change]
    runs = {run.run_id: run for test in tests for run in (current, *test.runs, *test.window)}
    group_of = choose_groups(name, load_slice(name, current.warehouse, current.manifest))
    groups = {}
    for run_id, run in runs.items():
        values = load_slice(name, run.warehouse, run.manifest)
        has_column = any(values.values()) and not run.manifest.pruned_at  # or all its items would count as (none)
        groups[run_id] = group_items(run, name, values if has_column else {}, group_of)
    for test in tests:
        parts = [
            test.within(name_slice(name, value), {run_id: groups[run_id][test.system, value] for run_id in runs})
            for system, value in sorted(groups[current.run_id])
            if system == test.system
        ]
        variances = drift_stats.borrow_night_variances([part.earlier_nights[1] for part in parts], test.span)
        for part, variance in zip(parts, variances, strict=True):
            part.night_variance = variance
            yield part


def _find_other_rules(run: JudgedRun, current: JudgedRun) -> str | None:
    return describe_other_episodes(run.manifest.state.episode_parts, current.manifest.state.episode_parts)


def _warn_if_unwatched(tests: list[_DriftTest], unlike: list[JudgedRun], baseline: JudgedRun | None) -> str | None:
    """The run to rejudge is the baseline, or else the newest night that did not drop."""
    lacking = {test.system for test in tests if len(test.window) < FEWEST_NIGHTS}
    lacking -= {test.system for test in tests if test.change}
    systems = sorted(name for name in lacking if any(run.n_scored(name) >= FEWEST_SCORES for run in unlike))
    if not systems:
        return None

    def count_usable(run: JudgedRun) -> int:
        return sum(run.n_scored(name) >= FEWEST_SCORES and not run.has_dropped(name) for name in systems)

    best = baseline if baseline and baseline in unlike else max(unlike, key=count_usable)
    if cause := _find_other_rules(best, tests[0].current):
        return f"Drift is not tested for {listed(systems)} until {FEWEST_NIGHTS} new nights have run. {cause}"
    return describe_unwatched(systems, best.run_id, FEWEST_NIGHTS)


def _plan_tests(
    system: str,
    current: JudgedRun,
    nights: list[JudgedRun],
    baseline: JudgedRun | None,
    unlike: list[JudgedRun],
    window_size: int,
) -> Iterator[_DriftTest]:
    if baseline and baseline.has_dropped(system):  # making a dropped run the baseline accepts its level
        accepted = place_in_time(baseline.manifest)
        if accepted <= place_in_time(current.manifest):  # but not for the nights before it
            nights = [night for night in nights if place_in_time(night.manifest) >= accepted]
    comparable = [night for night in nights if night not in unlike]
    # A run that dropped would lower the window's mean and widen its spread, and so hide the next drop.
    usable = (
        night
        for night in comparable
        if (not night.has_dropped(system) or (baseline and night.run_id == baseline.run_id))
        and night.n_scored(system) >= FEWEST_SCORES
    )
    window = list(islice(usable, window_size))
    references = [("window", window, _find_window_problem(len(window), len(nights) - len(comparable)))]
    if baseline:
        references.append(("baseline", [baseline], _find_baseline_problem(system, baseline, current)))
    for reference, runs, problem in references:
        for measure in ("score", "scored_share"):
            yield _DriftTest(system, measure, reference, current, runs, window, problem)


def _find_window_problem(n_runs: int, n_unlike: int) -> str | None:
    if n_runs >= FEWEST_NIGHTS:
        return None
    problem = f"too little history: {count(n_runs, 'earlier run')} can be used, and {FEWEST_NIGHTS} are needed"
    if n_unlike:
        problem += f". {count(n_unlike, 'other')} cannot, having been judged differently or run under other rules"
    return problem


def _find_baseline_problem(system: str, baseline: JudgedRun, current: JudgedRun) -> str | None:
    if baseline.manifest.rejudged_from == current.run_id:
        return "it is this run, rejudged, and a run is not compared with itself"
    if cause := _find_other_rules(baseline, current):
        return f"its scores do not compare with this run's. {cause} Replace it with a new run"
    if not baseline.is_comparable_with(current):
        cause = describe_other_scoring(*(run.manifest.state.judge.scoring_parts for run in (baseline, current)))
        return (
            f"its scores do not compare with this run's. {cause} Replace it with the result of `saiten rejudge "
            f"{baseline.run_id}`"
        )
    n_scored = baseline.n_scored(system)
    if n_scored < FEWEST_SCORES:
        return f"it has {count(n_scored, 'scored response')} of this system, and {FEWEST_SCORES} are needed"
    return None
