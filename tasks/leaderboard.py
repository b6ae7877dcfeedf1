"""The leaderboards: each system's score on the test items, overall and by scenario, rubric and language."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..delivery.wording import listed
from ..stats.intervals import estimate_mean, interval_without_spread, mean_interval
from ..stats.overall import or_none
from .judge import Scored
from .labelled import Grid
from .stage import Stage


class Board:
    """The test responses' scores, as arrays of system by item by column. NaN is unscored."""

    def __init__(self, stage: Stage, scored: Iterable[Scored]) -> None:
        self.grid, self.scale = Grid(stage.suite, "judge"), stage.suite.scale
        self.systems = {name: index for index, name in enumerate(stage.run.inputs.systems)}
        self.items: dict[str, int] = {}
        self.scenario_names, self.language_names = {name: at for at, name in enumerate(stage.suite.scenarios)}, {}
        scenarios, languages = [], []
        for item_id, scenario, language, split in stage.run.inputs.scratch.outline():
            if split == "test":
                self.items[item_id] = len(self.items)
                scenarios.append(self.scenario_names[scenario])
                languages.append(self.language_names.setdefault(language, len(self.language_names)))
        self.scenarios, self.languages = np.array(scenarios, dtype=int), np.array(languages, dtype=int)
        self.raw = self.final = np.full((len(self.systems), len(self.items), len(self.grid.columns)), np.nan)
        for responses, raw, final in scored:
            if final is not raw and self.final is self.raw:
                self.final = self.raw.copy()
            at = (
                [self.systems[one.system or ""] for one in responses],
                [self.items[one.item.item_id] for one in responses],
            )
            self.raw[at], self.final[at] = raw, final

    def standing(self, system: str, among: np.ndarray | slice = slice(None), column: int = -1) -> dict[str, Any]:
        at, strata = self.systems[system], self.scenarios[among]
        values = self.final[at, among, column]
        score, low, high = mean_interval(values, strata)
        if high - low < 1e-9:
            low, high = interval_without_spread(score, int((~np.isnan(values)).sum()), self.scale.min, self.scale.max)
        return {
            "system": system,
            "score": or_none(score),
            "low": or_none(np.maximum(low, self.scale.min)),
            "high": or_none(np.minimum(high, self.scale.max)),
            "raw_score": or_none(estimate_mean(self.raw[at, among, column], strata).value),
            "n_scored": int((~np.isnan(values)).sum()),
            "n_total": len(values),
        }


def write_leaderboards(stage: Stage, board: Board) -> None:
    rows = sorted(map(board.standing, board.systems), key=lambda row: (row["score"] is None, -(row["score"] or 0)))
    ranked = [row for row in rows if row["score"] is not None]
    for row in ranked:
        row["rank"] = 1 + sum(other["score"] > row["score"] + 1e-9 for other in ranked)
    stage.write("leaderboard", rows)
    for key, value, among, column in _parts(board):
        if among.any():
            parts = [board.standing(row["system"], among, column) | {key: value} for row in rows]
            stage.write(f"leaderboard_by_{key}", parts)
            if key == "scenario":
                _warn_of_gaps(stage, value, parts)


def _parts(board: Board) -> Iterator[tuple[str, str, np.ndarray, int]]:
    for name, number in board.scenario_names.items():
        yield "scenario", name, board.scenarios == number, -1
    for name, number in board.language_names.items():
        yield "language", name, board.languages == number, -1
    applies = board.grid.applies(list(board.scenario_names))
    for column, code in enumerate(board.grid.rubrics):
        yield "rubric", code, applies[board.scenarios, column], column


def _warn_of_gaps(stage: Stage, scenario: str, rows: list[dict[str, Any]]) -> None:
    unscored = [row["system"] for row in rows if not row["n_scored"]]
    if 0 < len(unscored) < len(rows):
        stage.notice(
            "missing_scenario",
            f"Nothing from {listed(unscored)} was scored in the scenario {scenario}. A score that leaves a scenario "
            "out does not compare with the others: use leaderboard_by_scenario.",
        )
