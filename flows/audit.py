"""The flow that audits a stored run's judges."""

from pathlib import Path

from ..delivery.report.page import leave_report
from ..errors import RunStopped
from ..readers.project import load_project
from ..tasks.audit.setup import check_options, name_attempt, prepare_audit, recording_audit
from ..tasks.evaluation import Evaluation
from ..tasks.run.lifecycle import open_stored
from ..warehouse.run import Run
from .orchestration.engine import call_as_flow, check_server, open_executor


def audit_project(path: Path, name: str | None, count: int, budget_usd: float | None) -> tuple[Run, RunStopped | None]:
    """Returns the run with its new rows, and what stopped the audit if anything did."""
    check_options(count, budget_usd)
    check_server(path)
    project = load_project(path).with_settings(executor=None)  # an audit is too small to gain from a cluster
    if budget_usd is not None:
        project = project.with_settings(budget_usd=budget_usd)
    evaluation, run = prepare_audit(project, name)
    return call_as_flow("audit", f"{project.name} {run.date} audit", lambda: audit_run(evaluation, run.run_id, count))


def audit_run(evaluation: Evaluation, run_id: str, count: int) -> tuple[Run, RunStopped | None]:
    """Measure every candidate's biases. After a stop, what needs no further call is still stored."""
    with open_stored(evaluation, run_id, name_attempt, open_executor) as run, recording_audit(run, count) as audit:
        audit.score_sample()
        audit.measure_scores()
        audit.measure_position()
        audit.measure_padding()
    audited = Run(run.warehouse, run.warehouse.find_run(run_id))
    audited.report = leave_report(audited, evaluation.project.suite)
    return audited, audit.stop
