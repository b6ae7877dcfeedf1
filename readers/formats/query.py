"""A DuckDB query over the user's files.

DuckDB looks for a relative path in the working directory first, whatever its `file_search_path`. So each path is found
in the query's syntax tree and replaced by the files that it names, and DuckDB may open no others.
"""

import glob
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from ...errors import InputError
from ...schemas.base import sql_literal
from .headers import RawRow
from .query_files import find_file_calls
from .query_numbers import cast_where_needed
from .query_text import copy_as_plain_csv, keep_json_strings, read_cell, select_cell
from .query_tree import column_paths, parse_query, select_from, write_query

_BATCH_ROWS = 1024
_TEXT_HINT = (
    "\nCSV cells and JSON strings are text. Give one another type with a cast, as in day::date or score::double."
)


class Query:
    """One SELECT statement, which can be run once. `place` is where the project file has it."""

    def __init__(self, sql: str, place: str, base_dir: Path, find: Callable[[list[str]], list[Path]]) -> None:
        self._place = place
        self._base_dir = base_dir
        self._tree = parse_query(sql)
        if self._tree.get("error_type") == "parser":
            raise InputError(f"{place}: DuckDB cannot run this query. {self._tree['error_message']}")
        if len(self._tree.get("statements", ())) != 1:
            hint = " A pivot must list its values, as in `on rubric in ('a', 'b')`." if "pivot" in sql.lower() else ""
            raise InputError(f"{place}: this must be one SELECT query, which only reads.{hint}")
        calls = find_file_calls(self._tree, place)
        try:
            self._files_of = {call: find(call.patterns) for call in calls}
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        self.files = list(dict.fromkeys(chain(*self._files_of.values())))

    def rows(self, stand_ins: Mapping[Path, Path], padded: set[str] | None) -> Iterator[RawRow]:
        """The header, and then the result's rows from 1. For a log, `stand_ins` gives the files that hold rows."""
        with self._open(stand_ins) as (connection, sql):
            shape = connection.sql(sql)
            titles = shape.columns
            yield 0, titles
            types = list(map(str, shape.types))
            selected = ", ".join(select_cell(position, kind) for position, kind in enumerate(types, 1))
            # Only `execute` streams: a relation holds its whole result in memory.
            result = connection.execute(f"select {selected} from query({sql_literal(sql)})")
            for line, cells in enumerate(chain.from_iterable(iter(lambda: result.fetchmany(_BATCH_ROWS), [])), 1):
                try:
                    yield line, list(map(read_cell, cells, types, titles, repeat(padded)))
                except ValueError as error:
                    raise InputError(f"{self._place}, row {line}: {error}.") from error

    def fingerprint(self) -> str:
        """Names the rows of the result, which may change while the files do not, as with `current_date`."""
        with self._open({}) as (connection, sql):
            return str(connection.execute(f"select sum(hash(*columns(*))) from query({sql_literal(sql)})").fetchall())

    @contextmanager
    def _open(self, stand_ins: Mapping[Path, Path]) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        """A connection that can open only the query's files, and the query to run on it.

        With one thread, rows come in the same order each time, even with no `order by`.
        """
        settings: dict = {"threads": 1, "autoinstall_known_extensions": False}
        with (
            TemporaryDirectory() as spill,
            TemporaryDirectory() as copies,
            duckdb.connect(config=settings) as connection,
        ):
            try:
                files = self._point_at_files(stand_ins, Path(copies))
                allowed = ", ".join(map(sql_literal, [*files, *map(glob.escape, files)]))
                connection.execute(
                    f"set temp_directory = {sql_literal(spill)}; set TimeZone = 'UTC'; set allowed_paths = [{allowed}];"
                    "set python_enable_replacements = false; set enable_external_access = false; select setseed(0)"
                ).fetchall()
                times: dict[str, str] = {}
                for call in self._files_of:
                    times |= keep_json_strings(connection, call, self._place)
                csv_tables = [select_from(call.node) for call in self._files_of if call.is_csv]
                cast_where_needed(connection, self._tree, csv_tables, times, self._place)
                yield connection, write_query(self._tree)
            except (duckdb.Error, OSError) as error:
                cause = str(error).partition("\n\nLINE ")[0].replace(f"{self._base_dir}/", "").strip()[:1500]
                if isinstance(error, duckdb.BinderException) and "VARCHAR" in cause:
                    cause += _TEXT_HINT
                raise InputError(f"{self._place}: DuckDB cannot run this query. {cause}") from None

    def _point_at_files(self, stand_ins: Mapping[Path, Path], copies: Path) -> list[str]:
        """Give each call the full paths of its files, or of their copies. Returns them all."""
        names = [path[-1] for path in column_paths(self._tree)]
        files = []
        for call, paths in self._files_of.items():
            start = len(files)
            for path in [path for path in paths if path in stand_ins] or paths:
                file = stand_ins.get(path, path)
                if call.is_copied:  # the copy keeps its folders, since one such as lang=en gives a column
                    copy = copies.joinpath(str(len(files)), *path.resolve().parts[1:])
                    copy_as_plain_csv(file, copy, str(path).removeprefix(f"{self._base_dir}/"), names)
                    file = copy
                files.append(file)
            call.point_at(files[start:])
        return list(map(str, files))
