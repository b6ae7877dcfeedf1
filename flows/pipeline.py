"""The flow that chains the stages."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..delivery.notify import Notice, notifying, prepare_notice
from ..log import say
from ..readers.project import Project
from ..sharing import AlreadyShared, shared_failed_check
from ..systems.function_state import naming_state
from ..tasks.compare.drift import check_baseline, watch
from ..tasks.compare.early import Gate, check_gate
from ..tasks.evaluation import Evaluation
from ..tasks.run.lifecycle import Options, open_run, wait_for_night
from ..tasks.run.reuse import explain_fresh_models
from ..warehouse.run import Run
from .loading import load_evaluation, make_evaluation
from .orchestration.engine import call_as_flow, check_cluster, check_server, open_executor, publish_artifact
from .publishing import publish_after_run
from .stages import run_stages


class CheckFailed(AlreadyShared):
    """The run finished, but failed a check. Raised so that Prefect shows its flow run as failed."""

    def __init__(self, run: Run) -> None:
        super().__init__(shared_failed_check(run))
        self.run = run

    def __reduce__(self) -> tuple[type[Exception], tuple[str]]:
        """Prefect pickles a flow's error. The run holds its warehouse's connections, so only the reason goes."""
        return Exception, (str(self),)


def run_project(
    path: str | Path,
    options: Options,
    last_known_webhook_env: str | None = None,
    adapt: Callable[[Project], Project] | None = None,
    gate: Gate | None = None,
    command: ExitStack | None = None,
) -> Run:
    """A caller that has more to do with the run gives `command`, as in `open_run`, and closes it when it is done."""
    notice = prepare_notice(path, options.name, options.kind, last_known_webhook_env)
    with ExitStack() as own_command, notifying(notice):
        check_server(path)
        evaluation = load_evaluation(path, adapt, options.when)
        return run_evaluation(evaluation, options, notice, command or own_command, gate)


def run_given(project: Project, functions: list[Callable[..., Any]], options: Options) -> Run:
    """Run a project that was made from Python, with the functions that were passed."""
    notify = project.settings.notify
    notice = Notice(project.name, options.name, options.kind, notify and notify.webhook_env)
    with ExitStack() as command, notifying(notice):
        check_server("saiten.yaml")
        evaluation = make_evaluation(project, options.when)
        with naming_state(functions) as state:
            return run_evaluation(evaluation, replace(options, function_state=state), notice, command)


def run_evaluation(
    evaluation: Evaluation, options: Options, notice: Notice, command: ExitStack, gate: Gate | None = None
) -> Run:
    """Run the stages, or those that an unfinished run has left. No project file is needed from here on."""
    project = evaluation.project
    if options.date and options.kind == "manual" and (project.settings.schedule or project.settings.drift):
        say("This run is manual, so it stays out of `history`. To backfill a night, add --kind scheduled.")
    title = options.name or f"{project.name} {evaluation.inputs.today}"
    try:
        return call_as_flow("saiten", title, lambda: _evaluate(evaluation, options, notice, gate, command))
    except CheckFailed as failed:
        return failed.run


def _evaluate(evaluation: Evaluation, options: Options, notice: Notice, gate: Gate | None, command: ExitStack) -> Run:
    project = evaluation.project
    check_baseline(project, options.kind, options.name)
    check_cluster(project.settings)
    if gate:
        check_gate(evaluation, gate)
    result = wait_for_night(evaluation, options, command)  # the process that did it has told the webhook
    if result is None:
        reporting = nullcontext() if options.is_from_python else _reporting_a_stop(notice, project)
        with reporting, open_run(evaluation, options, open_executor, command) as run:
            notice.run = Run(run.warehouse, run.manifest)
            for sentence in explain_fresh_models(project.settings):
                say(sentence)
            run_stages(run, options, gate)
            watch(run)
        result = notice.run = Run(run.warehouse, run.manifest)
        if not options.is_from_python:
            from ..delivery.report.page import leave_report

            result.report = leave_report(result, project.suite)
        _deliver(result, project)
    result.require_drift_test()
    if result.failed_check:
        raise CheckFailed(result)
    return result


def _reporting_a_stop(notice: Notice, project: Project) -> AbstractContextManager[None]:
    from ..delivery.report.page import reporting_a_stop

    return reporting_a_stop(lambda: notice.run, project.suite)


def _deliver(result: Run, project: Project) -> None:
    result.publish_failure = publish_after_run(result, project)
    if result.has_standings and not result.manifest.is_sampled:  # an empty or partial one would hide the last real one
        publish_artifact(project, "leaderboard", lambda: _write_leaderboard(result))


def _write_leaderboard(result: Run) -> str:
    from ..delivery.terminal.summary import leaderboard_markdown

    return leaderboard_markdown(result)
