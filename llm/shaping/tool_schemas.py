"""Tools' parameters as the JSON Schema that providers demand, whichever dialect a data set wrote them in."""

from functools import lru_cache
from typing import Any

from ..json_bytes import load_json

# Gemini writes the types in capitals, and BFCL uses those of Python and Java.
_TYPES = {
    **dict.fromkeys(("object", "dict", "hashmap"), "object"),
    **dict.fromkeys(("array", "list", "tuple", "arraylist"), "array"),
    **dict.fromkeys(("string", "str", "char"), "string"),
    **dict.fromkeys(("number", "float", "double"), "number"),
    **dict.fromkeys(("integer", "int", "long"), "integer"),
    **dict.fromkeys(("boolean", "bool"), "boolean"),
    "null": "null",
}
_HOLD_SCHEMAS = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"}
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "$defs", "definitions"}


@lru_cache(maxsize=16)
def standardise_tools(tools_json: bytes) -> list[dict[str, Any]]:
    """Do not edit the result: every step of an episode sends the same tools, and shares it."""
    return [_standardise_tool(tool) for tool in load_json(tools_json)]


def _standardise_tool(tool: dict[str, Any]) -> dict[str, Any]:
    """A copy of a tool. OpenAI refuses parameters with no `properties`, and an array with no `items`."""
    match tool:
        case {"function": {"parameters": dict(given)} as function}:
            parameters = _standardise(given)
            parameters.setdefault("type", "object")
            parameters.setdefault("properties", {})
            return tool | {"function": function | {"parameters": parameters}}
    return tool


def _standardise(given: Any) -> Any:
    if isinstance(given, list):
        return [_standardise(entry) for entry in given]
    if not isinstance(given, dict):
        return given
    schema = dict(given)
    for key, value in given.items():
        if key in _HOLD_SCHEMAS:
            schema[key] = _standardise(value)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            schema[key] = {name: _standardise(entry) for name, entry in value.items()}
    written = given.get("type")
    types = [_TYPES.get(str(name).lower()) for name in (written if isinstance(written, list) else [written])]
    if None in types:  # as for `any`, which JSON Schema says by giving no type
        schema.pop("type", None)
    else:
        schema["type"] = types if isinstance(written, list) else types[0]
    if "array" in types:
        schema.setdefault("items", {})
    return schema
