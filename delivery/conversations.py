"""Conversations, tool calls and tools as people read them, for both the pages and the terminal."""

import json
from itertools import groupby
from typing import Any

from ..schemas.changes import format_path
from ..schemas.messages import Message, ToolCall, last_user_message
from ..schemas.readable_calls import load_trace, read_calls
from ..schemas.records import Item
from ..wording import count
from .blocks import Row

ENDINGS = {
    "user": "The user ended the episode",
    "agent": "The agent ended the episode",
    "environment": "A tool ended the episode",
    "max_steps": "The agent was stopped at max_steps",
}


def read_conversation(row: Row, item: Item) -> Row:
    """What a page adds to a row of `responses`.

    `trace` has its messages and then the response, unless they hold it already. It is empty if there are no messages.
    `is_whole` says that the trace holds what was asked, too. `changes` has each path with its values.
    """
    calls = read_calls(json.loads(row["tool_calls"] or "[]")) or []
    trace = load_trace(row["messages"])
    is_whole = bool(trace) and bool(row["ending"] or last_user_message(item.messages) in trace)
    if trace and not row["failure"]:
        trace = _end_with_response(trace, row, calls)
    changes = row["state"] and [(format_path(change.pop("path")), change) for change in json.loads(row["state"])]
    return {"trace": trace, "calls": calls, "is_whole": is_whole, "changes": changes}


def _end_with_response(trace: list[Message], row: Row, calls: list[ToolCall]) -> list[Message]:
    response = row["response"] or ""
    replies = [message.text.strip() for message in trace if message.role == "assistant" and message.text]
    missing: list[str | ToolCall] = []
    if response and replies[-1:] != [response.strip()]:
        missing.append(response)
    made = [call for message in (trace if row["ending"] else trace[-1:]) for call in message.tool_calls]
    if not {call.name for call in calls} <= {call.name for call in made}:
        missing += calls
    return [*trace, Message.of("assistant", *missing)] if missing else trace


def name_speakers(messages: list[Message]) -> list[str]:
    """Each message's role, with its author's name or that of the tool whose result it is."""
    tools = {}
    speakers = []
    for message in messages:
        tools |= {call.call_id: call.name for call in message.tool_calls if call.call_id}
        name = message.chat.get("name") or tools.get(message.chat.get("tool_call_id"))
        speakers.append(f"{message.role} · {name}" if name else message.role)
    return speakers


def count_calls(messages: list[Message]) -> list[tuple[str, int]]:
    """The tools that were called, in order, each with the number of its calls in a row."""
    names = (call.name for message in messages for call in message.tool_calls)
    return [(name, len(list(calls))) for name, calls in groupby(names)]


def outline_tools(given: Any) -> Any:
    """Tools' schemas, or their JSON, by name and without their wrappers. Any other shape is left as it is."""
    try:
        tools = json.loads(given) if isinstance(given, str) else given
        return {
            function["name"]: _outline_tool(function) for function in (tool.get("function", tool) for tool in tools)
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        return given


def _outline_tool(function: Row) -> Row:
    outline = {name: value for name, value in function.items() if name not in ("name", "type", "parameters")}
    for name, value in function.get("parameters", {}).items():
        if name not in ("type", "additionalProperties") or isinstance(value, dict):
            outline["parameters" if name == "properties" else name] = value
    return outline


def describe_ending(row: Row) -> str:
    steps = f" after {count(row['n_steps'], 'step')}" if row["n_steps"] is not None else ""
    return f"{ENDINGS.get(row['ending']) or 'It ended with ' + row['ending']}{steps}."
