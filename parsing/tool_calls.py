"""Tools and tool calls, converted from the formats of data sets to one format."""

from typing import Any

from ..schemas.base import to_json
from .values import as_json, is_empty

TOOL_COLUMNS = ("tools", "expected_calls")
_CALLS = 'a JSON list such as [{"name": "search", "arguments": {"q": "tea"}}]'
_TOOLS = 'a JSON list such as [{"name": "search", "description": "...", "parameters": {"type": "object"}}]'
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "input_parameters", "tool_input", "kwargs", "params")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")


def read_tool_calls(value: Any) -> str | None:
    """A response's tool calls as JSON. Arguments that are not an object are unchanged. Raises ValueError."""
    calls = _read_calls(value, "tool calls")
    return to_json(calls) if calls else None


def read_tool_context(values: dict[str, Any]) -> dict[str, Any]:
    """A row's `tools` in OpenAI's shape and its `expected_calls`, where it has them. Raises ValueError."""
    context = {}
    try:
        if not is_empty(values.get("tools")):
            context["tools"] = [_read_tool(tool) for tool in _functions(values["tools"], f'"tools" must be {_TOOLS}')]
        if not is_empty(values.get("expected_calls")):  # [] expects no call
            context["expected_calls"] = _without_nulls(_read_calls(values["expected_calls"], '"expected_calls"'))
    except ValueError as error:
        raise ValueError(f"{error}. Write [] for none.") from None
    for call in context.get("expected_calls", []):
        if not isinstance(call["arguments"], dict):
            raise ValueError(f'the expected call to "{call["name"]}" has arguments that are not a JSON object.')
    return context


def _read_calls(value: Any, what: str) -> list[dict[str, Any]]:
    calls = []
    for function in _functions(value, f"{what} must be {_CALLS}"):
        given = (as_json(function[key], python_too=False) for key in _ARGUMENT_KEYS if not is_empty(function.get(key)))
        calls.append({"name": function["name"], "arguments": next(given, {})})
    return calls


def _functions(value: Any, error_message: str) -> list[dict[str, Any]]:
    """Each entry without OpenAI's wrapping, if it has that."""
    entries = as_json(value)
    if is_empty(entries):
        return []
    listed = entries if isinstance(entries, list) else [entries]
    functions = [(entry.get("function") or entry) if isinstance(entry, dict) else None for entry in listed]
    named = [one for one in functions if isinstance(one, dict) and isinstance(one.get("name"), str)]
    if len(named) < len(functions):
        raise ValueError(error_message)
    return named


def _read_tool(function: dict[str, Any]) -> dict[str, Any]:
    parameters = as_json(next(filter(None, map(function.get, _SCHEMA_KEYS)), {"type": "object"}))
    if not isinstance(parameters, dict):
        raise ValueError(f'the "parameters" of the tool "{function["name"]}" must be a JSON schema')
    kept = {key: function.get(key) for key in ("name", "description", "strict")}
    return {"type": "function", "function": _without_nulls(kept | {"parameters": parameters})}


def _without_nulls(value: Any) -> Any:
    """Parquet gives every object of a column the keys of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return [_without_nulls(part) for part in value] if isinstance(value, list) else value
