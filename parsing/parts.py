"""The parts that a message's content is made of, as OpenAI (chat and Responses) and Anthropic spell them."""

from dataclasses import dataclass, field
from typing import Any

from ..schemas.base import to_json
from .values import as_json, as_text

Part = dict[str, Any]

# For each type, the keys of which a part has at least one. A "type" alone is too common in other JSON to go by.
_TEXT = {"text": ("text",), "input_text": ("text",), "output_text": ("text",), "refusal": ("refusal",)}
_IMAGES = {
    "image_url": ("image_url",),
    "input_image": ("image_url",),
    "image": ("source",),
    "image_generation_call": ("result",),
}
_THINKING = {
    "thinking": ("thinking",),
    "redacted_thinking": ("data",),
    "reasoning": ("summary", "content", "reasoning", "text", "encrypted_content"),
}
_CALLS = {"tool_use": ("name",), "function_call": ("name",), "tool_call": ("name",)}
_RESULTS = {"tool_result": ("tool_use_id", "content"), "function_call_output": ("call_id", "output")}
_KEYS = _TEXT | _IMAGES | _THINKING | _CALLS | _RESULTS
_TEXT_PART_KEYS = {"type", "text", "refusal", "annotations", "citations", "cache_control", "logprobs", "id", "index"}


@dataclass(slots=True)
class Content:
    """A list of parts, sorted by kind. All are in the shapes of OpenAI's chat API."""

    shown: list[Part] = field(default_factory=list)  # text, images and any part of a type that is not known
    thinking: list[str] = field(default_factory=list)
    calls: list[Part] = field(default_factory=list)
    results: list[Part] = field(default_factory=list)  # as messages of the role "tool"

    @property
    def text(self) -> str:
        """Texts are joined as they are, since providers split them mid-sentence. An image is written as Markdown."""
        if len(self.shown) == 1:
            return _written(self.shown[0], type_of(self.shown[0]))
        blocks, follows_text = list[list[str]](), False
        for part in self.shown:
            kind = type_of(part)
            if not (follows_text and kind == "text"):
                blocks.append([])
            blocks[-1].append(_written(part, kind))
            follows_text = kind == "text"
        return "\n\n".join(filter(None, map("".join, blocks)))

    @property
    def reasoning(self) -> str | None:
        return "\n\n".join(filter(None, self.thinking)) or None

    @property
    def as_message_content(self) -> str | list[Part] | None:
        """One string if there is only text, which every provider takes."""
        return self.text or None if all(type_of(part) == "text" for part in self.shown) else self.shown


def type_of(part: Any) -> str | None:
    """The type of a part, or None if this is no part that is known."""
    if not isinstance(part, dict) or not isinstance(kind := part.get("type"), str):
        return None
    if kind in _TEXT:
        return kind if isinstance(part.get(_TEXT[kind][0]), str) else None
    if kind in _IMAGES:
        return kind if _image_url(part) else None
    return kind if any(part.get(key) is not None for key in _KEYS.get(kind, ())) else None


def is_only_a_part(part: Any) -> bool:
    """Whether it is a part and no more. The field {"type": "text", "text": "Name", "required": true} is an answer."""
    if (kind := type_of(part)) in _TEXT:
        return all(key in _TEXT_PART_KEYS or value is None or key.startswith("parsed") for key, value in part.items())
    return kind is not None


def read_message_parts(message: dict[str, Any]) -> Content:
    """An assistant's message: its content, and the reasoning, images, refusal and calls that are beside that."""
    given, images = message.get("content"), message.get("images")
    parts = given if isinstance(given, list) else [as_text(given) or ""]
    parts = [part if _has_type(part) or not isinstance(part, dict) else part.get("text", part) for part in parts]
    content = read_parts([*parts, *(filter(type_of, images) if isinstance(images, list) else ())])
    if isinstance(refusal := message.get("refusal"), str) and not content.text:
        content.shown.append({"type": "text", "text": refusal})
    thought = message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")
    content.thinking = _thoughts({"thinking": thought}) or content.thinking
    if calls := as_json(message.get("tool_calls") or message.get("function_call")):
        content.calls = calls if isinstance(calls, list) else [calls]
    return content


def _has_type(part: Any) -> bool:
    return isinstance(part, dict) and "type" in part


def read_parts(parts: list[Any]) -> Content:
    content = Content()
    for part in parts:
        kind = type_of(part)
        if isinstance(part, str):
            content.shown.append({"type": "text", "text": part})
        elif kind in _TEXT:
            content.shown.append({"type": "text", "text": part[_TEXT[kind][0]]})
        elif kind in _IMAGES:
            content.shown.append({"type": "image_url", "image_url": {"url": _image_url(part)}})
        elif kind in _THINKING:
            content.thinking += [] if kind == "redacted_thinking" else _thoughts(part)
        elif kind in _CALLS:
            content.calls.append(_call(part))
        elif kind in _RESULTS:
            content.results.append(_result(part))
        elif part is not None:
            content.shown.append(part)
    return content


def _written(part: Part, kind: str | None) -> str:
    if kind == "text":
        return part["text"]
    if kind == "image_url":
        return f"![]({part['image_url']['url'].replace(' ', '%20').replace('(', '%28').replace(')', '%29')})"
    return to_json(part)


def _image_url(part: Part) -> str | None:
    url, source = part.get("image_url"), part.get("source")
    if part["type"] == "image_generation_call" and part.get("result"):
        return f"data:image/{part.get('output_format') or 'png'};base64,{part['result']}"
    if isinstance(source, dict) and source.get("data"):
        return f"data:{source.get('media_type') or 'image/png'};base64,{source['data']}"
    holder = source if isinstance(source, dict) else url
    url = holder.get("url") if isinstance(holder, dict) else url
    return url if isinstance(url, str) else None


def _thoughts(part: Part) -> list[str]:
    """The full reasoning where it is given, or else its summary."""
    for key in ("thinking", "reasoning", "text", "content", "summary"):
        given = part.get(key)
        pieces = given if isinstance(given, list) else [given]
        texts = [piece.get("text") if isinstance(piece, dict) else piece for piece in pieces]
        if thoughts := [text for text in texts if isinstance(text, str) and text]:
            return thoughts
    return []


def _call(part: Part) -> Part:
    arguments = next((part[key] for key in ("arguments", "input", "args") if part.get(key) is not None), {})
    function = {"name": part["name"], "arguments": arguments if isinstance(arguments, str) else to_json(arguments)}
    call_id = part.get("call_id") or part.get("id")
    return ({"id": call_id} if call_id else {}) | {"type": "function", "function": function}


def _result(part: Part) -> Part:
    given = part.get("content") if part["type"] == "tool_result" else part.get("output")
    if isinstance(given, list) and any(map(type_of, given)):
        given = read_parts(given).text
    text = given if isinstance(given, str) else "" if given is None else to_json(given)
    call_id = part.get("tool_use_id") or part.get("call_id")
    return {"role": "tool", "content": text} | ({"tool_call_id": call_id} if call_id else {})
