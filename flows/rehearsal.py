"""The flow of `saiten check`: a run's own stages, with a caller that records each request in place of sending it."""

from datetime import date
from pathlib import Path

from ..llm.advice import advise_on_model
from ..schemas.plan import Plan, PlannedCalls, ShownRequest
from ..tasks.compare.drift import check_baseline
from ..tasks.evaluation import Evaluation
from ..tasks.rehearsal.showing import list_requests
from ..tasks.rehearsal.staging import open_rehearsal
from ..tasks.run.lifecycle import Options, request_run
from ..tasks.run.reuse import explain_fresh_models
from ..warehouse.manifest import Manifest
from .loading import load_evaluation
from .stages import run_stages


def plan_run(path: Path, kind: str | None, day: date | None, fresh: bool, shows_requests: bool) -> Plan:
    """With `fresh` and no `kind`, a project that has a schedule is planned for a scheduled run."""
    evaluation = load_evaluation(path, when=day)
    check_baseline(evaluation.project, "scheduled", None)
    plan = _describe(evaluation)
    options = Options(kind=kind or ("scheduled" if fresh and plan.schedule else "manual"), fresh=fresh, date=day)
    plan.calls, plan.requests = rehearse(evaluation, options, shows_requests=shows_requests)
    if fresh and not kind and not plan.schedule:
        scheduled, _ = rehearse(load_evaluation(path, when=day), Options(kind="scheduled", date=day))
        plan.n_scheduled = sum(calls.to_make for calls in scheduled)
    return plan


def rehearse(
    evaluation: Evaluation, options: Options, resumed: Manifest | None = None, shows_requests: bool = False
) -> tuple[list[PlannedCalls], list[ShownRequest]]:
    """The calls that `resumed` has left, by default the run that these options would start or resume.

    Like a run, it uses up the evaluation.
    """
    request = request_run(evaluation, options)
    if not _asks_anyone(evaluation):
        return [], []
    resumed = resumed or next(request.find_unfinished(), request.new)
    with open_rehearsal(evaluation, request.new, resumed, options.is_fresh) as (run, recording):
        run_stages(run, options)
        left = [calls for calls in recording.list_totals() if calls.stage not in resumed.whole_stages]
        return left, list_requests(run, recording) if shows_requests else []


def _asks_anyone(evaluation: Evaluation) -> bool:
    settings = evaluation.project.settings
    has_live_system = not all(entry.file for entry in settings.systems)
    has_live_judge = any(judge.is_live for judges in evaluation.judges.values() for judge in judges)
    return has_live_system or has_live_judge or any(settings.model_names())


def _describe(evaluation: Evaluation) -> Plan:
    project = evaluation.project
    inputs = evaluation.inputs
    settings = project.settings
    counts = {
        "item": settings.items.generate.count if settings.items.generate else inputs.scratch.count_items(),
        "system": len(evaluation.systems),
        "judge": len(evaluation.judges["judge"]),
        "label": sum(len(labels.ratings) for labels in inputs.labels.values()),
    }
    if settings.judging.votes:
        counts["vote"] = len(inputs.votes)
    elif settings.judging.pairwise:
        counts["pairwise judge"] = 1
    if settings.trials > 1:
        counts["trial"] = settings.trials
    return Plan(
        project.title,
        project.suite.name,
        counts,
        inputs.columns,
        inputs.notes + explain_fresh_models(settings),
        _advise_on_models(evaluation),
        settings.budget_usd,
        settings.schedule and settings.schedule.describe(),
    )


def _advise_on_models(evaluation: Evaluation) -> list[str]:
    settings = evaluation.project.settings
    places = list(settings.model_names())
    judges = {name for place, name in places if "judges" in place or "pairwise" in place}
    systems = {name for place, name in places if place[0] == "systems"}
    has_tools = bool(systems) and any(item.context.get("tools") for item in evaluation.inputs.scratch.items())
    has_tools |= bool(settings.environment)
    warnings = []
    for name in dict.fromkeys(name for _, name in places):
        roles = {"is_judge": name in judges, "gets_tools": has_tools and name in systems}
        warnings += advise_on_model(name, settings.model(name), date.today(), **roles)
    return warnings
