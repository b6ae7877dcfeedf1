"""The notice for an `input` or a `response` that is a whole object, where one of its parts was probably meant."""

from typing import Any

from .formats.expressions import list_paths

TEXT_COLUMNS = ("input", "response")
# The keys of messages and of providers' replies, which are read as such.
_MESSAGE_KEYS = {"role", "choices", "tool_calls", "status_code"}


def describe_object(column: str, original: str, value: Any) -> str | None:
    """The notice, or None if there is no need for one. `original` is the user's column or expression."""
    if not isinstance(value, dict) or not value or not _MESSAGE_KEYS.isdisjoint(value):
        return None
    return (
        f'"{original}" is a whole object, so the {column} is all of it, as JSON. '
        f"To take one part, set `columns: {{{column}: PATH}}` to one of: {list_paths(value, original)}."
    )
