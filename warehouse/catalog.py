"""`warehouse.duckdb`: a file of views. It is replaced, not edited, so having it open never blocks a run."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb
from filelock import FileLock

from ..errors import InputError
from ..schemas.base import hash_text
from .manifest import Manifest
from .sql import literal
from .store import Warehouse

if TYPE_CHECKING:
    import pyarrow

FILE_NAME = "warehouse.duckdb"
_PACKAGE = Path(__file__).parents[1]
_VIEW_SOURCES = ("schemas/tables/*.py", "warehouse/views.py", "warehouse/views/*.sql")
_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}


def _signature(warehouse: Warehouse) -> str:
    """Changes with every commit, with a move of the folder, and with an upgrade that changes a view."""
    sources = sorted(path for pattern in _VIEW_SOURCES for path in _PACKAGE.glob(pattern))
    definitions = (path.read_text(encoding="utf-8") for path in sources)
    return hash_text(*definitions, str(warehouse.local_dir), *warehouse.newest_manifest_names())


def _new_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=_SETTINGS)
    connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
    return connection


def _create_views(connection: duckdb.DuckDBPyConnection, warehouse: Warehouse) -> None:
    signature = _signature(warehouse)  # before the manifests are read, so that a commit in between shows as stale
    _create_views_of(connection, warehouse, warehouse.runs())
    connection.execute(f"create macro built_from() as '{signature}'")


def _fetch_parts(warehouse: Warehouse, runs: list[Manifest]) -> None:
    """DuckDB reads a bucket's parts from the cache, so it needs neither an extension nor credentials."""
    warehouse.fetch(part for run in runs for parts in run.parts.values() for part in parts)


def _create_views_of(connection: duckdb.DuckDBPyConnection, warehouse: Warehouse, runs: list[Manifest]) -> None:
    from .views import view_statements  # imports pandera, which a query on a current file need not wait for

    _fetch_parts(warehouse, runs)
    statements = view_statements(warehouse, runs)
    try:
        connection.execute(";\n".join(["begin", *statements, "commit"]))
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise InputError(f"{warehouse.location}: a part is missing or damaged. Restore it.\n{error}") from None


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, options: str) -> None:
    connection.execute(f"attach {literal(str(path))} as warehouse ({options}); use warehouse")


def rebuild(warehouse: Warehouse) -> None:
    """Raises OSError if the file cannot be written."""
    here = Warehouse(str(warehouse.local_dir))  # the file names local paths, so it never goes to a bucket
    with FileLock(here.local_dir / "locks" / "catalog.lock"), here.writing(FILE_NAME) as draft:
        # Built elsewhere, since DuckDB cannot write its log in a folder whose name has a question mark.
        with TemporaryDirectory() as scratch:
            built = Path(scratch) / FILE_NAME
            try:
                with _new_connection() as connection:
                    _attach(connection, built, "storage_version 'v1.0.0'")  # the format that DuckDB 1.1 opens
                    _create_views(connection, warehouse)
                    connection.execute("checkpoint")
            except duckdb.Error as error:
                raise OSError(str(error)) from None
            shutil.copyfile(built, draft)
        # A log left by an analyst who wrote to the old file would be replayed into the new one.
        log = warehouse.local_dir / f"{FILE_NAME}.wal"
        with suppress(FileNotFoundError):
            log.replace(log.with_suffix(".wal.old"))


def _open_if_current(warehouse: Warehouse) -> duckdb.DuckDBPyConnection | None:
    connection = _new_connection()
    with suppress(duckdb.Error):
        _attach(connection, warehouse.local_dir / FILE_NAME, "read_only")
        if connection.execute("select built_from()").fetchall() == [(_signature(warehouse),)]:
            return connection
    connection.close()
    return None


def _is_open_for_writing(warehouse: Warehouse) -> bool:
    """Whether an analyst has the file open for writing. If so, a query must not replace it."""
    with _new_connection() as connection:
        try:
            _attach(connection, warehouse.local_dir / FILE_NAME, "read_only")
        except duckdb.Error as error:
            return "lock" in str(error).lower().partition('"')[0]
    return False


def connect(warehouse: Warehouse) -> duckdb.DuckDBPyConnection:
    """A connection to current views. Where the file cannot be brought up to date, they are built in memory."""
    if warehouse.bucket:
        _fetch_parts(warehouse, warehouse.runs())  # even a current file fails if cached parts have been deleted
    if connection := _open_if_current(warehouse):
        return connection
    warehouse.find_run()
    if not _is_open_for_writing(warehouse):
        with suppress(OSError):
            rebuild(warehouse)
        if connection := _open_if_current(warehouse):
            return connection
    connection = _new_connection()
    _create_views(connection, warehouse)
    return connection


def connect_to_runs(warehouse: Warehouse, runs: list[Manifest]) -> duckdb.DuckDBPyConnection:
    """A connection whose views hold these runs alone. From a bucket, only their parts are downloaded."""
    connection = _new_connection()
    _create_views_of(connection, warehouse, runs)
    return connection


@contextmanager
def _connect_for(warehouse: Warehouse, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for a user's query, whose errors are bad input."""
    with connect(warehouse) as connection:
        try:
            if not connection.extract_statements(sql):
                raise InputError('The query is empty. Try: saiten sql "from latest.leaderboard"')
            yield connection
        except duckdb.Error as error:
            raise InputError(f'{error}\nTo list the views: saiten sql "show tables"') from None


def query(warehouse: Warehouse, sql: str) -> "pyarrow.Table":
    import pyarrow

    with _connect_for(warehouse, sql) as connection:
        result = connection.sql(sql)  # None after a statement such as COPY
        return pyarrow.table({}) if result is None else result.to_arrow_table()


@contextmanager
def stream_query(warehouse: Warehouse, sql: str) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """The names of the result's columns, and its rows."""
    with _connect_for(warehouse, sql) as connection:
        result = connection.execute(sql)
        names = [column[0] for column in result.description]
        yield names, chain.from_iterable(iter(lambda: result.fetchmany(1000), []))
