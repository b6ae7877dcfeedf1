"""How each system's episodes ended."""

from ...warehouse.run import Run
from ...warehouse.scores import connect_to_columns
from ...warehouse.sql import run_query
from ...wording import figure
from ..blocks import Section, Table


def endings(run: Run) -> Section:
    """Empty for a run with no episode."""
    batches = run.warehouse.scan(run.manifest, "responses", ["ending"], batch_size=50_000)
    if all(batch["ending"].null_count == len(batch) for batch in batches):
        return Section("What ended the episodes")
    columns = {"responses": ["item_id", "system", "ending", "n_steps", "failure"], "items": ["item_id", "split"]}
    with connect_to_columns(run.warehouse, run.manifest, columns) as connection:
        rows = run_query(connection, "episode_endings")
    kinds = dict.fromkeys(kind for row in rows for kind in row["counts"])
    table = Table.of(
        {
            "system": row["system"],
            **{kind: row["counts"].get(kind, 0) for kind in kinds},
            "mean steps": figure(row["mean_steps"], 1),
        }
        for row in rows
    )
    return Section("What ended the episodes", table)
