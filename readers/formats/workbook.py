"""Excel workbooks."""

import html
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import InputError, suggest
from ...limits import MAX_SHEET_CELLS, MAX_SPARSE_CELLS, MAX_TITLE_ROWS, MAX_WORKBOOK_BYTES
from ...parsing.values import EXACT_FLOATS, is_empty
from ...schemas.column_names import normalise_name
from .headers import ExpectedHeader, RawRow

KEY_COLUMN = "review_key"  # identifies the sheet of a review workbook that holds its scores

_FILLED_CELL = re.compile(r"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_ERROR_CELL = re.compile(
    r"""<(?:\w+:)?c\s(?=[^<>]*\bt="e")[^<>]*?\br="([A-Z]{1,7})(\d{1,10})"[^<>]*(?<!/)>[^#]{0,9000}?(#[^<>]*)</"""
)
# What openpyxl and pandas make of a text that starts with "=". A saved result that is empty has the type "str".
_UNCALCULATED_CELL = re.compile(
    r"""<c\s(?![^<>]*\bt="str")[^<>]*?\br="([A-Z]{1,7})(\d{1,10})"[^<>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>"""
)
_READ_ERRORS = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, EOFError, RuntimeError)


def read_workbook(path: Path, name: str, sheet_name: str | None, expected: ExpectedHeader) -> Iterator[RawRow]:
    """The header and the rows of one sheet. An empty cell is None, and a whole number an int."""
    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{name}: unpacked, this workbook is larger than the limit of {MAX_WORKBOOK_BYTES // 2**30} GiB.\n"
                    "Save the sheet as CSV."
                )
            book = CalamineWorkbook.from_filelike(file)
            sheets = {title: _Sheet(book, archive, title, name) for title in _list_candidates(book, name, sheet_name)}
    except _READ_ERRORS as error:
        raise InputError(
            f"{name}: this is not a readable xlsx workbook ({error}). Save it as one, or give it its format's suffix."
        ) from error
    heads = {title: list(islice(sheet.rows(), MAX_TITLE_ROWS + 1)) for title, sheet in sheets.items()}
    headers = {title: expected.find_in(head) for title, head in heads.items() if head}
    title = _choose_sheet({title: header for title, (_, header) in headers.items()}, name, expected)
    header_line, header = headers[title]
    yield header_line, header
    is_one_column = sum(map(bool, header)) == 1
    for line, cells in sheets[title].rows_below(header_line):
        if cells != header or is_one_column:  # a header that is repeated further down is no record
            yield line, cells


class _Sheet:
    """Its XML is scanned first: calamine allocates the whole rectangle, and aborts the process if it cannot."""

    def __init__(self, book: CalamineWorkbook, archive: zipfile.ZipFile, title: str, name: str) -> None:
        xml = archive.read(_find_part(archive, title)).decode("utf-8", "replace")
        height = 0
        n_values = 0
        columns = set()
        for found in _FILLED_CELL.finditer(xml):
            n_values += 1
            columns.add(found[1])
            height = max(height, int(found[2]))
        width = max(map(_column_number, columns), default=0)
        most_cells = min(MAX_SHEET_CELLS, MAX_SPARSE_CELLS + 50 * n_values)
        if height * width > most_cells:
            raise InputError(
                f'{name}: sheet "{title}" spans {height:,} rows and {width:,} columns, past the limit of '
                f"{most_cells:,} cells for its {n_values:,} values.\n"
                "Delete any stray cells far from the table, or save the sheet as CSV."
            )
        # calamine reads an error such as "#N/A", and a formula without a saved result, as empty.
        unread = _ERROR_CELL.findall(xml) if 't="e"' in xml else []
        if "<f>" in xml:
            unread += [(*place, f"={html.unescape(formula)}") for *place, formula in _UNCALCULATED_CELL.findall(xml)]
        self._unread: dict[int, dict[int, str]] = {}
        for letters, line, text in unread:
            self._unread.setdefault(int(line), {})[_column_number(letters) - 1] = text
        self._cells = book.get_sheet_by_name(title)

    def rows(self) -> Iterator[tuple[int, list]]:
        """The rows that are not empty, each from column A."""
        if self._cells.start is None:
            return
        margin = [""] * self._cells.start[1]
        for line, row in enumerate(self._cells.iter_rows(), 1):
            cells = [_value(cell) for cell in (margin + row if len(row) == self._cells.width else row)]
            for column, text in self._unread.get(line, {}).items():
                cells += [None] * (column + 1 - len(cells))
                cells[column] = text
            if not all(map(is_empty, cells)):
                yield line, cells

    def rows_below(self, header_line: int) -> Iterator[RawRow]:
        """A cell that is merged down over several rows belongs to each of them."""
        starts: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, _) in self._cells.merged_cell_ranges or []:
            starts.setdefault(top + 1, []).append((left, bottom + 1))
        merged = {}  # by column: the last line, and the value
        for line, cells in self.rows():
            if line <= header_line:
                continue
            merged |= {column: (last, cells[column]) for column, last in starts.get(line, []) if column < len(cells)}
            for column, (last, value) in merged.items():
                if line <= last:
                    cells[column] = value
            yield line, cells


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _value(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_FLOATS:
        return int(cell)
    return None if cell == "" else cell


def _list_candidates(book: CalamineWorkbook, name: str, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    titles = [sheet.name for sheet in sheets]
    if wanted in titles:
        return [wanted]
    matches = [title for title in titles if normalise_name(title) == normalise_name(wanted)]
    if not matches:
        raise InputError(f'{name}: `sheet` is "{wanted}", but there is no such sheet. {suggest(wanted, titles)}')
    return matches


def _choose_sheet(headers: dict[str, Sequence], name: str, expected: ExpectedHeader) -> str:
    """The one sheet whose header fits. If the first sheet fits, only sheets with all its known columns compete."""
    if not headers:
        raise InputError(f"{name}: the sheet is empty. It needs a header, and a row for each record.")
    titles = [title for title, header in headers.items() if KEY_COLUMN in header] or list(headers)
    known = {title: expected.known_in(headers[title]) for title in titles}
    fitting = [title for title in titles if known[title] and known[title] >= expected.required]
    if titles[0] in fitting:
        fitting = [title for title in fitting if known[title] >= known[titles[0]]]
    candidates = fitting or [title for title in titles if known[title]] or titles
    if len(candidates) > 1:
        quoted = [f'"{title}"' for title in candidates]
        raise InputError(
            f"{name}: it is not clear which sheet to read: {', '.join(quoted)}.\n"
            f"Set `sheet`, as in {{file: {name}, sheet: {quoted[0]}}}."
        )
    return candidates[0]


def _find_part(archive: zipfile.ZipFile, title: str) -> str:
    """A sheet's file in the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {sheet.get("name"): value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")}
    return str(PurePosixPath("/xl", targets[ids[title]])).lstrip("/")
