"""The warehouse's files: where they are, and reading and writing them."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from ..errors import InputError, suggest
from ..paths import cache_dir
from ..schemas.base import hash_text
from .bucket import Bucket, StorageError, is_url
from .lease import Lease
from .manifest import FORMAT_VERSION, Manifest

if TYPE_CHECKING:
    import pyarrow

SEGMENTS = "journal/segments"  # the folder of the journal's copy
_DOWNLOADS_AT_ONCE = 10


class Warehouse:
    """A folder of immutable Parquet files (parts), and the manifests that list them. Opening one writes nothing.

    For a folder in a bucket, `local_dir` is this machine's cache of it.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self.bucket = Bucket(location) if is_url(location) else None
        self.local_dir = cache_dir() / "warehouses" / hash_text(location) if self.bucket else Path(location)
        self.leases: dict[str, Lease] = {}  # on the runs that this process holds in the bucket
        self.on_lapse: Callable[[str], None] = lambda reason: None  # called, from any thread, when one is lost
        self._read_manifests: dict[str, Manifest] = {}

    def url(self, relative: str) -> str:
        return f"{self.location}/{relative}"

    def names_in(self, folder: str) -> list[str]:
        if self.bucket:
            return sorted(self.bucket.list(folder))
        path = self.local_dir / folder
        return sorted(entry.name for entry in path.iterdir()) if path.is_dir() else []

    def sizes_in(self, folder: str) -> dict[str, int]:
        """The bytes of every file in a folder or below it, by its path from there."""
        if self.bucket:
            return self.bucket.list_sizes(folder)
        root, sizes = str(self.local_dir / folder), {}
        for path in (f"{parent}/{name}" for parent, _, names in os.walk(root) for name in names):
            with suppress(FileNotFoundError):  # a live run's draft
                sizes[path[len(root) + 1 :]] = os.lstat(path).st_size
        return sizes

    def fetch(self, relatives: Iterable[str]) -> None:
        """Make these files current under `local_dir`. A part never changes, so it is downloaded only once."""
        if self.bucket is None:
            return
        wanted = [one for one in relatives if not (_is_part(one) and (self.local_dir / one).exists())]
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            list(pool.map(partial(self._download, self.bucket), wanted))

    def _download(self, bucket: Bucket, relative: str) -> None:
        try:
            with Warehouse(str(self.local_dir)).writing(relative) as draft:
                bucket.download(relative, draft)
        except OSError as error:
            raise StorageError(f"{self.local_dir} cannot be written ({error}). Set SAITEN_CACHE elsewhere.") from None

    def open(self, relative: str) -> Any:
        self.fetch([relative])
        return (self.local_dir / relative).open("rb")

    def draft_path(self, relative: str) -> Path:
        """A temporary local path to write a file at. `place` then moves it to `relative` in one step."""
        target = self.local_dir / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")

    def place(self, draft: Path, relative: str) -> None:
        if self.bucket:
            self.bucket.upload(draft, relative)
            if not _is_part(relative):
                draft.unlink()
                return
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(self.local_dir / relative)

    @contextmanager
    def writing(self, relative: str) -> Iterator[Path]:
        """Write one file atomically. If that fails, nothing is left."""
        draft = self.draft_path(relative)
        try:
            yield draft
            self.place(draft, relative)
        finally:
            draft.unlink(missing_ok=True)

    def size(self, relative: str) -> int | None:
        """In bytes, or None if there is no such file."""
        if self.bucket:
            return self.bucket.size(relative)
        path = self.local_dir / relative
        return path.stat().st_size if path.is_file() else None

    def link(self, source: str, target: str) -> bool:
        """Give a file a second name without writing it: a hard link, or a copy in the bucket. False if it cannot."""
        if self.bucket:
            self.bucket.copy(source, target)
            return True
        try:
            with self.writing(target) as draft:
                draft.hardlink_to(self.local_dir / source)
        except OSError:
            return False
        return True

    def newest_manifest_names(self) -> list[str]:
        names = (name for name in self.names_in("manifests") if name.endswith(".json") and name[0] != ".")
        return list({name.partition(".")[0]: name for name in names}.values())

    def runs(self) -> list[Manifest]:
        """Every run, the newest first."""
        names = self.newest_manifest_names()
        unread = [name for name in names if name not in self._read_manifests]
        self.fetch(f"manifests/{name}" for name in unread)
        self._read_manifests |= {name: self._read_manifest(f"manifests/{name}") for name in unread}
        return sorted((self._read_manifests[name] for name in names), key=lambda run: run.started_at, reverse=True)

    def _read_manifest(self, relative: str) -> Manifest:
        where = self.url(relative)
        try:
            manifest = Manifest.model_validate_json((self.local_dir / relative).read_bytes())
        except ValidationError:
            raise InputError(
                f"{where}: damaged, or written by a newer Saiten. Upgrade, restore it from a backup, "
                "or delete it to return that run to its previous manifest."
            ) from None
        if manifest.format_version > FORMAT_VERSION:
            raise InputError(f"{where}: written by a newer Saiten (format {manifest.format_version}). Upgrade.")
        return manifest

    def find_run(self, name: str | None = None) -> Manifest:
        """A run by its id or name. With none, the newest: if possible one that ended, and a manual or scheduled one."""
        runs = self.runs()
        if not runs:
            raise InputError(f"{self.location} holds no run yet. Start one with: saiten run")
        if name is None:
            return min(runs, key=lambda run: (run.status in ("running", "stopped"), not run.is_mainline))
        for run in runs:
            if name in (run.run_id, run.name):
                return run
        known = [run.name or run.run_id for run in runs]
        raise InputError(f'{self.location} holds no run called "{name}". {suggest(name, known)}')

    def write_manifest(self, manifest: Manifest) -> None:
        if lease := self.leases.get(manifest.run_id):
            lease.check()
        with self.writing(f"manifests/{manifest.run_id}.{manifest.sequence:06d}.json") as draft:
            draft.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")

    def scan(
        self, run: Manifest, table: str, columns: list[str] | None = None, batch_size: int = 500
    ) -> Iterator["pyarrow.RecordBatch"]:
        """One run's table, a batch at a time."""
        import pyarrow.parquet as pq

        for part in run.parts.get(table, []):
            with self.open(part) as file:
                parquet = pq.ParquetFile(file, pre_buffer=False)
                for group in range(parquet.num_row_groups):
                    yield from parquet.iter_batches(batch_size, [group], columns, use_threads=False)

    def rows(self, run: Manifest, table: str, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
        for batch in self.scan(run, table, columns):
            yield from batch.to_pylist()

    def rows_where(
        self, run: Manifest, table: str, columns: list[str], **wanted: list[Any]
    ) -> Iterator[dict[str, Any]]:
        """The rows that have one of the wanted values in each named column. The others never reach Python."""
        import pyarrow
        from pyarrow.compute import SetLookupOptions, call_function

        if not all(wanted.values()):
            return
        lookups = {name: SetLookupOptions(pyarrow.array(values)) for name, values in wanted.items()}
        for batch in self.scan(run, table, list(dict.fromkeys([*columns, *wanted]))):
            for name, lookup in lookups.items():
                batch = batch.filter(call_function("is_in", [batch[name]], lookup))
            yield from batch.select([name for name in columns if name in batch.column_names]).to_pylist()


def _is_part(relative: str) -> bool:
    return relative.startswith("parts/")
