"""The one reader of users' tables: any source in, rows under Saiten's column names out."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from ..parsing.conversations import read_conversation
from ..parsing.responses import read_shape
from ..parsing.values import as_json, is_empty
from ..schemas.base import hash_value
from ..schemas.source import FileSource
from .columns.origins import query_aliases
from .expressions import list_paths, path_to
from .mapping import ColumnMapping, Note
from .paths import expand, open_query
from .tables import Table, read_tables


@dataclass(slots=True)
class Row:
    """One record of a user's file."""

    values: dict[str, Any]
    file: str  # as the user would write it
    line: int  # where the record starts; in a sheet or a Parquet file, its row
    separator: str = ":"  # between the two, in a message
    is_blank: bool = False  # a blank line of line-aligned files, which is there to keep the others in place
    mapped: frozenset[str] = frozenset()  # the columns that `columns` or a query's `as` gave their names

    @property
    def where(self) -> str:
        return f"{self.file}{self.separator}{self.line}"


def read_rows(
    source: FileSource,
    base_dir: Path,
    today: date,
    known: Collection[str],
    note: Note = lambda place, message: None,
    stand_ins: Mapping[Path, Path] | None = None,
) -> Iterator[Row]:
    """Every row of a source that is not empty, in order. Raises InputError on reaching one that cannot be read.

    Text is unchanged, except that lines end in "\\n". `stand_ins` gives the files of a log to read, each with a copy of
    its valid lines.
    """
    mapping = ColumnMapping(source, known, note)
    return map_tables(read_tables(source, base_dir, today, mapping.expected_header(), stand_ins or {}), mapping)


def map_tables(tables: Iterable[Table], mapping: ColumnMapping) -> Iterator[Row]:
    """The rows of tables, whether they were read from files or are in memory."""
    source = mapping.source
    separator = source.row_separator
    mapped = frozenset(map(mapping.standard_name, [*source.columns, *query_aliases(source)]))
    aligned = [mapping.standard_name(column) for column in source.lines or ()]
    unchecked = [column for column in ("input", "response") if column in mapping.known]
    for name, rows in tables:
        for line, values in mapping.apply(name, rows):
            is_blank = bool(aligned) and all(is_empty(values.get(column)) for column in aligned)
            row = Row(values, name, line, separator, is_blank, mapped)
            for column in unchecked:
                if column in values and _note_whole_object(row, column, mapping):
                    unchecked = [other for other in unchecked if other != column]
            if not (is_blank and "input" in values):
                yield row
    mapping.finish()


def _note_whole_object(row: Row, column: str, mapping: ColumnMapping) -> bool:
    """Whether an input or a response is an object. Unless it has a known shape, one of its parts was probably meant."""
    value = row.values.get(column)
    if column in mapping.columns:
        value = as_json(value)
    if not (value and isinstance(value, dict)):
        return False
    try:
        is_known = (read_conversation if column == "input" else read_shape)(value) is not None
    except ValueError:  # a broken one, which the reader of that column explains
        return True
    if not is_known:
        theirs = mapping.columns.get(column, column)
        mapping.note(
            row.where,
            f'"{theirs}" is a whole object, so the {column} is all of it, as JSON. To take one part, set '
            f"`columns: {{{column}: PATH}}` to one of: {list_paths(value, f'{path_to(theirs)}.')}.",
        )
    return True


def digest_sources(sources: Iterable[FileSource], base_dir: Path, today: date) -> str:
    """Names the content of files, and how they are read. A log may have lines that no query can read."""
    parts = []
    for source in sources:
        hashes = source.json_lines or [_hash_file(path) for path in expand(source, base_dir, today)]
        result = [open_query(source, base_dir, today).fingerprint()] if source.sql and not source.is_log else []
        parts.append([source.columns, source.values, source.sheet, hashes, *result, *filter(None, [source.nulls])])
    return hash_value(parts)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
