"""Loading the raw scores of stored runs. Whatever compares runs or systems loads them here."""

from collections.abc import Iterable, Sequence
from typing import Any

import duckdb
import pyarrow
from duckdb import DuckDBPyConnection

from ..schemas.failures import OUTSIDE_FAILURES
from ..schemas.tables.base import arrow_schema
from ..schemas.tables.registry import TABLES
from .manifest import Manifest
from .sql import run_query
from .store import Warehouse

_ASKED = ["run_id", "item_id", "system"]
_RESPONSE = [*_ASKED, "trial"]
_COLUMNS = {
    "runs": ["run_id", "scale_min"],
    "items": ["run_id", "item_id", "scenario", "split"],
    "responses": [*_RESPONSE, "response_id", "failure", "metadata"],
    "response_scores": [*_RESPONSE, "raw_score", "is_failed"],
    "final_scores": [*_RESPONSE, "rubric", "raw_score"],
    "item_metrics": [*_RESPONSE, "metric", "value"],
}


def register_texts(connection: DuckDBPyConnection, name: str, columns: list[str], rows: Iterable[tuple]) -> None:
    """Make rows of text a table that queries can name."""
    row_type = pyarrow.struct(dict.fromkeys(columns, pyarrow.string()))
    connection.register(name, pyarrow.Table.from_struct_array(pyarrow.array(list(rows), row_type)))


def connect_to_columns(warehouse: Warehouse, run: Manifest, tables: dict[str, list[str]]) -> DuckDBPyConnection:
    """A connection to some columns of a run's tables, held in memory. It reads and downloads nothing else."""
    connection = duckdb.connect()
    for table, columns in tables.items():
        empty = arrow_schema(TABLES[table]).empty_table().select(columns)
        parts = map(pyarrow.table, warehouse.scan(run, table, columns, batch_size=50_000))
        connection.register(table, pyarrow.concat_tables([empty, *parts], promote_options="permissive"))
    return connection


def create_scores(connection: DuckDBPyConnection, timed_checks: Sequence[str], failed: Iterable[tuple]) -> None:
    """Create `response_outcomes`, `trial_scores` and `raw_scores`, whose queries describe the arguments."""
    register_texts(connection, "failed_answers", [*_ASKED, "failure"], failed)
    run_query(connection, "response_outcomes", timed_checks=timed_checks, outside_failures=OUTSIDE_FAILURES)
    run_query(connection, "trial_scores")
    run_query(connection, "raw_scores")


def load_scores(
    warehouse: Warehouse,
    run: Manifest,
    kind: str = "score",
    timed_checks: Sequence[str] = (),
    failed: Iterable[tuple] = (),
    query: str = "run_scores",
) -> list[dict[str, Any]]:
    """The rows of a query. `kind` is score, rubric or metric."""
    unread = {} if kind == "metric" else {"item_metrics": []}
    if not timed_checks and kind != "rubric":
        unread["final_scores"] = []
    with connect_to_columns(warehouse, run.model_copy(update={"parts": run.parts | unread}), _COLUMNS) as connection:
        create_scores(connection, timed_checks, failed)
        return run_query(connection, query, kind=kind)
