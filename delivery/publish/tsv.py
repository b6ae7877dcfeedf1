"""A flat table as a file that a spreadsheet opens safely."""

import csv
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet as pq

from .flat_tables import FlatTable

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MOST_UNITS = 32_000  # of UTF-16. Excel spills a cell of over 32,767 into the next row
_CUT = " [cut: the Parquet file has it all]"


def write_tsv(table: FlatTable, path: Path) -> None:
    """Without its byte order mark, Excel would not read the file as UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file, pq.ParquetFile(table.path, pre_buffer=False) as rows:
        writer = csv.writer(file, "excel-tab")
        writer.writerow(_as_cell(column.heading) for column in table.columns)
        for batch in rows.iter_batches(500, use_threads=False):
            writer.writerows(zip(*map(_as_cells, batch.columns), strict=True))


def _as_cells(column: pyarrow.Array) -> list[Any]:
    """Most columns repeat a few values, so each is converted once."""
    encoded = column.dictionary_encode(null_encoding="encode")
    cells = [_as_cell(value) for value in encoded.dictionary.to_pylist()]
    return [cells[index] for index in encoded.indices.to_numpy().tolist()]


def _as_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if not isinstance(value, str):
        return value
    text = _CONTROL.sub("\ufffd", value)
    units = text.encode("utf-16-le")
    if len(units) > 2 * _MOST_UNITS:
        text = units[: 2 * _MOST_UNITS].decode("utf-16-le", "ignore") + _CUT
    return f"'{text}" if _FORMULA.match(text) else text
