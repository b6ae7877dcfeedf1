"""A table in memory as JSON lines, so that it is read exactly as a file of them would be."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import pyarrow
from pydantic_core import to_jsonable_python

from ...errors import InputError
from ...parsing.values import clean
from .parquet_rows import to_python


def to_json_lines(table: Any, name: str, padded: set[str]) -> list[str]:
    """`table` is a pandas, Polars or Arrow table, or any dicts. Raises InputError for one that JSON cannot hold."""
    lines = []
    for number, row in enumerate(_read_rows(table, name, padded), 1):
        try:
            if not isinstance(row, Mapping):
                raise ValueError(f'it is a {type(row).__name__}. Give each row as a dict, such as {{"input": "..."}}')
            lines.append(json.dumps(dict(row), default=_as_plain))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{name}, row {number}: {error}.") from None
    return lines


def _read_rows(table: Any, name: str, padded: set[str]) -> Iterable[Any]:
    try:
        if hasattr(table, "iloc") and hasattr(table, "columns"):
            return _join_columns(list(_pandas_columns(table, padded)), name)
        if hasattr(table, "__arrow_c_stream__") or hasattr(table, "__arrow_c_array__"):
            arrow = pyarrow.table(table)
            columns = zip(arrow.column_names, arrow.columns, strict=True)
            return _join_columns([(title, to_python(column, title, padded)) for title, column in columns], name)
        return list(table)
    except (pyarrow.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: this {type(table).__name__} cannot be read ({error}).\n"
            "Give a path, a list of dicts, or a pandas, Polars or Arrow table."
        ) from None


def _pandas_columns(frame: Any, padded: set[str]) -> Iterator[tuple[str, list[Any]]]:
    """With a named index. Objects bypass Arrow, which refuses mixed types and gives every dict the same keys."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    for title, column in (frame.reset_index(levels) if levels else frame).items():
        if column.dtype == object:
            yield str(title), column.where(column.notna(), None).tolist()
        else:
            yield str(title), to_python(pyarrow.array(column), str(title), padded)


def _join_columns(columns: list[tuple[str, list[Any]]], name: str) -> Iterator[dict[str, Any]]:
    titles = [title for title, _ in columns]
    for title, count in Counter(titles).items():
        if count > 1:
            raise InputError(f'{name}: two columns are called "{title}". Rename or remove one.')
    rows = zip(*(cells for _, cells in columns), strict=True)
    return (dict(zip(titles, row, strict=True)) for row in rows)


def _as_plain(value: Any) -> Any:
    if getattr(value, "dtype", None) == "float32" and not value.shape:
        return float(str(value))  # so that 7.1 does not become 7.099999904632568
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas's two marks for a missing value
        return None
    return clean(value) if isinstance(value, Decimal | bytes) else to_jsonable_python(value, fallback=_refuse)


def _refuse(value: Any) -> None:
    raise TypeError(f"a cell holds a {type(value).__name__}. Give text, numbers, lists and dicts, or drop that column")
