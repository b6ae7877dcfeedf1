"""Choosing the judge that scores everything."""

from collections.abc import Iterable
from dataclasses import replace

from ...schemas.state import Choice
from ...schemas.suite import OVERALL, POOLED
from ...warehouse.manifest import Manifest
from ...wording import listed
from ..evaluation import Evaluation
from ..run.hashes import selection_key
from ..run.stage import Stage
from .agreement import Agreement, Predictor, pair_rows
from .calibrating import CalibrationTrial
from .cautions import JUDGE_ROLES, find_cautions
from .comparing import Comparison
from .criteria import selected_by
from .labelled import panel_members, score_sample
from .panels import PANEL_METRIC, Panels
from .ranking import MERITS, MIN_COVERAGE, Ranking


def choose_judge(stage: Stage) -> Choice:
    """Have every candidate score the labelled sample, and choose one, unless an earlier run has already chosen."""
    run = stage.run
    choice = find_standing_choice(stage.evaluation, stage.name, run.earlier_runs())
    if choice and not _live_evidence(stage, choice.judges).issubset(choice.live_evidence):
        choice = None  # a calibration that was fitted without a system's passages would not fit with them
    sample = score_sample(stage, find_fresh_judges(run.manifest.kind, choice, run.inputs.judges[stage.name]))
    agreement = Agreement(sample)
    select = selected_by(stage.project, run.inputs, stage.name)
    size = stage.project.settings.scoring(stage.name).panel_size
    ranking = Ranking(agreement.comparison, PANEL_METRIC if size else select)
    # A judge that turns constant on a scheduled night stays, since that is for the drift check to report.
    if choice and not choice.is_panel and choice.judges[0] in ranking.passed_over and run.manifest.kind != "scheduled":
        stage.notice(
            "constant_judge",
            f"{choice.judges[0]}, which run {choice.made_in} chose, is no longer the {JUDGE_ROLES[stage.name]}. "
            "Scores from now on cannot be compared with those that it gave.",
        )
        choice = None

    members = panel_members(run.judges(stage.name))
    panels = Panels(agreement, members)
    is_new = choice is None
    if choice is None:
        judges = panels.choose(size)
        reason = "`select: panel` takes their mean"
        if judges != members:
            merit = (
                f"have {MERITS[ranking.metric]}" if ranking.tied else "are listed first, with no figure to choose by"
            )
            reason = f"`panel_size: {size}` takes the mean of those that {merit}"
        if select != "panel":
            judge, reason = _choose(stage, select, agreement.comparison, ranking)
            judges = [judge]
        choice = Choice(
            key=selection_key(stage.evaluation, stage.name),
            judges=judges,
            reason=reason,
            is_panel=select == "panel",
            made_in=run.manifest.run_id,
            metric=ranking.metric,
            live_evidence=sorted(_live_evidence(stage, judges)),
        )
    members = choice.judges if choice.is_panel else members
    calibrates = stage.name == "judge" and stage.project.settings.judging.calibrate
    fitted = choice.judges if calibrates else members
    trial = CalibrationTrial(stage, sample, fitted)
    if calibrates and is_new:
        stored = None if trial.refusal else trial.store()
        choice = replace(choice, calibration=stored, calibration_refusal=trial.refusal)
    stage.state.scoring(stage.name).choice = choice

    stage.write("judge_panels", (row | {"stage": stage.name} for row in panels.list_rows(len(members))))
    panel = Predictor(
        "panel", "panel", panels.held_out_table(len(members)), sample.cost_of(members), f"Of {listed(members)}."
    )
    detail = f"None: {trial.obstacle}." if trial.obstacle else f"Fitted on {listed(fitted)}."
    calibrated = Predictor("calibrated", "calibrated", trial.table, sample.cost_of(fitted), detail)
    _write_agreement(stage, choice, agreement, panel, calibrated)
    for kind, message in find_cautions(stage.name, choice, ranking, agreement, panel, calibrated):
        stage.notice(kind, message)
    if choice.calibration_refusal:
        stage.notice("not_calibrated", f"The scores were not calibrated: {choice.calibration_refusal}.")
    return choice


def find_standing_choice(evaluation: Evaluation, stage: str, runs: list[Manifest]) -> Choice | None:
    """The newest choice that was made from the same labels and candidates, by the same figure."""
    key = selection_key(evaluation, stage)
    for run in runs:
        choice = run.state.scoring(stage).choice
        if choice and choice.key == key and run.status != "failed" and not (run.is_sampled and stage == "judge"):
            return choice
    return None


def find_fresh_judges(run_kind: str, earlier: Choice | None, candidates: Iterable[str]) -> list[str]:
    """A scheduled run has its judges score the labels anew, to tell a judge that changed from a system that did."""
    if run_kind != "scheduled":
        return []
    return earlier.judges if earlier else list(candidates)


def _live_evidence(stage: Stage, names: list[str]) -> set[str]:
    """The kinds of evidence that these judges see in the labelled sample only because a live system reported them."""
    labels = stage.run.inputs.labels[stage.name]
    judges = [judge for judge in stage.run.judges(stage.name) if judge.name in names]
    now, in_files = (
        {kind for judge in judges for case in cases for kind in judge.evidence_shown(case)}
        for cases in (labels.random_cases, labels.as_read.random_cases)
    )
    return now - in_files


def _choose(stage: Stage, select: str, comparison: Comparison, ranking: Ranking) -> tuple[str, str]:
    """The judge, and the reason."""
    sample = comparison.sample
    left = [name for name in sample.judges if name not in ranking.passed_over]
    among = ", among the candidates whose scores vary" if ranking.passed_over else ""
    if not sample.cases:
        return left[0], "it is listed first, and there are no labels to check it against"
    if set(left).issubset(ranking.quoting):
        return left[0], "it is listed first, and its prompt quotes too many labelled texts to check it"
    if not ranking.able:
        fullest = max(left, key=lambda name: comparison.coverage(sample.judges[name]))
        return fullest, f"it scored the most labelled texts{among}, though under {MIN_COVERAGE:.0%} of them"
    if not ranking.tied:
        return next(iter(ranking.able)), f"it is listed first{among}, and these labels give no figure to choose by"
    best = ranking.tied[0]
    if len(sample.judges) == 1:
        return best, "it is the only candidate"
    merit = f"{MERITS[ranking.metric]} against the labels"
    if ranking.metric != select:
        merit += f" (they give no figure for `select: {select}`)"
    merit += ", among the candidates whose scores rise with people's" if ranking.unrelated else among
    costs = {name: cost for name in ranking.tied if (cost := sample.cost_of([name])) is not None}
    if stage.project.settings.scoring(stage.name).prefer_cheaper and costs and len(ranking.tied) > 1:
        return min(costs, key=costs.__getitem__), f"it is the cheapest of those tied for {merit}"
    if ranking.metric == "adjusted_mae":
        raw = Ranking(comparison, "mae")
        if raw.metric == "mae" and raw.tied[0] != best:
            merit += f", though {raw.tied[0]} has the lowest raw MAE"
    return best, f"it has {merit}"


def _write_agreement(stage: Stage, choice: Choice, agreement: Agreement, *combined: Predictor) -> None:
    rows = []
    for rubric in [POOLED, *sorted(agreement.sample.labelled_rubrics, key=lambda code: code != OVERALL)]:
        select = selected_by(stage.project, stage.run.inputs, stage.name, rubric)
        has_size = stage.project.settings.scoring(stage.name).panel_size
        tied = Ranking(agreement.comparison, PANEL_METRIC if has_size else select, rubric).tied
        for predictor in (*agreement.judges, *combined, agreement.constant, agreement.length):
            rows.append(agreement.row(predictor, rubric))
            if predictor.kind == "judge" and tied:
                rows[-1].update(is_tied=predictor.name in tied, is_best=predictor.name == tied[0])
        rows.append(agreement.row_of_raters(rubric))
    for row in rows:
        row.update(stage=stage.name, is_chosen=(row["judge"], row["kind"]) == choice.name_and_kind)
    stage.write("judge_agreement", rows)
    stage.write("judge_pairs", (row | {"stage": stage.name} for row in pair_rows(agreement.sample)))
