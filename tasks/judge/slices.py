"""Each system's score for each value of each slice."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import suggest
from ...readers.expressions import find_paths
from ...readers.slices import (
    FEW_VALUES,
    MOST_VALUES,
    SliceValues,
    are_numbers,
    choose_groups,
    columns_of,
    count_values,
    group_items,
    list_columns,
    read_slice,
)
from ...stats.gate import TOLERANCE_SHARE, are_apart, corrected_level
from ...stats.intervals import estimate_mean
from ...stats.overall import or_none
from ...warehouse.cases import load_items
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse
from ..evaluation import Evaluation
from ..run.stage import Stage
from .score_table import ScoreTable


def check_slices(evaluation: Evaluation) -> None:
    """Refuse a slice with no values, or too many. Those of generated items and live responses are not known yet."""
    project = evaluation.project
    scratch = evaluation.inputs.scratch
    is_live = any(not entry.file for entry in project.settings.systems)

    def list_responses() -> Iterator[tuple[str, str, Any]]:
        for item_id, *_ in scratch.outline():
            yield item_id, "", None
            for system in evaluation.systems:
                yield from ((item_id, system, answer.metadata) for answer in scratch.answers(item_id, system))

    for index, name in enumerate(project.settings.slices if scratch.count_items("test") else ()):
        counts = count_values(read_slice(name, scratch.items("test"), list_responses()))
        if not counts and not (is_live and "metadata" in list_columns(name)):
            paths = {path for item in scratch.items("test") for path, _ in find_paths(columns_of(item))}
            hint = suggest(name, sorted(paths - {name}))
            raise project.error(("slices", index), f'no test item or response has a value in "{name}". {hint}')
        most = FEW_VALUES if set(counts.values()) == {1} else MOST_VALUES
        if len(counts) > most and not are_numbers(counts):
            raise project.error(
                ("slices", index),
                f'"{name}" has {len(counts):,} different values, too many to score each. Name a column that puts '
                f"the items in {MOST_VALUES} groups or fewer, or group these with `values` or `sql`.",
            )


def load_slice(name: str, warehouse: Warehouse, run: Manifest) -> SliceValues:
    rows = warehouse.rows(run, "responses", ["item_id", "system", "metadata"])
    responses = ((row["item_id"], row["system"], json.loads(row["metadata"] or "null")) for row in rows)
    return read_slice(name, load_items(warehouse, run, split=["test"]), responses)


def write_slices(stage: Stage, table: ScoreTable | None) -> None:
    parts = []
    for name in dict.fromkeys(stage.project.settings.slices):
        values = load_slice(name, stage.run.warehouse, stage.run.manifest)
        if not any(values.values()) and "collect" not in stage.run.guessed_stages:
            stage.notice("empty_slice", f'No test item or response has a value in the slice "{name}". Check its name.')
        for system, groups in group_items(values, choose_groups(values)).items():
            parts += [({"system": system, "slice": name, "value": value}, groups[value]) for value in sorted(groups)]
    for key, item_ids in parts:
        stage.write("item_slices", [key | {"item_id": item_id} for item_id in sorted(item_ids)])
        if table:
            among = np.zeros(len(table.items), bool)
            among[[table.items[item_id] for item_id in item_ids]] = True
            row = table.summarise(key["system"], among) | _compare_with_rest(table, key["system"], among, len(parts))
            stage.write("leaderboard_by_slice", [row | key])


def _compare_with_rest(table: ScoreTable, system: str, among: np.ndarray, n_tests: int) -> dict[str, Any]:
    scores = table.final[table.systems[system], :, -1]
    own, rest = (estimate_mean(*table.units.clustered(np.where(part, scores, np.nan))) for part in (among, ~among))
    is_large = abs(own.value - rest.value) > TOLERANCE_SHARE * table.scale.span
    is_clear = is_large and are_apart(own, rest, corrected_level(n_tests), (table.scale.min, table.scale.max))
    return {"rest_score": or_none(rest.value), "stands_out": is_clear}
