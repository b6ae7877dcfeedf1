"""JSON Lines and JSON. The content tells which it is, since people use either suffix for both."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from ...errors import InputError
from ...limits import MAX_CELL_CHARS, MAX_JSON_BYTES, MAX_NESTING
from ...parsing.values import EXACT_FLOATS, TOO_DEEP, clean
from .encoding import read_lines
from .headers import ColumnNames, Record

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_MAX_KEY_SETS = 1024  # rows may each have keys of their own, and memory must not grow with them


def read_json(path: Path, name: str, encoding: str, names: ColumnNames) -> Iterator[Record]:
    """The objects of a file, with their types. Each has the keys that it was written with, under Saiten's names."""
    if _is_json_lines(path, name, encoding):
        objects = partial(_read_json_lines, path, name, encoding)
    else:
        objects = partial(_iter_document, _read_document(path, name, encoding), name, names)
    _require_mapped(objects, name, names)
    renamings: dict[tuple[str, ...], list[tuple[str, str]] | None] = {}
    for line, values in objects():
        keys = tuple(values)
        if keys not in renamings:
            if len(renamings) == _MAX_KEY_SETS:
                renamings.clear()
            pairs = [(column, keys[index]) for column, index in names.locate_columns(keys, f"{name}:{line}").items()]
            renamings[keys] = None if pairs == [(key, key) for key in keys] else pairs
        renaming = renamings[keys]
        yield line, values if renaming is None else {column: values[key] for column, key in renaming}


def _require_mapped(objects: Callable[[], Iterator[Record]], name: str, names: ColumnNames) -> None:
    """Check that each column that the source maps is in some object. The first object usually has them all."""
    seen: dict[str, None] = {}
    absent = None
    for _, values in objects():
        if not values.keys() <= seen.keys():
            seen |= dict.fromkeys(values)
            if not (absent := names.explain_missing_column(seen)):
                return
    if absent:
        raise InputError(f"{name}: {absent}")


def _is_json_lines(path: Path, name: str, encoding: str) -> bool:
    lines = filter(str.strip, read_lines(path, name, encoding, MAX_JSON_BYTES))
    first = next(lines, "").strip()
    if not first:
        raise InputError(f"{name}: the file is empty. It needs a JSON object for each record.")
    is_whole_object = not first.startswith("[") and first.endswith("}")
    return is_whole_object and (path.suffix.lower() != ".json" or next(lines, None) is not None)


def _read_json_lines(path: Path, name: str, encoding: str) -> Iterator[Record]:
    for line, text in enumerate(read_lines(path, name, encoding), 1):
        try:
            values = _parse_quickly(text)
        except ValueError:
            if not text.strip():
                continue
            cursor = _JsonCursor(text, name, line)
            _, values = cursor.read_record()
            if cursor.peek():
                raise cursor.fail("more follows the object. Put each object on a line of its own") from None
        yield line, values


def _parse_quickly(text: str) -> dict[str, Any]:
    """Parse a line with orjson. Raises ValueError for an unusual line, which `_JsonCursor` then reads or explains."""
    values = orjson.loads(text)
    if type(values) is not dict:
        raise ValueError
    is_clean = False
    for key, value in values.items():
        kind = type(value)
        if kind is str:
            if "\r" in value or len(value) > MAX_CELL_CHARS:
                raise ValueError
        elif kind is float:
            if abs(value) > EXACT_FLOATS:  # orjson rounds an integer past 64 bits, which may be an id
                raise ValueError
        elif (kind is list or kind is dict) and not (is_clean := is_clean or _is_clean(text)):
            values[key] = clean(value)
    return values


def parse_value(text: str) -> Any:
    """The value of valid JSON text, cleaned as a cell is. Raises ValueError past a limit."""
    if _is_clean(text):
        try:
            return orjson.loads(text)
        except ValueError:  # NaN
            pass
    return clean(json.loads(text), replace_surrogates=True)


def _is_clean(text: str) -> bool:
    """Whether `clean` would leave the value of this JSON as it is. Searching the text is far quicker than cleaning."""
    has_return = "\\" in text and ("\\r" in text or "\\u000" in text)
    return not has_return and len(text) <= MAX_CELL_CHARS and text.count("{") + text.count("[") < MAX_NESTING


def _read_document(path: Path, name: str, encoding: str) -> str:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(
            f"{name}: this JSON document is larger than the limit of {MAX_JSON_BYTES // 2**20} MiB.\n"
            "Save it as JSON Lines, with one object on each line."
        )
    return "".join(read_lines(path, name, encoding, MAX_JSON_BYTES))


def _iter_document(text: str, name: str, names: ColumnNames) -> Iterator[Record]:
    """The records of an array, of objects one after another, or of a lone object that wraps an array."""
    cursor = _JsonCursor(text, name)
    if cursor.peek() == "{":
        wrapper = cursor.read_value()
        key = None if cursor.peek() else _find_wrapped(wrapper, name, names)
        cursor = _JsonCursor(text, name)
        if key is not None:
            cursor.enter(key)
            yield from cursor.read_array()
            return
    while start := cursor.peek():
        if start == "[":
            yield from cursor.read_array()
        else:
            yield cursor.read_record()


def _find_wrapped(wrapper: dict[str, Any], name: str, names: ColumnNames) -> str | None:
    """The key that holds the records, as in {"data": [...]}, or None if the object is itself a record."""
    arrays = [key for key, value in wrapper.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    tables = [key for key in arrays if names.count_known(wrapper[key][0]) and not names.count_known([key])]
    if not names.count_known(wrapper):
        tables = tables or arrays
    elif not tables:
        if len(wrapper) > 1 and all(isinstance(value, dict) for value in wrapper.values()):
            raise InputError(
                f"{name}: this JSON holds an object for each column. It needs one for each record, "
                'which pandas writes with orient="records".'
            )
    elif names.count_known(wrapper) >= max(names.count_known(wrapper[key][0]) for key in tables):
        return None
    if len(tables) > 1:
        raise InputError(f"{name}: several arrays hold records ({', '.join(tables)}). Save each as a file of its own.")
    return tables[0] if tables else None


class _JsonCursor:
    """A position in JSON text. `json` decodes each value, and this adds the line on which each record starts.

    Unlike orjson, it accepts the NaN that Python writes, and keeps long integers exact.
    """

    def __init__(self, text: str, name: str, line: int = 1) -> None:
        self._text, self._name, self._line = text.rstrip(), name, line
        self._at = 0

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        if space := _SPACE.match(self._text, self._at):
            self._move(space.end())
        return self._text[self._at : self._at + 1]

    def fail(self, cause: str) -> InputError:
        return InputError(f"{self._name}:{self._line}: {cause}.")

    def read_value(self) -> Any:
        self.peek()
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            line = self._line + self._text.count("\n", self._at, error.pos)
            cause = f"{error.msg.removesuffix(' at')} at line {line}, column {error.colno}"
            raise self.fail(f"this is not valid JSON ({cause}). Fix or remove the value that starts here") from error
        except RecursionError:
            raise self.fail(TOO_DEEP) from None
        except ValueError:
            raise self.fail("a number has too many digits. Put it in quotes") from None
        self._move(end)
        return value

    def read_record(self) -> Record:
        self.peek()
        line = self._line
        value = self.read_value()
        try:
            if not isinstance(value, dict):
                raise ValueError('a record must be a JSON object, such as {"input": "..."}')
            return line, clean(value, replace_surrogates=True, depth=-1)
        except ValueError as error:
            raise InputError(f"{self._name}:{line}: {error}.") from error

    def read_array(self) -> Iterator[Record]:
        self._take("[")
        while self.peek() != "]":
            yield self.read_record()
            if self.peek() != "]":
                self._take(",")
        self._take("]")

    def enter(self, key: str) -> None:
        """Go to the value of a key of the object that starts here."""
        self._take("{")
        while self.read_value() != key:
            self._take(":")
            self.read_value()
            self._take(",")
        self._take(":")

    def _take(self, symbol: str) -> None:
        if (found := self.peek()) != symbol:
            cause = f'expected "{symbol}"' if found else "the file ends in the middle of an array"
            raise self.fail(f"this is not valid JSON ({cause})")
        self._move(self._at + 1)

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to
