"""JSON as it is sent to providers and programs, and as it comes back from them."""

import json
import re
from typing import Any

import orjson
from pydantic_core import from_json

# The group is set for what must be kept: an escaped backslash, or both halves of a surrogate pair.
_LONE_SURROGATE = re.compile(r"\\(?:(\\|u[dD][89abAB]..\\u[dD][c-fC-F]..)|u[dD][89a-fA-F]..)")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def dump_json(value: Any, *, is_sorted: bool = False) -> bytes:
    """UTF-8 JSON, in which a lone surrogate becomes U+FFFD. Journal keys are hashes of these bytes."""
    try:
        return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | (orjson.OPT_SORT_KEYS if is_sorted else 0))
    except TypeError:  # orjson writes no lone surrogate, and no integer of over 64 bits
        text = json.dumps(value, ensure_ascii=False, sort_keys=is_sorted, separators=(",", ":"), default=str)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def load_json(data: bytes) -> Any:
    """Lone surrogates and invalid bytes become U+FFFD, and NaN becomes null. Raises ValueError or RecursionError."""
    try:
        return from_json(data, allow_inf_nan=False)  # unlike orjson, it keeps an integer of over 64 bits exact
    except ValueError:
        text = _LONE_SURROGATE.sub(lambda found: found[0] if found[1] else "\ufffd", data.decode(errors="replace"))
        return _DECODER.decode(text)


def copy_json(value: Any) -> Any:
    """A copy for litellm, which edits what it is given."""
    return orjson.loads(dump_json(value))
