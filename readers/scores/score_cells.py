"""One cell of a file as a score on a scale."""

import unicodedata
from typing import Any

from ...parsing.values import as_number
from ...schemas.base import Scale, to_json

PASS_FAIL_FORMS = "pass or fail, yes or no, true or false, 1 or 0, ○ or ×"
# A spreadsheet saves TRUE in its own language, and a Japanese keyboard offers several circles and crosses.
# A tick and the letter x are left out: each means yes in some countries and no in others.
_WORDS: dict[Any, float] = dict.fromkeys("pass yes true wahr vrai verdadero verdadeiro vero ○ ◯ 〇 ⭕ ⚪".split(), 1.0)  # noqa: SIM905
_WORDS |= dict.fromkeys("fail no false falsch faux falso × ✕ ✖ ✗ ✘ ☓ ❌".split(), 0.0)  # noqa: SIM905


class OffScale(ValueError):
    """A number that the scale does not have."""


def read_score(value: Any, scale: Scale, takes_words: bool = False) -> float:
    """The score in a cell that is not empty. Raises ValueError with the cause.

    With `takes_words`, pass and fail are read on a scale of 0 to 1 that also has the values in between.
    """
    if (scale.is_pass_fail or takes_words) and is_pass_or_fail(value):
        return _WORDS[_as_word(value)]
    if not scale.is_pass_fail:
        score = as_number(value) or 0.0
        if not scale.holds(score):
            raise OffScale(f"{score:g} is off the scale of {scale}")
        return score
    try:
        score = as_number(value)
    except ValueError:
        raise ValueError(f"{to_json(value):.60} is neither pass nor fail") from None
    if score not in (0, 1):
        raise OffScale(f"{score:g} is neither pass nor fail")
    return float(score == 1)


def convert_score(score: float, given_on: Scale, wanted: Scale) -> float:
    """The score that lies as far along another scale. Raises ValueError if one of the two has only its ends."""
    if given_on.ends == wanted.ends:
        return score
    if given_on.is_pass_fail or wanted.is_pass_fail:
        raise ValueError(f"it was scored on a scale of {given_on}, which cannot be converted to {wanted}")
    share = (score - given_on.min) / given_on.span
    return wanted.min + share * wanted.span


def scales_setting(scales: dict[str, Scale]) -> str:
    """The YAML that says which scales a file uses."""
    entries = (f"{rubric}: {scale.as_yaml()}" for rubric, scale in scales.items())
    return f"scales: {{{', '.join(entries)}}}"


def is_pass_or_fail(value: Any) -> bool:
    """Whether a cell says so in a word or a mark."""
    return _as_word(value) in _WORDS


def _as_word(value: Any) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().rstrip("\ufe0e\ufe0f").lower()
