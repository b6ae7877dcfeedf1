"""The runs of a warehouse: their manifests, and the rows of the Parquet files that those list."""

import hashlib
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from ..errors import InputError, suggest, warn_once
from ..schemas.base import hash_text
from . import migrations
from .damage import DamagedFile, DamagedRun, refuse_stand_in
from .files import WarehouseFiles, md5
from .images import IMAGE_TABLES, restore_images
from .lease import DIED, Lease, is_alive
from .manifest import FORMAT_VERSION, Manifest
from .newest import find_default, find_named
from .spending import read_cost

if TYPE_CHECKING:
    import pyarrow
    import pyarrow.compute
    import pyarrow.parquet as pq

JOURNAL = "journal/journal.sqlite"  # under `local_dir`, and never in a bucket
SEGMENTS = "journal/segments"  # the folder of the journal's copy
_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]+")
_CLOCK_TICK_NS = 2 * 10**9  # of the coarsest file system
_ROWS_FILTERED = 20_000  # at once, within one row group
_ROWS_CONVERTED = 500
_RESUME = "finish the run again from its cached replies with the command that started it, "


class Warehouse(WarehouseFiles):
    """Immutable Parquet files (parts), and the manifests that list them. Opening a warehouse writes nothing.

    With `is_read_only`, a query does not bring `warehouse.duckdb` up to date.
    """

    def __init__(self, location: str, *, is_read_only: bool = False) -> None:
        super().__init__(location)
        self.is_read_only = is_read_only
        self.leases: dict[str, Lease] = {}  # on the runs that this process holds in the bucket
        self.on_lapse: Callable[[str], None] = lambda reason: None  # called, from any thread, when one is lost
        self._manifests: dict[str, Manifest] = {}
        self._verified: dict[tuple, str] = {}  # each part's checksum, by its name, its stamp and the expected checksum
        self._killed_costs: dict[str, float | None] = {}  # by manifest

    def list_manifests(self) -> dict[str, list[str]]:
        """The names of each run's manifests, the oldest first. What a bucket has lost leaves the cache too."""
        # The cache is listed first, so that it has no manifest newer than the bucket's listing.
        cached = set(self.local_dir.glob("manifests/[!.]*.json") if self.bucket else ())
        names = self.names_in("manifests")
        for path in cached.difference(self.local_dir / "manifests" / name for name in names if cached):
            self.drop_cached(path.name.partition(".")[0])
            path.unlink(missing_ok=True)  # last, since it is how an interrupted clean-up is noticed
        by_run = defaultdict(list)
        for name in names:
            if name.endswith(".json") and not name.startswith("."):
                by_run[name.partition(".")[0]].append(name)
        return by_run

    def runs(self) -> list[Manifest]:
        """Every run whose manifest can be read, the newest first. One whose process died is given as stopped."""
        runs, damaged = self._read_runs()
        for run in damaged:
            warn_once(f"Run {run.run_id} is left out. {run.message}")
        return runs

    def require_nights(self) -> None:
        """Raise DamagedFile if `runs` may be leaving out a scheduled run."""
        for run in self.survey()[1]:
            if run.earlier is None or run.earlier.kind == "scheduled":
                raise DamagedFile(run.message)

    def survey(self) -> tuple[list[Manifest], list[DamagedRun]]:
        """What `runs` gives, and the runs whose manifest is damaged or missing. It is for the caller to warn."""
        folders = self.bucket.list_folders("parts") if self.bucket else set(self.names_in("parts"))
        runs, damaged = self._read_runs()
        unlisted = folders - {run.run_id for run in (*runs, *damaged)}
        for run_id in sorted(filter(_RUN_ID.fullmatch, unlisted)):
            # A run that is starting, or was killed then, has only the parts of its first commit.
            if any(not name.startswith(("run-", ".")) for name in self.names_in(f"parts/{run_id}")):
                damaged.append(self._describe_damage(f"{run_id}.*.json", "is missing"))
        for run in runs:
            if run.status_detail == DIED and self._has_ended(run):
                damaged.append(self._describe_damage(f"{run.run_id}.{run.sequence + 1:06d}.json", "is missing", run))
        return runs, damaged

    def _describe_damage(self, name: str, problem: str, earlier: Manifest | None = None, step: str = "") -> DamagedRun:
        run_id = name.partition(".")[0]
        error = DamagedFile.of(self.url(f"manifests/{name}"), run_id, problem, step + _RESUME if earlier else "")
        return DamagedRun(run_id, str(error), earlier)

    def _has_ended(self, run: Manifest) -> bool:
        """Whether a `runs` part that no manifest names records an end."""
        folder = f"parts/{run.run_id}"
        unnamed = {f"{folder}/{name}" for name in self.names_in(folder) if name.startswith("run-runs-")}
        for commit in filter(None, map(self.read_manifest, self.list_manifests()[run.run_id])):
            unnamed.difference_update(commit.all_parts)
        rows = self.rows(run.model_copy(update={"parts": {"runs": unnamed}}), "runs", ["status"])
        with suppress(DamagedFile):
            return any(row["status"] in ("complete", "failed", "partial") for row in rows)
        return False

    def _read_runs(self) -> tuple[list[Manifest], list[DamagedRun]]:
        listing = self.list_manifests()
        self.for_each(self.read_manifest, (names[-1] for names in listing.values()))
        runs = []
        damaged = []
        doubtful = []
        for run_id, names in listing.items():
            run = self._manifests.get(names[-1])
            if run is None:
                earlier = next(filter(None, map(self.read_manifest, reversed(names[:-1]))), None)
                damaged.append(self._describe_damage(names[-1], "is damaged", earlier, "delete it and "))
                doubtful.append(run_id)
            elif run.status == "running" and run_id not in self.leases and not is_alive(self, run_id):
                runs.append(self._as_killed(run))
                doubtful.append(run_id)
            else:
                runs.append(run)
        now = self.list_manifests() if doubtful else listing
        if any(now[run_id] != listing[run_id] for run_id in doubtful):  # it ended, or was erased, meanwhile
            return self._read_runs()
        runs.sort(key=lambda run: run.started_at, reverse=True)
        return migrations.fill_scoring_hashes(runs), damaged

    def _as_killed(self, run: Manifest) -> Manifest:
        """It recorded neither its end nor its cost. This machine's journal may not have its replies yet."""
        cost_usd = self._killed_costs.get(run.path) or read_cost(self.local_dir / JOURNAL, run.run_id)
        self._killed_costs[run.path] = cost_usd
        return run.model_copy(update={"status": "stopped", "status_detail": DIED, "cost_usd": cost_usd or run.cost_usd})

    def read_manifest(self, name: str) -> Manifest | None:
        """None if it is damaged. One from a newer Saiten is refused, since this one would misread the warehouse."""
        if name in self._manifests:
            return self._manifests[name]
        relative = f"manifests/{name}"
        with suppress(OSError, ValueError, TypeError, AttributeError, LookupError):
            with self.open(relative) as file:
                fields = json.load(file)
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{self.url(relative)}: written by a newer Saiten (format {fields['format_version']}). Upgrade. "
                    "If no newer Saiten has used this warehouse, restore that file from a backup."
                )
            stated = fields.pop("checksum", None)
            checksum = _checksum_fields(fields)
            if stated is None:
                migrations.check_manifest(self.sound_files, self.rows, fields, checksum)
            run = Manifest.model_validate(migrations.upgrade_manifest(fields))
            if relative == run.path and stated in (checksum, None):
                self._manifests[name] = run
        return self._manifests.get(name)

    def write_manifest(self, run: Manifest) -> Manifest:
        """Returns it as it is stored: a new run has its serial."""
        if run.run_id in self.leases:
            self.leases[run.run_id].check()
        if run.sequence == 1:
            run.serial = 1 + max((other.serial or 0 for other in self._read_runs()[0]), default=0)
        fields = json.loads(run.model_dump_json())
        fields["checksum"] = _checksum_fields(fields)
        with self.writing(run.path) as draft:
            draft.write_text(json.dumps(fields, indent=1, ensure_ascii=False), encoding="utf-8")
        return run

    def find_run(self, name: str | None = None, *, includes_unfinished: bool = False) -> Manifest:
        """A run by its id or name. With none, the newest, which is stopped or running only if that is allowed."""
        runs, damaged = self.survey()
        found = find_default(runs, includes_unfinished=includes_unfinished) if name is None else find_named(runs, name)
        refuse_stand_in(damaged, found, name)
        if found:
            return found
        if name is None or not runs:
            raise InputError(f"{self.location} holds no run yet. Start one with: saiten run")
        known = [run.name or run.run_id for run in runs]
        raise InputError(f'{self.location} holds no run called "{name}". {suggest(name, known)}')

    def verify(self, run: Manifest, part: str) -> str:
        """A part's checksum. Raises DamagedFile if it is not as it was written. It is read again once it changes."""
        stamp = self.stamp(part)
        state = part, stamp, run.part_checksums.get(part)
        if state in self._verified:
            return self._verified[state]
        is_settled = stamp and stamp[1] < time.time_ns() - _CLOCK_TICK_NS  # or a write may leave its stamp the same
        with self.reading(run.run_id, part) as file:
            checksum = hashlib.file_digest(file, md5).hexdigest()
            if part not in run.part_checksums:
                migrations.check_part(self.sound_files, file.name, checksum)
            elif checksum != run.part_checksums[part]:
                raise ValueError("Its checksum differs.")
        if is_settled:
            self._verified[state] = checksum
        return checksum

    def verify_changed(self, run: Manifest) -> None:
        """Verify those of a run's local parts that have been written or touched since this machine last did."""
        for part in run.all_parts:
            state = hash_text(part, repr(self.stamp(part)), run.part_checksums.get(part, ""))
            if state not in self.sound_files:
                self.verify(run, part)
                self.sound_files.add(state)

    @contextmanager
    def reading_part(self, run: Manifest, part: str) -> Iterator["pq.ParquetFile"]:
        """Raises DamagedFile."""
        import pyarrow.parquet

        self.verify(run, part)
        with self.reading(run.run_id, part, pyarrow.ArrowException) as file:
            yield pyarrow.parquet.ParquetFile(file, pre_buffer=False)

    def scan(
        self, run: Manifest, table: str, columns: list[str] | None = None, batch_size: int = 500
    ) -> Iterator["pyarrow.RecordBatch"]:
        """One run's table, a batch at a time. Raises DamagedFile."""
        for part in run.parts.get(table, []):
            with self.reading_part(run, part) as parquet:
                for group in range(parquet.num_row_groups):
                    for batch in parquet.iter_batches(batch_size, [group], columns, use_threads=False):
                        yield migrations.upgrade_batch(run, table, batch, columns)

    def rows(
        self, run: Manifest, table: str, columns: list[str] | None = None, **wanted: list[Any]
    ) -> Iterator[dict[str, Any]]:
        """The rows that have one of the wanted values in each named column. The others never reach Python."""
        import pyarrow.compute

        if not all(wanted.values()):
            return
        lookups = {name: _make_lookup(table, name, values) for name, values in wanted.items()}
        image_ids = self.list_images(run) if table in IMAGE_TABLES else None
        for batch in self.scan(run, table, columns and list({*columns, *wanted}), _ROWS_FILTERED):
            for name, lookup in lookups.items():
                batch = batch.filter(pyarrow.compute.call_function("is_in", [batch[name]], lookup))
            names = columns or batch.column_names
            for start in range(0, len(batch), _ROWS_CONVERTED):
                lists = (batch[name].slice(start, _ROWS_CONVERTED).to_pylist() for name in names)
                for values in zip(*lists, strict=True):
                    row = dict(zip(names, values, strict=True))
                    yield restore_images(self, run.run_id, image_ids, row) if image_ids else row

    def list_images(self, run: Manifest) -> set[str]:
        return {row["image_id"] for row in self.rows(run, "images")}


def _make_lookup(table: str, column: str, values: Collection[Any]) -> "pyarrow.compute.SetLookupOptions":
    """From buffers, since `pyarrow.array` imports pandas, which would be a quarter of a quick command's time."""
    import numpy as np
    import pyarrow.compute

    from ..schemas.tables.base import arrow_schema
    from ..schemas.tables.registry import TABLES

    texts = [str(value).encode() for value in values]
    is_given = np.packbits([value is not None for value in values], bitorder="little")
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    buffers = [pyarrow.py_buffer(data) for data in (is_given, offsets, b"".join(texts))]
    array = pyarrow.Array.from_buffers(pyarrow.large_string(), len(texts), buffers)
    return pyarrow.compute.SetLookupOptions(array.cast(arrow_schema(TABLES[table]).field(column).type))


def _checksum_fields(fields: dict[str, Any]) -> str:
    """Of a manifest's JSON, whatever its spacing and line endings."""
    return md5(json.dumps(fields).encode()).hexdigest()
