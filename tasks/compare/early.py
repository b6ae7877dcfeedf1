"""`run --gate`: asking a growing sample of the test items, until the gate's verdict is settled."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from ...errors import InputError
from ...log import say
from ...schemas.state import ExplainState, GateSample, ScoringState, StageState
from ...stats.stopping import plan_looks
from ...warehouse.cases import load_items
from ...warehouse.manifest import SAMPLED_STAGES, Manifest
from ...warehouse.run import Run
from ...warehouse.store import Warehouse
from ...warehouse.writer import update_run
from ..evaluation import Evaluation
from ..judge.averaging import Averaging
from ..run.changed_parts import describe_other_scoring
from ..run.hashes import episode_parts, scoring_key, scoring_parts, selection_key
from ..run.stage import ActiveRun
from ..validate.choosing import find_standing_choice
from ..validate.criteria import selected_by
from ..validate.labelled import panel_members
from .gate import JudgedDifferently, check_tolerance, compare, find_measure, refuse_other_episodes


@dataclass(frozen=True)
class Gate:
    """The run to compare with, and the largest drop that is acceptable."""

    base: Run
    tolerance: float | None = None


def check_gate(evaluation: Evaluation, gate: Gate) -> None:
    """Refuse, without a call, a gate that could give no verdict."""
    project = evaluation.project
    inputs = evaluation.inputs
    if "judge" not in project.settings.stages:
        raise InputError(f"--gate compares systems' scores, and {project.title} lists no `systems`.")
    find_measure(gate.base)
    check_tolerance(gate.base, gate.tolerance)
    refuse_other_episodes(gate.base, episode_parts(evaluation))
    is_known = inputs.scratch.count_items() or not project.settings.items.generate
    base = gate.base.manifest
    cause = is_known and _find_other_judging(evaluation, gate.base.warehouse, base)
    if cause:
        raise JudgedDifferently(
            f"Run {base.title} cannot be the base, so no system was asked. {cause}\n"
            f"To score the base's responses with today's judging first, add: --rejudge {base.name or base.run_id}"
        )


def _find_other_judging(evaluation: Evaluation, warehouse: Warehouse, base: Manifest) -> str | None:
    """Why this run would be judged differently from the base. None if they may be judged alike."""
    project = evaluation.project
    inputs = evaluation.inputs
    is_scored = bool(inputs.judges["judge"] or project.suite.checks)
    if not (is_scored and base.judging_hash):
        return None if is_scored == bool(base.judging_hash) else "Only one of the two runs has a judge or a check."
    runs = warehouse.runs()
    chosen = base.state.judge.judges
    candidates = evaluation.judges["judge"]
    if candidates:
        earlier = find_standing_choice(evaluation, "judge", runs)
        is_same_key = selection_key(evaluation, "judge") == base.state.judge.selection_key
        if is_same_key and (earlier is None or earlier.judges == chosen):
            return None
        has_labels = bool(inputs.labels["judge"].random_cases)
        size = project.settings.judging.panel_size
        if earlier:
            chosen = earlier.judges
        elif selected_by(project, inputs, "judge") == "panel" and not (size and has_labels):
            chosen = panel_members(candidates)[:size]
        elif not has_labels:
            chosen = [candidates[0].name]
    known = {run.state.judge.scoring_key for run in runs if run.judging_hash == base.judging_hash}
    if scoring_key(evaluation, chosen) in known:
        return None
    return describe_other_scoring(base.state.judge.scoring_parts, scoring_parts(evaluation, chosen))


def take_samples(run: ActiveRun, gate: Gate) -> Generator[None, None, None]:
    """At each step, the run's working copy holds a larger sample of its test items, and has collected nothing.

    A sample holds the one before, whose replies come from the journal. If none is left to take, all items are in use.
    """
    check_gate(run.evaluation, gate)
    earlier = run.manifest.state.sample
    scratch = run.inputs.scratch
    if not run.inputs.asks_every_item or (not earlier and "collect" in run.manifest.stages):
        return
    item_ids = set(scratch.item_ids("test"))
    samples = _plan_samples(run, gate.base)
    for sample in samples:
        asked = item_ids & sample
        if not max(earlier.n_asked if earlier else 0, 1) <= len(asked) < len(item_ids):
            continue
        say(f"Gate: asking {len(asked):,} of {len(item_ids):,} test items")
        limit = run.project.settings.max_failure_rate
        _start_over(
            run, GateSample(n_asked=len(asked), n_items=len(item_ids), n_looks=len(samples), max_failure_rate=limit)
        )
        scratch.set_aside(item_ids - asked)
        try:
            yield
        finally:
            scratch.bring_back(item_ids - asked)


def _plan_samples(run: ActiveRun, base: Run) -> list[set[str]]:
    """Drawn from the base's items, by their content, so that the order of a file changes nothing."""
    averaging = Averaging.of_active_run(run)
    items = load_items(base.warehouse, base.manifest, split=["test"], is_kept=[True])
    rows = sorted((item.item_id, averaging.input_key(item), item.scenario) for item in items)
    item_ids, inputs, scenarios = (np.array([row[at] for row in rows], dtype=str) for at in range(3))
    return [set(item_ids[look].tolist()) for look in plan_looks(averaging.units(inputs, scenarios), inputs, scenarios)]


def is_settled(run: ActiveRun, gate: Gate) -> bool:
    """Whether the sample that the run has judged gives the verdict. Raises InputError if no larger one could."""
    new = Run(run.warehouse, run.manifest)
    before = gate.base.manifest.state.judge
    after = run.manifest.state.judge
    if before.scoring_key == after.scoring_key and set(after.evidence) < set(before.evidence):
        return False  # the few items with an image or an answer key may be still to come
    return compare(gate.base, new, gate.tolerance, n_examples=0).verdict != "inconclusive"


def drop_sample(run: ActiveRun) -> None:
    """Make a run that has judged only a sample ready for all its items. The journal keeps the replies."""
    if run.manifest.is_sampled:
        _start_over(run, None)


def _start_over(run: ActiveRun, sample: GateSample | None) -> None:
    manifest = run.manifest
    unsorted = ExplainState(n_commands=manifest.state.explain.n_commands)
    labels = tuple(f"{stage}-" for stage in SAMPLED_STAGES)
    kept = {
        table: [file for file in files if not PurePosixPath(file).name.startswith(labels)]
        for table, files in manifest.parts.items()
    }
    run.manifest = update_run(
        run.warehouse,
        manifest,
        stages=[stage for stage in manifest.stages if stage not in SAMPLED_STAGES],
        parts={table: files for table, files in kept.items() if files},
        state=manifest.state.changed(collect=StageState(), judge=ScoringState(), explain=unsorted, sample=sample),
        judging_hash=None,
        scoring_hash=None,
    )
