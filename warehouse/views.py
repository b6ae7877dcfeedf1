"""The SQL that makes the views out of manifests."""

import re
from collections.abc import Iterator

from ..schemas.tables.base import columns_of
from ..schemas.tables.registry import TABLES
from .manifest import Manifest
from .quoting import literal
from .store import Warehouse


def view_statements(warehouse: Warehouse, runs: list[Manifest]) -> Iterator[str]:
    """Every view in `main`, and again in `latest` for the newest complete manual or scheduled run."""
    yield "create schema latest"
    for schema, shown in (("main", runs), ("latest", [run for run in runs if run.can_be_latest][:1])):
        for table in TABLES:
            files = [str(warehouse.local_dir / part) for run in reversed(shown) for part in run.parts.get(table, [])]
            yield f"create view {schema}.{table} as {_select(table, files)}"
            yield from _comments(f"{schema}.{table}", table)


def _select(table: str, files: list[str]) -> str:
    """The empty first branch fixes the columns and their types, also where older parts lack one."""
    nulls = ", ".join(f'null::{sql} as "{name}"' for name, (_, sql, _) in columns_of(TABLES[table]).items())
    empty = f"select {nulls} where false"
    if not files:
        return empty
    paths = ", ".join(literal(re.sub(r"([*?\[])", r"[\1]", file)) for file in files)
    parts = f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"
    return f"{empty} union all by name select * from {parts}"


def _comments(view: str, table: str) -> Iterator[str]:
    yield f"comment on view {view} is {literal(TABLES[table].__doc__ or '')}"
    for name, (_, _, description) in columns_of(TABLES[table]).items():
        yield f'comment on column {view}."{name}" is {literal(description)}'
