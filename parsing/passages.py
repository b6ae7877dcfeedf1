"""The passages that a system retrieved, or that come with an item."""

from typing import Any

from ..schemas.base import as_list
from .values import as_json, as_text, is_empty

PASSAGE_COLUMNS = ("contexts", "retrieved_contexts", "retrieval_context")
_TEXT_KEYS = ("page_content", "pageContent", "text", "content")


def read_passages(value: Any) -> list[str] | None:
    """The text of each passage. An empty cell gives None, and an empty list says that nothing was retrieved.

    A document object gives its text. Any other object, such as a row of a database, is a passage as JSON.
    """
    if is_empty(value):
        return None
    parsed = as_json(value)
    passages = [_text_of(passage) for passage in as_list(parsed)]
    return [text for text in passages if text and not text.isspace()]


def _text_of(passage: Any) -> str | None:
    if isinstance(passage, dict):
        for key in _TEXT_KEYS:
            if isinstance(passage.get(key), str):
                return passage[key]
    return as_text(passage)
