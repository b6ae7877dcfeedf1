"""The notice for an `input` or a `response` that is a whole object, where one of its parts was probably meant."""

from typing import Any

from ..parsing.conversations import read_conversation
from ..parsing.responses import read_shape
from .formats.expressions import list_paths

TEXT_COLUMNS = ("input", "response")


def describe_object(column: str, original: str, value: Any) -> str | None:
    """The notice, or None if there is no need for one. `original` is the user's column or expression."""
    if not isinstance(value, dict) or not value or _is_known_shape(column, value):
        return None
    return (
        f'"{original}" is a whole object, so the {column} is all of it, as JSON. '
        f"To take one part, set `columns: {{{column}: PATH}}` to one of: {list_paths(value, original)}."
    )


def _is_known_shape(column: str, value: dict[str, Any]) -> bool:
    """Whether it is a conversation or a provider's reply, which is read as one."""
    try:
        return (read_conversation if column == "input" else read_shape)(value) is not None
    except ValueError:  # a broken one, which the reader of that column explains
        return True
