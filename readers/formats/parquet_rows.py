"""Parquet, a batch at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import InputError
from .headers import RawRow

_BATCH_ROWS = 1024


def read_parquet(path: Path, name: str, padded: set[str] | None) -> Iterator[RawRow]:
    """The header, and then the rows with their types, numbered from 1."""
    try:
        # With a buffer, a row group is read page by page: one group may be the whole file.
        with path.open("rb") as stream, pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False) as file:
            yield 0, file.schema_arrow.names
            batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
            columns = (map(partial(to_python, padded=padded), batch.columns, batch.column_names) for batch in batches)
            rows = (cells for batch in columns for cells in zip(*batch, strict=True))
            yield from enumerate(rows, 1)
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise InputError(f"{name}: this Parquet file cannot be read ({error}). Write or copy it again.") from error


def to_python(column: pa.Array, title: str, padded: set[str] | None) -> list[Any]:
    if pa.types.is_float32(column.type):  # by way of text, so that 7.1 does not become 7.099999904632568
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type) and column.type.unit == "ns":  # finer than Python's datetime
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    cells = column.to_pylist(maps_as_pydicts="strict")
    if padded is None or not column.type.num_fields:
        return cells
    kept = [_without_padding(cell, column.type) for cell in cells]
    if kept != cells:
        padded.add(title)
    return kept


def _without_padding(value: Any, kind: pa.DataType) -> Any:
    """A struct has the fields of all the others in its column, as nulls. One that is always null was written so."""
    if not (value and kind.num_fields):
        return value
    if pa.types.is_struct(kind):
        kept = {name for name, part in value.items() if part is not None}
        if "role" in kept:  # a message that only calls tools has null as its content
            kept.add("content")
        fields = [field for field in kind if field.name in kept or pa.types.is_null(field.type)]
        return {field.name: _without_padding(value[field.name], field.type) for field in fields}
    if pa.types.is_map(kind):
        return {key: _without_padding(part, kind.item_type) for key, part in value.items()}
    return [_without_padding(part, kind.field(0).type) for part in value] if isinstance(value, list) else value
