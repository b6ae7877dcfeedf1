"""Keeping a file's text as it is written, where DuckDB would guess what it means."""

import csv
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from ...errors import InputError
from ...parsing.values import clean, without_nulls
from ...schemas.base import sql_literal
from ...schemas.column_names import normalise_name
from .delimited import read_delimited
from .encoding import detect_encoding, read_lines
from .headers import ExpectedHeader
from .json_rows import parse_json
from .query_files import FileCall
from .query_tree import select_from

_OWN_JSON_TYPES = {"columns", "dateformat", "date_format", "timestampformat", "timestamp_format"}
_MADE_UP_NAME = re.compile(r'json|[^"]*_[0-9]+')
_NESTED = re.compile(r"JSON|STRUCT|MAP|UNION|VARIANT|\[")
_USUAL_COLUMNS = ("item_id", "input", "reference", "response", "system", "rubric", "score")


def copy_as_plain_csv(path: Path, copy: Path, name: str, columns: Collection[str]) -> None:
    """Write the table that `file` would read, in one known dialect. `columns` help to find its header."""
    lines = partial(read_lines, path, name, detect_encoding(path, name, None))
    rows = read_delimited(lines, name, ExpectedHeader(frozenset(map(normalise_name, [*_USUAL_COLUMNS, *columns]))))
    _, header = next(rows)
    padding = [""] * len(header)
    copy.parent.mkdir(parents=True, exist_ok=True)
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([*cells, *padding][: len(header)] for _, cells in rows)


def keep_json_strings(connection: duckdb.DuckDBPyConnection, call: FileCall, place: str) -> dict[str, str]:
    """Have a call read each JSON string as text. Returns the type of each key that holds dates or times."""
    if not call.is_json or call.given.keys() & _OWN_JSON_TYPES:
        return {}
    guessed = connection.sql(select_from(call.node))
    found: dict[str, str] = {}
    types = {
        name: _with_text(name, kind, found)
        for name, kind in zip(guessed.columns, guessed.types, strict=True)
        if name != "filename" or name not in call.given  # DuckDB adds this column itself
    }
    if found:
        pairs = ", ".join(f"{sql_literal(name)}: {sql_literal(str(kind))}" for name, kind in types.items())
        call.add_options({"columns": f"{{{pairs}}}"})
        # A column that DuckDB named itself is no key of the file, and would be empty when it is asked for by name.
        for name in filter(_MADE_UP_NAME.fullmatch, types):
            count = f'count("{name}")'
            if (
                connection.sql(select_from(call.node)).aggregate(count).fetchall()
                != guessed.aggregate(count).fetchall()
            ):
                raise InputError(
                    f'{place}: DuckDB made up the column "{name}" for {call.patterns[0]}, whose keys differ only in '
                    "case, or from row to row. Rename them, or list them in read_json's `columns`."
                )
    return {name: kind for name, kind in found.items() if kind != "UUID"}


def _with_text(name: str, kind: Any, found: dict[str, str]) -> DuckDBPyType:
    """A JSON value's type with its strings as text. Those that DuckDB took for something else are added to `found`."""
    if kind.id.startswith(("date", "time", "uuid")):
        found[name.lower()] = str(kind)
        return VARCHAR
    if kind.id == "struct":
        return duckdb.struct_type({key: _with_text(key, part, found) for key, part in kind.children})
    if kind.id in ("list", "map"):
        parts = [_with_text("", part, found) for _, part in kind.children]
        return duckdb.list_type(*parts) if kind.id == "list" else duckdb.map_type(*parts)
    return kind


def select_cell(position: int, kind: str) -> str:
    if kind == "FLOAT":  # by way of text, so that 7.1 does not become 7.099999904632568
        return f"#{position}::varchar::double"
    return f"to_json(#{position})::varchar" if _NESTED.search(kind) else f"#{position}"


def read_cell(cell: Any, kind: str, title: str, padded: set[str] | None) -> Any:
    """The value that a file's reader would give for what `select_cell` selected."""
    if kind == "VARCHAR" or not (cell and _NESTED.search(kind)):
        return clean(cell)
    # DuckDB gives every object of a column the keys of all the others, as nulls. They would reach tools and judges.
    if padded is None or "STRUCT" not in kind or ":null" not in cell:
        return parse_json(cell)
    padded.add(title)
    return without_nulls(parse_json(cell))
