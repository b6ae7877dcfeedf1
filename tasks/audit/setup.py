"""Finding the run to audit, checking that the project still describes its judges, and opening it for calls."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import InputError, RunStopped
from ...masking import mask_settings
from ...readers.inputs import Inputs, read_inputs
from ...readers.project import Project
from ...readers.scores.bindings import Bindings
from ...readers.scratch import Scratch
from ...schemas.labels import RANDOM, Labels
from ...stats.bias import FEWEST_ITEMS
from ...warehouse.bindings import StoredBindings
from ...warehouse.cases import list_response_ids, load_items
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse
from ...warehouse.writer import Commit
from ..evaluation import Evaluation
from ..run.hashes import prompt_hashes
from ..run.preparing import check_models
from ..run.stage import ActiveRun, Stage
from .audits import Audit


def check_options(count: int, budget_usd: float | None) -> None:
    if count < FEWEST_ITEMS:
        raise InputError(f"--count {count}: too few for an interval. Give {FEWEST_ITEMS} or more.")
    if not 0 <= (budget_usd or 0) < math.inf:
        raise InputError(f"--budget {budget_usd:g}: give an amount in USD, 0 or more.")


def prepare_audit(project: Project, name: str | None) -> tuple[Evaluation, Manifest]:
    """Calls nothing and writes nothing. Only the judges need their keys."""
    warehouse = Warehouse(project.warehouse)
    run = warehouse.find_run(name)
    run.require_texts("audited")
    if not run.state.judge.choice:
        raise InputError(
            f"Run {run.title} has judged nothing, so there is no judge to audit.\n"
            "List one under judging.judges and finish `saiten run`, or name another run with --run."
        )
    if not project.suite.needing_judge:
        raise InputError("Every rubric of the suite is a check, so there is no judge to audit.")
    check_models(project, (judge.model for judge in project.settings.judging.judges if judge.model))
    evaluation = Evaluation.assemble(project, _read_inputs(project, warehouse, run))
    _check_unchanged(evaluation, run)
    if evaluation.examples["judge"] != run.state.judge.examples:
        raise InputError(
            f"The labels now give a judge different examples from those it had in run {run.title}, so an audit "
            "would measure another prompt.\nRun `saiten run` first, or restore the labels of that run."
        )
    return evaluation, run


def _read_inputs(project: Project, warehouse: Warehouse, run: Manifest) -> Inputs:
    """The files are read only for what the run lacks: recorded judges, examples, or a text that was labelled."""
    judges = project.settings.judging.judges
    labels = warehouse.rows(run, "labels", ["item_id", "response_id"], stage=["judge"], selection=[RANDOM])
    lacking = {(row["item_id"], row["response_id"]) for row in labels}
    if lacking:
        lacking -= {(item_id, response_id) for item_id, *_, response_id in list_response_ids(warehouse, run)}
    if lacking or any(judge.file or judge.examples for judge in judges):
        generated = load_items(warehouse, run) if project.settings.items.generate else None
        return read_inputs(project, run.date, generated, StoredBindings(warehouse))
    entries = {"quality": {}, "judge": {judge.title: judge for judge in judges}}
    return Inputs(run.date, Scratch(), {}, [], bindings=Bindings(None), labels={"judge": Labels()}, judges=entries)


def _check_unchanged(evaluation: Evaluation, run: Manifest) -> None:
    """New verdicts are set beside the run's, so they must come from the same judges."""
    project = evaluation.project
    config = project.settings.model_dump(mode="json", exclude_defaults=True)
    if _judged_by(config, prompt_hashes(evaluation)) != _judged_by(run.config, run.prompt_hashes):
        raise InputError(
            f"{project.title}: the suite or the judges have changed since run {run.title}, so an audit would "
            f"not measure that run's judging.\nRun `saiten run` first, or restore the files of that run."
        )


def _judged_by(config: dict[str, Any], hashes: dict[str, str]) -> list[Any]:
    config = mask_settings(config)  # as a run stores them
    described: list[Any] = [hashes["suite"], hashes["defaults"]]
    for judge in config.get("judging", {}).get("judges", []):
        model = config.get("models", {}).get(judge.get("model"), judge)
        described.append([judge, model.get("model"), model.get("params"), hashes.get(judge.get("prompt"))])
        described.append(hashes.get(f"python:{judge.get('python')}"))
    return described


def name_attempt(run: Manifest) -> str:
    """Names an audit in the journal and among the parts. It lasts until the audit ends, and so does its budget."""
    return f"audit{run.state.n_audits + 1}"


@contextmanager
def recording_audit(run: ActiveRun, count: int) -> Iterator[Audit]:
    """Commits the rows, in place of an earlier audit's.

    A resumed audit reads its replies again, so its rows in `calls` replace those of the attempt that stopped.
    """
    label = name_attempt(run.manifest)
    manifest = run.manifest.model_copy(deep=True)
    manifest.parts["calls"] = [part for part in manifest.parts.get("calls", []) if f"/{label}-" not in part]
    with Commit(run.warehouse, manifest, label) as commit:
        audit = Audit(Stage(run, "judge", commit), count)
        yield audit
        commit.add("audits", audit.rows())
        run.client.flush()
        manifest.state.n_audits += not audit.stop
        run.manifest = commit.finish({}, ["audits"])
    if run.client.budget.is_spent:
        audit.stop = RunStopped(
            f"The next call would not fit in the audit's budget of ${run.project.settings.budget_usd:g}: "
            f"${run.client.spent_usd:.4f} is spent.\nGive a higher --budget to go on from here."
        )
