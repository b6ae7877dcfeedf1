"""Conversations in every outside shape as messages, and messages as providers and trainers take them."""

import json
import re
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..schemas.base import as_list, to_json
from ..schemas.images import split_at_images
from ..schemas.messages import (
    Chat,
    ImagePart,
    Message,
    OtherPart,
    Part,
    Reasoning,
    TextPart,
    ToolCall,
    ToolResult,
    write_part,
)
from .content import is_provider_step, read_part, read_parts, reasoning_text, split_hermes_calls, write_text
from .harmony import harmony_calls
from .reasoning import split_reasoning
from .values import as_json

_ROLES = (
    {role: role for role in ("system", "developer", "user", "assistant", "tool", "function")}
    | dict.fromkeys(("gpt", "chatgpt", "ai", "bot", "model", "bard", "bing"), "assistant")
    | dict.fromkeys(("observation", "function_response", "tool_response"), "tool")
    | {"human": "user"}
)
_CALL_SPEAKERS = ("function_call", "tool_call")
_FILES = ("input_audio", "file", "input_file", "document", "audio_url", "video_url", "image_url")
_THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")
_THOUGHT_BLOCK_KEYS = ("thinking_blocks", "reasoning_items")  # as litellm gives them
_RETURNED_KEYS = (*_THOUGHT_KEYS, "reasoning_details")  # DeepSeek and OpenRouter want them back with a call
_THINKING_KEYS = (*_RETURNED_KEYS, *_THOUGHT_BLOCK_KEYS)
_EXTRAS_KEYS = ("additional_kwargs", "provider_specific_fields")  # LangChain and litellm keep the provider's keys there
_STEP_KEY = re.compile(r"(?i)(tool|function)_?(call|use|invocation|request|name)?s?|calls?|actions?|parts")
_HERMES_RESULT = re.compile(r"<tool_response>\s*(.*?)\s*</tool_response>", re.DOTALL)
_FIX = 'Write it as OpenAI\'s chat messages, with text in "content" and calls in "tool_calls"'


def read_conversation(value: Any) -> list[Message] | None:
    """The messages of a cell, or None if it is no conversation. Raises ValueError with the cause."""
    entries = conversation_entries(as_json(value))
    return convert_messages(entries) if entries else None


def conversation_entries(value: Any) -> list[Any] | None:
    """The list that a value is or holds, if that is a conversation."""
    entries = _unwrap(value)
    if not entries or not isinstance(entries, list):
        return None
    are_messages = all(isinstance(entry, dict) and ("role" in entry or list(entry) == ["parts"]) for entry in entries)
    return entries if are_messages or any(map(is_turn, entries)) else None


def _unwrap(value: Any) -> Any:
    """The list in an object that holds nothing else, but for Anthropic's, Bedrock's or Gemini's system prompt."""
    if not isinstance(value, dict):
        return value
    given = {name: part for name, part in value.items() if part is not None}
    system = given.pop("system", None) or given.pop("systemInstruction", None) or given.pop("system_instruction", None)
    entries = given.get("messages") or given.get("conversations") or given.get("contents")
    if len(given) != 1 or not isinstance(entries, list):
        return None
    if isinstance(system, dict) and "parts" in system:
        system = write_text(read_parts(system["parts"]))
    return [{"role": "system", "content": system}, *entries] if system else entries


def role_of(entry: Chat) -> str | None:
    """OpenAI's name for the role of a message, or None if it has no role that is known."""
    return _ROLES.get(str(entry.get("role")).lower())


def is_turn(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    if "value" in entry and str(entry.get("from")).lower() in (*_ROLES, *_CALL_SPEAKERS):
        return True
    return role_of(entry) is not None and bool(entry.keys() & {"content", "parts", "tool_calls", "function_call"})


def convert_messages(entries: list[Any]) -> list[Message]:
    """The same for a list that is known to be a conversation or a piece of one."""
    messages: list[Message] = []
    reasoning: list[Part] = []  # the Responses API lists it before the message or the call that it belongs to
    for number, entry in enumerate(entries, 1):
        try:
            converted = _read_entry(entry)
        except ValueError as error:
            raise ValueError(f"message {number} of the conversation {error}") from None
        for message in converted:
            if message.parts and all(isinstance(part, Reasoning) for part in message.parts):
                reasoning += message.parts
                continue
            if message.tool_calls and not is_turn(entry) and messages and messages[-1].role == "assistant":
                earlier = messages.pop()  # calls made together are one message
                calls = [*(earlier.chat.get("tool_calls") or ()), *message.chat["tool_calls"]]
                message = Message("assistant", earlier.parts + message.parts, earlier.chat | {"tool_calls": calls})
            messages.append(replace(message, parts=(*reasoning, *message.parts)))
            reasoning = []
    return _convert_hermes([_set_thinking_apart(message) for message in messages])


def _set_thinking_apart(message: Message) -> Message:
    """An assistant's thinking, in tags or under a key, becomes parts, which are neither stored nor judged."""
    if message.role != "assistant":
        return message
    given = message.chat
    thoughts = [part for key in _THOUGHT_BLOCK_KEYS for part in read_parts(given.get(key) or None)]
    parts = [*(part for part in thoughts if isinstance(part, Reasoning)), *message.parts]
    for key in filter(given.get, _RETURNED_KEYS):
        parts.append(Reasoning(reasoning_text({"text": given[key]}), {"type": "key", "key": key, "value": given[key]}))
    message = Message("assistant", tuple(parts), _without_thinking_keys(given))
    said, thought = split_reasoning(message.text)
    if said == message.text:
        return message
    calls = [ToolCall(call["name"], call["arguments"]) for call in harmony_calls(message.text)]
    others = [part for part in parts if not isinstance(part, TextPart)]
    return message.with_parts(Reasoning(thought or ""), TextPart(said or ""), *others, *calls)


def _without_thinking_keys(chat: Chat) -> Chat:
    """An empty one stays, since ids are hashes of the message."""
    kept = {key: value for key, value in chat.items() if not (value and key in _THINKING_KEYS)}
    return kept | {key: _without_thinking_keys(kept[key]) for key in _EXTRAS_KEYS if isinstance(kept.get(key), dict)}


def _read_entry(entry: Any) -> list[Message]:
    match entry:
        case {"role": str(role)}:
            return _read_message(entry | {"role": _ROLES.get(role.lower(), role)})
        case {"role": role} if role is not None:
            raise ValueError('has a "role" that is not text')
        case {"from": speaker} if speaker is not None:
            return _read_sharegpt(str(speaker), entry.get("value"))
        case {"parts": list()}:  # Gemini needs no role for the user
            return _read_message(entry | {"role": "user"})
        case {"type": str()}:  # the Responses API lists calls, their results and reasoning beside the messages
            part = read_part(entry)
            if is_provider_step(part):
                return [Message.of("assistant", to_json(entry))]
            return _from_parts({"role": "assistant"}, [part])
        case dict():
            raise ValueError(f'has no "role" (its keys: {", ".join(entry)})')
    raise ValueError('is not an object such as {"role": "user", "content": "Hello"}')


def _read_message(chat: Chat) -> list[Message]:
    """A message that is already in OpenAI's chat shape stays exactly as it is."""
    if chat.get("type") == "message":
        chat = {"role": chat["role"], "content": chat.get("content")}
    calls = as_json(chat.get("tool_calls"))
    if calls:
        chat["tool_calls"] = as_list(calls)
        if not all(isinstance(call, dict) for call in chat["tool_calls"]):
            raise ValueError('has "tool_calls" that are not a list such as [{"name": "search", "arguments": {}}]')
    if isinstance(chat.get("parts"), list) and not chat.get("content"):
        return _from_parts({"role": chat["role"]}, read_parts(chat["parts"]))
    content = chat.get("content")
    if isinstance(content, list):
        content = [part for part in content if part is not None]
        parts = read_parts(content)
        if not all(map(_is_chat_part, content, parts)):
            return _from_parts(chat, parts)
        if chat["role"] not in ("tool", "function"):  # a tool may return any JSON
            _refuse_unknown(parts)
    return [Message.from_chat(chat)]


def _is_chat_part(given: Any, part: Part) -> bool:
    match given:
        case {"type": "text", "text": str()} | {"type": "refusal"} | {"type": "image_url", "image_url": dict()}:
            return True
        case {"type": str()}:
            return isinstance(part, OtherPart)
    return isinstance(part, TextPart | OtherPart)


def _refuse_unknown(parts: list[Part]) -> None:
    for part in parts:
        if isinstance(part, OtherPart) and part.kind not in _FILES and not is_provider_step(part):
            raise ValueError(f'has the part "{part.kind}", which Saiten does not read. {_FIX}')


def _from_parts(chat: Chat, parts: list[Part]) -> list[Message]:
    """Anthropic, Bedrock and Gemini put calls among an assistant's parts, and their results among a user's."""
    _refuse_unknown(parts)
    results = [Message.of("tool", part) for part in parts if isinstance(part, ToolResult)]
    own = [part for part in parts if not isinstance(part, ToolResult)]
    if not any(isinstance(part, ImagePart | OtherPart) for part in own):
        own = [part for part in own if part != TextPart("")]
    message = Message.from_chat(chat)
    if message.tool_calls:
        own = [*(part for part in own if not isinstance(part, ToolCall)), *message.tool_calls]
    return [*results, message.with_parts(*own)] if own else results


def _read_sharegpt(speaker: str, value: Any) -> list[Message]:
    if value is None:
        raise ValueError('has no "value"')
    if speaker.lower() in _CALL_SPEAKERS:
        parsed = as_json(value)
        calls = as_list(parsed)
        if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
            raise ValueError('is a call that is not JSON such as {"name": "search", "arguments": {"q": "tea"}}')
        return [Message.of("assistant", *(read_part(call | {"type": "function_call"}) for call in calls))]
    role = _ROLES.get(speaker.lower())
    if not role:
        raise ValueError(f'is from "{speaker}", not from system, human, gpt, function_call or observation')
    return _read_message({"role": "tool" if role == "function" else role, "content": value})


def _convert_hermes(messages: list[Message]) -> list[Message]:
    """Calls in <tool_call> tags become real ones where a tool's message answers them, or the conversation ends."""
    converted: list[Message] = []
    awaits_results = False
    for index, message in enumerate(messages):
        results = _HERMES_RESULT.findall(message.text) if awaits_results else []
        if results:
            converted += [Message.of("tool", ToolResult(text)) for text in results]
            awaits_results = False
            continue
        is_answered = all(following.role == "tool" for following in messages[index + 1 : index + 2])
        text, calls = split_hermes_calls(message.text)
        awaits_results = bool(calls) and is_answered and message.role == "assistant" and not message.tool_calls
        converted.append(message.with_parts(*([TextPart(text)] if text else []), *calls) if awaits_results else message)
    return converted


def read_trace(entries: list[Any]) -> list[Message]:
    """An agent's steps. One that may hold a call in an unknown shape is refused, since no check would count it."""
    trace = convert_messages(entries)
    for message in trace:
        if message.role not in _ROLES:
            raise ValueError(f'the trace has the role "{message.role}", which Saiten does not read. {_FIX}')
        if message.role in ("tool", "function"):
            continue
        if isinstance(message.chat.get("content"), dict):
            _refuse_unknown([read_part(message.chat["content"])])
        extras = message.chat.get("additional_kwargs")  # where LangChain keeps the provider's own keys
        for key, value in (*message.chat.items(), *(extras.items() if isinstance(extras, dict) else ())):
            if value and _STEP_KEY.fullmatch(key) and not message.tool_calls:
                raise ValueError(f'the trace has the key "{key}", which Saiten does not read. {_FIX}')
    return trace


def read_reply_message(given: Chat) -> Message:
    """A model's own message: its content, and the reasoning, images, refusal and calls that are beside that.

    Its `chat` has one text, in which an image is Markdown, and the calls as the provider wrote them.
    """
    parts = read_parts(given.get("parts") if given.get("content") is None else given["content"])
    match given.get("audio"):
        case {"transcript": str(transcript)} if not write_text(parts):
            parts.append(TextPart(transcript))
        case audio if audio and not write_text(parts):
            parts.append(OtherPart("audio", audio))
    for key in ("images", *_THOUGHT_BLOCK_KEYS):
        if given.get(key):
            parts += read_parts(given[key])
    thought = next(filter(None, map(given.get, _THOUGHT_KEYS)), None)
    unsaid: list[Part] = [part for part in parts if isinstance(part, (Reasoning, OtherPart))]
    if thought:  # it repeats the text of any blocks
        unsaid = [replace(part, text="") if isinstance(part, Reasoning) else part for part in unsaid]
        unsaid.append(Reasoning(reasoning_text({"text": thought})))
    refusal = given.get("refusal")
    text = write_text(parts) or (refusal if isinstance(refusal, str) else "")
    calls = as_json(given.get("tool_calls") or given.get("function_call"))
    calls = calls or [_write_call(part) for part in parts if isinstance(part, ToolCall)]
    chat = {"role": "assistant", "content": text, "tool_calls": as_list(calls)}
    return Message("assistant", (*unsaid, *Message.from_chat(chat).parts), chat)


def _write_call(call: ToolCall) -> Chat:
    return write_part(call) | ({"extra_content": call.signature} if call.signature else {})


def for_provider(messages: list[Message], with_all_reasoning: bool = False) -> list[Chat]:
    """The messages of a request. Reasoning that a provider wants back goes with its tool calls, or with every reply."""
    sent = _write_messages(messages)
    for message, chat in zip(messages, sent, strict=True):
        if "tool_calls" in chat or (with_all_reasoning and message.role == "assistant"):
            for block in message.signed_reasoning:
                if block["type"] == "key":
                    chat[block["key"]] = block["value"]
                    continue
                key = "thinking_blocks" if block["type"].endswith("thinking") else "reasoning_items"
                chat[key] = [*chat.get(key, ()), block]
            for call, written in zip(message.tool_calls, chat.get("tool_calls", ()), strict=True):
                written |= {"extra_content": call.signature} if call.signature else {}
    return sent


def _with_image_parts(content: Any) -> Any:
    parts = []
    for part in as_list(content):
        text = part.get("text") if isinstance(part, dict) else part
        pieces = split_at_images(text) if isinstance(text, str) else []
        if len(pieces) < 2:
            parts.append(part)
            continue
        for index, piece in enumerate(pieces):
            if piece.strip():
                parts.append(write_part(ImagePart(piece) if index % 2 else TextPart(piece)))
    return content if parts == [content] else parts


def for_trainer(messages: list[Message]) -> list[Chat]:
    """With arguments as objects and no null content, which is what chat templates expect."""
    written = [chat | {"content": chat.get("content") or ""} for chat in _write_messages(messages)]
    for call in (call for chat in written for call in chat.get("tool_calls", ())):
        with suppress(ValueError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return written


def name_call(call: ToolCall, position: int, index: int = 0) -> ToolCall:
    """The call with an id, which by default is made of its message's position and its own."""
    return call if call.call_id else replace(call, call_id=f"call{position:03}{index:02}")


def _write_messages(messages: list[Message]) -> list[Chat]:
    """Calls get ids and arguments as text, each result the id of its call, and a user's data URI an image part."""
    written = []
    unanswered = deque[str]()
    for turn, message in enumerate(messages):
        chat = {key: value for key, value in message.chat.items() if value is not None or key == "content"}
        if calls := message.tool_calls:
            chat["tool_calls"] = [write_part(name_call(call, turn, index)) for index, call in enumerate(calls)]
            unanswered = deque(call["id"] for call in chat["tool_calls"])
        else:
            chat.pop("tool_calls", None)
        if message.role == "tool":
            if unanswered:
                chat.setdefault("tool_call_id", unanswered.popleft())
            if not isinstance(chat.get("content"), str):
                chat["content"] = to_json(chat.get("content"))
        elif message.role == "user" and ";base64," in message.text:
            chat["content"] = _with_image_parts(chat["content"])
        written.append(chat)
    return written
