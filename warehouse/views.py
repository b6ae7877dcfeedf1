"""The statements that create the views over the Parquet files that the manifests list."""

import glob
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ..schemas.base import sql_literal
from ..schemas.tables.base import columns_of
from ..schemas.tables.registry import TABLES
from .damage import DamagedFile, LostTables
from .lease import DIED
from .manifest import Manifest
from .migrations import TRIAL_TABLES, upgrade_columns
from .nights import NIGHT_TABLES, find_replaced
from .sql import read_sql
from .store import Warehouse

# By table, the queries that its view reads: `rows`, and `problem`, whose `message` is null or the view's error.
Sources = dict[str, dict[str, str]]

_BLANK_SOURCES = {"rows": "select '' as run_id where false", "problem": "select '' as message where false"}
# DuckDB 1.1 looks for a view's macros in the database in use, so one warehouse's view would show another's rows.
_TWO_WAREHOUSES = """
    select case when count(*) > 1
        then 'DuckDB 1.1 confuses two open warehouses. Open one, or use DuckDB 1.2 or later.' end
    from duckdb_schemas() where version() like 'v1.1.%' and schema_name = 'latest'
"""


@cache
def _load_macros() -> Any:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "views"))
    environment.filters.update(literal=sql_literal, as_pattern=glob.escape)
    return environment.get_template("stored_table.sql").module


def write_sources(
    warehouse: Warehouse,
    runs: list[Manifest],
    lost: LostTables,
    errors: list[str],
    checksums: dict[str, str] | None = None,
) -> Sources:
    """A view that would leave out rows, being `lost` or for `errors`, fails when queried.

    With `checksums`, each checks its parts in every query, since DuckDB itself would not notice a changed byte.
    """
    macros = _load_macros()
    replaced = find_replaced(runs)
    damage = str(DamagedFile.of("{0}", "{1}", "is damaged"))
    sources: Sources = defaultdict(dict)
    for name, table in TABLES.items():
        shown = [run for run in reversed(runs) if not (name in NIGHT_TABLES and run.run_id in replaced)]
        parts = [part for run in shown for part in run.parts.get(name, [])]
        problems = errors + [lost[run.run_id, name] for run in shown if (run.run_id, name) in lost]
        if problems:
            sources[name]["problem"] = f"select min({sql_literal(problems[0])}) as message"
        elif parts:
            corrections = _list_corrections(name, shown)
            sources[name]["rows"] = macros.select_rows(warehouse, parts, columns_of(table), corrections)
            if checksums is not None:
                expected = [checksums.get(part, "") for part in parts]
                sources[name]["problem"] = macros.select_damage(warehouse, parts, expected, damage)
    return sources


def write_views(schema: str, sources: Sources) -> list[str]:
    statements = [
        _load_macros().create_view(f"{schema}.{name}", columns_of(table), name in TRIAL_TABLES, sources.get(name, {}))
        for name, table in TABLES.items()
    ]
    label_gaps = read_sql(__file__, "views/label_gaps").format(schema=schema)
    return [*statements, label_gaps]


def write_comments(schema: str) -> list[str]:
    statements = []
    for view, table in TABLES.items():
        statements.append(f"comment on view {schema}.{view} is {sql_literal(table.__doc__ or '')}")
        for name, column in columns_of(table).items():
            statements.append(f'comment on column {schema}.{view}."{name}" is {sql_literal(column.description)}')
    return statements


def write_blank_views(schema: str) -> list[str]:
    """Views that are the same in every warehouse. They are empty until `write_macros` replaces what they read."""
    calls = {
        name: {
            "rows": f"from {schema}.{name}_rows()",
            "problem": f"from {schema}.{name}_problem() union all {_TWO_WAREHOUSES}",
        }
        for name in TABLES
    }
    macros = write_macros(schema, dict.fromkeys(TABLES, _BLANK_SOURCES))
    return [*macros, *write_views(schema, calls), *write_comments(schema)]


def write_macros(schema: str, sources: Sources) -> list[str]:
    return [
        f"create or replace macro {schema}.{name}_{kind}() as table {query}"
        for name, queries in sources.items()
        for kind, query in queries.items()
    ]


def _list_corrections(table: str, runs: list[Manifest]) -> dict[str, dict[str, Any]]:
    """By column and run, what the manifests and the locks know better than the parts do."""
    corrections = defaultdict(dict)
    for run in runs if table in ("runs", "history") else ():
        values = upgrade_columns(run)
        if table == "runs" and run.status_detail == DIED:
            values |= {"status": run.status, "status_detail": DIED, "cost_usd": run.cost_usd}
        for column, value in values.items():
            if value:
                corrections[column][run.run_id] = str(value)
    return corrections
