"""Who is best, and the heat maps of where each system is weak."""

from ...schemas.suite import Suite, in_language
from ..results import Run
from ..terminal.cost_and_latency import unit_cost
from ..terminal.leaderboard import describe_ties, leaderboard_table
from ..terminal.metrics import metrics_table
from ..wording import count, figure, interval, listed, scored_count
from .blocks import Block, Row, card, chart, table, text

_MOST_CELLS = 3000
_LEAST_RANGE = 0.2  # of the scale, so that a tiny difference does not get the strongest colour
_DRAWN = ["system", "score", "low", "high", "human_score", "human_low", "human_high", "n_scored", "n_total"]


def who_is_best(run: Run) -> list[Block]:
    rows = run.rows("leaderboard")
    metrics = card("Metrics", table(*metrics_table(run)))
    if not rows:
        why = "No judge scored this run, so there is no leaderboard."
        return text(f"{why} Metrics have no interval: `saiten gate` tests a change." if metrics else why) + metrics
    drawn = [{name: row.get(name) for name in _DRAWN} for row in rows]
    is_drawn = any(row["score"] is not None for row in rows)
    is_calibrated = (run.choice("judge") or {}).get("calibration")
    board = card(
        f"Leaderboard, on a scale of {run.scale}" + (", calibrated" if is_calibrated else ""),
        chart("leaderboard", "Each system's score with its 95% interval", rows=drawn) if is_drawn else [],
        table(*leaderboard_table(run)),
        text(describe_ties(run), "quiet"),
    )
    return text(_describe_leader(rows), "lead") + _describe_gaps(rows) + board + _quality_against_cost(rows) + metrics


def _quality_against_cost(rows: list[Row]) -> list[Block]:
    """Drawn where at least two systems have both a score and a known cost."""
    drawn = [row for row in rows if row["score"] is not None and row.get("cost_per_item_usd") is not None]
    if len(drawn) < 2:
        return []
    points = [
        {name: row.get(name) for name in _DRAWN} | {"cost": cost, "price": unit_cost(cost)}
        for row in drawn
        for cost in [row["cost_per_item_usd"]]
    ]
    left_out = [row["system"] for row in rows if row not in drawn]
    return card(
        "Quality against cost",
        chart("value", "Each system's score with its 95% interval, against its cost per item", rows=points),
        text(f"Left out for want of a score or a cost: {listed(left_out)}." if left_out else None, "quiet"),
    )


def _describe_leader(rows: list[Row]) -> str:
    scored = [row for row in rows if row["score"] is not None]
    if not scored:
        return "No system has a score."
    first, second = scored[0], scored[1]["system"] if len(scored) > 1 else None
    score = f"{figure(first['score'])} ({scored_count(first)} scored)"
    if second is None:
        return f"{first['system']} scores {score}. No other system has a score to compare."
    if first.get("is_tied_with_next") is not False:
        return f"{first['system']} has the highest score, {score}, but the judge cannot tell it from {second}."
    return f"{first['system']} leads with {score}, and by the judge's scores is clearly ahead of {second}."


def _describe_gaps(rows: list[Row]) -> list[Block]:
    missing = sum(row["n_total"] - row["n_scored"] for row in rows)
    words = f"The leaderboard leaves out {count(missing, 'response')} without a score, and failures are rarely random."
    return text(words, "warning") if missing else []


def heat_maps(run: Run, suite: Suite | None) -> list[Block]:
    """One for each way of splitting the scores that has several parts. The suite, if known, gives the full names."""
    named = {"scenario": suite.scenarios if suite else {}, "rubric": suite.rubrics if suite else {}, "language": {}}
    systems = [row["system"] for row in run.rows("leaderboard")]
    blocks = []
    for part, entries in named.items():
        rows = run.rows(f"leaderboard_by_{part}")
        found = dict.fromkeys(row[part] for row in rows)
        codes = list({code: None for code in entries if code in found} | found)
        if len(codes) < 2:
            continue
        shown = codes[: max(1, _MOST_CELLS // len(systems))]
        names = {code: in_language(entry.name, "en") for code, entry in entries.items() if entry.name}
        rest = f"Only {len(shown):,} of {len(codes):,} are shown. The `leaderboard_by_{part}` view has all."
        heat = _heat_map(run, {(row["system"], row[part]): row for row in rows}, systems, shown)
        legend = [(code, names[code]) for code in shown if names.get(code, code) != code]
        blocks += card(f"By {part}", [heat | {"names": legend}], text(rest, "quiet") if shown != codes else [])
    return blocks


def _heat_map(run: Run, cells: dict[tuple[str, str], Row], systems: list[str], codes: list[str]) -> Block:
    scores = [row["score"] for row in cells.values() if row["score"] is not None]
    top = max(scores, default=run.scale.max)
    span = max(top - min(scores, default=top), _LEAST_RANGE * run.scale.span)

    def cell(row: Row | None) -> Row | None:
        return row and {
            "score": figure(row["score"]),
            "scored": scored_count(row),
            "interval": interval(row["low"], row["high"]),
            "heat": None if row["score"] is None else round((top - row["score"]) / span, 2),
        }

    rows = [(system, [cell(cells.get((system, code))) for code in codes]) for system in systems]
    return {"kind": "heat", "codes": codes, "rows": rows}
