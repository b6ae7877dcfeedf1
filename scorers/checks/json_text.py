"""Reading a response that must be JSON."""

import json
import re
from typing import Any

_FENCED = re.compile(r"```(?i:json)?(.*)```", re.DOTALL)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def read_strict_json(text: str) -> Any:
    """The value of a text that is JSON from end to end, or is one code fence of it. Raises ValueError."""
    text = text.strip().removeprefix("\ufeff")
    try:
        return _DECODER.decode(fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
