"""The journal: an SQLite cache of every reply, so that no call is paid for twice."""

import fcntl
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, RunStopped, warn_once
from ...warehouse.spending import read_only_uri

FORMAT_VERSION = 1
HELD = "held-"  # starts the key of a row that has a charge and no reply
REUSED = "reused-"  # starts the key of a row that lists the cached replies which a stopped run had read
_BUSY_TIMEOUT_S = 60

_SCHEMA = f"""
begin immediate;
create table if not exists replies (
    id integer primary key,
    key text not null,
    run_id text not null,
    buyer text not null,
    bought_at real not null,
    charge_usd real not null,
    body text not null,
    is_imported integer not null,
    unique (key, run_id)
);
create index if not exists spending on replies (run_id, charge_usd);
create table if not exists segments (name text primary key, last_id integer not null) without rowid;
create index if not exists progress on segments (last_id);
pragma user_version = {FORMAT_VERSION};
commit;
"""
# SQLite stores any type in any column, so a damaged row could otherwise bring one that nothing here expects.
_ROW = "key || '', run_id || '', buyer || '', bought_at + 0.0, charge_usd + 0.0, body || ''"
_INSERT = "insert or ignore into replies values (null, ?, ?, ?, ?, ?, ?, ?)"
_NOTE_FILE = "insert or ignore into segments values (?, 0)"
_FIND_OWN = f"select {_ROW} from known_replies where key = ? and run_id = ?"
# SQLite takes the other columns from the row that has the maximum, which is quicker than to sort.
_FIND_BEST = f"select {_ROW}, max(iif(run_id = ?2, 9e999, bought_at + 0.0)) from known_replies where key = ?1"


class JournalRow(NamedTuple):
    """One paid reply. `charge_usd` is what the budget counts: the cost, or an estimate where that is unknown."""

    key: str
    run_id: str
    requested_by: str  # stored as `buyer`
    recorded_at: float  # stored as `bought_at`
    charge_usd: float
    body: str

    @property
    def waste_key(self) -> str:
        """A key under which the row's charge counts, but no request finds its reply."""
        return f"waste-{self.key}-{self.recorded_at!r}"


class _JournalGuard:
    """Lets one thread at a time use the journal, and raises its errors as RunStopped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._lock.release()
        if error and isinstance(error, OSError | sqlite3.Error):
            if getattr(error, "sqlite_errorname", None) in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                fix = "Move it elsewhere and run the same command: it is rebuilt from the warehouse."
            else:
                fix = "Check that its disk has room and can be written to, then run the same command."
            raise RunStopped(f"The cache of replies, {self._path}, cannot be used: {error}.\n{fix}")


class Journal:
    """Safe to share among threads and processes. A read-only journal keeps what it imports in a scratch database."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._path = path
        self._rebuilding = Path(f"{path}-rebuilding")  # while this exists, the journal may be half written
        self.is_read_only = read_only
        self._guard = _JournalGuard(path)
        with self._guard:
            self._create_views(self._open_to_read() if read_only else self._open_to_write())

    def find(self, key: str, run_id: str, *, is_own_only: bool) -> JournalRow | None:
        """This run's row, or else the newest."""
        rows = self._query(_FIND_OWN if is_own_only else _FIND_BEST, key, run_id)
        return JournalRow._make(rows[0][:6]) if rows and rows[0][0] is not None else None

    def add(self, *rows: JournalRow) -> list[JournalRow]:
        """Commit rows together. Returns those that are new: another process of the same run may have come first."""
        with self._guard, self._db:
            self._db.execute("begin immediate")
            return [row for row in rows if self._db.execute(_INSERT, (*row, False)).rowcount]

    def set_aside(self, key: str, row: JournalRow) -> bool:
        """Free a damaged row's key for a new reply, and keep its charge. Returns whether the journal has changed."""
        warn_once(
            f"{self._path} holds a damaged row of run {row.run_id} (key {key}). "
            "A run that needs it makes that call again, so there is nothing to repair."
        )
        change = "update or replace replies set key = ? where key = ? and run_id = ? and bought_at + 0.0 = ?"
        return not self.is_read_only and self._change(change, row.waste_key, key, row.run_id, row.recorded_at)

    def list_batch_keys(self) -> list[str]:
        return self._list("select key from known_replies where key glob 'batch:*'")

    def count_batch_keys(self) -> int:
        return self._list("select count(*) from known_replies where key glob 'batch:*'")[0]

    def sum_charges(self, run_id: str) -> tuple[float, float]:
        """All that a run was charged, and the part of that which is held for calls that timed out."""
        query = (
            f"select total(charge_usd), total(charge_usd * (key glob '{HELD}*')) from known_replies where run_id = ?"
        )
        return self._query(query, run_id)[0]

    def list_segments(self) -> set[str]:
        return set(self._list("select name from known_segments"))

    def read_unsent(self, limit: int) -> tuple[list[JournalRow], int]:
        """The oldest rows made on this machine that are in no segment yet, and the id to pass to `mark_sent`."""
        query = f"""
            select id, {_ROW} from replies
            where id > (select coalesce(max(last_id), 0) from segments) and not is_imported
            order by id limit ?
        """
        rows = self._query(query, limit)
        return [JournalRow(*row[1:]) for row in rows], rows[-1][0] if rows else 0

    def mark_sent(self, segment: str, last_id: int) -> None:
        self._change("insert or replace into segments values (?, ?)", segment, last_id)

    def import_segment(self, segment: str, rows: Iterable[JournalRow]) -> None:
        with self._guard, self._db:
            self._db.execute("begin immediate")
            self._db.executemany(_INSERT, ((*row, True) for row in rows))
            self._db.execute(_NOTE_FILE, [segment])

    def list_runs(self) -> list[str]:
        return self._list("select distinct run_id from known_replies")

    def read_run(self, run_id: str) -> Iterator[JournalRow]:
        keys = self._list("select distinct key from known_replies where run_id = ?", run_id)
        return filter(None, (self.find(key, run_id, is_own_only=True) for key in keys))

    def list_reused(self, run_id: str) -> list[tuple[str, str]]:
        """The key and the run of each cached reply that this run had read when it was stopped."""
        query = f"""
            select json_extract(pair.value, '$[0]'), json_extract(pair.value, '$[1]')
            from known_replies, json_each(iif(json_valid(body), body, '[]')) as pair
            where known_replies.key glob '{REUSED}*' and run_id = ? and pair.type = 'array'
        """
        return self._query(query, run_id)

    def erase(
        self,
        run_ids: Iterable[str],
        is_erased: Callable[[str, str], bool],
        erasures: Iterable[str],
        copy_others: Callable[[], None],
    ) -> None:
        """Delete these runs' rows where `is_erased(key, run_id)`, overwrite them, and note the erasures done.

        Rebuilding the file takes two more copies of it. A disk without that room gets them in memory, where a kill
        would lose them, so `copy_others` must first put every other row in a segment.
        """
        db = self._db
        with self._guard:
            is_cramped = not self.is_read_only and not _has_room_to_rebuild(self._path)
        if is_cramped:
            copy_others()
        with self._guard:
            db.create_function("is_erased", 2, is_erased)
            with self._rebuilding_in_memory() if is_cramped else nullcontext():
                with db:
                    db.execute("begin immediate")
                    db.executemany("delete from main.replies where run_id = ? and is_erased(key, run_id)", zip(run_ids))
                    # SQLite gives new rows the ids of the deleted last ones, and those would pass for sent.
                    top = "(select coalesce(max(id), 0) from main.replies)"
                    db.execute(f"update main.segments set last_id = {top} where last_id > {top}")
                if not self.is_read_only:
                    overwrite_deleted(db)
            db.executemany(_NOTE_FILE, zip(erasures))

    def close(self) -> None:
        with self._guard:
            self._db.close()

    @contextmanager
    def _rebuilding_in_memory(self) -> Iterator[None]:
        with _locking(self._path.parent):
            self._db.executescript("pragma journal_mode = memory; pragma temp_store = memory")
            self._create_views(["main"])  # which went with the old temp_store
            self._rebuilding.touch()
            try:
                yield
            finally:  # after an error, SQLite has rolled the file back
                self._rebuilding.unlink()
            _switch_to_wal(self._db)

    def _discard_if_half_rebuilt(self) -> None:
        """The segments have all its rows, and the next pull imports them."""
        if self._rebuilding.exists():
            with _locking(self._path.parent):
                if self._rebuilding.exists():  # its process did not finish, but died
                    self._path.unlink(missing_ok=True)
                    self._rebuilding.unlink()

    def _query(self, query: str, *values: Any) -> list[Any]:
        with self._guard:
            return self._db.execute(query, values).fetchall()

    def _list(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self._query(query, *values)]

    def _change(self, statement: str, *values: Any) -> bool:
        with self._guard:
            return self._db.execute(statement, values).rowcount == 1

    def _create_views(self, sources: list[str]) -> None:
        for table in ("replies", "segments"):
            union = " union all ".join(f"select * from {source}.{table}" for source in sources)
            self._db.execute(f"create temp view if not exists known_{table} as {union}")

    def _open_to_write(self) -> list[str]:
        """Returns the databases that hold rows."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._discard_if_half_rebuilt()
        self._db = _connect(self._path.resolve().as_uri())
        is_new = not self._read_version("main")
        _switch_to_wal(self._db)
        # NORMAL survives the death of the process. A power cut may lose the last commits, but not the file.
        self._db.execute("pragma synchronous = normal")
        if is_new:
            self._db.executescript(_SCHEMA)
        return ["main"]

    def _open_to_read(self) -> list[str]:
        self._db = _connect("")
        self._db.executescript(_SCHEMA)
        if self._path.exists() and not self._rebuilding.exists():
            self._db.execute("attach ? as stored", [read_only_uri(self._path)])
            if self._read_version("stored"):
                return ["main", "stored"]
        return ["main"]

    def _read_version(self, source: str) -> int:
        version = self._db.execute(f"pragma {source}.user_version").fetchone()[0]
        check_format(version, self._path)
        return version


def check_format(version: int, place: Path | str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{place} was written by a newer Saiten (format {version}; this one reads {FORMAT_VERSION}). "
            "Upgrade Saiten."
        )


def overwrite_deleted(db: sqlite3.Connection) -> None:
    """Deleted rows stay in free pages and in the write-ahead log, until the file is rebuilt and the log emptied."""
    db.execute("vacuum")
    if db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
        raise sqlite3.OperationalError("another program is reading it, so its log cannot be emptied")


def _has_room_to_rebuild(path: Path) -> bool:
    return shutil.disk_usage(path).free >= 3 * path.stat().st_size + 2**20


@contextmanager
def _locking(folder: Path) -> Iterator[None]:
    """Wait for any other process that has locked the folder. The lock of one that dies is freed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _connect(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
    db.text_factory = _decode
    return db


def _decode(data: bytes) -> str:
    """Only valid UTF-8 is written, so any other text is damaged, and no part of it is trusted."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return ""


def _switch_to_wal(db: sqlite3.Connection) -> None:
    # When two processes create the file at once, SQLite fails this pragma in one of them without waiting.
    for _ in range(100):
        with suppress(sqlite3.OperationalError):
            db.execute("pragma journal_mode = wal")
            return
        time.sleep(0.02)
    db.execute("pragma journal_mode = wal")
