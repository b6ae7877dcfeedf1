"""Numbers and lists as people read them."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount == 0 or amount >= 0.1 else f"${amount:.4f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def figure(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    return "-" if value is None else f"{value:{'+' if signed else ''}.{digits}f}"


def interval(low: float | None, high: float | None, digits: int = 2, *, signed: bool = False) -> str:
    if low is None or high is None:
        return "-"
    return f"{figure(low, digits, signed=signed)} to {figure(high, digits, signed=signed)}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def scored_count(row: Mapping[str, Any]) -> str:
    """How many of a mean's responses have a score, as in "58 of 60"."""
    return f"{row['n_scored']:,} of {row['n_total']:,}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def wrap(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        text, 110, initial_indent=bullet, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
