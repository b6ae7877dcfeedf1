"""Tools and tool calls, converted from the formats of data sets to one format."""

import re
from typing import Any

from ..schemas.base import as_list, to_json
from ..schemas.messages import find_arguments
from .values import as_json, is_empty, without_nulls

TOOL_COLUMNS = ("tools", "expected_calls")
_CALLS = 'a JSON list such as [{"name": "search", "arguments": {"q": "tea"}}]'
_TOOLS = 'a JSON list such as [{"name": "search", "description": "...", "parameters": {"type": "object"}}]'
_WRAPPERS = ("function", "function_call", "functionCall", "toolUse", "toolSpec")
_NAME_KEYS = ("name", "tool_name", "toolName", "tool", "function", "function_name")
_SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"),
    *("params_json_schema", "args_schema", "schema"),
)
_NOT_ARGUMENTS = re.compile(r"(?i)output|result|response|return|meta|extra|provider|cache|caller|error|annotations")


def read_tool_calls(value: Any) -> str | None:
    """A response's tool calls as JSON. Arguments that are not an object are unchanged. Raises ValueError."""
    if value is None:
        return None
    calls = _read_calls(value, "tool calls", python_too=False)  # a model's arguments in Python's syntax are its error
    return to_json(calls) if calls else None


def read_tool_context(values: dict[str, Any], keeps_nulls: bool = False) -> dict[str, Any]:
    """A row's `tools` in OpenAI's shape and its `expected_calls`, where it has them. Raises ValueError."""
    context = {}
    try:
        if not is_empty(values.get("tools")):
            context["tools"] = [_read_tool(tool) for tool in _functions(values["tools"], f'"tools" must be {_TOOLS}')]
        if not is_empty(values.get("expected_calls")):  # [] expects no call
            calls = _read_expected_calls(values["expected_calls"])
            context["expected_calls"] = calls if keeps_nulls else without_nulls(calls)
    except ValueError as error:
        raise ValueError(f"{error}. Write [] for none.") from None
    for call in context.get("expected_calls", []):
        if not isinstance(call["arguments"], dict):
            raise ValueError(f'the expected call to "{call["name"]}" has arguments that are not a JSON object.')
    return context


def _read_expected_calls(value: Any) -> list[dict[str, Any]]:
    """Also as BFCL writes them: {"search": {"q": ["tea", "green tea"]}}, with the allowed values of each argument."""
    entries = as_json(value)
    calls = []
    for entry in as_list(entries):
        members = list(without_nulls(entry).items()) if isinstance(entry, dict) else []
        match members:
            case [(name, dict(arguments))] if _is_tool_name(name, arguments):
                calls.append({"name": name, "arguments": arguments, "lists_allowed_values": True})
            case _:
                calls += _read_calls([entry], '"expected_calls"')
    return calls


def _is_tool_name(key: str, value: dict[str, Any]) -> bool:
    """Whether the only key of an expected call names its tool, and is no provider's wrapping."""
    is_wrapping = key in (*_WRAPPERS, "custom") and any(isinstance(value.get(name), str) for name in _NAME_KEYS)
    return not is_wrapping and key != "arguments"


def _read_calls(value: Any, what: str, python_too: bool = True) -> list[dict[str, Any]]:
    calls = []
    for function in _functions(value, f"{what} must be {_CALLS}"):
        arguments = find_arguments(function)
        if arguments is None:
            _refuse_unread(function, "the call to", "arguments")
        calls.append(
            {"name": function["name"], "arguments": {} if arguments is None else as_json(arguments, python_too)}
        )
    return calls


def _refuse_unread(function: dict[str, Any], what: str, right_key: str) -> None:
    """An object under an unknown key is probably the arguments or their schema, which must not be lost in silence."""
    for key, value in function.items():
        parsed = as_json(value)
        if isinstance(parsed, dict) and without_nulls(parsed) and not _NOT_ARGUMENTS.search(key):
            raise ValueError(f'{what} "{function["name"]}" has "{key}" but no "{right_key}". Rename it "{right_key}"')


def _functions(value: Any, error_message: str) -> list[dict[str, Any]]:
    """Each entry without its provider's wrapping, and with its name under "name"."""
    entries = as_json(value)
    if is_empty(entries):
        return []
    functions = []
    for entry in as_list(entries):
        if not isinstance(entry, dict):
            raise ValueError(error_message)
        declared = entry.get("function_declarations") or entry.get("functionDeclarations")
        if declared:
            functions += _functions(declared, error_message)
            continue
        function = next((entry[key] for key in _WRAPPERS if entry.get(key) and isinstance(entry[key], dict)), entry)
        if isinstance(entry.get("custom"), dict) and "input" in entry["custom"]:  # a call whose input is free text
            function = entry["custom"]
        name = next((function[key] for key in _NAME_KEYS if isinstance(function.get(key), str)), None)
        if name is None:
            raise ValueError(error_message)
        functions.append(function | {"name": name})
    return functions


def _read_tool(function: dict[str, Any]) -> dict[str, Any]:
    parameters = as_json(next(filter(None, map(function.get, _SCHEMA_KEYS)), None))
    if not parameters:
        _refuse_unread(function, "the tool", "parameters")
        parameters = {"type": "object"}
    if isinstance(parameters, dict) and list(parameters) == ["json"]:  # Bedrock's wrapping
        parameters = as_json(parameters["json"])
    if not isinstance(parameters, dict):
        raise ValueError(f'the "parameters" of the tool "{function["name"]}" must be a JSON schema')
    kept = {key: function.get(key) for key in ("name", "description", "strict")}
    return {"type": "function", "function": without_nulls(kept | {"parameters": parameters})}
