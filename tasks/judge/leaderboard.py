"""The leaderboards: each system's score on the test items, overall and by scenario, rubric and language."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ...warehouse.scores import connect_to_columns
from ...warehouse.sql import run_query
from ...wording import listed
from ..run.stage import Stage
from .human_estimate import HumanEstimates
from .score_table import ScoreTable

_ROUNDING = 1e-9
_MIRRORED = {"lead": "lead", "low": "high", "high": "low"}
_MIRRORED |= {f"human_{name}": f"human_{source}" for name, source in _MIRRORED.items()}
_COST_COLUMNS = ["item_id", "system", "failure", "cost_usd", "latency_ms"]


def write_leaderboards(stage: Stage, table: ScoreTable) -> None:
    rows = {system: table.summarise(system) | table.count_trials(system) for system in table.systems}
    people = HumanEstimates(stage, table)
    leads = _find_leads(table, people)
    stage.write("leads", leads.values())
    ranked = _rank([row for row in rows.values() if row["score"] is not None], leads)
    for row, below in pairwise(ranked):
        lead = leads[row["system"], below["system"]]
        row.update(lead=lead["lead"], lead_low=lead["low"], lead_high=lead["high"])
        row["is_tied_with_next"] = not lead["is_clear"]
        if below["score"] > row["score"] + _ROUNDING:
            stage.notice(
                "paired_rank",
                f"{below['system']} has a higher score than {row['system']}, but over other items. Ranks go by the "
                "items that are scored for both.",
            )
    with connect_to_columns(stage.run.warehouse, stage.run.manifest, {"responses": _COST_COLUMNS}) as connection:
        costs = run_query(connection, "cost_and_latency")
    for columns in people.scores + costs:
        rows[columns["system"]].update(columns)
    in_order = ranked + [row for row in rows.values() if row["score"] is None]
    stage.write("leaderboard", in_order)
    for row in in_order if table.grid.has_pass_rate else ():
        stage.write("pass_at_k", table.list_pass_at_k(row["system"]))

    for key, name, among, column in _list_parts(table):
        if not among.any():
            continue
        parts = [table.summarise(row["system"], among, column) | {key: name} for row in in_order]
        stage.write(f"leaderboard_by_{key}", parts)
        unscored = [row["system"] for row in parts if not row["n_scored"]]
        if key == "scenario" and 0 < len(unscored) < len(parts):
            stage.notice(
                "missing_scenario",
                f"Nothing from {listed(unscored)} was scored in the scenario {name}. A score that leaves a scenario "
                "out does not compare with the others: use leaderboard_by_scenario.",
            )


def _find_leads(table: ScoreTable, people: HumanEstimates) -> dict[tuple[str, str], dict[str, Any]]:
    """The rows of `leads`, by their two systems. A pair is measured from its leader's side, and then mirrored."""
    leads = {}
    for pair in combinations(sorted(table.systems), 2):
        system, other = pair
        lead = table.lead(system, other)
        if (lead["lead"] or 0) < 0:
            other, system = pair
            lead = table.lead(system, other)
        lead |= people.lead(system, other)
        mirrored = {name: lead[source] and -lead[source] for name, source in _MIRRORED.items() if source in lead}
        leads[system, other] = lead | {"system": system, "other": other}
        leads[other, system] = mirrored | {"system": other, "other": system, "is_clear": False}
    return leads


def _rank(rows: list[dict[str, Any]], leads: dict[tuple[str, str], dict[str, Any]]) -> list[dict[str, Any]]:
    """None is above a system that leads it, unless leads go round in a circle. Scores decide what leads leave open."""
    rows = sorted(rows, key=lambda row: -row["score"])

    def lead_of(row: dict[str, Any], other: dict[str, Any]) -> float | None:
        return leads.get((row["system"], other["system"]), {}).get("lead")

    def is_level(row: dict[str, Any], other: dict[str, Any]) -> bool:
        lead = lead_of(row, other)
        return abs(row["score"] - other["score"] if lead is None else lead) <= _ROUNDING

    reaches = np.array([[(lead_of(row, other) or 0) > _ROUNDING for other in rows] for row in rows])
    waiting = list(range(len(rows)))
    for middle in waiting:
        reaches |= np.outer(reaches[:, middle], reaches[middle])  # by a chain of leads
    ranked = []
    while waiting:
        chosen = next(at for at in waiting if not (reaches[waiting, at] & ~reaches[at, waiting]).any())
        waiting.remove(chosen)
        # Within a circle, an insertion sort still leaves none behind the next.
        at = len(ranked)
        while at and (lead_of(rows[chosen], ranked[at - 1]) or 0) > _ROUNDING:
            at -= 1
        ranked.insert(at, rows[chosen])
    rank = 1
    for at, row in enumerate(ranked):
        if not all(is_level(row, above) for above in ranked[rank - 1 : at]):
            rank = at + 1
        row["rank"] = rank
    return ranked


def _list_parts(table: ScoreTable) -> Iterator[tuple[str, str, np.ndarray, int]]:
    """For each scenario, language and rubric: which it is, its name, its items, and its column of the grid."""
    for name, number in table.scenario_names.items():
        yield "scenario", name, table.scenarios == number, -1
    for name, number in table.language_names.items():
        yield "language", name, table.languages == number, -1
    applies = table.grid.applies(list(table.scenario_names))
    for column, code in enumerate(table.grid.rubrics):
        yield "rubric", code, applies[table.scenarios, column], column
