"""One of the gate's regressions or gains, which opens at what changed."""

from typing import Any

from markupsafe import Markup

from ....schemas.comparison import ChangedResponse
from ..assets import templates
from .markup import encodable
from .texts import Texts, last_question

_MOST_CHARACTERS, _PREVIEW_CHARACTERS = 8000, 200


def render_example(one: ChangedResponse, scores: str, language: str, *, is_open: bool) -> Markup:
    texts = Texts(language, _MOST_CHARACTERS)
    preview = last_question(one.input)[:_PREVIEW_CHARACTERS]
    module: Any = templates().get_template("item.html").module
    return encodable(module.example(one, scores, preview, texts, is_open))
