"""Tool calls and their results without JSON, for people to read."""

import json
import math

import yaml

from .messages import Message


def as_values(text: str) -> str:
    """A JSON object or list as a line for each name and value. Any other text stays as it is."""
    try:
        data = json.loads(text)
        if isinstance(data, dict | list):
            return yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=math.inf).rstrip()
    except (ValueError, RecursionError):
        pass
    return text


def restore_calls(message: Message) -> Message:
    """Calls that nothing ran are stored in a reply's text, as `shown_response` writes them. This makes them calls."""
    words, mark, listed = message.text.rpartition("Tool calls: [")
    if message.role != "assistant" or not mark or message.tool_calls or words[-2:] not in ("", "\n\n"):
        return message
    try:
        given = json.loads(f"[{listed}")
        calls = Message.from_chat({"role": "assistant", "tool_calls": given}).tool_calls
    except (ValueError, RecursionError):
        return message
    if not calls or len(calls) != len(given) or not all(call.name for call in calls):
        return message
    return Message.of("assistant", *filter(None, [words.removesuffix("\n\n")]), *calls)
