"""From a source's files to tables, which still have the user's column names."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..limits import MAX_FILE_BYTES
from ..parsing.values import clean
from ..schemas.source import FileSource
from .formats.aligned import TextFile, read_aligned
from .formats.delimited import read_delimited
from .formats.encoding import detect_encoding, read_lines
from .formats.headers import ExpectedHeader, RawRow, Record
from .formats.json_rows import parse_records, read_json
from .formats.m2 import read_m2
from .formats.workbook import read_workbook
from .paths import display_name, expand, find_files, open_query
from .traces.episodes import TRACE_KEYS, read_episodes

Table = tuple[str, Iterable[RawRow | Record]]  # what messages call it, and either objects or a header and its rows

_UNSUPPORTED_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "this is an old .xls workbook, or one with a password. Save it as xlsx without a password",
    b"\x1f\x8b": "this file is compressed with gzip. Unpack it first",
    b"```": "the file starts with a Markdown code fence. Remove that line and the closing one",
    b"version https://git-lfs": "this is a Git LFS pointer, not the data. Run: git lfs pull",
}


def read_tables(
    source: FileSource, base_dir: Path, today: date, expected: ExpectedHeader, stand_ins: Mapping[Path, Path]
) -> Iterator[Table]:
    if source.json_lines is not None:
        yield source.name, parse_records(enumerate(source.json_lines, 1), source.name + source.row_separator)
    elif source.sql:
        yield source.name, open_query(source, base_dir, today).rows(stand_ins, source.padded)
    elif source.lines:
        files = text_files(source, base_dir, today)
        yield next(iter(files.values()))[0].name, read_aligned(files, source.place("lines"))
    else:
        header = TRACE_KEYS if source.traces else expected
        names = {path: display_name(path, base_dir) for path in stand_ins or expand(source, base_dir, today)}
        tables = ((name, _read_file(stand_ins.get(path, path), name, source, header)) for path, name in names.items())
        yield from read_episodes(tables) if source.traces else tables


def text_files(source: FileSource, base_dir: Path, today: date) -> dict[str, list[TextFile]]:
    """The files of each column of a `lines` source."""
    files: dict[str, list[TextFile]] = {}
    for column, patterns in (source.lines or {}).items():
        for path in find_files(patterns, base_dir, today):
            name = display_name(path, base_dir)
            with explaining_os_errors(name):
                _read_start(path, name)
                files.setdefault(column, []).append(TextFile(path, name, detect_encoding(path, name, source.encoding)))
    return files


@contextmanager
def explaining_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: the file cannot be read ({error.strerror or error}).") from error


def _read_start(path: Path, name: str) -> bytes:
    """The first bytes of a file. Refuses one that is too large, or that they show to be of no supported format."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{name}: the file is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB. Split it.")
    with path.open("rb") as file:
        start = file.read(32)
    for signature, cause in _UNSUPPORTED_SIGNATURES.items():
        if start.startswith(signature):
            raise InputError(f"{name}: {cause}.")
    return start


def _read_file(path: Path, name: str, source: FileSource, expected: ExpectedHeader) -> Iterator[RawRow | Record]:
    """Choose the format by content where that is certain, and otherwise by suffix."""
    with explaining_os_errors(name):
        start = _read_start(path, name)
        suffix = path.suffix.lower()
        if start.startswith(b"PK\x03\x04") or suffix == ".xlsx":
            yield from _cleaned(read_workbook(path, name, source.sheet, expected), name)
        elif start.startswith(b"PAR1\x15") or suffix == ".parquet":
            from .formats.parquet_rows import read_parquet  # Arrow is slow to import

            yield from _cleaned(read_parquet(path, name, source.padded), name)
        else:
            lines = partial(read_lines, path, name, detect_encoding(path, name, source.encoding))
            is_json = suffix not in (".csv", ".tsv") and start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
            if suffix == ".m2":
                yield from read_m2(lines(), name)
            elif is_json or suffix in (".json", ".jsonl", ".ndjson"):
                yield from read_json(path, name, lines, expected)
            else:
                yield from read_delimited(lines, name, expected)


def _cleaned(rows: Iterable[RawRow], name: str) -> Iterator[RawRow]:
    for line, cells in rows:
        try:
            yield line, [clean(cell) for cell in cells]
        except ValueError as error:
            raise InputError(f"{name}:{line}: {error}.") from error
