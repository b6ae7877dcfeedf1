"""Counting the requests that are sent again after an error, under the name of whoever was asked."""

from collections import Counter
from contextvars import ContextVar

# A call runs in a task of its own, which inherits this from the request that started it.
_counting: ContextVar[tuple[Counter[str], str] | None] = ContextVar("counting", default=None)


def count_retries(counts: Counter[str], name: str) -> None:
    """Those of the call that this task makes next."""
    _counting.set((counts, name))


def note_retry() -> None:
    counting = _counting.get()
    if counting:
        counts, name = counting
        counts[name] += 1
