"""Finding damage in a Parquet file without a checksum of the whole, from what it says twice."""

import base64
import glob
from contextlib import suppress

import duckdb
import pyarrow.compute
import pyarrow.ipc
import pyarrow.parquet as pq

# Kept, since connecting takes longer than checking a file.
_DATABASE = duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
# Arrow's own reader of statistics ends the process on some damaged footers.
_CHUNKS = """
select row_group_num_rows, stats_null_count, stats_min_value, stats_max_value
from parquet_metadata(?) order by row_group_id, column_id
"""


def check_parquet(path: str) -> None:
    """Raises ValueError or OSError if it is damaged."""
    with suppress(pyarrow.ArrowException, duckdb.Error, LookupError), _DATABASE.cursor() as connection:
        if _is_sound(path, connection):
            return
    raise ValueError("It cannot be decoded, or its footer does not describe its rows.")


def _is_sound(path: str, connection: duckdb.DuckDBPyConnection) -> bool:
    """Page checksums cover the values, but not the footer, by which DuckDB names and types columns and skips rows."""
    with pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as parquet:
        stored_schema = base64.b64decode((parquet.metadata.metadata or {})[b"ARROW:schema"])
        schema = pyarrow.ipc.read_schema(pyarrow.py_buffer(stored_schema))
        relation = connection.read_parquet(glob.escape(path), hive_partitioning=False)
        if parquet.schema_arrow != schema or relation.types != connection.from_arrow(schema.empty_table()).types:
            return False
        relation.aggregate("max(hash(*columns(*)))").fetchall()  # DuckDB refuses some files that Arrow reads
        chunks = connection.execute(_CHUNKS, [glob.escape(path)]).fetchall()
        n_rows = 0
        for group in range(parquet.num_row_groups):
            rows = parquet.read_row_group(group, use_threads=False)
            rows.validate(full=True)
            n_rows += len(rows)
            if not all(_fits(values, *chunks.pop(0)) for values in rows.columns):
                return False
        return n_rows == parquet.metadata.num_rows


def _fits(values: pyarrow.ChunkedArray, n_rows: int, n_null: int | None, *stated_ends: str | None) -> bool:
    """Whether a column of one row group is as the footer says."""
    if pyarrow.types.is_list(values.type):
        return n_rows == len(values)
    ends = pyarrow.compute.call_function("min_max", [values]).as_py().values()
    for stated, found in zip(stated_ends, ends, strict=True):
        if stated is not None and pyarrow.scalar(stated).cast(values.type).as_py() != found:
            return False
    return n_rows == len(values) and n_null in (None, values.null_count)
