"""The journal's copy in the warehouse: files from which another machine can resume. Only erasing changes one."""

import gzip
import posixpath
import threading
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from fsspec.implementations.local import LocalFileSystem
from pydantic import TypeAdapter

from ...errors import InputError, RunStopped
from ...warehouse.bucket import open_filesystem
from .charges import parse_row
from .database import FORMAT_VERSION, Journal, JournalRow, check_format
from .erasures import Erasure

_SEGMENT = ".json.gz"
_ERASURE = ".erasure.json"
_RECEIPT = ".receipt"
_MOST_NAMED_GAPS = 10
_INTERVAL_S = 3
_ROWS_PER_SEGMENT = 2000
_SEGMENTS_PER_FETCH = 32
_ROWS = TypeAdapter(list[JournalRow])


class SegmentFolder:
    """A folder of small files, on a disk or in a bucket. Each method raises RunStopped if the store fails."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._fs, self._root = open_filesystem(url)

    def list_names(self, *suffixes: str) -> list[str]:
        with self._reading():
            self._fs.invalidate_cache(self._root)
            return sorted(posixpath.basename(path) for path in self._fs.find(self._root) if path.endswith(suffixes))

    def read(self, *suffixes: str, besides: Container[str] = ()) -> Iterator[tuple[str, bytes]]:
        """The name and the content of each file."""
        unread = [name for name in self.list_names(*suffixes) if name not in besides]
        with self._reading():
            for start in range(0, len(unread), _SEGMENTS_PER_FETCH):
                names = unread[start : start + _SEGMENTS_PER_FETCH]
                whole = [None] * len(names)  # unlike cat(), this takes no "[" in a path for a pattern
                contents = self._fs.cat_ranges([f"{self._root}/{name}" for name in names], whole, whole)
                for name, data in zip(names, contents, strict=True):
                    if not isinstance(data, Exception):
                        yield name, data
                    elif not isinstance(data, FileNotFoundError):  # which means that it was erased since it was listed
                        raise data

    def write(self, name: str, data: bytes) -> None:
        """The file appears whole or not at all."""
        path = f"{self._root}/{name}"
        advice = ".\nThey are kept in this machine's cache, and the next run copies them."
        with _stopping(f"Replies could not be copied to {self.url}", advice):
            if not isinstance(self._fs, LocalFileSystem):
                self._fs.pipe_file(path, data)
                return
            draft = Path(f"{path}.tmp")
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(data)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        with _stopping(f"{self.url}/{name} cannot be deleted", "."), suppress(FileNotFoundError):
            self._fs.rm_file(f"{self._root}/{name}")

    def _reading(self) -> Any:
        return _stopping(f"The cached replies in {self.url} cannot be read")


class Segments:
    """Copies rows between a journal and a folder of segment files. A row may be copied twice, which does no harm.

    Each segment has a receipt: an empty file in the folder `receipts` beside theirs, which shows when one is lost.
    """

    def __init__(self, url: str, journal: Journal, notify: Callable[[str], None]) -> None:
        self._files = SegmentFolder(url)
        self._receipts = SegmentFolder(f"{posixpath.dirname(url)}/receipts")
        self._journal = journal
        self._notify = notify
        self._damaged = set[str]()
        self._pushing = threading.Lock()
        self._pulling = threading.Lock()
        self._is_closing = threading.Event()

    def pull(self, home: "Segments | None" = None) -> None:
        """Import the segments that this journal has not seen, and then follow the erasures that it has not.

        `home` is where the journal's own rows go, if these segments are another warehouse's.
        """
        with self._pulling:
            seen = self._journal.list_segments()
            erasures = {}
            for name, data in self._files.read(_SEGMENT, _ERASURE, besides=seen):
                if name.endswith(_SEGMENT):
                    self._import(name, data)
                elif erasure := self._read_erasure(name, data):
                    erasures[name] = erasure
            if erasures:
                self._follow(erasures, home or self)

    def pull_or_refuse(self) -> None:
        """Pull, and raise InputError if the journal then lacks a segment, whose replies would be paid for again."""
        # Receipts are listed first and written last, so a segment that another run is writing is never taken for lost.
        written = {name.removesuffix(_RECEIPT) for name in self._receipts.list_names(_RECEIPT)}
        self.pull()
        gaps = sorted((written | self._damaged) - self._journal.list_segments())
        if not gaps:
            return
        lines = ["Part of the cache is missing, so replies that were already paid for would be paid for again."]
        for name in gaps[:_MOST_NAMED_GAPS]:
            lines.append(f"{self._files.url}/{name} is {'damaged' if name in self._damaged else 'missing'}.")
        receipts = [f"{self._receipts.url}/{name}{_RECEIPT}" for name in gaps if name in written]
        if len(gaps) > _MOST_NAMED_GAPS:
            lines.append(f"So are {len(gaps) - _MOST_NAMED_GAPS:,} more segments.")
            receipts = [self._receipts.url]
        lines.append("Restore what is lost from a backup. Or, to go on and pay for those replies again, delete:")
        lines += [f"{self._files.url}/{name}" for name in gaps if name in self._damaged]
        raise InputError("\n".join(lines + receipts))

    def erase(self, erasure: Erasure) -> None:
        """Erase rows from every segment. Each journal, this one too, follows at its next `pull`."""
        record = orjson.dumps({"format": FORMAT_VERSION} | vars(erasure), default=sorted)
        self._files.write(_new_name(_ERASURE), record)
        for name, data in self._files.read(_SEGMENT, ".tmp"):
            # A draft or a damaged segment gives no reply, and may hold an erased one.
            rows = (name.endswith(_SEGMENT) and self._read_rows(name, data)) or []
            kept = [row for row in rows if not erasure.covers(row.key, row.run_id)]
            if not kept:
                self._receipts.remove(name + _RECEIPT)
                self._files.remove(name)
            elif len(kept) < len(rows):
                self._write_rows(name, kept)

    def list_erased_runs(self) -> set[str]:
        erasures = (self._read_erasure(name, data) for name, data in self._files.read(_ERASURE))
        return {run_id for erasure in erasures if erasure for run_id in erasure.runs}

    def push(self, is_erased: Callable[[str, str], bool] = lambda key, run_id: False) -> None:
        """Write out every row that is in no segment yet, those of a killed process included."""
        with self._pushing:
            while True:
                rows, last_id = self._journal.read_unsent(_ROWS_PER_SEGMENT)
                kept = [row for row in rows if not is_erased(row.key, row.run_id)]
                if rows:
                    name = _new_name(_SEGMENT)
                    self._write_rows(name, kept)
                    self._receipts.write(name + _RECEIPT, b"")
                    self._journal.mark_sent(name, last_id)
                if len(rows) < _ROWS_PER_SEGMENT:
                    return

    def start(self) -> None:
        """Push every few seconds, until `close`."""
        threading.Thread(target=self._keep_pushing, name="saiten-segments", daemon=True).start()

    def close(self) -> None:
        """Push for the last time. A failure is only a notice, since the rows are safe in the journal."""
        self._is_closing.set()
        try:
            self.push()
        except RunStopped as error:
            self._notify(str(error))

    def _keep_pushing(self) -> None:
        while not self._is_closing.wait(_INTERVAL_S):
            with suppress(RunStopped):  # the rows stay unsent, and the next flush reports it if it still fails
                self.push()

    def _write_rows(self, name: str, rows: list[JournalRow]) -> None:
        document = orjson.dumps({"format": FORMAT_VERSION, "rows": rows}, default=tuple)
        self._files.write(name, gzip.compress(document, compresslevel=1))

    def _read_rows(self, name: str, data: bytes) -> list[JournalRow] | None:
        """None if the segment is damaged."""
        try:
            return _ROWS.validate_python(self._read_document(name, gzip.decompress(data))["rows"])
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
            return None

    def _read_erasure(self, name: str, data: bytes) -> Erasure | None:
        try:
            stored = self._read_document(name, data)
            return Erasure(
                frozenset(stored["runs"]), set(map(tuple, stored["spared"])), set(map(tuple, stored["others"]))
            )
        except (ValueError, KeyError, TypeError):
            self._notify(
                f"{self._files.url}/{name} is damaged and was skipped, "
                "so this machine may keep replies that were erased."
            )
            return None

    def _read_document(self, name: str, data: bytes) -> dict[str, Any]:
        document = orjson.loads(data)
        check_format(document["format"], f"{self._files.url}/{name}")
        return document

    def _import(self, name: str, data: bytes) -> None:
        rows = self._read_rows(name, data)
        if rows is None:
            self._damaged.add(name)
            self._notify(f"{self._files.url}/{name} is damaged and was skipped.")
        else:
            self._journal.import_segment(name, [self._keep_charge(row) for row in rows])

    def _keep_charge(self, row: JournalRow) -> JournalRow:
        """If two workers paid for the same call, keep the reply seen first, and still count the cost of the other."""
        known = self._journal.find(row.key, row.run_id, is_own_only=True)
        if not known or known.recorded_at == row.recorded_at:
            return row
        if parse_row(row) and not parse_row(known) and self._journal.set_aside(row.key, known):
            return row
        return row._replace(key=row.waste_key)

    def _follow(self, erasures: dict[str, Erasure], home: "Segments") -> None:
        owners = self._journal.list_runs()
        by_run = defaultdict[str, list[Erasure]](list)
        for erasure in erasures.values():
            for run_id in erasure.owners_among(owners):
                by_run[run_id].append(erasure)

        def is_erased(key: str, run_id: str) -> bool:
            return any(erasure.covers(key, run_id) for erasure in by_run[run_id])

        self._journal.erase(list(by_run), is_erased, erasures, lambda: home.push(is_erased))


@contextmanager
def _stopping(problem: str, ending: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store's library has errors of its own
        raise RunStopped(f"{problem}: {error}{ending}") from error


def _new_name(suffix: str) -> str:
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex}{suffix}"
