"""The warehouse's files: where they are, and reading and placing them."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from ..errors import InputError, suggest
from .manifest import FORMAT_VERSION, Manifest

if TYPE_CHECKING:
    import pyarrow


class Warehouse:
    """A folder of immutable parts, and of the manifests that commit them. Opening one writes nothing."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.local_dir = Path(location)
        self._read_manifests: dict[str, Manifest] = {}

    def url(self, relative: str) -> str:
        return f"{self.location}/{relative}"

    def names_in(self, folder: str) -> list[str]:
        path = self.local_dir / folder
        return sorted(entry.name for entry in path.iterdir()) if path.is_dir() else []

    def open(self, relative: str) -> Any:
        return (self.local_dir / relative).open("rb")

    def remove(self, relative: str) -> None:
        (self.local_dir / relative).unlink(missing_ok=True)

    def draft_path(self, relative: str) -> Path:
        """A local path at which to write a file before `place` makes it appear, whole."""
        target = self.local_dir / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")

    def place(self, draft: Path, relative: str) -> None:
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(self.local_dir / relative)

    @contextmanager
    def writing(self, relative: str) -> Iterator[Path]:
        """Write one file through a draft. If that fails, nothing is left."""
        draft = self.draft_path(relative)
        try:
            yield draft
            self.place(draft, relative)
        finally:
            draft.unlink(missing_ok=True)

    def copy(self, source: str, target: str) -> None:
        with self.writing(target) as draft, self.open(source) as original, draft.open("wb") as copy:
            shutil.copyfileobj(original, copy)

    def newest_manifest_names(self) -> list[str]:
        names = (name for name in self.names_in("manifests") if name.endswith(".json") and name[0] != ".")
        return list({name.partition(".")[0]: name for name in names}.values())

    def runs(self) -> list[Manifest]:
        """Every run, the newest first."""
        manifests = [self._manifest(name) for name in self.newest_manifest_names()]
        return sorted(manifests, key=lambda manifest: manifest.started_at, reverse=True)

    def _manifest(self, name: str) -> Manifest:
        if name not in self._read_manifests:
            where = self.url(f"manifests/{name}")
            with self.open(f"manifests/{name}") as file:
                try:
                    manifest = Manifest.model_validate_json(file.read())
                except ValidationError:
                    raise InputError(
                        f"{where}: damaged, or written by a newer Saiten. Upgrade, restore it from a backup, "
                        "or delete it to take that run back one step."
                    ) from None
            if manifest.format_version > FORMAT_VERSION:
                raise InputError(f"{where}: written by a newer Saiten (format {manifest.format_version}). Upgrade.")
            self._read_manifests[name] = manifest
        return self._read_manifests[name]

    def find_run(self, name: str | None = None) -> Manifest:
        """A run by its id or name. With no name, the newest that ran to its end, or else the newest of all."""
        runs = self.runs()
        if not runs:
            raise InputError(f"{self.location} holds no run yet. Start one with: saiten run")
        if name is None:
            return next((run for run in runs if run.status not in ("running", "stopped")), runs[0])
        for run in runs:
            if name in (run.run_id, run.name):
                return run
        known = [run.name or run.run_id for run in runs]
        raise InputError(f'{self.location} holds no run called "{name}". {suggest(name, known)}')

    def write_manifest(self, manifest: Manifest) -> None:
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
