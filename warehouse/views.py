"""The statements that create the views over the Parquet files that the manifests list."""

import re
from collections.abc import Iterator

from ..schemas.tables.base import columns_of
from ..schemas.tables.registry import TABLES
from .damage import DamagedRun, LostTables
from .liveness import DIED
from .manifest import Manifest
from .nights import find_replaced
from .sql import literal, read_sql
from .store import Warehouse


def view_statements(
    warehouse: Warehouse, runs: list[Manifest], damaged: list[DamagedRun], lost: LostTables, *, is_strict: bool
) -> Iterator[str]:
    """Every view in `main`, and again in `latest` for the newest complete manual or scheduled run.

    A view in `main` leaves out a run's lost table, unless `is_strict`. One in `latest` fails when it is queried, since
    no rows, or an older run's, would be a wrong answer. Strict views serve only Saiten's own queries, so they do
    without `latest` and the comments, which take most of the time.
    """
    template = read_sql(__file__, "views/stored_table")
    latest = next((run for run in runs if run.can_be_latest), None)
    doubts = [
        f"The latest run may be one that cannot be read. {one.message}"
        for one in damaged
        if one.could_replace(latest, None)
    ]
    replaced = find_replaced(runs)
    schemas = {"main": runs}
    if not is_strict:
        schemas["latest"] = [latest] if latest else []
        yield "create schema latest"
    for schema, shown in schemas.items():
        for table in TABLES:
            listed = [run for run in shown if not (table in ("history", "drift") and run.run_id in replaced)]
            readable = [run for run in reversed(listed) if (run.run_id, table) not in lost]
            files = [f"{warehouse.local_dir}/{part}" for run in readable for part in run.parts.get(table, [])]
            errors = [lost[run.run_id, table] for run in listed if (run.run_id, table) in lost]
            errors = doubts + errors if schema == "latest" else errors if is_strict else []
            nulls = ", ".join(f'null::{sql} as "{name}"' for name, (_, sql, _) in columns_of(TABLES[table]).items())
            yield template.format(
                view=f"{schema}.{table}",
                columns=_columns(table, shown),
                typed_nulls=nulls,
                parquet_files=_failing(table, errors[0]) if errors else _read_parquet(files),
            )
            if not is_strict:
                yield from _comments(f"{schema}.{table}", table)


def _columns(table: str, runs: list[Manifest]) -> str:
    """What the manifests and the locks know better than the parts do."""
    replaced = [_date_column(runs)] if table in ("runs", "history") and runs else []
    if table == "runs" and (dead := ", ".join(literal(run.run_id) for run in runs if run.status_detail == DIED)):
        values = {"status": "stopped", "status_detail": DIED}
        replaced += [f"if(run_id in ({dead}), {literal(value)}, {name}) as {name}" for name, value in values.items()]
    return f"* replace ({', '.join(replaced)})" if replaced else "*"


def _failing(table: str, message: str) -> str:
    """A row in which every value is an error, so that no filter or count can pass it over."""
    error = f"error({literal(message)})"
    values = ", ".join(f'{error}::{sql} as "{name}"' for name, (_, sql, _) in columns_of(TABLES[table]).items())
    return f"(select {values} where {error})"


def _date_column(runs: list[Manifest]) -> str:
    """Parts that predate the column `date` take it from their run's manifest."""
    cases = " ".join(f"when {literal(run.run_id)} then date '{run.date}'" for run in runs)
    return f'coalesce("date", case run_id {cases} end) as "date"'


def _read_parquet(files: list[str]) -> str:
    if not files:  # read_parquet refuses an empty list
        return "(select null::varchar as run_id where false)"
    paths = ", ".join(literal(re.sub(r"([*?\[])", r"[\1]", file)) for file in files)
    return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"


def _comments(view: str, table: str) -> Iterator[str]:
    yield f"comment on view {view} is {literal(TABLES[table].__doc__ or '')}"
    for name, (_, _, description) in columns_of(TABLES[table]).items():
        yield f'comment on column {view}."{name}" is {literal(description)}'
