"""JSON as indented code, or as fields where it holds prose."""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from markupsafe import escape

from .code import highlight

_MOST_DEPTH = 12
_PROSE_WIDTH = 40
_BACKSLASH = re.compile(r'(\\["\\/]|\\n(?!eq|abla)|\\u[0-9A-Fa-f]{4}|\\[bfrt](?![a-z]))|\\')


class _Literal(str):
    """A JSON number as it was written: 1.10 is not shown as 1.1."""


class _Pairs(list[tuple[str, Any]]):
    """A JSON object, with any repeated keys."""


_load = partial(json.loads, object_pairs_hook=_Pairs, parse_int=_Literal, parse_float=_Literal)


def render_json(source: str, render_prose: Callable[[str], str | None]) -> str | None:
    """Data is indented. JSON that holds prose is laid out as fields, so that the prose can be rendered."""
    for is_valid in (True, False):
        # Models often leave a line break or LaTeX's backslashes unescaped.
        text = source if is_valid else _BACKSLASH.sub(lambda found: found[1] or "\\\\", source)
        try:
            value = _load(text, strict=is_valid)
            indented = _indented(value)
        except (ValueError, RecursionError):
            continue
        if _has_prose(value) and isinstance(value, list):
            return f'<div class="json{"" if is_valid else " invalid"}">{_fields(value, render_prose)}</div>'
        return highlight(indented, "json") if is_valid and isinstance(value, list) and value else None
    return None


@lru_cache(maxsize=256)  # an item's trials repeat its calls and results, and items share their tools
def render_values(source: str) -> str | None:
    """JSON as names and values, each exactly as it is. None for any other text."""
    try:
        value = _load(source)
        _indented(value)  # refuses what is nested too deeply
    except (ValueError, RecursionError):
        return None
    return f'<div class="values">{_fields(value, lambda _: None)}</div>'


def _indented(value: Any, depth: int = 0) -> str:
    if depth > _MOST_DEPTH:
        raise ValueError("nested too deeply to lay out")
    if not isinstance(value, list):
        return value if isinstance(value, _Literal) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, _Pairs):
        brackets = "{{{}}}"
        lines = [f"{_indented(key)}: {_indented(part, depth + 1)}" for key, part in value]
    else:
        brackets = "[{}]"
        lines = [_indented(part, depth + 1) for part in value]
    line = ", ".join(lines)
    if not lines or (brackets == "[{}]" and len(line) < 60 and "\n" not in line):
        return brackets.format(line)
    indent = "\n" + "  " * depth
    return brackets.format(",".join(f"{indent}  {line}" for line in lines) + indent)


def _width(text: str) -> int:
    """Roughly, in Latin letters: a Chinese character counts as two."""
    return (len(text) + len(text.encode(errors="replace"))) // 2


def _has_prose(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_prose, value))
    return isinstance(value, str) and (_width(value) > _PROSE_WIDTH or "\n" in value or "\\(" in value)


def _fields(value: Any, render_prose: Callable[[str], str | None]) -> str:
    if isinstance(value, _Pairs) and value:
        pieces = []
        for key, part in value:
            html = _fields(part, render_prose)
            is_short = html.startswith(("<code>", '<p class="plain">')) and not _has_prose(part)
            opening = '<div class="short">' if is_short else "<div>"
            pieces.append(f"{opening}<dt>{escape(key)}</dt><dd>{html}</dd></div>")
        return f"<dl>{''.join(pieces)}</dl>"
    if isinstance(value, list) and value:
        return '<ul class="array">' + "".join(f"<li>{_fields(part, render_prose)}</li>" for part in value) + "</ul>"
    if type(value) is str and value:
        return render_prose(value) or f'<p class="plain">{escape(value)}</p>'
    return f"<code>{escape(_indented(value))}</code>"
