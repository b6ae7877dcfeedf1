"""A conversation, as messages with typed parts. `parsing/conversations.py` makes them from every outside shape."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from .base import as_list, text_or_json, to_json
from .images import mark_image, url_of_part, without_images

Chat = dict[str, Any]  # a message, a part or a call as OpenAI's chat API writes it

_ARGUMENT_KEYS = """arguments args input parameters input_parameters inputParameters tool_input toolInput tool_args
    kwargs params inputs""".split()  # noqa: SIM905


@dataclass(frozen=True)
class TextPart:
    text: str


@dataclass(frozen=True)
class ImagePart:
    url: str  # a data URI or a web address


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str  # JSON, or whatever else the model wrote
    call_id: str | None = None
    signature: Any = None  # Gemini's `extra_content`, which it wants back with the call


@dataclass(frozen=True)
class ToolResult:
    text: str
    call_id: str | None = None


@dataclass(frozen=True)
class Reasoning:
    text: str
    signed: Chat | None = None  # the provider's whole block, if it has a signature or is encrypted


@dataclass(frozen=True)
class OtherPart:
    """A file, a sound, or a step of a tool that the provider ran. It is in no text, where it is only named."""

    kind: str
    given: Any


Part = TextPart | ImagePart | ToolCall | ToolResult | Reasoning | OtherPart


@dataclass(frozen=True)
class Message:
    """One message. A tool's result is a message of its own, with the role "tool".

    `chat` is the message as it is stored and sent. Ids and journal keys are hashes of it, so a message that came in
    that shape keeps its keys and their order. It never holds the reasoning, which no judge may see.
    """

    role: str
    parts: tuple[Part, ...] = field(compare=False)
    chat: Chat

    @classmethod
    def of(cls, role: str, *parts: Part | str) -> "Message":
        """A new message. A string is a text part."""
        if len(parts) == 1 and isinstance(parts[0], str):  # as most messages are
            return cls(role, (TextPart(parts[0]),), {"role": role, "content": parts[0]})
        typed = (TextPart(part) if isinstance(part, str) else part for part in parts)
        return cls(role, (), {"role": role}).with_parts(*typed)

    @classmethod
    def from_chat(cls, chat: Chat) -> Self:
        content = chat.get("content")
        if chat["role"] == "tool":
            given = _read_content(content)
            text = "\n".join(_result_text(part) for part in given if not isinstance(part, ImagePart))
            images = [part for part in given if isinstance(part, ImagePart)]
            return cls("tool", (ToolResult(text, chat.get("tool_call_id")), *images), chat)
        calls = load_calls(chat.get("tool_calls") or ())
        return cls(chat["role"], (*_read_content(content), *calls), chat)

    def with_parts(self, *parts: Part) -> "Message":
        """The message with these parts in place of its own. Other keys, such as `name`, stay."""
        shown = [part for part in parts if isinstance(part, TextPart | ImagePart | OtherPart)]
        texts = [part.text for part in shown if isinstance(part, TextPart)]
        chat = self.chat | {"content": "".join(texts) if texts else None}
        if len(texts) < len(shown):
            chat["content"] = [write_part(part) for part in shown]
        elif len(texts) > 1:  # they are stored as one text, and must read the same before and after
            parts = (TextPart("".join(texts)), *(part for part in parts if not isinstance(part, TextPart)))
        calls = [write_part(part) for part in parts if isinstance(part, ToolCall)]
        if calls and not chat.get("tool_calls"):
            chat["tool_calls"] = calls
        for result in (part for part in parts if isinstance(part, ToolResult)):
            chat["content"] = result.text
            if result.call_id:
                chat["tool_call_id"] = result.call_id
        return Message(self.role, parts, chat)

    def with_text(self, text: str) -> "Message":
        """The message with other words, which stand where its first text stood. Its images stay as they were given."""
        content = self.chat.get("content")
        if not isinstance(content, list):
            return Message.from_chat(self.chat | {"content": text})
        texts = [index for index, part in enumerate(_read_content(content)) if isinstance(part, TextPart)]
        others = [part for index, part in enumerate(content) if index not in texts]
        others.insert(texts[0] if texts else 0, write_part(TextPart(text)))
        return Message.from_chat(self.chat | {"content": others if len(others) > 1 else text})

    @property
    def text(self) -> str:
        """Its words alone."""
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart | ToolResult))

    @property
    def readable(self) -> str:
        """Its words for people, with a mark in place of each image or file."""
        lines = []
        for part in self.parts:
            match part:
                case TextPart(text) | ToolResult(text):
                    lines.append(without_images(text))
                case ImagePart(url):
                    lines.append(mark_image(url))
                case OtherPart(kind):
                    lines.append(f"[{kind}]")
        return "\n".join(lines)

    @property
    def images(self) -> list[ImagePart]:
        return [part for part in self.parts if isinstance(part, ImagePart)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def reasoning(self) -> str | None:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Reasoning) and part.text) or None

    @property
    def signed_reasoning(self) -> list[Chat]:
        """The blocks that a provider wants back, unchanged, with the results of this message's tool calls."""
        return [part.signed for part in self.parts if isinstance(part, Reasoning) and part.signed]


def _result_text(part: TextPart | OtherPart) -> str:
    return part.text if isinstance(part, TextPart) else to_json(part.given)  # a tool may return any JSON


def _read_content(content: Any) -> list[TextPart | ImagePart | OtherPart]:
    if content is None:
        return []
    parts = []
    for part in as_list(content):
        match part:
            case str(text) | {"text": str(text)} | {"refusal": str(text)}:
                parts.append(TextPart(text))
            case {"type": str(kind)}:
                url = url_of_part(part)
                parts.append(ImagePart(url) if url else OtherPart(kind, part))
            case _:  # content that is itself JSON, such as a structured answer
                parts.append(TextPart(to_json(part)))
    return parts


def load_calls(listed: Iterable[Any]) -> list[ToolCall]:
    """From a message's `tool_calls`, or a stored response's."""
    return [_read_call(call) for call in listed if isinstance(call, dict)]


def _read_call(call: Chat) -> ToolCall:
    function = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
    arguments = find_arguments(function) or {}
    text = text_or_json(arguments)
    return ToolCall(function.get("name") or "", text, call.get("id"), call.get("extra_content"))


def find_arguments(function: Chat) -> Any:
    """A call's arguments under any of their names, or None."""
    given = (function.get(key) for key in _ARGUMENT_KEYS)
    return next((value for value in given if value is not None and str(value).strip() not in ("", "null")), None)


def write_part(part: TextPart | ImagePart | ToolCall | OtherPart) -> Any:
    match part:
        case TextPart(text):
            return {"type": "text", "text": text}
        case ImagePart(url):
            return {"type": "image_url", "image_url": {"url": url}}
        case ToolCall(name, arguments, call_id):
            call = {"type": "function", "function": {"name": name, "arguments": arguments}}
            return {"id": call_id} | call if call_id else call
    return part.given


def to_chat(messages: Iterable[Message]) -> list[Chat]:
    return [message.chat for message in messages]


def from_chat(chat: Iterable[Chat]) -> list[Message]:
    return [Message.from_chat(message) for message in chat]


def stored_text(question: str | list[Message]) -> str:
    """A text or a conversation as the columns `input` and `messages` hold it."""
    return question if isinstance(question, str) else to_json(to_chat(question))


def load_conversation(text: str) -> list[Message] | None:
    """The conversation that `stored_text` wrote, or None for any other text."""
    try:
        return from_chat(json.loads(text)) if text.startswith("[{") else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def as_messages(question: str | list[Message]) -> list[Message]:
    """A conversation, also from its stored text. Plain text is one message from the user."""
    if isinstance(question, str):
        return load_conversation(question) or [Message.of("user", question)]
    return question


def find_user_turns(messages: list[Message]) -> list[int]:
    """The places of the user's messages."""
    return [index for index, message in enumerate(messages) if message.role == "user"]


def last_user_message(messages: list[Message]) -> Message:
    """Or the last message, if the user has none."""
    return next((message for message in reversed(messages) if message.role == "user"), messages[-1])
