"""How a review workbook looks."""

from collections.abc import Iterable
from math import ceil

from rich.cells import cell_len

_CELL = {"valign": "top", "text_wrap": True, "border": 1, "border_color": "#D0D5DB"}
_TEXT = _CELL | {"quote_prefix": True}  # so that a text which starts with "=" stays text when it is edited
_HEADER = _TEXT | {"bold": True, "font_color": "#FFFFFF", "bg_color": "#33475B", "valign": "vcenter"}
STYLES = {
    "text": _TEXT,
    "header": _HEADER,
    "asking": _HEADER | {"bg_color": "#1F6F54", "align": "center"},
    "score": _CELL | {"bg_color": "#FFF9DB", "align": "center"},
    "unused": _CELL | {"bg_color": "#D9D9D9", "align": "center"},
    "entry": _CELL | {"bg_color": "#FFF9DB"},
    "title": {"bold": True, "font_size": 14},
}
_WIDEST = {
    "response": 80,
    "input": 60,
    "passages": 70,
    "trace": 60,
    "judge_notes": 60,
    "base_response": 60,
    "judge_instruction": 60,
}
_LINE_POINTS = 15
TALLEST = 409  # Excel's limit
_MOST_READ = 5000  # characters, more than the tallest row shows


def column_width(name: str, texts: list[str]) -> int:
    """Wider where many texts would not fit into the tallest row."""
    longest = max(cell_len(line[:150]) for text in texts for line in text[:_MOST_READ].split("\n"))
    widest = _WIDEST.get(name, 40)
    if 4 * sum(row_height([(text, widest)]) == TALLEST for text in texts) > len(texts):
        widest = widest * 5 // 4
    return max(len(name) + 4, min(ceil(1.1 * longest) + 2, widest))


def row_height(cells: Iterable[tuple[str, int]]) -> int:
    """For texts with their columns' widths. LibreOffice does not fit a row to its text when it opens a file."""
    lines = (
        sum(max(1, ceil(1.1 * cell_len(line) / width)) for line in text[:_MOST_READ].split("\n"))
        for text, width in cells
    )
    return min(_LINE_POINTS * max(lines) + 8, TALLEST)
