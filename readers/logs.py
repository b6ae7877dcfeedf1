"""Production logs: files with a date in their path. A bad line is skipped, so that it does not stop the run."""

import codecs
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from ..errors import InputError
from ..parsing.values import as_id, is_empty
from ..schemas.base import hash_text, hash_value, to_json
from ..schemas.records import Item
from ..schemas.source import FileSource
from .items import ItemParser, item_id_of
from .paths import display_name, expand, is_dated
from .problems import BadRow, Problems
from .project import Project
from .rows import Row, read_rows

_Part = Path | str  # one file, or else a whole query or set of line-aligned files, by its text
_NOT_JSON = "is not a whole JSON object in UTF-8. If the file has another encoding, set `encoding`."


class Logs:
    """Reads the dated files of items and of responses. Where one file is both, each line is one request."""

    def __init__(self, project: Project, today: date, problems: Problems) -> None:
        self._project, self._today, self._problems = project, today, problems
        self._copies: dict[Path, Path | None] = {}
        self._counted: set[_Part] = set()
        self._folder: TemporaryDirectory | None = None
        self._ids: dict[_Part, list[str | None]] = {}  # for each row of a part, its item; None if it was skipped
        self._items: dict[str, str] = {}  # by the line's own id and its input
        self._counts: Counter[str] = Counter()
        self._skipped, self._n_skipped, self._n_rows = Problems(), 0, 0
        settings = project.settings
        item_parts = {part for source in settings.items.file if is_dated(source) for part in self._parts(source)}
        # The entries under `systems` whose responses are on the same lines as the items.
        self.own_systems = [
            entry
            for entry in settings.systems
            if item_parts and entry.file and all(item_parts.issuperset(self._parts(source)) for source in entry.file)
        ]
        # A separate file of responses joins on the ids as written, so repeated ids cannot then be made unique.
        self._assigns_ids = all(entry in self.own_systems for entry in settings.systems if entry.file)

    def _parts(self, source: FileSource) -> Sequence[_Part]:
        if source.sql or source.lines:
            return [source.sql or to_json(source.lines)]
        return expand(source, self._project.base_dir, self._today)

    def items(self, source: FileSource, parser: ItemParser) -> Iterator[Row]:
        """The rows that make an item, each with an id that no other request has."""
        for part in self._parts(source):
            if part in self._ids:
                continue
            ids = self._ids[part] = []
            for row in self._rows(source, part, parser.columns):
                try:
                    item = parser.parse(row.values)
                    item_id = self._assign_id(row, item) if self._assigns_ids else item.item_id
                except BadRow as problem:
                    item_id = self.skip(row, str(problem))
                ids.append(item_id)
                if item_id is not None:
                    yield _with_id(row, item_id)

    def responses(self, source: FileSource, columns: Collection[str]) -> Iterator[Row]:
        for part in self._parts(source):
            rows = self._rows(source, part, columns)
            if part in self._ids:
                pairs = zip(rows, self._ids[part], strict=False)  # a CSV file may have grown since
                rows = (_with_id(row, item_id) for row, item_id in pairs if item_id is not None)
            yield from rows

    def _assign_id(self, row: Row, item: Item) -> str | None:
        """A unique item id. Lines share one only if they are different systems' answers to the same id and input."""
        if not item.item_id:
            self._counts[base := item_id_of(item)] += 1
            return f"{base}#{self._counts[base]}"
        request = hash_text(item.item_id, item_id_of(item))
        line, answer = hash_value(row.values), hash_text(request, as_id(row.values.get("system")) or "")
        self._counts.update([line, answer])
        if self._counts[line] > 1:
            self._problems.note(row, "is a copy of an earlier line, id and all, and counts once.")
            return None
        if request not in self._items or self._counts[answer] > 1 or is_empty(row.values.get("system")):
            self._counts[base := hash_text(item.item_id)] += 1
            self._items[request] = item.item_id + (f"#{self._counts[base]}" if self._counts[base] > 1 else "")
        return self._items[request]

    def skip(self, row: Row, message: str) -> None:
        if row.is_blank:
            return
        self._n_skipped += 1
        self._skipped.refuse(row, message)
        if self._n_skipped <= 10:  # each may have a message of its own
            self._problems.note(row, f"skipped: {message}")

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def check_skipped(self) -> None:
        """Raise InputError if so many lines were skipped that the rest may be a biased sample."""
        n_rows, max_rate = self._n_rows, self._project.settings.max_failure_rate
        summary = f"{self._n_skipped:,} of the logs' {n_rows:,} lines cannot be used"
        if self._n_skipped > max(1, max_rate * n_rows) or self._n_skipped == n_rows > 0:
            try:
                self._skipped.raise_errors()
            except InputError as error:
                raise InputError(f"{error}\n{summary}, which is over max_failure_rate ({max_rate:g}).") from None
        if self._n_skipped > 10:
            self._problems.note(self._project.path.name, f"in all, {summary}.")

    def _rows(self, source: FileSource, part: _Part, columns: Collection[str]) -> Iterator[Row]:
        base_dir, is_new = self._project.base_dir, part not in self._counted
        self._counted.add(part)
        paths = [part] if isinstance(part, Path) else expand(source, base_dir, self._today) if source.sql else []
        copies = {path: self._copy_of(source, path) for path in paths}
        if copies and not any(copies.values()):
            return
        stand_ins = {path: copy for path, copy in copies.items() if copy}
        for row in read_rows(source, base_dir, self._today, columns, self._problems.note, stand_ins):
            self._n_rows += is_new
            yield row

    def _copy_of(self, source: FileSource, path: Path) -> Path | None:
        if path not in self._copies:
            name = display_name(path, self._project.base_dir)
            try:
                self._copies[path] = self._copy_valid_lines(source, path, name)
            except OSError as error:
                raise InputError(f"{name}: the file cannot be read or copied ({error.strerror or error}).") from error
        return self._copies[path]

    def _copy_valid_lines(self, source: FileSource, path: Path, name: str) -> Path | None:
        """The file to read, or None if it has no row. JSON Lines are copied, with each broken line left blank."""
        with path.open("rb") as file:
            if not (start := file.peek(2)[:2]):
                return None
            is_utf16 = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            if path.suffix.lower() not in (".jsonl", ".ndjson") or source.encoding or is_utf16:
                return path
            self._folder = self._folder or TemporaryDirectory()
            # Under the same folders and name, since a query may read a date or a system from them.
            copy, has_rows = Path(self._folder.name, *path.resolve().parts[1:-1], path.name), False
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("wb") as output:
                for number, line in enumerate(file, 1):
                    text = line.removeprefix(codecs.BOM_UTF8).strip()
                    if text and not _is_object(text):
                        self._n_rows += 1
                        self.skip(Row({}, name, number), _NOT_JSON)
                        text = b""
                    has_rows = has_rows or bool(text)
                    output.write(text + b"\n")
        return copy if has_rows else None


def _with_id(row: Row, item_id: str) -> Row:
    return replace(row, values=row.values | {"item_id": item_id}) if item_id else row


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(orjson.loads(line), dict)
    except ValueError:
        try:  # Python writes NaN and lone surrogates, which only its own parser takes
            return isinstance(json.loads(line.decode("utf-8")), dict)
        except (ValueError, RecursionError):
            return False
