"""Keeping what is held in memory small when texts are very long."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ...schemas.messages import Message
from ...schemas.records import Answer, Case, Item

MOST_HELD_CHARS = 2_000_000  # in one shard, or in one table's rows that wait to be written
_SEQUENCES = (list, tuple)

T = TypeVar("T")


def count_chars(value: Any) -> int:
    """The length of the texts in a unit of work or a row. Other objects, such as scorers, are shared by all."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, Answer):
        evidence = (value.contexts, value.messages, value.metadata, value.state, value.tools)
        value = (isinstance(value, Case) and value.item, value.text, value.tool_calls, value.reasoning, *evidence)
    elif isinstance(value, Item):
        value = (value.input, value.context, value.reference)
    elif isinstance(value, Message):
        value = value.chat.values()
    elif isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, _SEQUENCES):
        return 0
    chars = 0
    for part in value:  # this runs for every response, so texts are counted without a call
        if part:
            chars += len(part) if isinstance(part, str) else count_chars(part)
    return chars


def in_groups(values: Iterable[T], most: int, size: Callable[[T], int] = count_chars) -> Iterator[tuple[list[T], int]]:
    """Lists of `most` values, or of fewer where their texts are long, each with the length of its texts."""
    group = []
    chars = 0
    for value in values:
        group.append(value)
        chars += size(value)
        if len(group) == most or chars >= MOST_HELD_CHARS:
            yield group, chars
            group = []
            chars = 0
    if group:
        yield group, chars
