"""Users' regular expressions, which run under a time limit."""

from functools import lru_cache

import regex

from ...schemas.base import KeyProblem

TIMEOUT_S = 1.0


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Raises KeyProblem."""
    if "\b" in pattern:
        raise KeyProblem(("pattern",), "in double quotes, YAML reads \\b as a backspace. Use single quotes.")
    try:
        return regex.compile(pattern)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise KeyProblem(("pattern",), f"is not a valid regular expression: {error}.") from None


def search(pattern: str, text: str) -> regex.Match[str] | None:
    """Raises TimeoutError. It keeps the GIL, since to win that back takes far longer than a usual search."""
    return compile_pattern(pattern).search(text, concurrent=False, timeout=TIMEOUT_S)
