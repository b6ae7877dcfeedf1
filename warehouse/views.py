"""The statements that create the views over the Parquet files that the manifests list."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ..schemas.tables.base import columns_of
from ..schemas.tables.registry import TABLES
from .damage import DamagedFile, LostTables
from .lease import DIED
from .manifest import Manifest
from .migrations import TRIAL_TABLES, upgrade_columns
from .nights import NIGHT_TABLES, find_replaced
from .sql import as_pattern, literal, read_sql
from .store import Warehouse


@cache
def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "views"))
    environment.filters.update(literal=literal, as_pattern=as_pattern)
    return environment.get_template("stored_table.sql")


def write_views(
    warehouse: Warehouse,
    schema: str,
    runs: list[Manifest],
    lost: LostTables,
    errors: list[str],
    checksums: dict[str, str] | None = None,
) -> str:
    """Every view of one schema. One that would leave out rows, being `lost` or for `errors`, fails when queried.

    With `checksums`, each checks its parts in every query, since DuckDB itself would not notice a changed byte.
    """
    replaced = find_replaced(runs)
    damage = str(DamagedFile.of("{0}", "{1}", "is damaged"))
    statements = ["set variable is_creating_views = true"]
    for name, table in TABLES.items():
        shown = [run for run in reversed(runs) if not (name in NIGHT_TABLES and run.run_id in replaced)]
        parts = [part for run in shown for part in run.parts.get(name, [])]
        statement = _load_template().render(
            warehouse=warehouse,
            view=f"{schema}.{name}",
            description=table.__doc__,
            columns=columns_of(table),
            parts=parts,
            errors=errors + [lost[run.run_id, name] for run in shown if (run.run_id, name) in lost],
            corrections=_list_corrections(name, shown),
            has_trial=name in TRIAL_TABLES,
            checksums=None if checksums is None else [checksums.get(part, "") for part in parts],
            damage=damage,
        )
        statements.append(statement)
    statements.append(read_sql(__file__, "views/label_gaps").format(schema=schema))
    return ";\n".join([*statements, "reset variable is_creating_views"])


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
