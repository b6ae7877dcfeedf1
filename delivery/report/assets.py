"""The front end's files: its templates, and the frame that inlines its styles and scripts."""

import base64
import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import orjson
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from ... import wording
from ...schemas.base import hash_text
from ...schemas.changes import format_side
from ...schemas.error_text import summarise_error
from ...schemas.messages import load_conversation
from .. import conversations
from ..cases import last_question
from . import axes
from .reading.differences import cut_notice
from .reading.texts import Texts

_FOLDER = Path(__file__).with_name("web")


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """In a temporary folder that only this user can write to. Compiling takes longer than a small report does."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_FOLDER)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    with suppress(OSError, RuntimeError):  # there is no such folder, so they are compiled each time
        environment.bytecode_cache = _CompiledTemplates()
    environment.filters |= {"with_code": _with_code, "script_json": _script_json}
    environment.globals |= {"wording": wording, "axes": axes, "conversations": conversations}
    tools = Texts, cut_notice, format_side, last_question, load_conversation, summarise_error
    environment.globals |= {tool.__name__: tool for tool in tools}
    return environment


def render(template: str, **values: Any) -> Markup:
    """Half of a surrogate pair, which JSON can spell and UTF-8 cannot, becomes a question mark."""
    html = templates().get_template(template).render(values)
    return Markup(html if html.isascii() else html.encode(errors="replace").decode())


def render_frame(title: str, body: Markup, *, script: str = "", style: str = "", is_served: bool = True) -> bytes:
    """A whole page, whose policy allows only its own script. `script` and `style` follow the report's own."""
    script = f'"use strict";\n{_read_all("*.js")}\n{script}'
    page = render(
        "frame.html",
        title=title,
        body=wording.printable(body),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_read_all("*.css") + style,
        is_served=is_served,
    )
    return page.encode()


def hash_front_end() -> str:
    return hash_text(*map(_read_all, ("*.html", "*.js", "*.css")))


@cache
def _read_all(pattern: str) -> str:
    """The matching files as one text, in the order of their names."""
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob(pattern)))


def _script_json(value: object) -> Markup:
    """JSON that cannot end the script element around it."""
    return Markup(orjson.dumps(value).decode().replace("<", "\\u003c"))


def _with_code(words: str) -> Markup:
    """Our messages put names and commands between backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(words))))
