"""The flow that sorts a stored run's low-scoring responses."""

from pathlib import Path

from ..delivery.report.page import leave_report
from ..errors import InputError
from ..readers.inputs import Inputs
from ..readers.project import load_project
from ..readers.scores.bindings import Bindings
from ..readers.scratch import Scratch
from ..schemas.project import Explain
from ..tasks.evaluation import Evaluation
from ..tasks.explain.kinds import read_kinds
from ..tasks.explain.sorting import sort_failures
from ..tasks.run.lifecycle import open_stored
from ..tasks.run.preparing import check_models
from ..tasks.run.stage import Stage
from ..warehouse.run import Run
from ..warehouse.spending import read_cost
from ..warehouse.store import Warehouse
from ..warehouse.writer import Commit
from .orchestration.engine import call_as_flow, check_server, open_executor


def explain_project(path: Path, name: str | None, model: str | None) -> tuple[Run, float | None, str | None]:
    """Returns the run with its new rows, their cost if it is known, and any failure. No input file is read."""
    check_server(path)
    project = load_project(path, asks_systems=False)
    stored = Warehouse(project.warehouse).find_run(name)
    stored.require_texts("explained")
    if "response_scores" not in stored.parts:
        raise InputError(f"Run {stored.title} has no scores to explain. Finish it, or name another with --run.")
    settings = project.settings.explain
    judges = [judge for judge in project.settings.judging.judges if judge.model]
    judges.sort(key=lambda judge: judge.title not in stored.state.judge.judges)
    model = model or (settings and settings.model) or next((judge.model for judge in judges), None)
    if not model:
        raise InputError("No model is named to do the sorting. Give --model NAME, or add `explain: {model: NAME}`.")
    if problem := project.settings.find_misspelling(model):
        raise InputError(f"--model: {problem}")
    project = project.with_settings(explain=Explain(model=model, below=settings and settings.below), executor=None)
    check_models(project, [model])
    read_kinds(project)
    evaluation = Evaluation(project, Inputs(stored.date, Scratch(), {}, [], bindings=Bindings(None)))
    return call_as_flow("explain", f"{project.name} {stored.date} explain", lambda: _explain(evaluation, stored.run_id))


def _explain(evaluation: Evaluation, run_id: str) -> tuple[Run, float | None, str | None]:
    """A stop stores nothing but the replies, so the same command goes on from there, on the same budget."""
    with (
        open_stored(evaluation, run_id, lambda run: f"explain{run.state.explain.n_commands + 1}", open_executor) as run,
        Commit(run.warehouse, run.manifest, "explain") as commit,
    ):
        stage = Stage(run, "explain", commit)
        commit.add("failure_kinds", list(sort_failures(stage)))
        run.client.flush()
        stage.state.explain.n_commands += 1
        commit.finish({"state": stage.state}, ["failure_kinds"])
    explained = Run(run.warehouse, run.warehouse.find_run(run_id))
    explained.report = leave_report(explained, evaluation.project.suite)
    limit = run.project.settings.max_failure_rate
    failure = None
    if stage.n_failed > limit * stage.n_total:
        failure = (
            f"{stage.n_failed:,} of {stage.n_total:,} sortings failed, which is over max_failure_rate ({limit:g})."
        )
    return explained, read_cost(run.client.settings.journal_path, run.client.settings.run_id), failure
