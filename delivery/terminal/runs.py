"""The table of `saiten runs`."""

from collections.abc import Sequence

from rich.filesize import decimal

from ...wording import count, dollars
from ..blocks import Table
from ..run_list import ListedRun
from ..text import to_text

_MOST_SYSTEMS = 3


def describe_runs(runs: Sequence[ListedRun]) -> str:
    if not runs:
        return "No runs found."
    table = Table.of(
        {
            "run": run.run_id,
            "name": run.name or "",
            "kind": run.kind or "",
            "status": f"{run.status}, drift alarm" if run.drift_alarm else run.status,
            "date": str(run.date or ""),
            "cost": None if run.cost_usd is None else dollars(run.cost_usd),
            "size": decimal(run.size_bytes),
            "scores": _scores(run),
        }
        for run in runs
    )
    size = decimal(sum(run.size_bytes for run in runs))
    return to_text(table, f"{count(len(runs), 'run')}, {size} without the journal.")


def _scores(run: ListedRun) -> str:
    shown = [f"{system} {score}" for system, score in run.shown_scores()]
    n_more = len(shown) - _MOST_SYSTEMS
    return ", ".join(shown[:_MOST_SYSTEMS]) + (f" and {n_more} more" if n_more > 0 else "")
