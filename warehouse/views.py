"""The statements that create the views over the Parquet files that the manifests list."""

import re
from collections.abc import Iterator

from ..schemas.tables.base import columns_of
from ..schemas.tables.registry import TABLES
from .manifest import Manifest
from .sql import literal, read_sql
from .store import Warehouse


def view_statements(warehouse: Warehouse, runs: list[Manifest]) -> Iterator[str]:
    """Every view in `main`, and again in `latest` for the newest complete manual or scheduled run."""
    template = read_sql(__file__, "views/stored_table")
    yield "create schema latest"
    for schema, shown in (("main", runs), ("latest", [run for run in runs if run.can_be_latest][:1])):
        for table in TABLES:
            files = [str(warehouse.local_dir / part) for run in reversed(shown) for part in run.parts.get(table, [])]
            nulls = ", ".join(f'null::{sql} as "{name}"' for name, (_, sql, _) in columns_of(TABLES[table]).items())
            columns = _with_dates(shown) if table in ("runs", "history") and shown else "*"
            yield template.format(
                view=f"{schema}.{table}", columns=columns, typed_nulls=nulls, parquet_files=_read_parquet(files)
            )
            yield from _comments(f"{schema}.{table}", table)


def _with_dates(runs: list[Manifest]) -> str:
    """Parts that predate the column `date` take it from their run's manifest."""
    cases = " ".join(f"when {literal(run.run_id)} then date '{run.date}'" for run in runs)
    return f'* replace (coalesce("date", case run_id {cases} end) as "date")'


def _read_parquet(files: list[str]) -> str:
    if not files:  # read_parquet refuses an empty list
        return "(select null::varchar as run_id where false)"
    paths = ", ".join(literal(re.sub(r"([*?\[])", r"[\1]", file)) for file in files)
    return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"


def _comments(view: str, table: str) -> Iterator[str]:
    yield f"comment on view {view} is {literal(TABLES[table].__doc__ or '')}"
    for name, (_, _, description) in columns_of(TABLES[table]).items():
        yield f'comment on column {view}."{name}" is {literal(description)}'
