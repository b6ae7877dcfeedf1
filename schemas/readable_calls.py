"""Tool calls and their results without JSON, for people to read."""

import json
import math
from typing import Any

import yaml

from .messages import Message, ToolCall, load_calls, load_conversation


def as_values(text: str) -> str:
    """A JSON object or list as a line for each name and value. Any other text stays as it is."""
    try:
        data = json.loads(text)
        if isinstance(data, dict | list):
            return yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=math.inf).rstrip()
    except (ValueError, RecursionError):
        pass
    return text


def read_calls(value: Any) -> list[ToolCall] | None:
    """None for anything but a list of calls."""
    if not isinstance(value, list):
        return None
    calls = load_calls(value)
    return calls if len(calls) == len(value) else None


def describe_call(call: ToolCall) -> str:
    return call.name if call.arguments == "{}" else f"{call.name}\n{as_values(call.arguments)}"


def readable_response(shown: str) -> str:
    """What `shown_response` wrote, with its calls in words."""
    message = restore_calls(Message.of("assistant", shown))
    return "\n\n".join([message.text, *(f"Calls {describe_call(call)}" for call in message.tool_calls)]).strip()


def load_trace(stored: str | None) -> list[Message]:
    """The `messages` of a stored response."""
    return [restore_calls(message) for message in load_conversation(stored or "") or ()]


def restore_calls(message: Message) -> Message:
    """Calls that nothing ran are stored in a reply's text, as `shown_response` writes them. This makes them calls."""
    words, mark, listed = f"\n\n{message.text}".rpartition("\n\nTool calls: [")
    if message.role != "assistant" or not mark or message.tool_calls:
        return message
    try:
        calls = read_calls(json.loads(f"[{listed}"))
    except (ValueError, RecursionError):
        return message
    if not calls or not all(call.name for call in calls):
        return message
    return Message.of("assistant", *filter(None, [words.removeprefix("\n\n")]), *calls)
