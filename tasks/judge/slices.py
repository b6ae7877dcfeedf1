"""Each system's score for each value of each slice."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import suggest
from ...readers.expressions import find_paths
from ...readers.slices import (
    FEW_VALUES,
    MOST_VALUES,
    UNKNOWN,
    Asked,
    SliceValues,
    are_quantities,
    choose_groups,
    columns_of,
    count_values,
    group_responses,
    list_columns,
    read_slice,
)
from ...stats.gate import TOLERANCE_SHARE, are_apart, corrected_level
from ...stats.intervals import estimate_mean
from ...stats.overall import or_none
from ...warehouse.cases import load_items
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse

if TYPE_CHECKING:  # the gate does without all that makes a run
    from ..evaluation import Evaluation
    from ..run.stage import Stage
    from .score_table import ScoreTable


def check_slices(evaluation: "Evaluation") -> None:
    """Refuse a slice with no values, or too many. Those of generated items and live responses are not known yet."""
    project = evaluation.project
    scratch = evaluation.inputs.scratch
    is_live = any(not entry.file for entry in project.settings.systems)

    def list_responses(name: str) -> Iterator[tuple[Asked, Any, bool]]:
        systems = evaluation.systems if "metadata" in list_columns(name) else ()
        for item_id, *_ in scratch.outline():
            yield (item_id, "", 0), None, False
            for system in systems:
                for trial, answer in enumerate(scratch.answers(item_id, system)):
                    yield (item_id, system, trial), answer.metadata, False

    for index, name in enumerate(project.settings.slices if scratch.count_items("test") else ()):
        counts = count_values(read_slice(name, scratch.items("test"), list_responses(name)))
        if not counts and not (is_live and "metadata" in list_columns(name)):
            paths = {path for item in scratch.items("test") for path, _ in find_paths(columns_of(item))}
            hint = suggest(name, sorted(paths - {name}))
            raise project.error(("slices", index), f'no test item or response has a value in "{name}". {hint}')
        most = FEW_VALUES if set(counts.values()) == {1} else MOST_VALUES
        if len(counts) > most and not are_quantities(name, counts):
            raise project.error(
                ("slices", index),
                f'"{name}" has {len(counts):,} different values, too many to score each. Name a column that puts '
                f"several items in each of {MOST_VALUES} groups or fewer, or group these with `values` or `sql`.",
            )


def load_slice(name: str, warehouse: Warehouse, run: Manifest) -> SliceValues:
    columns = ["item_id", "system", "trial", *(["metadata", "failure"] if "metadata" in list_columns(name) else [])]
    rows = warehouse.rows(run, "responses", columns)
    responses = (
        ((row["item_id"], row["system"], row["trial"]), _parse(row.get("metadata")), bool(row.get("failure")))
        for row in rows
    )
    return read_slice(name, load_items(warehouse, run, split=["test"]), responses)


def _parse(metadata: str | None) -> Any:
    return metadata and json.loads(metadata)


def write_slices(stage: "Stage", table: "ScoreTable | None") -> None:
    slices = {}
    for name in dict.fromkeys(stage.project.settings.slices):
        values = load_slice(name, stage.run.warehouse, stage.run.manifest)
        if not any(values.values()) and "collect" not in stage.run.guessed_stages:
            stage.notice("empty_slice", f'No test item or response has a value in the slice "{name}". Check its name.')
        slices[name] = values, group_responses(values, choose_groups(name, values))
    n_tests = sum(len(groups) for _, by_system in slices.values() for groups in by_system.values())
    for name, (values, by_system) in slices.items():
        numbers = {asked: number for number, asked in enumerate(values)}
        is_known = np.array([found != UNKNOWN for found in values.values()])
        trials = table.list_trials(values) if table else np.empty(0)
        for value in sorted({value for groups in by_system.values() for value in groups}):
            key = {"slice": name, "value": value}
            held = sorted(asked for groups in by_system.values() for asked in groups.get(value, ()))
            columns = dict(zip(("item_id", "system", "trial"), zip(*held, strict=True), strict=True))
            stage.write_columns("item_slices", columns | {"slice": [name] * len(held), "value": [value] * len(held)})
            if table:
                among = np.zeros(len(values), bool)
                among[[numbers[asked] for asked in held]] = True
                readings = [among] if is_known[among].all() else [among, among & is_known]
                parts = [table.cut(trials[reading]) for reading in readings]
                rests = [table.cut(trials[~reading]) for reading in readings]
                systems = [system for system, groups in by_system.items() if value in groups]
                rows = [_summarise(system, parts, rests, n_tests) | key for system in systems]
                stage.write("leaderboard_by_slice", rows)


def _summarise(system: str, parts: list["ScoreTable"], rests: list["ScoreTable"], n_tests: int) -> dict[str, Any]:
    """A failure of unknown value may belong to the value or to the rest. What is called clear holds either way.

    `parts` has the value's responses with those failures and, if there are any, without. `rests` has all the others.
    """
    at = parts[0].systems[system]
    scale = parts[0].scale
    row, *others = (part.summarise(system, part.n_trials[at] > 0) for part in parts)
    for at_best in others:
        if at_best["high"] is not None and row["high"] is not None:
            row["high"] = max(row["high"], at_best["high"])
    means, rest_means = (
        [estimate_mean(*table.units.clustered(table.final[at, :, -1])) for table in tables] for tables in (parts, rests)
    )
    gaps = [(own.value - rest.value, own, rest) for own, rest in zip(means, rest_means, strict=True)]
    stands_out = bool(gaps[0][0] * gaps[-1][0] > 0) and all(
        abs(gap) > TOLERANCE_SHARE * scale.span
        and are_apart(own, rest, corrected_level(n_tests), (scale.min, scale.max))
        for gap, own, rest in gaps
    )
    leader = _find_leader(system, parts) if stands_out else None
    return row | {"rest_score": or_none(rest_means[0].value), "stands_out": stands_out, "leader": leader}


def _find_leader(system: str, parts: list["ScoreTable"]) -> str | None:
    """Of the systems that clearly lead this one in each of the `parts`, the one that is furthest ahead."""
    leads = {other: [part.lead(other, system) for part in parts] for other in parts[0].systems if other != system}
    clear = [other for other in sorted(leads) if all(lead["is_clear"] for lead in leads[other])]
    return max(clear, key=lambda other: leads[other][0]["lead"], default=None)
