"""Running the queries in `queries/`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def read_sql(module_file: str, name: str) -> str:
    """The query in `name`.sql, beside the module whose `__file__` is given."""
    return (Path(module_file).parent / f"{name}.sql").read_text(encoding="utf-8")


def run_query(connection: "DuckDBPyConnection", name: str, /, **parameters: Any) -> list[dict[str, Any]]:
    """The rows of queries/`name`.sql, in which `$key` stands for the parameter of that name."""
    result = connection.execute(read_sql(__file__, f"queries/{name}"), parameters)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]
