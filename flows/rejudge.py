"""The flow that scores a stored run's responses under today's judging."""

from contextlib import ExitStack
from pathlib import Path

from ..delivery.report.page import leave_report
from ..readers.project import Project, load_project
from ..tasks.compare.gate import needs_rejudging
from ..tasks.evaluation import Evaluation
from ..tasks.run.lifecycle import Options, open_run
from ..tasks.run.rejudging import prepare_rejudging
from ..warehouse.run import Run
from .orchestration.engine import call_as_flow, check_cluster, check_server, open_executor
from .stages import collect, explain, judge


def rejudge_run(path: str | Path, run: str, name: str | None = None) -> Run:
    check_server(path)
    return rejudge_stored(load_project(path, asks_systems=False), run, name)


def rejudge_stored(project: Project, run: str, name: str | None) -> Run:
    evaluation, source = prepare_rejudging(project, run)
    project = evaluation.project
    check_cluster(project.settings)
    title = name or f"{project.name} {source.date} rejudge"
    with ExitStack() as command:
        return call_as_flow("rejudge", title, lambda: _rejudge(evaluation, Options(name, source=source), command))


def rejudge_base(path: str | Path, base: str | None, new: Run) -> Run | None:
    """Rejudge a gate's base under the same name, if the new run could not be compared with it."""
    if not base or new.failed_check or "judge" not in new.manifest.stages:
        return None
    stored = Run(new.warehouse, new.warehouse.find_run(base))
    return rejudge_run(path, base, stored.manifest.name) if needs_rejudging(stored, new) else None


def _rejudge(evaluation: Evaluation, options: Options, command: ExitStack) -> Run:
    assert options.source
    with open_run(evaluation, options, open_executor, command) as run:
        if "generate" not in run.manifest.stages:
            with run.stage("generate") as stage:
                stored = run.warehouse.rows(options.source, "items", ["item_id"])
                items = (run.inputs.scratch.item(row["item_id"]) for row in stored)
                stage.write("items", (item.to_row() for item in items if item))
                stage.n_total = run.inputs.scratch.count_items()
        collect(run)  # every system is now a recorded one
        judge(run)
        if run.project.settings.explain:
            explain(run)
    result = Run(run.warehouse, run.manifest)
    result.report = leave_report(result, evaluation.project.suite)
    return result
