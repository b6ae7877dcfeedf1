"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ...errors import InputError
from ...limits import MAX_CELL_CHARS, MAX_TITLE_ROWS
from ...wording import count
from .encoding import Lines
from .headers import ExpectedHeader, RawRow, is_column_title

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
# Inside one cell, the end of a row and the start of the next. Code that is indented with tabs does not match.
_ROW_BREAK_IN_CELL = re.compile(r"\n[^\t\n]+\t|\t.*\n[^\t\n]+\Z")
_QUOTING_HINT = (
    'Put a cell in double quotes if it holds a delimiter, a line break or a quote, and write each " in it as "".'
)


def read_delimited(lines: Lines, name: str, expected: ExpectedHeader) -> Iterator[RawRow]:
    """The header, and the rows below it. An empty cell is None, and any other is text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))  # the module has one limit for all its users
    delimiter, header_line = _find_layout(lines, name, expected)
    dialect: dict[str, Any] = {"delimiter": delimiter, "strict": True}
    if delimiter == "\t" and _has_bare_quotes(lines, name, header_line):
        dialect["quoting"] = csv.QUOTE_NONE
    elif delimiter != "\t":
        dialect["skipinitialspace"] = _is_padded(next(islice(lines(), header_line - 1, None)), delimiter)
    rows = _parse(lines, name, header_line, dialect)
    _, header = next(rows)
    titled = [index + 1 for index, title in enumerate(header) if is_column_title(title.strip())]
    yield header_line, header
    for line, cells in _check_widths(rows, name, len(header), max(titled, default=0)):
        if cells != header or len(titled) == 1:  # concatenated files repeat the header
            yield line, [cell or None for cell in cells]


def _check_widths(rows: Iterator[RawRow], name: str, expected: int, named: int) -> Iterator[RawRow]:
    """Reject rows that have more or fewer cells than the header.

    Empty cells past the last named column may be missing or extra if all rows agree. An extra cell in just one row
    comes from a stray delimiter.
    """
    first_line = width = 0
    for line, cells in rows:
        if not width:
            first_line = line
            width = len(cells)
        if len(cells) != width or width != expected:
            if len(cells) == expected:
                raise _width_error(name, first_line, width, expected)
            if len(cells) != width or width < named or any(map(str.strip, cells[expected:])):
                raise _width_error(name, line, len(cells), expected)
        yield line, cells


def _width_error(name: str, line: int, width: int, expected: int) -> InputError:
    fix = _QUOTING_HINT if width > expected else f"Give every row all its cells, even empty ones. {_QUOTING_HINT}"
    return InputError(f"{name}:{line}: this row has {count(width, 'cell')}, but the header has {expected}.\n{fix}")


def _parse(lines: Lines, name: str, start: int, dialect: dict[str, Any]) -> Iterator[RawRow]:
    """The rows that are not empty, from line `start` on."""
    reader = csv.reader(islice(lines(), start - 1, None), **dialect)
    line = start
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        last_line = start + reader.line_num - 1
        cause = f"a quote in this row is never closed, or text follows it (on line {last_line})"
        if "field limit" in str(error):
            cause = f"a cell is longer than the limit of {MAX_CELL_CHARS:,} characters, or a quote is never closed"
        raise _QuotingError(f"{name}:{line}: {cause}.\n{_QUOTING_HINT}") from error


class _QuotingError(InputError):
    """The file does not parse with this delimiter and quoting."""


def _find_layout(lines: Lines, name: str, expected: ExpectedHeader) -> tuple[str, int]:
    """The delimiter that shows the most known headers, or else the most columns, and the header's line."""
    hint = _EXCEL_HINT.fullmatch(next(lines(), ""))
    delimiters = hint[1] if hint and hint[1] != '"' else "\t,;|" if name.lower().endswith(".tsv") else ",;\t|"
    layouts: dict[tuple[str, int], tuple[int, int]] = {}
    starts: dict[str, set[int]] = {}
    for delimiter in delimiters:
        head: list[RawRow] = []
        dialect = {"delimiter": delimiter, "skipinitialspace": True}
        with suppress(_QuotingError):  # the strict reading reports it, if this delimiter wins
            head.extend(islice(_parse(lines, name, 2 if hint else 1, dialect), MAX_TITLE_ROWS + 1))
        if head:
            line, header = expected.find_in(head)
            known = expected.count_in(header)
            if not known and line != head[0][0] and 2 * sum(len(row) == len(header) for _, row in head) <= len(head):
                line, header = head[0]  # a few texts that hold this character do not make it the delimiter
            layouts[delimiter, line] = (known, len(header))
            starts[delimiter] = {start for start, _ in head}
    if not layouts:
        next(_parse(lines, name, 2 if hint else 1, {"delimiter": delimiters[0]}), None)  # raises if that is the cause
        raise InputError(f"{name}: the file is empty. It needs a header, and a row for each record.")
    # A line inside a cell of a table that starts earlier is no header: responses hold tables of their own.
    outermost = [
        (delimiter, line)
        for delimiter, line in layouts
        if not any(
            earlier < line and line not in starts[other] and layouts[other, earlier][0] for other, earlier in layouts
        )
    ]
    return max(outermost, key=layouts.__getitem__)


def _is_padded(header: str, delimiter: str) -> bool:
    """Whether the file was typed with a space after each delimiter, which is then no part of a cell."""
    return 0 < header.count(delimiter) == header.count(f"{delimiter} ")


def _has_bare_quotes(lines: Lines, name: str, start: int) -> bool:
    """Whether quotes in a TSV are only text. Spreadsheets quote cells, but scripts mostly just join them with tabs."""
    if not any(line.startswith('"') or '\t"' in line for line in lines()):
        return False
    tabs = {line.count("\t") for line in islice(lines(), start - 1, None) if line.strip()}
    if len(tabs) > 1:
        return False
    try:
        for line, cells in _parse(lines, name, start, {"delimiter": "\t", "strict": True}):
            if any(_ROW_BREAK_IN_CELL.search(cell) for cell in cells):
                raise InputError(
                    f"{name}:{line}: a quote here either opens a cell of several lines, or is only text, "
                    "and both readings are valid.\nSave it as CSV or JSON Lines."
                )
    except _QuotingError:
        return True
    return False
