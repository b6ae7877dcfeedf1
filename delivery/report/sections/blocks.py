"""What a section is made of. A block is plain data, and `page.html` escapes all of it."""

from collections.abc import Sequence
from typing import Any

from ...text_table import numeric_columns

Block = dict[str, Any]
Row = dict[str, Any]


def text(words: str | None, tone: str = "plain") -> list[Block]:
    """A paragraph, if there are words. The tone is plain, lead, quiet, warning, good or bad."""
    return [{"kind": "text", "text": words, "tone": tone}] if words else []


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Block]:
    return [{"kind": "table", "header": header, "rows": rows, "is_numeric": numeric_columns(rows)}] if rows else []


def card(title: str, *contents: list[Block], is_folded: bool = False, is_half: bool = False) -> list[Block]:
    blocks = [block for content in contents for block in content]
    shape = {"kind": "card", "title": title, "blocks": blocks, "is_folded": is_folded, "is_half": is_half}
    return [shape] if blocks else []


def clip(words: str | None, limit: int) -> str | None:
    if words is None or len(words) <= limit:
        return words
    return f"{words[:limit]}… [{len(words) - limit:,} more characters are in the warehouse]"
