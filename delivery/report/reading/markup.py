"""A text as HTML that can neither run nor load anything: Markdown, LaTeX, code and JSON."""

import json
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape

from .code import highlight
from .formulas import FORMULA, is_formula, render_formula

MOST_RENDERED = 50_000  # characters; a longer text is shown as its source
_MOST_MARKS, _MOST_DEPTH, _PROSE_CHARACTERS = 6000, 12, 80
_MARKUP = re.compile(r"[*`$\\]|~~|(?<!\w)_\w|^[ \t]*(?:#{1,6} |[-+>] |\d{1,9}[.)] |~~~|[-|:][-|: ]{2,}$)", re.MULTILINE)
_MARK = re.compile(r"[*_`$\\|>~&]|\n")
_PYTHON = re.compile(
    r"\s*(?:(?:async )?def \w+\(|class \w+(?:\(.*\))?:\n|import [\w.]+(?: as \w+)?\n|from [\w.]+ import )"
)
_CODE_OR_FORMULA = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^[ \t]*+(?P=fence)|\Z)|(?P<ticks>`++)[^`\n]++(?P=ticks)"
    rf"|{FORMULA}|\\[\\$]",
    re.MULTILINE | re.DOTALL,
)
# While Markdown is read, a formula's number between two noncharacters stands for it.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_PLACE = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_WIDE = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef“”]")


def render_text(source: str, language: str = "") -> Markup:
    """An element that holds the rendered text and its source, or just the text if it has no markup."""
    return with_source(rendered(source), source, language)


def with_source(html: str | None, source: str, language: str) -> Markup:
    lang = f' lang="{escape(language)}"' if language else ""
    if html is None:
        return Markup(f'<div class="writing plain"{lang}>{escape(source)}</div>')
    return Markup(
        f'<div class="writing"{lang}><div class="rendered">{html}</div><div class="source">{escape(source)}</div></div>'
    )


def rendered(source: str) -> str | None:
    """None for a text that is best shown as it is."""
    if len(source) > MOST_RENDERED or _OPEN in source:
        return None
    if source.lstrip()[:1] in ("{", "[") and (html := _json(source)):
        return html
    if _PYTHON.match(source) and "```" not in source:
        return highlight(source, "python")
    return _markdown(source)


def _markdown(source: str) -> str | None:
    if not _MARKUP.search(source) or _OPEN in source or len(_MARK.findall(source)) > _MOST_MARKS:
        return None
    formulas: list[re.Match[str]] = []
    html = _parser().render(_without_formulas(source, formulas), {"formulas": formulas})
    return None if html.count("<") == 2 * html.count("<p>") + html.count("<br>") else html


def _without_formulas(source: str, formulas: list[re.Match[str]]) -> str:
    """Formulas are taken out first, since Markdown would read their `_`, `|` and leading `-` as its own."""
    pieces, done, at = [], 0, 0
    while found := _CODE_OR_FORMULA.search(source, at):
        at = found.end()
        if found.lastgroup in (None, "fence", "ticks"):
            continue
        if not is_formula(found):
            at = found.start() + 1
            continue
        pieces += [source[done : found.start()], f"{_OPEN}{len(formulas)}{_CLOSE}"]
        formulas.append(found)
        done = at
    return "".join([*pieces, source[done:]])


@cache
def _parser() -> MarkdownIt:
    """Only the rules named here are on, so raw HTML, links and images stay text."""
    parser = MarkdownIt("zero", {"breaks": True, "maxNesting": 40})
    parser.enable(["blockquote", "code", "fence", "heading", "hr", "list", "table"])
    parser.enable(["backticks", "emphasis", "escape", "newline", "strikethrough"])
    parser.inline.ruler.at("emphasis", _emphasis)
    for name in ("text", "code_inline", "code_block", "fence"):
        parser.add_render_rule(name, _render_token)
    for name in ("heading_open", "heading_close"):
        parser.add_render_rule(name, _render_heading)
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark's rule, except that `2*3*4` keeps its stars and `**答案：**是` is bold."""
    start, n_before = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for delimiter in state.delimiters[n_before:]:
        if re.fullmatch(r"[A-Za-z0-9)][A-Za-z0-9(]", before + after):
            delimiter.open = delimiter.close = False
        elif state.src[start : state.pos] == "**" and _WIDE.search(before + after):
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _render_token(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    token, formulas = tokens[at], env["formulas"]
    if token.type == "text":
        return _PLACE.sub(lambda place: render_formula(formulas[int(place[1])]), str(escape(token.content)))
    code = _PLACE.sub(lambda place: formulas[int(place[1])][0], token.content)
    if token.type == "code_inline":
        return f"<code>{escape(code)}</code>"
    language = next(iter(token.info.lower().split()), "")
    return (language in ("json", "") and _json(code)) or highlight(code, language)


def _render_heading(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """A text's headings stay out of the page's outline."""
    return f'<div class="heading {tokens[at].tag}">' if tokens[at].nesting > 0 else "</div>"


class _Literal(str):
    """A JSON number as it was written: 1.10 is not shown as 1.1."""


class _Pairs(list[tuple[str, Any]]):
    """A JSON object, with any repeated keys."""


@lru_cache(maxsize=64)
def _json(source: str) -> str | None:
    """Data is indented. JSON that holds prose is laid out as fields, so that the prose can be rendered."""
    try:
        value = json.loads(source, strict=False, object_pairs_hook=_Pairs, parse_int=_Literal, parse_float=_Literal)
        if not isinstance(value, list) or not value:
            return None
        text = _indented(value, 0)
    except (ValueError, RecursionError):
        return None
    return f'<div class="json">{_fields(value)}</div>' if _has_prose(value) else highlight(text, "json")


def _indented(value: Any, depth: int) -> str:
    if depth > _MOST_DEPTH:
        raise ValueError("nested too deeply to lay out")
    if not isinstance(value, list):
        return value if isinstance(value, _Literal) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, _Pairs):
        marks, lines = "{}", [f"{_indented(key, 0)}: {_indented(one, depth + 1)}" for key, one in value]
    else:
        marks, lines = "[]", [_indented(one, depth + 1) for one in value]
    if not lines or (marks == "[]" and len(line := ", ".join(lines)) < 60 and "\n" not in line):
        return marks[0] + ", ".join(lines) + marks[1]
    indent = "\n" + "  " * depth
    return f"{marks[0]}{indent}  {f',{indent}  '.join(lines)}{indent}{marks[1]}"


def _has_prose(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_prose, value))
    if not isinstance(value, str):
        return False
    return len(value) + len(_WIDE.findall(value)) > _PROSE_CHARACTERS or "\n" in value or "\\(" in value


def _fields(value: Any) -> str:
    if isinstance(value, _Pairs) and value:
        return "<dl>" + "".join(f"<dt>{escape(key)}</dt><dd>{_fields(one)}</dd>" for key, one in value) + "</dl>"
    if isinstance(value, list) and value:
        return '<ul class="array">' + "".join(f"<li>{_fields(one)}</li>" for one in value) + "</ul>"
    if type(value) is str and value:
        return _markdown(value) or f'<p class="plain">{escape(value)}</p>'
    return f"<code>{escape(_indented(value, 0))}</code>"
