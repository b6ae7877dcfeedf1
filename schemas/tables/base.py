"""The base of every stored table. One declaration gives pandera's schema, the Arrow and SQL types and the comments.

pandera is slow to import, so it is loaded only when rows are validated, and never to read them.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import pyarrow

if TYPE_CHECKING:
    import pandera.pyarrow as pa

Timestamp: Any = pyarrow.timestamp("us", "UTC")
Date: Any = pyarrow.date32()
TextList: Any = pyarrow.list_(pyarrow.string())

DECLARED: dict[str, type["TableSchema"]] = {}  # by the name of its view

_TYPES = {
    str: (pyarrow.string(), "VARCHAR"),
    int: (pyarrow.int64(), "BIGINT"),
    float: (pyarrow.float64(), "DOUBLE"),
    bool: (pyarrow.bool_(), "BOOLEAN"),
    TextList: (TextList, "VARCHAR[]"),
    Date: (Date, "DATE"),
    Timestamp: (Timestamp, "TIMESTAMPTZ"),
}


class ColumnRule(NamedTuple):
    description: str
    is_nullable: bool
    ge: float | None = None
    le: float = math.inf  # counts only beside `ge`
    isin: Sequence[str] = ()


def required(description: str, **checks: Any) -> Any:
    return ColumnRule(description, is_nullable=False, **checks)


def optional(description: str, **checks: Any) -> Any:
    return ColumnRule(description, is_nullable=True, **checks)


def number(description: str) -> Any:
    """A float that may be null, and is never NaN or infinite."""
    return optional(description, ge=-1e300, le=1e300)


def row_number() -> Any:
    """`row_id`, which the writer fills in. It is the key of a table in which two rows may rightly be the same."""
    return required("Tells equal rows apart, and rises in the order written.", ge=0)


def trial_number() -> Any:
    return required("Which of the system's responses to the item this is about, from 0.", ge=0)


class TableSchema:
    """A subclass's docstring says what one row is. It names its `view`, and the columns of its `key` after run_id."""

    run_id: str = required("The run that this row belongs to.")

    def __init_subclass__(cls, view: str = "", key: str = "") -> None:
        cls._view = view
        cls._key = ["run_id", *key.split()]
        if view:
            DECLARED[view] = cls

    @staticmethod
    def list_checks() -> list[Callable[[Any], bool]]:
        """The rules that span columns. Each is given pandera's data, whose `table` has the rows."""
        return []

    @classmethod
    def to_schema(cls, names: Collection[str] | None = None) -> "pa.DataFrameSchema":
        """With `names`, it has the key and the table's own checks, but the rules of those columns alone."""
        import pandera.pyarrow as pa

        columns = {}
        for name in columns_of(cls) if names is None else names:
            rule: ColumnRule = getattr(cls, name)
            checks = [pa.Check.isin(rule.isin)] if rule.isin else []
            if rule.ge is not None:
                checks.append(pa.Check.in_range(rule.ge, rule.le))
            columns[name] = pa.Column(columns_of(cls)[name].arrow_type, checks, nullable=rule.is_nullable)
        table_checks = [pa.Check(check) for check in cls.list_checks()]
        return pa.DataFrameSchema(columns, table_checks, unique=cls._key, name=cls._view)


class StoredColumn(NamedTuple):
    arrow_type: pyarrow.DataType
    sql_type: str
    description: str


@cache
def columns_of(table: type[TableSchema]) -> dict[str, StoredColumn]:
    return {
        name: StoredColumn(*_TYPES[annotation], description=getattr(table, name).description)
        for name, annotation in get_type_hints(table).items()
    }


@cache
def arrow_schema(table: type[TableSchema]) -> pyarrow.Schema:
    return pyarrow.schema({name: column.arrow_type for name, column in columns_of(table).items()})


def key_of(table: type[TableSchema]) -> list[str]:
    """The columns that together identify a row."""
    return table._key


def validate(table: type[TableSchema], rows: pyarrow.Table, *, checks_key: bool = True) -> None:
    """Raises pandera's error if a row breaks a rule of the table.

    pandera takes milliseconds for each column, however few the rows, and that is most of a small run's time. So it is
    spared the columns that their type, their count of nulls and their extremes show to be valid.
    """
    doubtful = [name for name in columns_of(table) if _may_fail(table, name, rows)]
    schema = table.to_schema(doubtful)
    if not checks_key:
        schema.unique = None
    schema.validate(rows)


def _may_fail(table: type[TableSchema], name: str, rows: pyarrow.Table) -> bool:
    if rows.schema.get_field_index(name) < 0 or rows[name].type != columns_of(table)[name].arrow_type:
        return True
    rule: ColumnRule = getattr(table, name)
    column = rows[name]
    if column.null_count and not rule.is_nullable:
        return True
    if rule.isin:
        return not set(column.unique().to_pylist()) <= {*rule.isin, None}
    if rule.ge is None or column.null_count == len(column):
        return False
    numbers = column.drop_null().to_numpy()  # its extremes are NaN if any value is
    return not (rule.ge <= numbers.min() and numbers.max() <= rule.le)
