"""The front end's files: its templates, and its styles and scripts as the page inlines them."""

import re
from functools import cache
from pathlib import Path

import jinja2
import orjson
from markupsafe import Markup, escape

_FOLDER = Path(__file__).with_name("web")


def script_json(value: object) -> bytes:
    """JSON that cannot end the script element around it."""
    return orjson.dumps(value).replace(b"<", b"\\u003c")


@cache
def read_all(pattern: str) -> str:
    """The matching files as one text, in the order of their names."""
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob(pattern)))


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_FOLDER)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"with_code": _with_code, "script_json": lambda value: Markup(script_json(value).decode())}
    return environment


def _with_code(words: str) -> Markup:
    """Our messages put names and commands between backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(words))))
