"""A run as flat tables, which need no join: what spreadsheets and BigQuery get."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow

from ...errors import RunStopped
from ...schemas.base import hash_text, sql_literal
from ...schemas.tables.base import columns_of
from ...schemas.tables.registry import TABLES
from ...warehouse.catalog import connect_to_runs
from ...warehouse.run import Run
from ...warehouse.sql import read_sql

_SCORED_RUBRICS = "(select rubric from final_scores union select rubric from rubrics where stage = 'judge')"


@dataclass(frozen=True)
class Column:
    """`name` is one that BigQuery takes. `heading`, for people, has a rubric's or metric's code as it was written."""

    name: str
    heading: str
    sql: str
    description: str


@dataclass(frozen=True)
class FlatTable:
    """Its rows are in the Parquet file at `path`, with every value as it is."""

    name: str
    description: str
    columns: list[Column]
    path: Path


def flatten(run: Run, folder: Path) -> list[FlatTable]:
    """Write `results`, and `leaderboard` if the run has a leaderboard or metrics."""
    try:
        with connect_to_runs(run.warehouse, [run.manifest]) as connection:
            tables = [_results(connection, run, folder)]
            if run.has_standings:
                tables.append(_leaderboard(connection, folder))
            return tables
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise RunStopped(f"The tables cannot be built in {folder}: {error}\nFree space, or set TMPDIR.") from None


def read_results(run: Run) -> pyarrow.Table:
    """The `results` table for Python: without the columns of the run itself, and with the text of a failure."""
    with connect_to_runs(run.warehouse, [run.manifest]) as connection:
        columns = [*_result_columns(connection), _column("failure_detail", "")]
        query = _select("results", {column.heading: column.sql for column in columns})
        return connection.sql(query, params={"judges": run.final_scorers()}).to_arrow_table()


def _results(connection: duckdb.DuckDBPyConnection, run: Run, folder: Path) -> FlatTable:
    columns = [*_run_columns(), *_result_columns(connection)]
    table = FlatTable("results", "One row per response.", columns, folder / "results.parquet")
    return _write(connection, table, judges=run.final_scorers())


def _result_columns(connection: duckdb.DuckDBPyConnection) -> list[Column]:
    rubrics = _codes(connection, _SCORED_RUBRICS, "rubric")
    metrics = _codes(connection, "item_metrics", "metric")
    return [
        *_stored("items", "item_id", "scenario", "language", "split"),
        *_stored("responses", "system"),
        *_stored("items", "input", "context"),
        _column("reference", "Reference answers, one to a line."),
        *_stored("responses", "response", "tool_calls", "failure"),
        _column("judge", "The chosen judge, or the panel's judges."),
        _column("judge_failure", "Why the judge left this response without an overall score."),
        _column("score", "The overall score, calibrated if asked; null if a rubric is unscored."),
        *_stored("response_scores", "raw_score"),
        *_each("score", rubrics, lambda code: f"The final score for {code}; null if it is unscored or does not apply."),
        *_each("reason", rubrics, lambda code: f"The judge's reason for {code}; for a panel, each judge's."),
        *_each("metric", metrics, lambda code: f"{code}, for this response alone."),
        *_stored("responses", "trial", "ending", "n_steps", "state"),
    ]


def _leaderboard(connection: duckdb.DuckDBPyConnection, folder: Path) -> FlatTable:
    columns = [
        *_run_columns(),
        *_stored("leaderboard", "system", "rank", "score", "low", "high", "raw_score", "n_scored", "n_total"),
        *_each("metric", _codes(connection, "metrics", "metric"), lambda code: f"{code}, over the test items."),
        *_stored("leaderboard", "n_failed"),
    ]
    table = FlatTable("leaderboard", "One row per run and system.", columns, folder / "leaderboard.parquet")
    return _write(connection, table)


def _run_columns() -> list[Column]:
    return [
        *_stored("runs", "run_id"),
        _column("run_name", "The name given with --name."),
        *_stored("runs", "kind", "status", "started_at", "git_sha", "is_dirty", "tags", "suite", "judging_hash"),
        *_stored("runs", "scale_min", "scale_max"),
    ]


def _stored(view: str, *names: str) -> list[Column]:
    """Columns that keep the description that they have in a view."""
    return [_column(name, columns_of(TABLES[view])[name][2]) for name in names]


def _column(name: str, description: str) -> Column:
    return Column(name, name, f'"{name}"', description)


def _codes(connection: duckdb.DuckDBPyConnection, view: str, column: str) -> list[str]:
    return [code for (code,) in connection.execute(f"select distinct {column} from {view} order by all").fetchall()]


def _each(prefix: str, codes: list[str], describe: Callable[[str], str]) -> Iterator[Column]:
    """A column for each code. One that BigQuery would refuse, or mistake for another, ends in a hash of the code."""
    folded = Counter(code.lower() for code in codes)
    for code in codes:
        plain = re.sub(r"[^a-z0-9_]+", "_", code.lower())[:100]
        is_safe = code.isascii() and plain == code.lower() and (code == plain or folded[plain] == 1)
        name = plain if is_safe else f"{plain.strip('_')}_{hash_text(code)[:8]}".lstrip("_")
        yield Column(f"{prefix}_{name}", f"{prefix}_{code}", f"{prefix}_of[{sql_literal(code)}]", describe(code))


def _select(name: str, columns: dict[str, str]) -> str:
    """From the .sql file of that name. `columns` has each one's SQL by its title."""
    selected = ", ".join('{} as "{}"'.format(sql, title.replace('"', '""')) for title, sql in columns.items())
    return f"select {selected} from ({read_sql(__file__, name)})"


def _write(connection: duckdb.DuckDBPyConnection, table: FlatTable, **values: list[str]) -> FlatTable:
    query = _select(table.name, {column.name: column.sql for column in table.columns})
    options = "format parquet, compression zstd, row_group_size 10000"
    connection.execute(f"copy ({query}) to {sql_literal(str(table.path))} ({options})", values)
    return table
