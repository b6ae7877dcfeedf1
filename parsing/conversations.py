"""A data set's conversation in the shapes that providers and trainers take."""

import json
from collections import deque
from contextlib import suppress

from ..schemas.base import to_json
from ..schemas.records import Message


def for_provider(chat: list[Message]) -> list[Message]:
    """Earlier tool calls get ids and arguments as text, and each result the id of its call, where they lack them."""
    messages, unanswered = [], deque[str]()
    for turn, given in enumerate(chat):
        message = {key: value for key, value in given.items() if value is not None or key == "content"}
        if isinstance(calls := message.get("tool_calls"), list) and all(isinstance(call, dict) for call in calls):
            message["tool_calls"] = [_as_call(call, f"call{turn:03}{index:02}") for index, call in enumerate(calls)]
            unanswered = deque(call["id"] for call in message["tool_calls"])
        if not message.get("tool_calls"):
            message.pop("tool_calls", None)
        if message["role"] == "tool":
            if unanswered:
                message.setdefault("tool_call_id", unanswered.popleft())
            if not isinstance(message.get("content"), str):
                message["content"] = to_json(message.get("content"))
        messages.append(message)
    return messages


def for_trainer(chat: list[Message]) -> list[Message]:
    """The same with arguments as objects and no null content, which is what chat templates expect."""
    messages = [message | {"content": message.get("content") or ""} for message in for_provider(chat)]
    for call in (call for message in messages for call in message.get("tool_calls", ())):
        with suppress(ValueError, TypeError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return messages


def _as_call(call: Message, spare_id: str) -> Message:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else to_json(arguments)
    return {
        "id": call.get("id") or spare_id,
        "type": "function",
        "function": {"name": function.get("name"), "arguments": text},
    }
