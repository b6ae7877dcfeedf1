"""A data set's conversation in the shapes that providers and trainers take."""

import json
from collections import deque
from contextlib import suppress
from typing import Any

from ..schemas.base import to_json
from ..schemas.records import Message
from .parts import read_parts, type_of
from .tool_calls import find_arguments
from .values import as_json

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool", "function")} | {
    **dict.fromkeys(("gpt", "chatgpt", "ai", "bot", "model", "bard", "bing"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response"), "tool"),
    "human": "user",
}
_CALL_SPEAKERS = ("function_call", "tool_call")
_PROVIDER_STEPS = ("_call", "_call_output", "_tool_use", "_tool_result", "mcp_list_tools")
_CHAT_PARTS = (None, "text", "image_url", "refusal")


def read_conversation(value: Any) -> list[Message] | None:
    """OpenAI's chat messages, from those of OpenAI's two APIs, Anthropic or ShareGPT. None if it is no conversation.

    A message that already has that shape is unchanged. Thinking is left out. Raises ValueError with the cause.
    """
    entries = _unwrap(as_json(value))
    if not isinstance(entries, list) or not entries:
        return None
    if not (any(map(is_turn, entries)) or all(isinstance(entry, dict) and "role" in entry for entry in entries)):
        return None
    return convert_messages(entries)


def convert_messages(entries: list[Any]) -> list[Message]:
    """The same for a list that is known to be a conversation or a piece of one. Raises ValueError."""
    messages: list[Message] = []
    for number, entry in enumerate(entries, 1):
        try:
            converted = _read_entry(entry)
        except ValueError as error:
            raise ValueError(f"message {number} of the conversation {error}") from None
        is_call_item = type_of(entry) and converted and converted[0].get("tool_calls")
        if is_call_item and messages and messages[-1]["role"] == "assistant":  # calls made together are one message
            calls = [*(messages[-1].get("tool_calls") or ()), *converted[0]["tool_calls"]]
            messages[-1] = messages[-1] | {"tool_calls": calls}
        else:
            messages += converted
    return messages


def _unwrap(value: Any) -> Any:
    """The list in an object that holds nothing else, but for Anthropic's `system`."""
    if not isinstance(value, dict):
        return value
    names = [name for name, part in value.items() if part is not None and name != "system"]
    if names not in (["messages"], ["conversations"]) or not isinstance(value[names[0]], list):
        return None
    opening = [{"role": "system", "content": value["system"]}] if value.get("system") else []
    return opening + value[names[0]]


def role_of(entry: dict[str, Any]) -> str | None:
    """OpenAI's name for the role of a message, or None if it has no role that is known."""
    return _ROLES.get(str(entry.get("role")).lower())


def is_turn(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    if "value" in entry and str(entry.get("from")).lower() in (*_ROLES, *_CALL_SPEAKERS):
        return True
    return role_of(entry) is not None and bool(entry.keys() & {"content", "tool_calls", "function_call"})


def is_provider_step(entry: Any) -> bool:
    """Whether it is the call or the result of a tool that the provider ran itself, such as web_search_call."""
    return isinstance(entry, dict) and not type_of(entry) and str(entry.get("type")).endswith(_PROVIDER_STEPS)


def _read_entry(entry: Any) -> list[Message]:
    if not isinstance(entry, dict):
        raise ValueError('is not an object such as {"role": "user", "content": "Hello"}')
    if entry.get("role") is not None:
        return _read_message(entry)
    if entry.get("from") is not None:
        return _read_sharegpt(entry)
    if type_of(entry):  # the Responses API lists calls, their results and reasoning beside the messages
        return _from_parts({"role": "assistant"}, [entry])
    if is_provider_step(entry):
        return [{"role": "assistant", "content": to_json(entry)}]
    raise ValueError(f'has no "role" (its keys: {", ".join(entry)})')


def _read_message(given: Message) -> list[Message]:
    if not isinstance(given["role"], str):
        raise ValueError('has a "role" that is not text')
    message = given | {"role": _ROLES.get(given["role"].lower(), given["role"])}
    if message.get("type") == "message":
        message = {"role": message["role"], "content": message.get("content")}
    parts = message.get("content")
    if isinstance(parts, list) and not all(map(_is_chat_part, parts)):
        return _from_parts(message, parts)
    return [message]


def _is_chat_part(part: Any) -> bool:
    kind = type_of(part)
    return kind in _CHAT_PARTS and (kind != "image_url" or isinstance(part.get("image_url"), dict))


def _from_parts(message: Message, parts: list[Any]) -> list[Message]:
    """Anthropic puts calls among an assistant's parts, and their results among a user's."""
    content = read_parts(parts)
    rest = message | {"content": content.as_message_content}
    if content.calls and not rest.get("tool_calls"):
        rest["tool_calls"] = content.calls
    return [*content.results, *([rest] if rest["content"] or rest.get("tool_calls") else [])]


def _read_sharegpt(entry: dict[str, Any]) -> list[Message]:
    speaker, text = str(entry["from"]).lower(), entry.get("value")
    if text is None:
        raise ValueError('has no "value"')
    if speaker in _CALL_SPEAKERS:
        calls = parsed if isinstance(parsed := as_json(text), list) else [parsed]
        if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
            raise ValueError('is a call that is not JSON such as {"name": "search", "arguments": {"q": "tea"}}')
        return _from_parts({"role": "assistant"}, [call | {"type": "function_call"} for call in calls])
    if speaker not in _ROLES:
        raise ValueError(f'is from "{entry["from"]}", not from system, human, gpt, function_call or observation')
    return _read_message({"role": "tool" if speaker == "function" else speaker, "content": text})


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
    arguments = find_arguments(function) or {}
    text = arguments if isinstance(arguments, str) else to_json(arguments)
    return {
        "id": call.get("id") or spare_id,
        "type": "function",
        "function": {"name": function.get("name"), "arguments": text},
    }
