"""The leaderboard as people read it."""

from itertools import pairwise
from typing import Any

from ...schemas.base import Scale
from ..markdown import escape, markdown_table
from ..results import Run
from ..wording import on_scale, scored_count
from .cost_and_latency import add_cost_columns
from .metrics import metrics_table


def leaderboard_table(run: Run) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. The estimate of people's score is shown if any system has one."""
    leaderboard, scale = run.rows("leaderboard"), run.scale_of()
    header = ["#", "system", "score", "95% interval", "scored"]
    rows = [
        [
            str(row["rank"] or "-"),
            row["system"],
            on_scale(scale, row["score"]),
            on_scale(scale, row["low"], row["high"]),
            scored_count(row),
        ]
        for row in leaderboard
    ]
    if any(row["human_score"] is not None for row in leaderboard):
        header += ["human estimate", "95% interval"]
        for cells, row in zip(rows, leaderboard, strict=True):
            cells.append(on_scale(run.label_scale_of(), row["human_score"]))
            cells.append(on_scale(run.label_scale_of(), row["human_low"], row["human_high"]))
    add_cost_columns(header, rows, leaderboard)
    return header, rows


def describe_ties(run: Run) -> str:
    """Which systems are not significantly ahead of the next. Empty where there are none to compare."""
    pairs = [pair for pair in pairwise(run.rows("leaderboard")) if pair[0].get("is_tied_with_next") is not None]
    if ties := [_describe_tie(run.scale_of(), *pair) for pair in pairs if pair[0]["is_tied_with_next"]]:
        return f"Neighbours that cannot be told apart, item by item: {'; '.join(ties)}."
    return "Item by item, each system is clearly ahead of the next." if pairs else ""


def _describe_tie(scale: Scale, upper: dict[str, Any], lower: dict[str, Any]) -> str:
    names, low, high = f"{upper['system']} and {lower['system']}", upper["lead_low"], upper["lead_high"]
    if low is None:
        return f"{names} (too few items are scored for both)"
    lead = f"lead {on_scale(scale, upper['lead'], signed=True)}, {on_scale(scale, low, high, signed=True)}"
    return f"{names} ({lead}{': the items scored for both reverse their order' if high < 0 else ''})"


def leaderboard_markdown(run: Run) -> str:
    notices = "\n".join(f"- {escape(row['message'])}" for row in run.rows("notices"))
    title, tables = f"## Leaderboard of {escape(run.manifest.title)}", (leaderboard_table(run), metrics_table(run))
    scores, metrics = (markdown_table(header, rows) if rows else "" for header, rows in tables)
    return "\n\n".join(filter(None, [title, scores, escape(describe_ties(run)), metrics, notices]))
