"""One cell's value as text, an id, a number or JSON, whatever format it came from."""

import json
import math
import re
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

from ..limits import MAX_CELL_CHARS, MAX_NESTING
from .python_literals import literal_to_json

# Not NFKC, which would read "7²" as 72.
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－−,", "0123456789..+--.")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LENIENT = json.JSONDecoder(strict=False)  # people break lines inside the strings of a spreadsheet's cell
EXACT_FLOATS = 2**53  # a float holds every whole number below this
TOO_DEEP = f"lists and objects are nested deeper than the limit of {MAX_NESTING}"


def as_text(value: Any) -> str | None:
    """Text exactly as it is, a whole number without ".0", and anything else as JSON. None stays None."""
    if value is None or isinstance(value, str):
        return value
    if type(value) is int or (isinstance(value, float) and value.is_integer() and abs(value) < EXACT_FLOATS):
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def as_id(value: Any) -> str | None:
    """Text without the spaces around it, or None if nothing is left. "007" stays "007"."""
    return (as_text(value) or "").strip() or None


def as_number(value: Any) -> float | None:
    """A finite number, or None for an empty cell. A comma is a decimal mark. Raises ValueError with the cause."""
    if value is None:
        return None
    if isinstance(value, str):
        text = value.strip().translate(_TO_ASCII)
        if not text:
            return None
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{_quote(value)} is not a number")
        number = float(text)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        number = float(Decimal(value))  # by way of Decimal, a huge integer becomes inf and does not raise
    else:
        raise ValueError(f"{_quote(value)} is not a number")
    if not math.isfinite(number):
        raise ValueError(f"{_quote(value)} is not a finite number")
    return number


def as_json(value: Any, python_too: bool = True) -> Any:
    """The list or object that a text holds as JSON, or as a Python literal, which is how pandas writes it.

    Any other value, broken JSON too, comes back unchanged.
    """
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for convert in (str, literal_to_json) if python_too else (str,):
            with suppress(ValueError, RecursionError):
                return clean(_LENIENT.decode(convert(value.strip())), replace_surrogates=True)
    return value


def clean(value: Any, replace_surrogates: bool = False, depth: int = 0) -> Any:
    """A typed value as JSON could hold it, with NaN as None and "\\n" for line ends. Raises ValueError past a limit.

    A lone surrogate is, for example, the half of an emoji that is left where a response was cut off.
    """
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARS:
            raise ValueError(f"a cell is longer than the limit of {MAX_CELL_CHARS:,} characters")
        if "\r" in value:
            value = value.replace("\r\n", "\n").replace("\r", "\n")
        return _SURROGATE.sub("\ufffd", value) if replace_surrogates else value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if not isinstance(value, dict | list | tuple):
        return clean(_plain(value))
    if depth >= MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {
            clean(str(key), replace_surrogates): clean(part, replace_surrogates, depth + 1)
            for key, part in value.items()
        }
    return [clean(part, replace_surrogates, depth + 1) for part in value]


def is_empty(value: Any) -> bool:
    """Whether a cell is None or only white space."""
    return value is None or (isinstance(value, str) and not value.strip())


def without_nulls(value: Any) -> Any:
    """Parquet gives every object of a column the keys of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: without_nulls(part) for key, part in value.items() if part is not None}
    return [without_nulls(part) for part in value] if isinstance(value, list) else value


def _plain(value: Any) -> str | int | float:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, bytes):
        try:
            return value.decode("utf-8")
        except UnicodeDecodeError:
            raise ValueError("a cell holds binary data, not text. Save the file without that column") from None
    return str(value)


def _quote(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:60]}..."
