"""The gate: is a new run worse than its base?"""

import math
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyConnection

from ...errors import InputError
from ...schemas.comparison import ComparedRun, GateResult, KindChange, MetricChange
from ...schemas.failures import UNSORTED_KIND
from ...schemas.suite import OVERALL
from ...sharing import shared_status_detail
from ...stats.gate import TOLERANCE_SHARE, corrected_level
from ...stats.stopping import look_level
from ...warehouse.migrations import find_asked_average
from ...warehouse.run import Run
from ...warehouse.sql import run_query
from ...wording import listed
from ..judge.averaging import Averaging
from ..run.changed_parts import describe_other_episodes, describe_other_scoring
from .notes import describe_revised, write_notes
from .pairing import describe_changed_scoring, find_examples, pair_runs, pair_slices, read_pairs
from .verdict import GateRules, PairedScores, check_system, measure_part

_SCORE = "score"
_MOST_REVISED = 0.5  # of the base's items


class JudgedDifferently(InputError):
    """Two runs cannot be compared until one is rejudged."""


def compare(base: Run, new: Run, tolerance: float | None = None, n_examples: int = 5) -> GateResult:
    """Raises InputError where the two cannot be compared."""
    check_tolerance(new, tolerance)
    new.manifest.require_texts("compared item by item")
    measure = find_measure(base)
    _refuse_same_run(base, new)
    refuse_other_episodes(base, new.manifest.state.episode_parts)
    bottom, span = (base.scale.min, base.scale.span) if measure == _SCORE else (0.0, 1.0)
    if tolerance is None:
        tolerance = round(TOLERANCE_SHARE * span, 12)
    result = GateResult("fail", _identify(base), _identify(new), measure, tolerance)
    if measure == _SCORE:
        result.pass_rates = [code for code in [*new.scales(), OVERALL] if new.scale_of(code).is_pass_fail]

    is_judged = "judge" in new.manifest.stages
    if new.status == "failed" or not is_judged:
        cause = shared_status_detail(new.manifest) or "It has not finished the judge stage."
        result.problems.append(f"The new run's status is {new.status}. {cause}")
    if not (is_judged and new.is_comparable_with(base)):
        if result.problems:
            return result
        raise _explain_other_judging(base, new)
    if measure in new.find_changed_metrics(base):
        raise JudgedDifferently(
            f"Runs {base.manifest.title} and {new.manifest.title} cannot be compared, because different versions of "
            f"Saiten worked out their {measure}, by different rules.\n{_how_to_rejudge(base, new)}"
        )

    with pair_runs(base, new, measure) as connection:
        lasting_rescoring = _check_scoring(connection, result, base, new)
        # A judge's noise on equal responses is no change in a system.
        n_rescored = 0 if lasting_rescoring else run_query(connection, "gate_keep_equal_scores")[0]["Count"]
        systems = run_query(connection, "gate_counts")
        averaging = replace(
            Averaging.of_run(new.manifest), average=find_asked_average(new.warehouse.rows, new.manifest)
        )
        rules = GateRules(averaging, bottom, span, tolerance, len(systems))
        _add_verdicts(
            list(read_pairs(connection, "system", rules, pair_slices(base, new, measure))), result, systems, new
        )
        _add_details(connection, result, rules, base, new)
        kinds_note = _add_failure_kinds(connection, result, base, new)
        result.regressions, result.gains = find_examples(connection, result, new, n_examples)
    result.notes = write_notes(
        result=result,
        base=base,
        new=new,
        systems=systems,
        average=rules.averaging.average,
        lasting_rescoring=lasting_rescoring,
        n_rescored=n_rescored,
    )
    if kinds_note:
        result.notes.append(kinds_note)
    return result


def _add_verdicts(paired: list[PairedScores], result: GateResult, systems: list[dict[str, Any]], new: Run) -> None:
    result.level = corrected_level(len(systems))
    sample = new.manifest.state.sample
    if sample:
        result.level = look_level(sample.n_looks, len(systems))
        result.n_not_asked = sample.n_items - sample.n_asked
    for counts, pairs in zip(systems, paired, strict=True):
        if counts["n_revised"] > _MOST_REVISED * counts["n_total"]:
            raise InputError(
                f"{describe_revised(counts['n_revised'])} Their scores cannot be compared, and too few others are "
                "left. Run the base's version of the systems on today's items, and compare with that."
            )
        change, counts["problem"] = check_system(pairs, counts, new.manifest)
        result.systems.append(change)
        result.by_slice += [measure_part(pairs.within(name)) for name in pairs.slices]
        if counts["problem"]:
            result.problems.append(counts["problem"])
    verdicts = {change.verdict for change in result.systems}
    if not result.problems and "fail" not in verdicts:
        result.verdict = "pass" if verdicts == {"pass"} else "inconclusive"


def _add_details(connection: DuckDBPyConnection, result: GateResult, rules: GateRules, base: Run, new: Run) -> None:
    """The figures that are shown, and are no part of the verdict."""

    def list_changes(query: str) -> list[MetricChange]:
        return [MetricChange(**row) for row in run_query(connection, query, base=base.run_id, new=new.run_id)]

    result.by_scenario = list(map(measure_part, read_pairs(connection, "scenario", rules)))
    for pairs in read_pairs(connection, "rubric", rules):
        span = new.scale_of(pairs.part).span
        own_rules = replace(rules, span=span, tolerance=rules.tolerance * span / rules.span)
        result.by_rubric.append(measure_part(replace(pairs, rules=own_rules)))
    changed = new.find_changed_metrics(base)
    result.metrics = [
        replace(found, change=None) if found.metric in changed else found for found in list_changes("gate_metrics")
    ]
    if not new.manifest.is_sampled:  # the base's costs are over other items
        result.cost_and_latency = list_changes("gate_costs")
    chosen = new.rows("judge_agreement", stage=["judge"], rubric=["all"], is_chosen=[True])
    result.order_agreement = next((row["order_agreement"] for row in chosen), None)


def _add_failure_kinds(connection: DuckDBPyConnection, result: GateResult, base: Run, new: Run) -> str | None:
    """Returns why they cannot be compared, if either run has any."""
    before = base.manifest.state.explain
    after = new.manifest.state.explain
    if before.rule != after.rule or (before.key and after.key and before.key != after.key):
        return (
            "Kinds of failure are not compared, since the runs were not sorted with the same kinds, model and "
            "threshold. Give each to `saiten explain --run`."
        )
    rows = run_query(connection, "gate_failure_kinds", base=base.run_id, new=new.run_id, unsorted=UNSORTED_KIND)
    result.failure_kinds = [KindChange(**row) for row in rows]
    return None


def needs_rejudging(base: Run, new: Run) -> bool:
    """Whether the gate would refuse the two runs for their scoring."""
    if not new.is_comparable_with(base):
        return True
    try:
        compare(base, new, n_examples=0)
    except InputError as error:  # the gate itself reports any other refusal
        return isinstance(error, JudgedDifferently)
    return False


def check_tolerance(run: Run, tolerance: float | None) -> None:
    if tolerance is None:
        return
    if not 0 <= tolerance < math.inf:
        raise InputError(f"--tolerance {tolerance:g}: give a drop in points, 0 or more.")
    is_by_metric = run.has_standings and "leaderboard" not in run.manifest.parts
    if tolerance >= 1 and (is_by_metric or run.scale.ends == (0, 1)):
        raise InputError(
            f"--tolerance {tolerance:g}: these scores run from 0 to 1, so no drop could fail. For 2 percentage "
            "points, give 0.02."
        )


def _identify(run: Run) -> ComparedRun:
    return ComparedRun(run.run_id, run.manifest.name, run.manifest.git_sha, run.manifest.cost_usd)


def find_measure(base: Run) -> str:
    """What the gate compares: "score", or else the first metric. Raises InputError if the run can be no base."""
    manifest = base.manifest
    manifest.require_texts("compared item by item")
    if manifest.is_sampled:
        raise InputError(
            f"The base run {manifest.title} has only a sample of its items, because it was run with --gate. "
            "Finish it first, with the same command without --gate."
        )
    if "leaderboard" in manifest.parts:
        return _SCORE
    metrics = base.rows("metrics", ["metric"])
    if metrics:
        return metrics[0]["metric"]
    if "win_rates" in manifest.parts:
        raise InputError(
            f"The base run {manifest.title} has only win rates, which depend on the other systems of that run. The "
            "gate compares scores: add `judging.judges` or a check, and run it again."
        )
    has_ended = "judge" in manifest.stages or base.status == "complete"
    fix = "Give the project `systems` and `judging.judges`, and run it" if has_ended else "Finish it"
    raise InputError(f"The base run {manifest.title} has no scores to compare: it is {base.status}. {fix} first.")


def _refuse_same_run(base: Run, new: Run) -> None:
    """A rejudged run holds the responses of its source, so it stands for that run."""
    if (base.manifest.rejudged_from or base.run_id) != (new.manifest.rejudged_from or new.run_id):
        return
    cause = f"The base and the new run are the same run, {base.manifest.title}."
    if base.run_id != new.run_id:
        cause = f"Runs {base.manifest.title} and {new.manifest.title} are the same run, rejudged."
    raise InputError(f"{cause} A run is not compared with itself. Name another: `saiten runs` lists them.")


def refuse_other_episodes(base: Run, parts: dict[str, str]) -> None:
    cause = describe_other_episodes(base.manifest.state.episode_parts, parts)
    if cause:
        raise InputError(
            f"Run {base.manifest.title} cannot be the base. {cause}\n"
            "Run the base's version of the systems under today's rules, and compare with that."
        )


def _explain_other_judging(base: Run, new: Run) -> InputError:
    before = base.manifest.state.judge
    after = new.manifest.state.judge
    how = "were" if before.scoring_parts and after.scoring_parts else "may have been"
    opening = (
        f"Runs {base.manifest.title} and {new.manifest.title} {how} judged differently, so their scores cannot be "
        "compared."
    )
    shown_once = f"Only in one run was the judge shown: {listed(sorted(set(before.evidence) ^ set(after.evidence)))}."
    if before.evidence != after.evidence and before.scoring_key and before.scoring_key == after.scoring_key:
        return InputError(
            f"{opening} {shown_once}\nRejudging cannot add what a run did not store. Run the base's systems again, so "
            "that the judge is shown the same in both runs."
        )
    if before.judges != after.judges:
        cause = f"The chosen judges differ: {listed(before.judges) or 'none'}, then {listed(after.judges) or 'none'}."
    elif before.evidence != after.evidence:
        cause = shown_once
    else:
        cause = describe_other_scoring(before.scoring_parts, after.scoring_parts)
    return JudgedDifferently(f"{opening} {cause}\n{_how_to_rejudge(base, new)}")


def _how_to_rejudge(base: Run, new: Run) -> str:
    name = f"{base.run_id}-rejudged"
    return (
        "Score the base's stored responses with today's judging, which asks no system, and compare with that:\n"
        f"  saiten rejudge {base.run_id} --name {name}\n  saiten gate {name} {new.run_id}\n"
        "If the judging has changed since the new run too, rejudge both."
    )


def _check_scoring(connection: DuckDBPyConnection, result: GateResult, base: Run, new: Run) -> str | None:
    """Refuse runs whose scoring has changed. If rejudging did not help, return the evidence of the change instead."""
    evidence = describe_changed_scoring(connection, new, result.tolerance)
    if evidence and not _is_rejudging_futile(result, base, new):
        raise JudgedDifferently(
            f"The scoring changed between runs {base.manifest.title} and {new.manifest.title}, so they were judged "
            f"differently and cannot be compared. {evidence} A file or module that a scorer reads may have changed, "
            f"or the model behind a judge's name.\n{_how_to_rejudge(base, new)}"
        )
    return evidence


def _is_rejudging_futile(result: GateResult, base: Run, new: Run) -> bool:
    """Whether the base was rejudged after the new run began, and disagreed with it before that too."""
    stored = {run.run_id: run for run in base.warehouse.runs() if "judge" in run.whole_stages and not run.pruned_at}
    manifest = stored.get(base.manifest.rejudged_from or "")
    if not manifest or base.manifest.started_at < new.manifest.started_at:
        return False
    source = Run(base.warehouse, manifest)
    if not new.is_comparable_with(source):
        return True
    with pair_runs(source, new, result.measure) as connection:
        return bool(describe_changed_scoring(connection, new, result.tolerance))
