"""`warehouse.duckdb`: a file of views. It is replaced, not edited, so having it open never blocks a run."""

import gzip
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection as Connection
from filelock import FileLock

from ..errors import InputError
from ..paths import cache_dir
from ..schemas.base import hash_text, sql_literal
from .damage import RESTORE, DamagedFile, LostTables
from .files import WarehouseFiles
from .manifest import Manifest
from .newest import find_latest
from .store import Warehouse

if TYPE_CHECKING:
    import pyarrow

FILE_NAME = "warehouse.duckdb"
_PACKAGE = Path(__file__).parents[1]
_VIEW_SOURCES = ("schemas/tables/*.py", "warehouse/*.py", "warehouse/views/*.sql")
_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_NO_CACHE = (OSError, RuntimeError)  # the second, for a user with no home folder
_UNREADABLE = (duckdb.Error, UnicodeDecodeError)  # the second, when DuckDB's message quotes damaged bytes


def _hash_view_code() -> str:
    paths = sorted(path for pattern in _VIEW_SOURCES for path in _PACKAGE.glob(pattern))
    return hash_text(*(path.read_text(encoding="utf-8") for path in paths))


class _Contents:
    """The runs that a connection's views hold: all of the warehouse's, or `only` some.

    `latest_id` names the run that the `latest.` views are to show, whichever is the latest.
    """

    def __init__(self, warehouse: Warehouse, only: list[Manifest] | None = None, latest_id: str | None = None) -> None:
        self.warehouse = warehouse
        self.runs, self.damaged = warehouse.survey() if only is None else (only, [])
        self.latest = find_latest(self.runs)
        self.is_usual = latest_id in (None, self.latest and self.latest.run_id)
        if not self.is_usual:
            self.latest = warehouse.find_run(latest_id)
        self.lost: LostTables = {}
        self._checksums = {part: checksum for run in self.runs for part, checksum in run.part_checksums.items()}
        self._parts = [(run, table, part) for run in self.runs for table, parts in run.parts.items() for part in parts]
        # DuckDB reads a bucket's parts from the cache, so it needs neither an extension nor credentials.
        warehouse.fetch(part for _, _, part in self._parts)

    @cached_property
    def _stamps(self) -> dict[str, tuple[int, int] | None]:
        return {part: self.warehouse.stamp(part) for _, _, part in self._parts}

    @cached_property
    def signature(self) -> str:
        """Changes with a commit, a death, a lost or restored file, a move of the folder, or an upgrade of a view."""
        return hash_text(
            _hash_view_code(),
            str(self.warehouse.local_dir),
            *(f"{run.run_id} {run.sequence} {run.status} {run.cost_usd}" for run in self.runs),
            *(run.message for run in self.damaged),
            repr(self._stamps),
        )

    def verify(self, is_wanted: Callable[[str, str], bool] = lambda table, part: True) -> list[str]:
        """Read the wanted parts. Returns what is wrong with each that is damaged, and notes its table as lost."""
        problems = []
        for run, table, part in self._parts:
            try:
                if is_wanted(table, part):
                    self._checksums[part] = self.warehouse.verify(run, part)
            except DamagedFile as error:
                problems.append(self.lost.setdefault((run.run_id, table), str(error)))
        return problems

    def create_views(self, connection: Connection, has_blanks: bool = False) -> None:
        """Every view in `main`, and again in `latest` for one run. With `has_blanks`, it only fills them in."""
        signature = self.signature  # first, so that a file which is restored meanwhile makes the views stale
        self.verify(lambda _, part: part not in self._checksums or not self._stamps[part])  # the views check the rest
        try:
            _execute(connection, self._write_views(has_blanks))
        except _UNREADABLE as error:
            if not self.verify():
                raise InputError(f"{self.warehouse.location}: DuckDB cannot read the parts.\n{error}") from None
            _execute(connection, self._write_views(has_blanks))
        connection.execute(f"create macro built_from() as '{signature}'")

    def _write_views(self, has_blanks: bool) -> Iterator[str]:
        from . import views  # imports Arrow and Jinja, which a query on a current file need not wait for

        latest = self.latest
        errors = [run.message for run in self.damaged]
        rivals = [run for run in self.damaged if self.is_usual and run.could_replace(latest, None)]
        doubts = [f"The latest run may be one that cannot be read. {run.message}" for run in rivals]
        yield "create schema if not exists latest"
        for schema, runs, problems in (("main", self.runs, errors), ("latest", [latest] if latest else [], doubts)):
            sources = views.write_sources(self.warehouse, runs, self.lost, problems, self._checksums)
            if has_blanks:
                yield from views.write_macros(schema, sources)
            else:
                yield from views.write_views(schema, sources)
                yield from views.write_comments(schema)


def _execute(connection: Connection, statements: Iterable[str]) -> None:
    """All of them or none."""
    script = ["begin", "set variable is_creating_views = true", *statements, "reset variable is_creating_views"]
    try:
        connection.execute(";\n".join([*script, "commit"]))
    except _UNREADABLE:
        connection.execute("rollback")
        raise


def _new_connection() -> Connection:
    connection = duckdb.connect(config=_SETTINGS)
    connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
    return connection


def _attach(connection: Connection, path: Path, options: str) -> None:
    connection.execute(f"attach {sql_literal(str(path))} as warehouse ({options}); use warehouse")


@contextmanager
def _editing(path: Path) -> Iterator[Connection]:
    try:
        with _new_connection() as connection:
            _attach(connection, path, "storage_version 'v1.0.0'")  # the format that DuckDB 1.1 opens
            yield connection
            connection.execute("checkpoint")
    except duckdb.Error as error:
        raise OSError(str(error)) from None


def _write_blank_file(path: Path) -> None:
    """The file of a warehouse with no runs. It is slow to build, so the machine's cache keeps it if it can."""
    from .views import write_blank_views

    name = f"views/{hash_text(_hash_view_code(), duckdb.__version__)}.duckdb.gz"
    with suppress(*_NO_CACHE, EOFError, zlib.error):
        path.write_bytes(gzip.decompress((cache_dir() / name).read_bytes()))
        return
    with _editing(path) as connection:
        _execute(connection, ["create schema latest", *write_blank_views("main"), *write_blank_views("latest")])
    with suppress(*_NO_CACHE), WarehouseFiles(str(cache_dir())).writing(name) as draft:
        draft.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))


def rebuild(warehouse: Warehouse) -> None:
    """Raises OSError if the file cannot be written."""
    here = WarehouseFiles(str(warehouse.local_dir))  # the file names local paths, so it never goes to a bucket
    with FileLock(here.local_dir / "locks" / "catalog.lock"), here.writing(FILE_NAME) as draft:
        # Built elsewhere, since DuckDB cannot write its log in a folder whose name has a question mark.
        with TemporaryDirectory() as scratch:
            built = Path(scratch) / FILE_NAME
            _write_blank_file(built)
            with _editing(built) as connection:
                _Contents(warehouse).create_views(connection, has_blanks=True)
            shutil.copyfile(built, draft)
        # A log left by an analyst who wrote to the old file would be replayed into the new one.
        log = warehouse.local_dir / f"{FILE_NAME}.wal"
        with suppress(FileNotFoundError):
            log.replace(log.with_suffix(".wal.old"))


def _open_if_current(contents: _Contents) -> Connection | None:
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


def _connect(contents: _Contents) -> Connection:
    """A connection to current views. Where the file cannot be brought up to date, they are built in memory."""
    warehouse = contents.warehouse
    connection = contents.is_usual and _open_if_current(contents)
    if connection:
        return connection
    if not contents.runs:
        warehouse.find_run()  # says why there is none
    if contents.is_usual and not warehouse.is_read_only and not _is_open_for_writing(warehouse):
        with suppress(OSError):
            rebuild(warehouse)
        connection = _open_if_current(contents)
        if connection:
            return connection
    connection = _new_connection()
    contents.create_views(connection)
    return connection


@contextmanager
def connect_to_runs(warehouse: Warehouse, runs: list[Manifest]) -> Iterator[Connection]:
    """A connection whose views hold these runs alone. A query that needs a damaged part raises DamagedFile.

    From a bucket, only their parts are downloaded.
    """
    from .views import write_sources, write_views

    contents = _Contents(warehouse, runs)
    contents.verify()
    with TemporaryDirectory(prefix="saiten-") as spill, _new_connection() as connection:
        connection.execute(f"set temp_directory = {sql_literal(spill)}")  # DuckDB's own is in the working directory
        try:
            _execute(connection, write_views("main", write_sources(warehouse, runs, contents.lost, [])))
            yield connection
        except (*_UNREADABLE, OSError) as error:  # OSError, where Arrow reads the result
            problems = [why for why in contents.lost.values() if why in str(error)] or contents.verify()
            if problems:
                raise DamagedFile(problems[0]) from None
            raise


@contextmanager
def _querying(warehouse: Warehouse, sql: str, latest_id: str | None = None) -> Iterator[Connection]:
    """A connection for a user's query, whose errors are bad input unless a damaged part caused them."""
    contents = _Contents(warehouse, latest_id=latest_id)
    with _connect(contents) as connection:
        try:
            if not connection.extract_statements(sql):
                raise InputError('The query is empty. Try: saiten sql "from latest.leaderboard"')
            yield connection
        except _UNREADABLE as error:
            raise _explain(error, sql, contents) from None


def _explain(error: Exception, sql: str, contents: _Contents) -> InputError:
    """DuckDB reads footers before a view can check them, so its own error may come from damage too."""
    words = set(re.findall(r"\w+", sql.lower()))
    # This also drops a bad copy of a bucket's part.
    problems = contents.verify(lambda table, _: table in words or "label_gaps" in words)
    if RESTORE in str(error):
        return DamagedFile(str(error).partition("Error: ")[2] or str(error))
    if problems:
        return DamagedFile(problems[0])
    return InputError(f'{error}\nTo list the views: saiten sql "show tables"')


def query(warehouse: Warehouse, sql: str, latest_id: str | None = None) -> "pyarrow.Table":
    import pyarrow

    with _querying(warehouse, sql, latest_id) as connection:
        result = connection.sql(sql)  # None after a statement such as COPY
        return pyarrow.table({}) if result is None else result.to_arrow_table()


@contextmanager
def stream_query(warehouse: Warehouse, sql: str) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """The names of the result's columns, and its rows."""
    with _querying(warehouse, sql) as connection:
        result = connection.execute(sql)
        names = [column[0] for column in result.description]
        first = result.fetchmany(1000)
        yield names, chain(first, chain.from_iterable(iter(lambda: result.fetchmany(1000), [])))
