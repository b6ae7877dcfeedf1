"""Validating rows, writing them as Parquet parts, and committing the parts with one manifest."""

import hashlib
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet as pq

from ..masking import find_secrets, mask, mask_messages, mask_settings
from ..schemas.base import to_json
from ..schemas.tables.base import arrow_schema, key_of, validate
from ..schemas.tables.registry import TABLES
from .files import md5
from .images import IMAGE_TABLES, store_images, take_images
from .manifest import Manifest
from .store import Warehouse

_GROUP_BYTES = 4 * 2**20  # what is held in memory, for each table, before it is validated and written
_ROW_IDS_PER_COMMIT = 10**9
_HASH_FACTOR = 0x1E3779B97F4A7C15  # large and odd, so that small numbers in two columns do not cancel
_WRITTEN_COLUMNS = ("reason", "comment")
_MESSAGE_COLUMNS = ("detail", "raw_reply")


def to_table(table: str, run_id: str, rows: Sequence[dict[str, Any]]) -> pyarrow.Table:
    """Rows as Arrow, with the run's id in front. A column that the rows leave out is null."""
    schema = arrow_schema(TABLES[table])
    unknown = set(rows[0] if rows else ()).difference(schema.names)
    if unknown:
        raise KeyError(f"{table} has no column {sorted(unknown)}")
    body = pyarrow.array(rows, type=pyarrow.struct(list(schema)[1:])).flatten()
    return pyarrow.Table.from_arrays([pyarrow.repeat(run_id, len(rows)), *body], schema=schema)


def from_columns(table: str, run_id: str, columns: Mapping[str, Any]) -> pyarrow.Table:
    """The same from a sequence or an array for each column. Where a NumPy array is masked, it is null."""
    schema = arrow_schema(TABLES[table])
    given = {name: pyarrow.array(values, schema.field(name).type) for name, values in columns.items()}
    n_rows = len(next(iter(given.values())))
    given["run_id"] = pyarrow.repeat(run_id, n_rows)
    arrays = [given[field.name] if field.name in given else pyarrow.nulls(n_rows, field.type) for field in schema]
    return pyarrow.Table.from_arrays(arrays, schema=schema)


def _may_hold_images(rows: pyarrow.Table) -> bool:
    buffers = (buffer for column in rows.columns for chunk in column.chunks for buffer in chunk.buffers() if buffer)
    return any(b";base64," in buffer.to_pybytes() for buffer in buffers)


def _mask_rows(rows: pyarrow.Table) -> pyarrow.Table:
    """Mask the columns that explain. A reply was masked on its way into the journal."""
    secrets = find_secrets()
    for index, field in enumerate(rows.schema):
        if field.name in _MESSAGE_COLUMNS or field.name in _WRITTEN_COLUMNS:
            mask_text = secrets.mask_known if field.name in _WRITTEN_COLUMNS else secrets.mask_message
            encoded = rows[index].combine_chunks().dictionary_encode()  # checks and failures repeat their few texts
            texts = [text and mask_text(text) for text in encoded.dictionary.to_pylist()]
            rows = rows.set_column(index, field, pyarrow.array(texts, field.type).take(encoded.indices))
    return rows


def _hash_rows(rows: pyarrow.Table) -> np.ndarray:
    """A number for each row. Within one process, equal rows have the same."""
    hashes = np.zeros(len(rows), np.int64)
    for column in rows.columns:
        encoded = column.combine_chunks().dictionary_encode()
        distinct = np.fromiter(map(hash, encoded.dictionary.to_pylist()), np.int64)
        hashes = hashes * _HASH_FACTOR + distinct[encoded.indices.to_numpy()]
    return hashes


def _mask_manifest(run: Manifest) -> Manifest:
    masked = {
        "config": mask_settings(run.config),
        "inline_suite": run.inline_suite and mask_settings(run.inline_suite),
        "tags": mask_messages(run.tags),
        "status_detail": run.status_detail and mask(run.status_detail),
    }
    return run.model_copy(update=masked)


class _Part:
    """One table's file, written a row group at a time."""

    def __init__(self, warehouse: Warehouse, relative: str, table: str, first_row_id: int, is_kept: bool) -> None:
        self._is_kept = is_kept
        self.relative = relative
        self._warehouse = warehouse
        self._model = TABLES[table]
        self._draft = warehouse.draft_path(relative)
        self._writer = pq.ParquetWriter(
            self._draft, arrow_schema(self._model), compression="zstd", write_page_checksum=True
        )
        self._pending: list[pyarrow.Table] = []
        self._pending_bytes = 0
        self._key_hashes: list[np.ndarray] = []
        self._next_row_id = first_row_id

    def add(self, rows: pyarrow.Table) -> None:
        self._pending.append(rows)
        self._pending_bytes += rows.nbytes
        if self._pending_bytes >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        group = _mask_rows(pyarrow.concat_tables(self._pending))
        self._pending = []
        self._pending_bytes = 0
        if "row_id" in group.column_names:
            row_ids = pyarrow.array(self._next_row_id + np.arange(len(group)))
            group = group.set_column(group.column_names.index("row_id"), "row_id", row_ids)
            self._next_row_id += len(group)
        if self._is_kept:
            validate(self._model, group, checks_key=False)
            self._key_hashes.append(_hash_rows(group.select(key_of(self._model))))
        self._writer.write_table(group)

    def _check_key(self) -> None:
        """To save time and memory, pandera sees only the rows whose keys share a hash."""
        hashes = np.concatenate(self._key_hashes)
        ordered = np.sort(hashes)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        if len(repeated):
            validate(self._model, pq.ParquetFile(self._draft).read().filter(np.isin(hashes, repeated)))

    def finish(self) -> str:
        """Put the file in its place, and return its checksum."""
        if self._pending:
            self._flush()
        self._writer.close()
        if self._is_kept:
            self._check_key()
        with self._draft.open("rb") as file:
            checksum = hashlib.file_digest(file, md5).hexdigest()
        self._warehouse.place(self._draft, self.relative)
        return checksum

    def discard(self) -> None:
        with suppress(OSError):  # the disk is full, and the draft is deleted next
            self._writer.close()
        self._draft.unlink(missing_ok=True)
        (self._warehouse.local_dir / self.relative).unlink(missing_ok=True)  # no manifest names a copy in a bucket


class Commit:
    """Changes to one run that appear all at once or not at all. Use it as a context manager.

    Rows that are not kept, as a rehearsal's are not, need no validation.
    """

    def __init__(self, warehouse: Warehouse, run: Manifest, label: str, *, is_kept: bool = True) -> None:
        self._is_kept = is_kept
        self._warehouse = warehouse
        self._run = run
        self._label = label
        self._parts: dict[str, _Part] = {}
        self._image_ids = set[str]()

    def __enter__(self) -> "Commit":
        return self

    def __exit__(self, *error: object) -> None:
        for part in self._parts.values():
            part.discard()

    def add(self, table: str, rows: Sequence[dict[str, Any]] | pyarrow.Table) -> None:
        if not len(rows):
            return
        batch: pyarrow.Table = to_table(table, self._run.run_id, rows) if isinstance(rows, Sequence) else rows
        if table in IMAGE_TABLES and _may_hold_images(batch):
            stored, images = take_images(batch.to_pylist())
            batch = pyarrow.Table.from_pylist(stored, batch.schema)
            store_images(self._warehouse, images)
            self._image_ids.update(images)
        if table not in self._parts:
            name = f"parts/{self._run.run_id}/{self._label}-{table}-{uuid.uuid4().hex[:8]}.parquet"
            first_row_id = self._run.sequence * _ROW_IDS_PER_COMMIT
            self._parts[table] = _Part(self._warehouse, name, table, first_row_id, self._is_kept)
        self._parts[table].add(batch)

    def finish(self, changes: dict[str, Any], replace: Collection[str] = ()) -> Manifest:
        """Commit the rows and the changes to the manifest. Tables in `replace` lose their earlier rows."""
        run = _mask_manifest(self._run.model_copy(update=changes | {"sequence": self._run.sequence + 1}))
        if self._image_ids:
            self.add("images", [{"image_id": name} for name in self._image_ids - self._warehouse.list_images(run)])
        self.add("runs", [_runs_row(run)])
        if "rubrics" not in run.parts:
            self.add("rubrics", run.rubrics)
        run.parts = {table: list(files) for table, files in run.parts.items() if table not in ("runs", *replace)}
        run.part_checksums = {part: run.part_checksums[part] for part in run.all_parts if part in run.part_checksums}
        for table, part in self._parts.items():
            run.part_checksums[part.relative] = part.finish()
            run.parts.setdefault(table, []).append(part.relative)
        # From here an interruption must not delete the parts: the manifest may already name them.
        written = self._parts
        self._parts = {}
        try:
            return self._warehouse.write_manifest(run)
        except OSError:
            self._parts = written
            raise


def update_run(warehouse: Warehouse, run: Manifest, **changes: Any) -> Manifest:
    with Commit(warehouse, run, "run") as commit:
        return commit.finish(changes)


def remove_leftovers(warehouse: Warehouse, run: Manifest) -> None:
    """Delete the drafts that a killed attempt left. Only the holder of the run's lock may do this."""
    for draft in (warehouse.local_dir / "parts" / run.run_id).glob("*.tmp"):
        draft.unlink(missing_ok=True)


def _runs_row(run: Manifest) -> dict[str, Any]:
    row = run.model_dump(include=set(arrow_schema(TABLES["runs"]).names))
    return {key: to_json(value) if isinstance(value, dict) else value for key, value in row.items()}
