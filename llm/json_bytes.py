"""Fast JSON with orjson, falling back to the standard library for the invalid Unicode that orjson rejects."""

import json
from typing import Any

import orjson


def dump_json(value: Any, *, is_sorted: bool = False) -> bytes:
    """UTF-8 JSON, in which a lone surrogate becomes U+FFFD."""
    try:
        return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | (orjson.OPT_SORT_KEYS if is_sorted else 0))
    except TypeError:
        text = json.dumps(value, ensure_ascii=False, sort_keys=is_sorted, separators=(",", ":"), default=str)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def load_json(data: bytes) -> Any:
    """Parse JSON, replacing lone surrogates and invalid bytes with U+FFFD. Raises ValueError if it is not JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return orjson.loads(dump_json(json.loads(data.decode(errors="replace"))))
