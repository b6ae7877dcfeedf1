"""What a span says was asked and answered. Whatever is missing or unreadable raises ValueError with the cause."""

import json
from typing import Any

from ...parsing.content import read_parts, write_text
from ...parsing.conversations import conversation_entries, is_turn, read_trace
from ...parsing.responses import read_shape
from ...parsing.values import as_json, as_text
from ...schemas.messages import Chat, Message
from .spans import Span

# The names under which each side may stand: as one JSON value, or spread over numbered attributes.
_SIDES = {
    "input": ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt"),
    "output": ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion"),
}
_WRAPPERS = ("message", "tool_call", "message_content", "tool")  # OpenInference repeats these in each name


def read_request(span: Span) -> list[Message]:
    messages = _read_side(span, "input")
    instructions = as_json(span.get("gen_ai.system_instructions"))
    if instructions and messages[0].role != "system":
        messages.insert(0, Message.of("system", write_text(read_parts(instructions))))
    return messages


def read_reply(span: Span) -> list[Message]:
    return _read_side(span, "output")


def read_tools(span: Span) -> list[Any]:
    listed = _decode(span, "gen_ai.tool.definitions") or []
    tools = [*listed, *(as_json(tool.get("json_schema")) for tool in _gather(span, "llm.tools"))]
    if not all(isinstance(tool, dict) for tool in tools):
        raise ValueError("a tool's definition is not whole JSON")
    return [tool for tool in tools if "name" in tool or "function" in tool]


def _read_side(span: Span, side: str) -> list[Message]:
    whole, *spread = _SIDES[side]
    entries = _decode(span, whole) or [_as_chat(entry) for name in spread for entry in _gather(span, name)]
    is_json = span.get(f"{side}.mime_type") == "application/json"
    value = _decode(span, f"{side}.value") if is_json else span.get(f"{side}.value")
    messages = read_trace(entries) if entries else _read_value(value, side)
    if not messages:
        raise ValueError(f"the {side} of a model's call was not recorded")
    return messages


def _read_value(value: Any, side: str) -> list[Message]:
    """A provider's own request or reply, or a plain text."""
    given = as_json(value)
    if isinstance(given, dict) and "messages" in given:
        given = {key: given.get(key) for key in ("system", "messages")}
    entries = [given] if is_turn(given) else conversation_entries(given)
    if entries:
        return read_trace(entries)
    answer = read_shape(given) if side == "output" else None
    if answer:
        calls = {"tool_calls": json.loads(answer.tool_calls)} if answer.tool_calls else {}
        return [Message.from_chat({"role": "assistant", "content": answer.text} | calls)]
    if isinstance(given, str) and given.startswith(('[{"', '{"')):
        raise ValueError(f"the {side} of a model's call is not whole JSON")
    return [Message.of("user" if side == "input" else "assistant", as_text(value) or "")] if value else []


def _decode(span: Span, name: str) -> Any:
    value = span.get(name)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"{name} is not whole JSON") from None


def _gather(span: Span, prefix: str) -> list[Any]:
    """The list that attributes such as PREFIX.0.message.role spell out."""
    tree: dict[str, Any] = {}
    for name, value in span.attributes.items():
        if name.startswith(f"{prefix}."):
            *path, last = (key for key in name.removeprefix(f"{prefix}.").split(".") if key not in _WRAPPERS)
            branch = tree
            for key in path:
                branch = branch.setdefault(key, {})
            branch[last] = value
    return _with_lists({key: entry for key, entry in tree.items() if key.isdecimal()}, prefix)


def _with_lists(tree: Any, prefix: str) -> Any:
    if not isinstance(tree, dict):
        return tree
    if not all(map(str.isdecimal, tree)):
        return {key: _with_lists(branch, prefix) for key, branch in tree.items()}
    if tree.keys() != set(map(str, range(len(tree)))):
        raise ValueError(f"some of {prefix} are missing")
    return [_with_lists(tree[str(index)], prefix) for index in range(len(tree))]


def _as_chat(entry: Chat) -> Chat:
    chat = {key: entry[key] for key in ("role", "content", "tool_calls", "tool_call_id", "name") if key in entry}
    if "tool_calls" in chat:
        chat = {"content": None} | chat | {"tool_calls": [{"type": "function"} | call for call in chat["tool_calls"]]}
    if entry.get("contents"):
        chat["content"] = [
            {"type": "image_url", "image_url": part["image"].get("image")} if "image" in part else part
            for part in entry["contents"]
        ]
    return chat
