"""What is left of a pruned run. Everything is named here, so a new table or column is erased until it is added."""

from datetime import UTC, datetime
from typing import Any

from ...parsing.failed_replies import find_failure
from ...schemas.records import Item
from ...schemas.state import ExportState, GenerateState
from ...warehouse.manifest import Manifest
from ...warehouse.migrations import find_failed_answers
from ...warehouse.store import Warehouse
from ...warehouse.writer import Commit
from ..judge.averaging import Averaging

WHOLE_TABLES = (
    *("rubrics", "stages", "calls", "history", "drift", "response_scores", "final_scores", "metrics", "item_metrics"),
    *("leaderboard", "leaderboard_by_scenario", "leaderboard_by_rubric", "leaderboard_by_language", "pass_at_k"),
    *("judge_agreement", "judge_pairs", "judge_panels", "leads", "audits", "win_rates", "score_bindings"),
)
_ITEM_COLUMNS = ("item_id", "scenario", "language", "split", "position", "is_kept", "dropped_reason")
_RESPONSE_COLUMNS = ["item_id", "system", "trial", "response_id", "failure", "cost_usd", "latency_ms"]
_LABEL_COLUMNS = ["stage", "item_id", "system", "response_id", "judge", "rubric", "score", "human_score"]


def prune_run(warehouse: Warehouse, run: Manifest) -> Manifest:
    """Commit the run without its texts. The files that hold them are still to be deleted."""
    with Commit(warehouse, run, "pruned") as commit:
        averaging = Averaging.of_run(run)
        numbers = dict[str, int]()
        for batch in warehouse.scan(run, "items"):
            commit.add("items", [_without_text(row, averaging, numbers) for row in batch.to_pylist()])
        for batch in warehouse.scan(run, "responses", _RESPONSE_COLUMNS):
            commit.add("responses", batch.to_pylist())
        for batch in warehouse.scan(run, "label_scores", _LABEL_COLUMNS):
            rows = batch.to_pylist()
            commit.add("label_scores", [row | {"failure": "pruned" if row["score"] is None else None} for row in rows])
        # The state loses what a later run would take this one's items, files or night for its own by.
        state = run.state.changed(generate=GenerateState(), export=ExportState(), night_key="")
        if state.drift.alarm and "drift_by_slice" in run.parts:  # it may quote a slice's value
            state.drift = state.drift.model_copy(update={"alarm": "Drift: the details were erased by pruning."})
        state.failed_answers = sorted(
            find_failed_answers(warehouse.rows, run, find_failure)
        )  # only the texts show these
        changes = {
            "pruned_at": datetime.now(UTC),
            "status_detail": _prune_detail(run),
            "resume_key": "",  # no command resumes it
            "state": state,
        }
        return commit.finish(changes, replace=[table for table in run.parts if table not in WHOLE_TABLES])


def _without_text(row: dict[str, Any], averaging: Averaging, numbers: dict[str, int]) -> dict[str, Any]:
    """Drift counts repeats of an input as one, so they share a number. A hash of a short text could be guessed."""
    number = numbers.setdefault(averaging.input_key(Item.from_row(row)), len(numbers) + 1)
    return {name: row[name] for name in _ITEM_COLUMNS} | {"input": f"(pruned input {number})", "context": "{}"}


def _prune_detail(run: Manifest) -> str | None:
    """A failed run's first line has only counts. Any other line may quote a text."""
    if run.status == "failed":
        return (run.status_detail or "").partition("\n")[0]
    return run.status_detail and "The cause was erased when the run was pruned."
