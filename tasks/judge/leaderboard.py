"""The leaderboards: each system's score on the test items, overall and by scenario, rubric and language."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...delivery.wording import listed
from ..run.stage import Stage
from .cost_and_latency import measure_systems
from .human_estimate import estimate_human_scores
from .score_table import ScoreTable


def write_leaderboards(stage: Stage, table: ScoreTable) -> None:
    rows = sorted(map(table.summarise, table.systems), key=lambda row: (row["score"] is None, -(row["score"] or 0)))
    ranked = [row for row in rows if row["score"] is not None]
    for row in ranked:
        row["rank"] = 1 + sum(other["score"] > row["score"] + 1e-9 for other in ranked)
    for row, below in pairwise(ranked):
        row |= table.lead(row["system"], below["system"])
    human, measured = estimate_human_scores(stage, table), measure_systems(stage.run)
    stage.write("leaderboard", [row | human.get(row["system"], {}) | measured.get(row["system"], {}) for row in rows])
    for key, value, among, column in _parts(table):
        if among.any():
            parts = [table.summarise(row["system"], among, column) | {key: value} for row in rows]
            stage.write(f"leaderboard_by_{key}", parts)
            if key == "scenario":
                _warn_of_gaps(stage, value, parts)


def _parts(table: ScoreTable) -> Iterator[tuple[str, str, np.ndarray, int]]:
    for name, number in table.scenario_names.items():
        yield "scenario", name, table.scenarios == number, -1
    for name, number in table.language_names.items():
        yield "language", name, table.languages == number, -1
    applies = table.grid.applies(list(table.scenario_names))
    for column, code in enumerate(table.grid.rubrics):
        yield "rubric", code, applies[table.scenarios, column], column


def _warn_of_gaps(stage: Stage, scenario: str, rows: list[dict[str, Any]]) -> None:
    unscored = [row["system"] for row in rows if not row["n_scored"]]
    if 0 < len(unscored) < len(rows):
        stage.notice(
            "missing_scenario",
            f"Nothing from {listed(unscored)} was scored in the scenario {scenario}. A score that leaves a scenario "
            "out does not compare with the others: use leaderboard_by_scenario.",
        )
