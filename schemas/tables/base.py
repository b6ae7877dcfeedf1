"""The base of every stored table. One declaration gives the checks, the Arrow and SQL types and the comments."""

import math
import sys
from copy import copy
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import pandera.pyarrow as pa
import pyarrow

# pandera tries to import this for every column that it validates. Without pyspark, each try loads the module again
# before it fails, which is a quarter of a small run's time. None makes the import fail at once.
if not find_spec("pyspark"):
    sys.modules.setdefault("pandera.engines.pyspark_engine", None)  # pyright: ignore[reportArgumentType]

Timestamp: Any = pyarrow.timestamp("us", "UTC")
Date: Any = pyarrow.date32()
TextList: Any = pyarrow.list_(pyarrow.string())

DECLARED: dict[str, type["TableSchema"]] = {}  # by the name of its view

_TYPES = {
    "String": (pyarrow.string(), "VARCHAR"),
    "Int64": (pyarrow.int64(), "BIGINT"),
    "Float64": (pyarrow.float64(), "DOUBLE"),
    "Boolean": (pyarrow.bool_(), "BOOLEAN"),
    "List": (TextList, "VARCHAR[]"),
    "Date": (Date, "DATE"),
    "Datetime": (Timestamp, "TIMESTAMPTZ"),
}


def required(description: str, **checks: Any) -> Any:
    return pa.Field(description=description, **checks)


def optional(description: str, **checks: Any) -> Any:
    return pa.Field(description=description, nullable=True, **checks)


def number(description: str) -> Any:
    """A float that may be null, and is never NaN or infinite."""
    return optional(description, in_range={"min_value": -1e300, "max_value": 1e300})


def row_number() -> Any:
    """`row_id`, which the writer fills in. It is the key of a table in which two rows may rightly be the same."""
    return required("Tells equal rows apart, and rises in the order written.", ge=0)


def trial_number() -> Any:
    return required("Which of the system's responses to the item this is about, from 0.", ge=0)


class TableSchema(pa.DataFrameModel):
    """A subclass's docstring says what one row is. It names its `view`, and the columns of its `key` after run_id."""

    run_id: str = required("The run that this row belongs to.")

    def __init_subclass__(cls, view: str = "", key: str = "") -> None:
        cls.Config = type("Config", (), {"name": view, "unique": ["run_id", *key.split()]})  # pyright: ignore[reportAttributeAccessIssue]
        super().__init_subclass__()
        if view:
            DECLARED[view] = cls


class StoredColumn(NamedTuple):
    arrow_type: pyarrow.DataType
    sql_type: str
    description: str


@cache
def columns_of(table: type[TableSchema]) -> dict[str, StoredColumn]:
    return {
        name: StoredColumn(*_TYPES[str(column.dtype.type).partition("(")[0]], column.description)  # pyright: ignore[reportCallIssue]
        for name, column in table.to_schema().columns.items()
    }


@cache
def arrow_schema(table: type[TableSchema]) -> pyarrow.Schema:
    return pyarrow.schema({name: column.arrow_type for name, column in columns_of(table).items()})


def key_of(table: type[TableSchema]) -> list[str]:
    """The columns that together identify a row."""
    return table.to_schema().unique  # pyright: ignore[reportReturnType]


def validate(table: type[TableSchema], rows: pyarrow.Table) -> None:
    """Raises pandera's error if a row breaks a rule of the table.

    pandera takes milliseconds for each column, however few the rows, and that is most of a small run's time. So it is
    spared the columns that their type, their count of nulls and their extremes show to be valid.
    """
    schema = copy(table.to_schema())
    schema.columns = {name: column for name, column in schema.columns.items() if _may_fail(table, name, rows)}
    schema.validate(rows)


def _may_fail(table: type[TableSchema], name: str, rows: pyarrow.Table) -> bool:
    if name not in rows.column_names or rows[name].type != columns_of(table)[name].arrow_type:
        return True
    column = table.to_schema().columns[name]
    if rows[name].null_count and not column.nullable:
        return True
    return not all(_clearly_passes(check, rows[name]) for check in column.checks)


def _clearly_passes(check: pa.Check, column: pyarrow.ChunkedArray) -> bool:
    values = column.drop_null()
    limits = check.statistics
    if len(values) and check.name in ("in_range", "greater_than_or_equal_to"):
        numbers = values.to_numpy()  # its extremes are NaN if any value is
        return bool(limits["min_value"] <= numbers.min() and numbers.max() <= limits.get("max_value", math.inf))
    return set(values.unique().to_pylist()) <= set(limits.get("allowed_values", ()))
