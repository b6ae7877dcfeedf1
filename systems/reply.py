"""What a command, a function or a URL sends back for one item."""

import json
from typing import Any

from ..errors import warn_once
from ..llm.json_bytes import load_json
from ..llm.types import CallFailed, Reply
from ..parsing.reported import REPORTED_COLUMNS, read_reported, steps_in
from ..parsing.responses import read_response, read_row_shape, read_shape
from ..parsing.values import as_text
from ..schemas.changes import dump_changes
from ..schemas.messages import from_chat, to_chat

SHAPE = '{"item_id": ..., "response": ...}'


def parse_answer(raw: bytes, may_be_completion: bool = False) -> dict[str, Any] | None:
    """The object in these bytes, or None if they hold no answer: a log line, say, even one that quotes the item."""
    try:
        data = load_json(raw.removeprefix(b"\xef\xbb\xbf"))
        if may_be_completion and isinstance(data, dict) and "response" not in data and read_shape(data):
            return data
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict):
        return None
    return data if data.keys() & {"response", "tool_calls"} or data.get("error") or _is_own_episode(data) else None


def _is_own_episode(value: Any) -> bool:
    """Whether it is what an agent with tools of its own may give in place of a response."""
    return isinstance(value, dict) and "state" in value and isinstance(value.get("messages"), list)


def read_answer(data: dict[str, Any], raw: bytes, item: dict[str, Any], measured_ms: float) -> Reply:
    """Raises CallFailed. A column of the item that comes back unchanged is not something that the program reports."""
    try:
        return _read_reply(data, raw, item, measured_ms)
    except CallFailed as failure:
        if data.get("cost_usd") != item.get("cost_usd"):
            failure.cost_usd = read_reported(data)[0].get("cost_usd")
        raise


def _read_reply(data: dict[str, Any], raw: bytes, item: dict[str, Any], measured_ms: float) -> Reply:
    if data.get("error") and not (data.get("response") or data.get("tool_calls")):  # else it is the item's own column
        raise CallFailed("system_error", str(as_text(data["error"]))[-4000:])
    if "episode_id" in item and _is_own_episode(data.get("response")):  # a function's result, taken for its response
        data = data["response"]
    if "response" not in data and "tool_calls" not in data and _is_own_episode(data):
        data = data | {"response": data["messages"]}
    columns = (*REPORTED_COLUMNS, "finish_reason", "state")
    echoed = [name for name in columns if name in item and data.get(name) == item[name]]
    if data.get("messages") == item["input"]:
        echoed.append("messages")
    own = {name: value for name, value in data.items() if name not in echoed}
    try:
        raw.decode()
        answer = read_response(own)
    except UnicodeDecodeError:  # judged with its bytes replaced, it would be another text
        raise CallFailed("unreadable", f"The answer is not UTF-8: {raw[:300]!r}") from None
    except ValueError as problem:
        start = raw[:300].decode(errors="replace")
        raise CallFailed("unreadable", f"In the answer, {problem}. It was: {start}") from None
    if data.get("response") is None and data.get("tool_calls") is None and not read_row_shape(own):
        raise CallFailed("unreadable", "The response is null (None).")
    if answer.failure:
        raise CallFailed(answer.failure, answer.detail or "")
    reported, unread = read_reported(own)
    if "messages" in unread:  # judged without its steps, it could score higher than with them
        raise CallFailed("unreadable", f"In the answer, {unread['messages']}.")
    for cause in unread.values():
        warn_once(f"In a system's answer, {cause}. That value is left out.")
    asked = from_chat(item["input"]) if isinstance(item["input"], list) else []
    trace = reported.get("messages") or steps_in(answer.messages, asked)
    if trace:
        reported["messages"] = to_chat(trace)
    if own.get("state") is not None and ("episode_id" in item or _is_own_episode(own)):
        reported["state"] = dump_changes(None, own["state"])
    calls = json.loads(answer.tool_calls) if answer.tool_calls else None
    if calls and "episode_id" in item and isinstance(own.get("tool_calls"), list):
        for call, given in zip(calls, own["tool_calls"], strict=False):  # the next step gives these back
            call |= {key: given[key] for key in ("id", "extra_content") if isinstance(given, dict) and key in given}
    figures = {"cost_usd": reported.get("cost_usd"), "latency_ms": measured_ms}
    return Reply(answer.text, answer.reasoning, calls, answer.finish_reason, reported=reported, **figures)
