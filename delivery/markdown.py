"""Blocks as Markdown, in which users' and models' text stays text."""

import html
import re
from collections.abc import Iterable
from os.path import commonprefix

from ..schemas.readable_calls import readable_response
from ..wording import excerpt, printable
from .blocks import Block, Bullets, ChangedCase, Section, Sentence, Table

_MARKUP = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])")
_SHOWN_CHARACTERS = 500
_LEAD_IN = 100


def to_markdown(block: Block, level: int = 2) -> str:
    match block:
        case Sentence(text):
            return escape_with_causes(text)
        case Bullets(lines):
            return _list(lines)
        case Table():
            lines = [block.header, ["---"] * len(block.header), *block.rows]
            return "\n".join(f"| {' | '.join(map(escape, line))} |" for line in lines)
        case ChangedCase():
            return to_markdown(_quote_case(block))
        case Section():
            heading = block.title and f"{'#' * level} {escape(block.title)}"
            return "\n\n".join(filter(None, [heading, *(to_markdown(part, level + 1) for part in block.blocks)]))
    return ""


def escape(text: str) -> str:
    """One line that makes no markup, link or mention. A zero-width space breaks the last two."""
    line = html.escape(_MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split()))), quote=False)
    return re.sub(r"(?i)@|#|:(?=//)|(?<=www)\.", "\\g<0>\u200b", line)


def escape_with_causes(text: str) -> str:
    """The first line, and each later one as a bullet."""
    first, *causes = text.split("\n")
    return f"{escape(first)}\n\n{_list(filter(str.strip, causes))}".strip()


def _list(lines: Iterable[str]) -> str:
    return "\n".join("- " + _LIST_MARKER.sub(r"\1\\\2", escape(line)) for line in lines)


def _quote_case(case: ChangedCase) -> Table:
    example = case.example
    responses = [readable_response(example.base_response), readable_response(example.new_response)]
    rows = [["Input", _quote(example.input)], *_quote_sides("", responses)]
    for part, texts in example.other_changes.items():
        rows += _quote_sides(f" {part.lower()}", texts)
    if example.reason:
        rows.append([f"Reason, on {example.rubric}", _quote(example.reason)])
    return Table([_quote(example.item_id), f"{example.system}: {case.scores}"], rows)


def _quote_sides(part: str, texts: list[str]) -> list[list[str]]:
    """Long texts are shown from just before their first difference."""
    n_same = len(commonprefix(texts))  # noqa: RUF071 (these are texts, not paths)
    start = max(0, n_same - _LEAD_IN) if max(map(len, texts)) > _SHOWN_CHARACTERS else 0
    return [[side + part, _quote(text, start)] for side, text in zip(("Base", "New"), texts, strict=True)]


def _quote(text: str, start: int = 0) -> str:
    return ("…" if start else "") + excerpt(text[start:], _SHOWN_CHARACTERS) or "(empty)"
