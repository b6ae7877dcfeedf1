"""Python values as JSON, in which equal values are equal and different ones differ."""

import dataclasses
import json
import math
from collections import deque
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

import orjson
from pydantic_core import to_jsonable_python


class NotJson(TypeError):
    """Its message says all, without a traceback."""


def dump_state(state: Any) -> bytes:
    with suppress(TypeError):
        options = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME
        quick = orjson.dumps(state, default=as_plain_value, option=options)
        if b"null" not in quick:  # which is also how orjson writes NaN and infinity
            return quick
    return json.dumps(as_plain_value(state)).encode()


def as_plain_value(value: Any) -> Any:
    """Raises NotJson."""
    try:
        return _convert(value)
    except RecursionError:
        raise NotJson("A value contains itself, so it is not JSON. Refer to it by an id instead.") from None


def _convert(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return json.dumps(float(value))
        return int(value) if isinstance(value, Decimal) and value == int(value) else float(value)
    if isinstance(value, list | tuple | deque):
        return list(map(_convert, value))
    if hasattr(value, "keys"):  # a mapping, or a database's row
        return {_as_key(key): _convert(part) for key, part in dict(value).items()}
    if isinstance(value, set | frozenset):  # whose order differs between processes
        return sorted(map(_convert, value), key=repr)
    if isinstance(value, date | time):
        return value.isoformat()
    return _convert(_unwrap(value))


def _as_key(key: Any) -> str:
    plain = _convert(key)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _unwrap(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    try:
        return to_jsonable_python(value)
    except ValueError:
        fix = "Return dicts, lists, text, numbers, dataclasses or pydantic models."
        raise NotJson(f"A value of the type {type(value).__name__} is not JSON. {fix}") from None
