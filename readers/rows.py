"""The one reader of users' tables: any format in, rows under Saiten's column names out."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..limits import MAX_FILE_BYTES
from ..parsing.values import is_empty
from ..schemas.source import FileSource
from .formats.delimited import read_delimited
from .formats.encoding import detect_encoding, read_lines
from .formats.headers import ColumnNames, Record
from .formats.json_rows import read_json
from .formats.workbook import read_workbook
from .paths import display_name, expand

_UNSUPPORTED_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "this is an old .xls workbook, or one with a password. Save it as xlsx without a password",
    b"\x1f\x8b": "this file is compressed with gzip. Unpack it first",
    b"```": "the file starts with a Markdown code fence. Remove that line and the closing one",
    b"version https://git-lfs": "this is a Git LFS pointer, not the data. Run: git lfs pull",
}


@dataclass(slots=True)
class Row:
    """One record of a user's file."""

    values: dict[str, Any]
    file: str  # as the user would write it
    line: int  # where the record starts; in a sheet or a Parquet file, its row

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


def read_rows(source: FileSource, base_dir: Path, today: date, known: Collection[str]) -> Iterator[Row]:
    """Every row of a source that is not empty, in order. Raises InputError on reaching one that cannot be read.

    A header that matches a name in `known`, ignoring case and spacing, comes back as that name. A column whose name
    `source.columns` gives to another gets the suffix "_original". Text is unchanged, except that lines end in "\\n".
    """
    names = ColumnNames(source, known)
    for path in expand(source, base_dir, today):
        name = display_name(path, base_dir)
        try:
            for line, values in names.map_values(_read_file(path, name, source, names)):
                if not all(map(is_empty, values.values())):
                    yield Row(values, name, line)
        except OSError as error:
            raise InputError(f"{name}: the file cannot be read ({error.strerror or error}).") from error


def _read_file(path: Path, name: str, source: FileSource, names: ColumnNames) -> Iterator[Record]:
    """Choose the format by content where that is certain, and otherwise by suffix."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{name}: the file is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB. Split it.")
    with path.open("rb") as file:
        start = file.read(32)
    for signature, cause in _UNSUPPORTED_SIGNATURES.items():
        if start.startswith(signature):
            raise InputError(f"{name}: {cause}.")
    suffix = path.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(path, name, source.sheet, names)
    if start.startswith(b"PAR1\x15") or suffix == ".parquet":
        from .formats.parquet_rows import read_parquet  # Arrow is slow to import

        return read_parquet(path, name, names)
    if suffix == ".xlsx":
        raise InputError(f"{name}: this is not an xlsx workbook. Save it as one, or give it the suffix of its format.")
    encoding = detect_encoding(path, name, source.encoding)
    is_json = suffix not in (".csv", ".tsv") and start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
    if is_json or suffix in (".json", ".jsonl", ".ndjson"):
        return read_json(path, name, encoding, names)
    return read_delimited(partial(read_lines, path, name, encoding), name, names, prefer_tabs=suffix == ".tsv")
