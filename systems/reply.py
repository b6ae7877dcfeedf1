"""What a command, a function or a URL sends back for one item."""

import json
from typing import Any

from ..llm.json_bytes import load_json
from ..llm.types import CallFailed, Reply
from ..parsing.tool_calls import read_tool_calls
from ..schemas.base import to_json

SHAPE = '{"item_id": ..., "response": ...}'
MOST_BYTES = 32 * 2**20


def parse_answer(raw: bytes) -> dict[str, Any] | None:
    """The object in these bytes, or None if they hold no answer: a log line, say, even one that quotes the item."""
    try:
        data = load_json(raw.removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, RecursionError):
        return None
    is_answer = isinstance(data, dict) and (data.keys() & {"response", "tool_calls"} or data.get("error"))
    return data if is_answer else None


def read_answer(data: dict[str, Any], raw: bytes) -> Reply:
    """Raises CallFailed. A response that is not text is kept as JSON."""
    if data.get("error") and not (data.get("response") or data.get("tool_calls")):  # else it is the item's own column
        raise CallFailed("system_error", _as_text(data["error"])[-4000:])
    try:
        raw.decode()
        calls = read_tool_calls(data.get("tool_calls"))
    except UnicodeDecodeError:  # judged with its bytes replaced, it would be another text
        raise CallFailed("unreadable", f"The answer is not UTF-8: {raw[:300]!r}") from None
    except ValueError as problem:
        raise CallFailed(
            "unreadable", f"In the answer, {problem}. It was: {raw[:300].decode(errors='replace')}"
        ) from None
    response = data.get("response")
    if response is None and data.get("tool_calls") is None:
        raise CallFailed("unreadable", 'The response is null (None). To give an empty answer, send "".')
    return Reply(
        _as_text(response), None, json.loads(calls) if calls else None, None, None, None, None, None, 0.0, False
    )


def _as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)
