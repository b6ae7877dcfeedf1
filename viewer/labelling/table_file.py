"""A CSV or JSON Lines file whose rows can be replaced, while the others stay as the user wrote them."""

import codecs
import csv
import fcntl
import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ...limits import MAX_CELL_CHARS
from ...readers.scores.review_key import quote_formula, unquote_formula
from ...schemas.column_names import normalise_name

MOST_BYTES = 2**28  # every label rewrites the file


def refusal(path: Path, cause: str, line: int | None = None) -> InputError:
    place = f"{path}:{line}" if line else path
    return InputError(f"{place}: labels cannot be added to this file: {cause}. Name another with --labels FILE.")


class StoredRow(NamedTuple):
    """A row's values, and the text that they were read from."""

    values: dict[str, Any]
    line: int = 0
    source: str | list[str] | None = None  # a line of JSON or the cells of a CSV row. None for a new row


class TableFile:
    """The rows of a file, which need not exist. A CSV file's headers that match a name in `known` get that name."""

    def __init__(self, path: Path, known: list[str]) -> None:
        self.path = path
        self.is_csv = path.suffix.lower() == ".csv"
        if not self.is_csv and path.suffix.lower() not in (".jsonl", ".ndjson"):
            raise refusal(path, "its name must end in .jsonl or .csv")
        self._content = content = self._read()
        # Without the byte-order mark, Excel misreads a CSV file that is not all ASCII.
        self._has_mark = content.startswith(codecs.BOM_UTF8) if content else self.is_csv
        self._newline = "\r\n" if content.partition(b"\n")[0].endswith(b"\r") else "\n"
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise refusal(path, "it is not in UTF-8") from None
        self._titles: list[str] = []
        self.columns: list[str] = []  # of a CSV file
        self.rows = list(self._parse_csv(text, known) if self.is_csv else self._parse_lines(text))

    @property
    def is_current(self) -> bool:
        """Whether the file is still as it was read."""
        return self._read() == self._content

    def _read(self) -> bytes:
        if not self.path.exists():
            return b""
        if not self.path.is_file():
            raise refusal(self.path, "it is not a regular file")
        if self.path.stat().st_size > MOST_BYTES:
            raise refusal(self.path, f"it is larger than {MOST_BYTES // 2**20} MiB")
        return self.path.read_bytes()

    def _parse_lines(self, text: str) -> Iterator[StoredRow]:
        for line, source in enumerate(text.split("\n"), 1):
            if source.strip():
                try:
                    values = json.loads(source)
                except (ValueError, RecursionError):
                    values = None
                if not isinstance(values, dict):
                    raise refusal(self.path, "this line is not a JSON object", line)
                yield StoredRow(values, line, source.removesuffix("\r"))

    def _parse_csv(self, text: str, known: list[str]) -> Iterator[StoredRow]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
        reader = csv.reader(io.StringIO(text, newline=""), strict=True)
        names = {normalise_name(name): name for name in known}
        try:
            self._titles = next(filter(None, reader), [])
            self.columns = [
                title if title in known else names.get(normalise_name(title), title) for title in self._titles
            ]
            if self._titles and (set(known).isdisjoint(self.columns) or any(t[:1] == " " for t in self._titles)):
                raise refusal(self.path, "its first line is not a header of labels, with only commas between the names")
            for cells in filter(None, reader):
                if len(cells) != len(self.columns):
                    raise refusal(self.path, "this row does not have as many cells as the header", reader.line_num)
                values = dict(zip(self.columns, map(unquote_formula, cells), strict=True))
                yield StoredRow(values, reader.line_num, cells)
        except csv.Error as error:
            raise refusal(self.path, f"this is not valid CSV ({error})", reader.line_num) from None

    def write(self) -> None:
        """Replace the file in one step, and return once it is on the disk. Call it inside `locked`."""
        target = self.path.resolve()
        draft = target.with_name(f"._{target.name}.draft")  # a pattern in the project file never matches "._"
        text = self._as_csv() if self.is_csv else self._as_lines()
        try:
            draft.unlink(missing_ok=True)  # left by a kill
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(text.encode("utf-8-sig" if self._has_mark else "utf-8"))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _as_lines(self) -> str:
        return "".join(
            f"{row.source or json.dumps(row.values, ensure_ascii=False)}{self._newline}" for row in self.rows
        )

    def _as_csv(self) -> str:
        names = dict.fromkeys(name for row in self.rows if row.source is None for name in row.values)
        added = [name for name in names if name not in self.columns]
        columns = [*self.columns, *added]
        lines = [_csv_line([*self._titles, *added])]
        for row in self.rows:
            cells = row.source or [_csv_cell(row.values.get(name)) for name in columns]
            lines.append(_csv_line([*cells, *[""] * (len(columns) - len(cells))]))
        return "".join(line + self._newline for line in lines)


def _csv_line(cells: list[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)  # with its own line ending, so that it quotes both \r and \n
    return text.getvalue().removesuffix("\r\n")


def _csv_cell(value: Any) -> str:
    return quote_formula(value) if isinstance(value, str) else "" if value is None else str(value)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other threads and servers from changing the file. The lock is on its folder, since it gets replaced."""
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
        os.fsync(folder)
    finally:
        os.close(folder)
