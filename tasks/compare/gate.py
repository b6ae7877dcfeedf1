"""The gate: is a new run worse than its base?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...delivery.results import Run
from ...delivery.terminal.cost_and_latency import compare_costs
from ...delivery.terminal.judges import agreement_of
from ...delivery.wording import count, listed
from ...errors import InputError
from ...schemas.comparison import ComparedRun, GateResult, PartChange, SystemChange
from ...schemas.suite import OVERALL
from ...stats.gate import TOLERANCE_SHARE, Decision, corrected_level, decide
from ...stats.intervals import estimate_mean
from ...stats.overall import or_none
from ...stats.stopping import bound_share, decide_early, look_level
from ...warehouse.manifest import SAMPLE, SAMPLED_STAGES
from ..judge.averaging import Averaging
from ..validate.cautions import how_to_label
from .pairing import SCORE, Columns, pair_runs

_MORE_UNSCORED = 0.05  # of the base's items
_MANY_CHANGED = 0.2
_MOST_OTHER_QUESTIONS = 0.5  # of the base's items
_WEAK_ORDER_AGREEMENT = 0.65  # on EduBench, judges under this passed a half-point drop that the panel, at 0.69, caught


class JudgedDifferently(InputError):
    """Two runs cannot be compared until one is rejudged."""


def compare(base: Run, new: Run, tolerance: float | None = None, n_examples: int = 5) -> GateResult:
    """Raises InputError where the two cannot be compared."""
    check_tolerance(new, tolerance)
    new.manifest.require_texts("compared item by item")
    measure = find_measure(base)
    span = base.scale.span if measure == SCORE else 1.0
    rubrics = [*new.scales(), OVERALL] if measure == SCORE else []
    pass_rates = [code for code in rubrics if new.scale_of(code).is_pass_fail]
    tolerance = round(TOLERANCE_SHARE * span, 12) if tolerance is None else tolerance
    result = GateResult("fail", _identify(base), _identify(new), measure, tolerance, pass_rates=pass_rates)
    is_judged, has_same_judging = "judge" in new.manifest.stages, new.is_comparable_with(base)
    if new.status == "failed" or not is_judged:
        why = new.manifest.status_detail or "It has not finished the judge stage."
        result.problems.append(f"The new run's status is {new.status}. {why}")
        if not (is_judged and has_same_judging):
            return result
    if not has_same_judging:
        raise _explain_hashes(base, new)
    averaging = Averaging.of_run(new.manifest)
    with pair_runs(base, new, measure) as pairing:
        by_system = pairing.by_system()
        result.level = corrected_level(len(by_system))
        if sample := new.manifest.state.get(SAMPLE):
            result.level = look_level(sample["n_looks"], len(by_system))
            result.n_not_asked = sample["n_items"] - sample["n_asked"]
        result.systems = [_check_system(result, name, rows, new, span) for name, rows in by_system.items()]
        for part, changes in (("scenario", result.by_scenario), ("rubric", result.by_rubric)):
            for (system, name), columns in pairing.by_part(part):
                own_span = new.scale_of(name).span if part == "rubric" else span
                decision = _decide(columns, averaging, own_span, tolerance * own_span / span, 0.95)
                changes.append(PartChange(system, part=name, **_figures(columns, averaging, decision)))
        result.metrics = pairing.metrics()
        result.regressions, result.gains = (pairing.examples(sign, n_examples) for sign in (-1, 1))
    if not new.manifest.is_sampled:  # the base's figures are over other items
        result.cost_and_latency = compare_costs(base.rows("leaderboard"), new.rows("leaderboard"))
    verdicts = {one.verdict for one in result.systems}
    if not result.problems and "fail" not in verdicts:
        result.verdict = "pass" if verdicts == {"pass"} else "inconclusive"
    _note_judge(result, new)
    _note_caveats(result, base, new, by_system)
    return result


def check_tolerance(run: Run, tolerance: float | None) -> None:
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError(f"--tolerance {tolerance:g}: give a drop in points, 0 or more.")
    if run.scale_of().is_pass_fail and (tolerance or 0) >= 1:
        raise InputError(
            f"--tolerance {tolerance:g}: a pass rate runs from 0 to 1, so no drop could fail. For 2 percentage "
            "points, give 0.02."
        )


def _identify(run: Run) -> ComparedRun:
    return ComparedRun(run.run_id, run.manifest.name, run.manifest.git_sha, run.manifest.cost_usd)


def find_measure(base: Run) -> str:
    base.manifest.require_texts("compared item by item")
    if base.manifest.is_sampled:
        raise InputError(
            f"The base run {base.manifest.title} has only a sample of its items, because it was run with --gate. "
            "Finish it first, with the same command without --gate."
        )
    if "leaderboard" in base.manifest.parts:
        return SCORE
    if metrics := base.rows("metrics", ["metric"]):
        return metrics[0]["metric"]
    has_ended = "judge" in base.manifest.stages or base.status == "complete"
    fix = "Give the project `systems` and `judging.judges`, and run it" if has_ended else "Finish it"
    raise InputError(f"The base run {base.manifest.title} has no scores to compare: it is {base.status}. {fix} first.")


def _explain_hashes(base: Run, new: Run) -> InputError:
    opening = (
        f"Runs {base.manifest.title} and {new.manifest.title} were judged differently, so their scores cannot be "
        "compared: neither their scoring_hash nor their judging_hash is equal."
    )
    before, after = (run.manifest.state.get("judge", {}) for run in (base, new))
    if "scoring_key" in before and before["scoring_key"] == after.get("scoring_key"):
        kinds = sorted(set(before.get("evidence", ())) ^ set(after.get("evidence", ())))
        return InputError(
            f"{opening} The judge is the same, but only in one run was it shown: {listed(kinds)}.\n"
            "Rejudging cannot add what a run did not store. Run the base's systems again, so that both give the same."
        )
    name = f"{base.run_id}-rejudged"
    cause = "Their rubrics, chosen judges, judges' prompts or `repeats` differ."
    if "scoring_key" not in before and "evidence" in after:
        cause = f"The base is from an earlier release of Saiten. Judges are now shown: {listed(after['evidence'])}."
    return JudgedDifferently(
        f"{opening} {cause}\n"
        "Score the base's stored responses with today's judging, which asks no system, and compare with that:\n"
        f"  saiten rejudge {base.run_id} --name {name}\n  saiten gate {name} {new.run_id}\n"
        "If the judging has changed since the new run too, rejudge both."
    )


def _decide(columns: Columns, averaging: Averaging, span: float, tolerance: float, level: float) -> Decision:
    differences = columns["new"] - columns["base"]
    paired = differences[~np.isnan(differences)]
    is_unchanged = "is_changed" in columns and columns["is_asked"].all() and not columns["is_changed"].any()
    if is_unchanged and len(paired) and not paired.any():
        return Decision("pass", 0, 0, 0)  # the same outputs with the same scores leave nothing to estimate
    units = averaging.units(columns["input_number"], columns["scenario"])
    return decide(*units.sample(differences), span, tolerance, level)


def _figures(columns: Columns, averaging: Averaging, decision: Decision) -> dict[str, Any]:
    is_paired = ~np.isnan(columns["new"] - columns["base"])
    units = averaging.units(columns["input_number"], columns["scenario"])
    means = (estimate_mean(*units.sample(np.where(is_paired, columns[side], np.nan))).value for side in ("base", "new"))
    values = map(or_none, (*means, decision.change, decision.low, decision.high))
    return dict(zip(("base", "new", "change", "low", "high"), values, strict=True), n_paired=int(is_paired.sum()))


def _decide_on_sample(
    result: GateResult, system: str, columns: Columns, new: Run, span: float
) -> tuple[Decision, bool]:
    """The full run's decision as far as a sample settles it, and whether it is sure to leave too many items unscored.

    A pass must also rule out that the full run would fail for its failures.
    """
    units = Averaging.of_run(new.manifest).units(columns["input_number"], columns["scenario"])
    is_asked, state = columns["is_asked"], new.manifest.state
    decision = decide_early(units, columns["new"] - columns["base"], is_asked, span, result.tolerance, result.level)
    before, after = (np.isnan(columns[side]) & ~columns["is_other_question"] for side in ("base", "new"))
    fewest_lost, most_lost = bound_share(units, after & ~before, is_asked, result.level)
    most_failed = bound_share(units, after, is_asked, result.level)[1] if result.measure == SCORE else most_lost
    seen = (state[stage].get("failures", {}).get(system, (0, 0)) for stage in SAMPLED_STAGES)
    most_failed = max(most_failed, *(n_failed / max(n_total, 1) for n_failed, n_total in seen))
    if decision.verdict == "pass" and (most_lost > _MORE_UNSCORED or most_failed > state[SAMPLE]["max_failure_rate"]):
        decision = replace(decision, verdict="inconclusive")
    return decision, bool(fewest_lost - before.mean() > _MORE_UNSCORED)


def _check_system(result: GateResult, system: str, columns: Columns, new: Run, span: float) -> SystemChange:
    averaging, n, is_asked = Averaging.of_run(new.manifest), len(columns["base"]), columns["is_asked"]
    missing, before, after = columns["item_id"][columns["is_missing"]], *(np.isnan(columns[s]) for s in ("base", "new"))
    if new.manifest.is_sampled:
        decision, has_lost_many = _decide_on_sample(result, system, columns, new, span)
    else:
        decision = _decide(columns, averaging, span, result.tolerance, result.level)
        has_lost_many = after.sum() - before.sum() > _MORE_UNSCORED * n
    problem, others = None, columns["item_id"][columns["is_other_question"]]
    unpaired = (
        f"{len(others):,} of {system}'s {n:,} items have the same item_id in both runs but a different input"
        f"{f', such as {others[0]}' if len(others) else ''}. They are other questions, and are not paired."
    )
    if len(missing) == is_asked.sum():
        problem = f"The new run has no response from {system} to any of the base's test items."
    elif len(missing):
        problem = f"The new run lacks {len(missing):,} of {system}'s {n:,} test items, such as {missing[0]}."
    elif len(others) > _MOST_OTHER_QUESTIONS * n:
        problem = f"{unpaired} Run both versions on the same items."
    elif has_lost_many:
        problem = (
            f"The new run left {after[is_asked].sum():,} of {system}'s {is_asked.sum():,} items unscored, and the "
            f"base {before[is_asked].sum():,}. The `failures` view says why."
        )
    elif lost := int((after & ~before & is_asked).sum()):
        result.notes.append(
            f"{system} has no score now for {count(lost, 'item')} that the base scored. Those are left out, and "
            "failures tend to hide poor responses."
        )
    if 0 < len(others) <= _MOST_OTHER_QUESTIONS * n:
        result.notes.append(unpaired)
    unseen = sorted(set(columns["scenario"]) - set(columns["scenario"][~before & ~after]))
    if unseen and not problem and result.measure == SCORE and not (before | after).all():
        result.notes.append(
            f"The verdict on {system} does not cover {listed(unseen)}, where no item is scored in both runs."
        )
    result.problems += [problem] if problem else []
    verdict, needed = ("fail", None) if problem else (decision.verdict, decision.items_needed)
    counts = {"n_total": n, "n_changed": int(columns["is_changed"].sum()), "items_needed": needed}
    counts["n_inputs"] = len(set(columns["input_number"][~before & ~after].tolist()))
    return SystemChange(system, verdict=verdict, **counts, **_figures(columns, averaging, decision))


def _note_judge(result: GateResult, new: Run) -> None:
    if new.has_only_checks:
        return
    if not (choice := new.choice("judge")):
        result.notes.append(
            f"No judge scored these runs, so the verdict is based on the mean of {result.measure} over the items. "
            "A metric marks a right answer wrong if it is not among the references."
        )
        return
    who = f"The panel of {listed(choice['judges'])}" if choice["is_panel"] else f"The judge, {choice['judges'][0]},"
    order = next((row["order_agreement"] for row in agreement_of(new, "judge") if row["is_chosen"]), None)
    result.order_agreement = order
    if order is None:
        result.notes.append(
            f"{who} may miss a real regression: no labels show how well it orders responses. To find out, label "
            f"two or more responses to each of about 50 items: {how_to_label('judge')}"
        )
        return
    note = f"{who} orders {order:.0%} of pairs of responses as people do, where chance is 50%."
    if order < _WEAK_ORDER_AGREEMENT:
        fix = "Add a judge to it." if choice["is_panel"] else "Use several judges, with `select: panel`."
        note += f" With agreement that low, real regressions can pass the gate. {fix}"
    result.notes += [note, *(row["message"] for row in new.rows("notices") if _is_about_few_labels(row))]


def _is_about_few_labels(notice: dict[str, Any]) -> bool:
    return (notice["stage"], notice["kind"]) == ("judge", "few_labels")


def _note_caveats(result: GateResult, base: Run, new: Run, by_system: dict[str, Columns]) -> None:
    notes = result.notes
    if base.run_id == new.run_id:
        notes.append("The base and the new run are the same run.")
    elif base.status == "failed":
        notes.append(f"The base run failed: {base.manifest.status_detail}")
    if sample := new.manifest.state.get(SAMPLE):
        notes.append(
            f"The new run stopped after {sample['n_asked']:,} of its {sample['n_items']:,} test items, and the "
            "intervals are wider to allow for that. To ask the rest, repeat its command without --gate."
        )
    if source := base.manifest.rejudged_from:
        notes.append(
            f"The base is run {source}, rejudged. The verdict is about the systems, not the change of judging."
        )
    if added := sorted({row["system"] for row in new.rows("leaderboard") + new.rows("metrics")} - by_system.keys()):
        notes.append(f"The base has no {listed(added)} to compare with.")
    if reworded := max((int(columns["is_reworded"].sum()) for columns in by_system.values()), default=0):
        notes.append(f"The prompt around the question of {count(reworded, 'item')} differs between the runs.")
    if repeats := next((one for one in result.systems if one.n_inputs < one.n_paired), None):
        notes.append(
            f"The {repeats.n_paired:,} paired items of {repeats.system} have only "
            f"{count(repeats.n_inputs, 'distinct input')}. Items with the same input count as one."
        )
    was, now = (Averaging.of_run(run.manifest).average for run in (base, new))
    if was != now:
        notes.append(f"The base was averaged over {was}. Here both runs are averaged over {now}, as the new one is.")
    if revised := max((int(columns["has_new_reference"].sum()) for columns in by_system.values()), default=0):
        notes.append(
            f"The references or expected calls of {count(revised, 'item')} differ between the runs, which can move "
            "the figures with no change in a system."
        )
    changed = {one.system: one.n_changed / max(by_system[one.system]["is_asked"].sum(), 1) for one in result.systems}
    if shares := listed([f"{share:.0%} of {name}'s" for name, share in changed.items() if share > _MANY_CHANGED]):
        notes.append(
            f"Many outputs changed ({shares}), so have an expert review them before a release: "
            f"saiten review --run {new.run_id} --regressions {base.run_id} --out review.xlsx"
        )
