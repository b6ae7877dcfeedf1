"""`warehouse.duckdb`: a file of views. It is replaced, not edited, so having it open never blocks a run."""

import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
from filelock import FileLock

from ..errors import InputError, warn_once
from ..schemas.base import hash_text
from .damage import RESTORE, DamagedFile, LostTables
from .manifest import Manifest
from .sql import literal
from .store import Warehouse

if TYPE_CHECKING:
    import pyarrow

FILE_NAME = "warehouse.duckdb"
_PACKAGE = Path(__file__).parents[1]
_VIEW_SOURCES = ("schemas/tables/*.py", "warehouse/nights.py", "warehouse/views.py", "warehouse/views/*.sql")
_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_SMALL_BYTES = 2**20
_GATE_TABLES = ("response_scores", "final_scores", "item_metrics")
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)
_Result = TypeVar("_Result")


class _Contents:
    """The runs that a connection's views hold. With `only`, a view fails if one of those runs' rows are lost."""

    def __init__(self, warehouse: Warehouse, only: list[Manifest] | None = None) -> None:
        self.warehouse, self._is_strict = warehouse, only is not None
        self.runs, self.damaged = warehouse.survey() if only is None else (only, [])
        self.lost: LostTables = {}
        # DuckDB reads a bucket's parts from the cache, so it needs neither an extension nor credentials.
        warehouse.fetch(self._parts())

    def _parts(self) -> Iterator[str]:
        return (part for run in self.runs for parts in run.parts.values() for part in parts)

    def _stat(self, part: str) -> tuple[int, int]:
        with suppress(OSError):
            status = os.stat(f"{self.warehouse.local_dir}/{part}")  # noqa: PTH116 (a Path costs more than the call)
            return status.st_size, status.st_mtime_ns
        return 0, 0

    @cached_property
    def signature(self) -> str:
        """Changes with a commit, a death, a lost or restored file, a move of the folder, or an upgrade of a view."""
        sources = sorted(path for pattern in _VIEW_SOURCES for path in _PACKAGE.glob(pattern))
        return hash_text(
            *(path.read_text(encoding="utf-8") for path in sources),
            str(self.warehouse.local_dir),
            *(f"{run.run_id} {run.sequence} {run.status}" for run in self.runs),
            *(one.message for one in self.damaged),
            repr([(part, self._stat(part)) for part in self._parts()]),
        )

    def check(self, runs: list[Manifest], wanted: Callable[[Manifest, str], bool], *, is_whole: bool = True) -> bool:
        """Read the wanted tables, or just their footers. Returns whether that found more damage."""
        n_known = len(self.lost)
        tables = [(run, table) for run in runs for table in run.parts if wanted(run, table)]
        for run, table in tables:
            try:
                deque(self.warehouse.scan(run, table, None if is_whole else [], batch_size=2000), maxlen=0)
            except DamagedFile as error:
                self.lost.setdefault((run.run_id, table), str(error))
        return len(self.lost) > n_known

    def _is_worth_checking(self, run: Manifest, table: str) -> bool:
        return table in _GATE_TABLES or sum(self._stat(part)[0] for part in run.parts[table]) < _SMALL_BYTES

    def create_views(self, connection: duckdb.DuckDBPyConnection) -> None:
        from .views import view_statements  # imports pandera, which a query on a current file need not wait for

        signature = self.signature  # first, so that a file which is restored meanwhile makes the views stale
        # DuckDB ignores the parts' checksums, so a changed byte could reach `latest` or the gate as a wrong number.
        self.check(
            self.runs if self._is_strict else [run for run in self.runs if run.can_be_latest][:1],
            self._is_worth_checking,
        )
        while True:
            statements = view_statements(self.warehouse, self.runs, self.damaged, self.lost, is_strict=self._is_strict)
            try:
                connection.execute(";\n".join(["begin", *statements, "commit"]))
                break
            except duckdb.Error as error:
                connection.execute("rollback")
                if not any(self.check(self.runs, lambda *_: True, is_whole=whole) for whole in (False, True)):
                    raise InputError(f"{self.warehouse.location}: DuckDB cannot read the parts.\n{error}") from None
        warnings = [f"Run {one.run_id} is left out or out of date. {one.message}" for one in self.damaged]
        warnings += [f"The view {table} leaves out run {run_id}. {why}" for (run_id, table), why in self.lost.items()]
        connection.execute(f"create macro built_from() as '{signature}'")
        connection.execute(f"create macro damaged_files() as [{', '.join(map(literal, warnings))}]::varchar[]")

    def connect_in_memory(self) -> duckdb.DuckDBPyConnection:
        connection = _new_connection()
        self.create_views(connection)
        return connection


def _new_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=_SETTINGS)
    connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
    return connection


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
                    _Contents(warehouse).create_views(connection)
                    connection.execute("checkpoint")
            except duckdb.Error as error:
                raise OSError(str(error)) from None
            shutil.copyfile(built, draft)
        # A log left by an analyst who wrote to the old file would be replayed into the new one.
        log = warehouse.local_dir / f"{FILE_NAME}.wal"
        with suppress(FileNotFoundError):
            log.replace(log.with_suffix(".wal.old"))


def _open_if_current(contents: _Contents) -> duckdb.DuckDBPyConnection | None:
    connection = _new_connection()
    with suppress(duckdb.Error):
        _attach(connection, contents.warehouse.local_dir / FILE_NAME, "read_only")
        if connection.execute("select built_from()").fetchall() == [(contents.signature,)]:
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
    return _warn_of_damage(_connect(_Contents(warehouse)))


def _connect(contents: _Contents) -> duckdb.DuckDBPyConnection:
    warehouse = contents.warehouse
    if connection := _open_if_current(contents):
        return connection
    if not contents.runs:
        warehouse.find_run()  # says why there is none
    if not warehouse.is_read_only and not _is_open_for_writing(warehouse):
        with suppress(OSError):
            rebuild(warehouse)
        if connection := _open_if_current(contents):
            return connection
    return contents.connect_in_memory()


def _warn_of_damage(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    for (warning,) in connection.execute("select unnest(damaged_files())").fetchall():
        warn_once(warning)
    return connection


@contextmanager
def connect_to_runs(warehouse: Warehouse, runs: list[Manifest]) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection whose views hold these runs alone. A query that needs a damaged part raises DamagedFile.

    From a bucket, only their parts are downloaded.
    """
    contents = _Contents(warehouse, runs)
    with TemporaryDirectory(prefix="saiten-") as spill, contents.connect_in_memory() as connection:
        connection.execute(f"set temp_directory = {literal(spill)}")  # DuckDB's own is in the working directory
        try:
            yield connection
        except (duckdb.Error, OSError) as error:  # OSError, where Arrow reads the result
            named = [why for why in contents.lost.values() if why in str(error)]
            if not named and not contents.check(runs, lambda *_: True):
                raise
            raise DamagedFile((named or list(contents.lost.values()))[-1]) from None


@contextmanager
def _executing(
    warehouse: Warehouse, sql: str, start: Callable[[duckdb.DuckDBPyConnection], _Result]
) -> Iterator[_Result]:
    """Start a user's query, whose errors are bad input. If it meets a damaged part, it is started again without it."""
    contents, words = _Contents(warehouse), set(re.findall(r"\w+", sql.lower()))

    def met_damage(error: duckdb.Error) -> bool:
        is_explained = isinstance(error, _MISTAKES) or _is_from_a_view(error)
        return not is_explained and contents.check(contents.runs, lambda _, table: table in words)

    with ExitStack() as opened:
        connection = opened.enter_context(_warn_of_damage(_connect(contents)))
        try:
            if not connection.extract_statements(sql):
                raise InputError('The query is empty. Try: saiten sql "from latest.leaderboard"')
            try:
                result = start(connection)
            except duckdb.Error as error:
                if not met_damage(error):
                    raise _explain(error) from None
                result = start(opened.enter_context(_warn_of_damage(contents.connect_in_memory())))
            yield result
        except duckdb.Error as error:
            raise (DamagedFile(list(contents.lost.values())[-1]) if met_damage(error) else _explain(error)) from None


def _is_from_a_view(error: duckdb.Error) -> bool:
    return RESTORE in str(error)


def _explain(error: duckdb.Error) -> InputError:
    if _is_from_a_view(error):
        return DamagedFile(str(error).partition("Error: ")[2] or str(error))
    return InputError(f'{error}\nTo list the views: saiten sql "show tables"')


def query(warehouse: Warehouse, sql: str) -> "pyarrow.Table":
    import pyarrow

    def start(connection: duckdb.DuckDBPyConnection) -> pyarrow.Table:
        result = connection.sql(sql)  # None after a statement such as COPY
        return pyarrow.table({}) if result is None else result.to_arrow_table()

    with _executing(warehouse, sql, start) as table:
        return table


@contextmanager
def stream_query(warehouse: Warehouse, sql: str) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """The names of the result's columns, and its rows."""

    def start(connection: duckdb.DuckDBPyConnection) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        result = connection.execute(sql)
        names, first = [column[0] for column in result.description], result.fetchmany(1000)
        return names, chain(first, chain.from_iterable(iter(lambda: result.fetchmany(1000), [])))

    with _executing(warehouse, sql, start) as result:
        yield result
