"""Matching a response's tool calls with the expected ones, in any order."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

Call = dict[str, Any]  # with a name and arguments


def name_f1(expected: Sequence[Call], made: Sequence[Call]) -> float:
    """F1 over the tools' names, each counted as often as it comes. 1 if no call was expected and none was made."""
    if not expected and not made:
        return 1.0
    shared = Counter(call["name"] for call in expected) & Counter(call["name"] for call in made)
    return 2 * shared.total() / (len(expected) + len(made))


def arguments_match(expected: Sequence[Call], made: Sequence[Call]) -> float:
    """The calls whose name and arguments are all right, over the longer of the two lists."""
    if not expected and not made:
        return 1.0
    shared = Counter(map(_comparable, expected)) & Counter(map(_comparable, made))
    return shared.total() / max(len(expected), len(made))


def _comparable(value: Any) -> Hashable:
    """Equal where the JSON means the same: keys have no order, null is a key left out, 1 is 1.0 and is not true."""
    if isinstance(value, dict):
        return frozenset((key, _comparable(part)) for key, part in value.items() if part is not None)
    if isinstance(value, list):
        return ("list", *map(_comparable, value))
    return ("bool", value) if isinstance(value, bool) else value
