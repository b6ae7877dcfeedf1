"""Tool names such as `math.add`, which OpenAI and most other hosted providers refuse."""

import re
from collections.abc import Callable
from typing import Any

from ..types import Reply

_LONGEST = 64
_REFUSED = re.compile(r"[^A-Za-z0-9_-]")


def choose_names(messages: list[dict], tools: list[dict]) -> dict[str, str]:
    """An allowed name, which no other tool has, for each tool that needs one. Earlier turns' calls count too."""
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    names = dict.fromkeys(entry.get("function", entry).get("name") or "" for entry in (*tools, *calls))
    chosen = {}
    for name in names:
        plain = _REFUSED.sub("_", name)[:_LONGEST]
        if plain == name:
            continue
        spelling = plain
        number = 1
        while spelling in names or spelling in chosen.values():
            number += 1
            suffix = f"_{number}"
            spelling = plain[: _LONGEST - len(suffix)] + suffix
        chosen[name] = spelling
    return chosen


def rename(value: Any, find_new_name: Callable[[str], str | None]) -> Any:
    """A copy of tools, messages, calls or a `tool_choice`, in which each tool that has a new name goes by that."""
    match value:
        case list():
            return [rename(entry, find_new_name) for entry in value]
        case {"tool_calls": list(calls)}:
            return value | {"tool_calls": rename(calls, find_new_name)}
        case {"function": dict(function)}:
            return value | {"function": rename(function, find_new_name)}
        case {"name": str(name)} if value.get("role", "tool") == "tool":
            return value | {"name": find_new_name(name) or name}
    return value


def restore_names(reply: Reply, original_names: dict[str, str]) -> None:
    if original_names:
        reply.tool_calls = rename(reply.tool_calls, original_names.get)
