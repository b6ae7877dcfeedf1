"""A DuckDB query over the user's files.

DuckDB looks for a relative path in the working directory first, whatever its `file_search_path`. So each path is found
in the query's syntax tree and replaced by the files that it names, and DuckDB may open no others.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

from ...errors import InputError
from ...parsing.values import clean
from .headers import ColumnNames, Record
from .json_rows import parse_value

_FILE_FUNCTION = re.compile(r"read_\w+|parquet_\w+|sniff_csv|glob")
# Left to itself, DuckDB takes a CSV column of "Yes" and "No" for booleans, and the response would be judged as "true".
# It would also drop a key that the first 20,480 rows lack, and read "007" as 7 if it came after them.
_WHOLE = "union_by_name = true, sample_size = -1"
_CSV = f"read_csv({{}}, {_WHOLE}, auto_type_candidates = ['bigint', 'double', 'date', 'timestamp'])"
_READERS = {
    **dict.fromkeys((".csv", ".tsv"), _CSV),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), f"read_json({{}}, {_WHOLE})"),
    ".parquet": "read_parquet({}, union_by_name = true)",
}
_TABLE_NAME = re.compile(rb"""'(?:[^']|'')*'|(?:"(?:[^"]|"")*"|[\w.$\x80-\xff])+""")
_BATCH_ROWS = 1024
_CSV_HINT = (
    "\nIf a CSV file's columns were not found, check that it is UTF-8 with one kind of line ending, and that every "
    "row, from the first, has the same number of cells. read_csv takes options such as skip and delim."
)
_NESTED = re.compile(r"JSON|STRUCT|MAP|UNION|VARIANT|\[")


class _Mention(NamedTuple):
    """A path in a query."""

    start: int  # in bytes
    end: int
    patterns: list[str]
    template: str  # the SQL that replaces it, with {} for the list of files


class Query:
    """One SELECT statement. `place` is where the project file has it, and `find` gives the files of a path."""

    def __init__(self, sql: str, place: str, base_dir: Path, find: Callable[[str], list[Path]]) -> None:
        self._sql, self._place, self._base_dir, self._reads_csv = sql, place, base_dir, False
        self._mentions = sorted(self._find_mentions(self._parse()))
        try:
            self._matches = {pattern: find(pattern) for one in self._mentions for pattern in one.patterns}
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        self.files = list(dict.fromkeys(path for paths in self._matches.values() for path in paths))
        self._reads_csv = any(_suffix(path.name) in (".csv", ".tsv") for path in self.files)
        self.stand_ins: dict[Path, Path] = {}  # for a log: the files that hold rows, each with the copy to read

    def records(self, names: ColumnNames, note: Callable[[str], None]) -> Iterator[Record]:
        """The rows of the result, numbered from 1."""
        with self._run() as (connection, sql):
            shape = connection.sql(sql)
            located = names.locate_all_columns(shape.columns, self._place)
            types = {column: str(shape.types[index]) for column, index in located.items()}
            self._note_types(types, note)
            selected = [_select(f"#{index + 1}", types[column]) for column, index in located.items()]
            converters, line = [(column, _converter(kind)) for column, kind in types.items()], 0
            # Only `execute` streams: a relation holds its whole result in memory.
            result = connection.execute(f"select {', '.join(selected) or 'null'} from query({_text(sql)})")
            try:
                for line, cells in enumerate(chain.from_iterable(iter(lambda: result.fetchmany(_BATCH_ROWS), [])), 1):
                    yield line, {name: convert(cell) for (name, convert), cell in zip(converters, cells, strict=False)}
            except ValueError as error:
                raise InputError(f"{self._place}, row {line}: {error}.") from error

    def _note_types(self, types: dict[str, str], note: Callable[[str], None]) -> None:
        """DuckDB guesses the types of a CSV file's cells, and finds dates and times in JSON's strings."""
        guessed = ("DATE", "TIME", *(("DOUBLE", "BOOLEAN") if self._reads_csv else ()))
        reads_text = any(_suffix(path.name) != ".parquet" for path in self.files)
        for column in ("item_id", "input", "response", "reference") if reads_text else ():
            if types.get(column, "").startswith(guessed):
                note(
                    f"DuckDB gave {column} the type {types[column]}, which may change its text, as from 1.10 to 1.1. "
                    "To keep text as it is written, use read_csv('FILE', all_varchar = true), "
                    "or give read_json its columns' types."
                )

    def fingerprint(self) -> str:
        """Names the rows of the result, which may change while the files do not, as with `current_date`."""
        with self._run() as (connection, sql):
            return str(connection.execute(f"select sum(hash(*columns(*))) from query({_text(sql)})").fetchall())

    @contextmanager
    def _run(self) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        """A connection that can open only the query's files, and the query with their full paths."""
        files = [str(path) for path in (*self.files, *self.stand_ins.values())]
        with TemporaryDirectory() as spill, self._connect() as connection:
            connection.execute(
                f"set temp_directory = {_text(spill)}; set TimeZone = 'UTC';"
                f"set allowed_paths = [{', '.join(map(_text, [*files, *map(_escape_glob, files)]))}];"
                "set enable_external_access = false; select setseed(0)"
            ).fetchall()
            yield connection, self._with_files()

    @contextmanager
    def _connect(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """With one thread, rows come in the same order each time, even with no `order by`."""
        settings: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False}
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("set python_enable_replacements = false")  # or our variables would be tables
                yield connection
        except duckdb.Error as error:
            cause = str(error).partition("\n\nLINE ")[0] if "Parser" not in type(error).__name__ else str(error)
            cause = cause.replace(f"{self._base_dir}/", "").strip()[:1500]
            if self._reads_csv and isinstance(error, duckdb.BinderException):
                cause += _CSV_HINT
            raise InputError(f"{self._place}: DuckDB cannot run this query. {cause}") from None

    def _parse(self) -> Any:
        with self._connect() as connection:
            kinds = [statement.type.name for statement in connection.extract_statements(self._sql)]
            [(text,)] = connection.execute("select json_serialize_sql(?, skip_empty := true)", [self._sql]).fetchall()
        tree = json.loads(text)
        if len(kinds) != 1 or tree["error"]:
            is_pivot = re.search(r"(?i)\bpivot\b", self._sql)
            hint = " A pivot must list its values, as in `on rubric in ('a', 'b')`." if is_pivot else ""
            raise InputError(f"{self._place}: this must be one SELECT query, which only reads.{hint}")
        return tree

    def _find_mentions(self, node: Any) -> Iterator[_Mention]:
        if isinstance(node, dict) and node.get("type") == "BASE_TABLE":
            yield from self._table_mention(node)
        elif isinstance(node, dict) and node.get("type") == "TABLE_FUNCTION":
            function = node["function"]
            if _FILE_FUNCTION.fullmatch(function.get("function_name", "").lower()) and function.get("arguments"):
                yield self._argument_mention(function["function_name"], function["arguments"][0]["expression"])
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from self._find_mentions(child)

    def _table_mention(self, node: dict[str, Any]) -> Iterator[_Mention]:
        pattern = ".".join(node["qualified_name"]["path"])
        if reader := _READERS.get(_suffix(pattern)):
            alias = "" if node.get("alias") else ' as "{}"'.format(PurePath(pattern).name.split(".")[0] or "file")
            # The tree's own span also covers the alias. After DESCRIBE or SUMMARIZE it has none.
            written = (
                _TABLE_NAME.match(self._sql.encode(), node["query_location"])
                if node.get("query_location_length")
                else None
            )
            if not written:
                raise InputError(f"{self._place}: read this file with a select, as in (select * from '{pattern}').")
            yield _Mention(*written.span(), [pattern], reader + alias)
        elif "." in node["table_name"]:
            raise InputError(
                f'{self._place}: a query reads CSV, TSV, JSON, JSON Lines and Parquet, and "{pattern}" has the suffix '
                "of none. Save it as one of them, or name its format, as in read_csv('FILE')."
            )

    def _argument_mention(self, function: str, argument: dict[str, Any]) -> _Mention:
        is_list = argument.get("function_name") == "list_value"
        parts = [part["expression"] for part in argument.get("arguments", [])] if is_list else [argument]
        patterns = [part.get("literal", {}).get("text") or ".".join(part.get("column_names", [])) for part in parts]
        if not all(patterns):
            raise InputError(
                f"{self._place}: {function} needs its path written out, as in {function}('logs/{{yesterday}}.jsonl'). "
                "It may be a glob or a list, but not a calculation."
            )
        return _Mention(*_span(argument), patterns, "{}")

    def _with_files(self) -> str:
        sql = self._sql.encode()
        for start, end, patterns, template in reversed(self._mentions):
            paths = dict.fromkeys(path for pattern in patterns for path in self._matches[pattern])
            copies = [self.stand_ins[path] for path in paths if path in self.stand_ins]
            files = ", ".join(_text(_escape_glob(str(path))) for path in copies or paths)
            sql = sql[:start] + b" " + template.replace("{}", f"[{files}]", 1).encode() + b" " + sql[end:]
        return sql.decode()


def _span(node: dict[str, Any]) -> tuple[int, int]:
    return node["query_location"], node["query_location"] + node["query_location_length"]


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _escape_glob(path: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def _select(column: str, kind: str) -> str:
    if kind == "FLOAT":  # by way of text, so that 7.1 does not become 7.099999904632568
        return f"{column}::varchar::double"
    return f"to_json({column})::varchar" if _NESTED.search(kind) else column


def _converter(kind: str) -> Callable[[Any], Any]:
    if "STRUCT" in kind:
        return _parse_struct
    return _parse_json if _NESTED.search(kind) else clean


def _parse_json(text: str | None) -> Any:
    return text and parse_value(text)


def _parse_struct(text: str | None) -> Any:
    """DuckDB gives every object of a column the keys of all the others, as nulls. They would reach tools and judges."""
    return _without_nulls(parse_value(text)) if text and ":null" in text else _parse_json(text)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return [_without_nulls(part) for part in value] if isinstance(value, list) else value
