"""Tool names such as `math.add`, which OpenAI and most other hosted providers refuse."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

_LONGEST = 64
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")


def choose_names(messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> dict[str, str]:
    """An allowed name, which no other tool has, for each tool that needs one. Earlier turns' calls count too."""
    calls = (call for message in messages for call in _calls_of(message))
    names = dict.fromkeys(filter(None, map(_name_of, itertools.chain(tools, calls))))
    taken = {name for name in names if len(name) <= _LONGEST and not _FORBIDDEN.search(name)}
    chosen = {}
    for name in [name for name in names if name not in taken]:
        chosen[name] = next(one for one in _spellings(name) if one not in taken)
        taken.add(chosen[name])
    return chosen


def rename_all(entries: Iterable[Any], names: dict[str, str]) -> list[Any]:
    return [rename(entry, names) for entry in entries]


def rename(entry: Any, names: dict[str, str]) -> Any:
    """A tool, a call, a tool's result or a `tool_choice` under its other name. The original is left as it is."""
    if (name := _name_of(entry)) not in names:
        return entry
    if isinstance(entry.get("function"), dict):
        return entry | {"function": entry["function"] | {"name": names[name]}}
    return entry | {"name": names[name]}


def rename_in_message(message: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    if calls := _calls_of(message):
        return message | {"tool_calls": rename_all(calls, names)}
    return rename(message, names) if message.get("role") == "tool" else message


def _calls_of(message: dict[str, Any]) -> list[Any]:
    return calls if isinstance(calls := message.get("tool_calls"), list) else []


def _name_of(entry: Any) -> str:
    inner = entry.get("function", entry) if isinstance(entry, dict) else None
    name = inner.get("name") if isinstance(inner, dict) else None
    return name if isinstance(name, str) else ""


def _spellings(name: str) -> Iterator[str]:
    plain = _FORBIDDEN.sub("_", name)
    yield plain[:_LONGEST]
    for number in itertools.count(2):
        yield f"{plain[: _LONGEST - 1 - len(str(number))]}_{number}"
