"""A run as flat tables, which need no join: what spreadsheets and BigQuery get."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from ...schemas.base import hash_text
from ...schemas.tables.base import columns_of
from ...schemas.tables.registry import TABLES
from ...warehouse.catalog import connect_to_runs
from ...warehouse.quoting import literal
from ..results import Run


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
    """Write `results`, and `leaderboard` if the run ranked or measured its systems."""
    with connect_to_runs(run.warehouse, [run.manifest]) as connection:
        tables = [_results(connection, run, folder)]
        if run.has_standings:
            tables.append(_leaderboard(connection, folder))
        return tables


def _results(connection: duckdb.DuckDBPyConnection, run: Run, folder: Path) -> FlatTable:
    rubrics, metrics = _codes(connection, "final_scores", "rubric"), _codes(connection, "item_metrics", "metric")
    judges = run.chosen_judges("judge")
    reason = "judge || ': ' || reason" if len(judges) > 1 else "reason"
    source = f"""
        responses
        join items using (run_id, item_id)
        join runs using (run_id)
        left join response_scores using (run_id, item_id, system)
        left join (
            select item_id, system, map(list(rubric), list(score)) as score_of from final_scores group by all
        ) using (item_id, system)
        left join (
            select item_id, system, map(list(rubric), list(reason)) as reason_of, min(failure) as judge_failure
            from (
                select item_id, system, rubric, min(failure) as failure,
                    string_agg({reason}, chr(10) order by judge) as reason
                from (
                    select item_id, system, rubric, judge, arg_min(reason, repeat) as reason, min(failure) as failure
                    from scores where list_contains([{", ".join(map(literal, judges))}]::varchar[], judge) group by all
                )
                group by all
            )
            group by all
        ) using (item_id, system)
        left join (
            select item_id, system, map(list(metric), list(value)) as metric_of from item_metrics group by all
        ) using (item_id, system)
        order by position, system
    """
    columns = [
        *_run_columns(),
        *_stored("items", "item_id", "scenario", "language", "split"),
        *_stored("responses", "system"),
        *_stored("items", "input", "context"),
        _made("reference", "nullif(array_to_string(reference, chr(10)), '')", "Reference answers, one to a line."),
        *_stored("responses", "response", "tool_calls", "failure"),
        _made("judge", f"nullif({literal(', '.join(judges))}, '')", "The chosen judge, or the panel's judges."),
        _made(
            "judge_failure",
            "case when response_scores.score is null then judge_failure end",
            "Why the judge left this response without an overall score.",
        ),
        _made(
            "score", "response_scores.score", "The overall score, calibrated if asked; null if a rubric is unscored."
        ),
        *_stored("response_scores", "raw_score"),
        *_each("score", rubrics, lambda code: f"The final score for {code}; null if it is unscored or does not apply."),
        *_each("reason", rubrics, lambda code: f"The judge's reason for {code}; for a panel, each judge's."),
        *_each("metric", metrics, lambda code: f"{code}, for this response alone."),
    ]
    return _write(
        connection, FlatTable("results", "One row per response.", columns, folder / "results.parquet"), source
    )


def _leaderboard(connection: duckdb.DuckDBPyConnection, folder: Path) -> FlatTable:
    source = """
        leaderboard
        full join (
            select run_id, system, map(list(metric), list(value)) as metric_of from metrics group by all
        ) using (run_id, system)
        join runs using (run_id)
        order by rank, system
    """
    columns = [
        *_run_columns(),
        _made("system", "system", "The system."),
        *_stored("leaderboard", "rank", "score", "low", "high", "raw_score", "n_scored", "n_total"),
        *_each("metric", _codes(connection, "metrics", "metric"), lambda code: f"{code}, over the test items."),
    ]
    table = FlatTable("leaderboard", "One row per run and system.", columns, folder / "leaderboard.parquet")
    return _write(connection, table, source)


def _run_columns() -> list[Column]:
    return [
        *_stored("runs", "run_id"),
        _made("run_name", "runs.name", "The name given with --name."),
        *_stored("runs", "kind", "status", "started_at", "git_sha", "is_dirty", "tags", "suite", "judging_hash"),
        *_stored("runs", "scale_min", "scale_max"),
    ]


def _stored(view: str, *names: str) -> list[Column]:
    return [_made(name, f'{view}."{name}"', columns_of(TABLES[view])[name][2]) for name in names]


def _made(name: str, sql: str, description: str) -> Column:
    return Column(name, name, sql, description)


def _codes(connection: duckdb.DuckDBPyConnection, view: str, column: str) -> list[str]:
    return [code for (code,) in connection.execute(f"select distinct {column} from {view} order by all").fetchall()]


def _each(prefix: str, codes: list[str], describe: Callable[[str], str]) -> Iterator[Column]:
    """A column for each code. One that BigQuery would refuse, or mistake for another, ends in a hash of the code."""
    folded = Counter(code.lower() for code in codes)
    for code in codes:
        plain = re.sub(r"[^a-z0-9_]+", "_", code.lower())[:100]
        is_safe = code.isascii() and plain == code.lower() and (code == plain or folded[plain] == 1)
        name = plain if is_safe else f"{plain.strip('_')}_{hash_text(code)[:8]}".lstrip("_")
        yield Column(f"{prefix}_{name}", f"{prefix}_{code}", f"{prefix}_of[{literal(code)}]", describe(code))


def _write(connection: duckdb.DuckDBPyConnection, table: FlatTable, source: str) -> FlatTable:
    selected = ", ".join(f'{column.sql} as "{column.name}"' for column in table.columns)
    options = "format parquet, compression zstd, row_group_size 10000"
    connection.execute(f"copy (select {selected} from {source}) to {literal(str(table.path))} ({options})")
    return table
