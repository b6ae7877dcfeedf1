"""When two texts are the same to a reader, and when one holds another."""

import re
import unicodedata
from typing import Any

_RAISED = re.compile(r"[²³¹⁰⁴-⁻](?<=\d.)")  # a pattern that opens with its rare character is found far sooner
_LOWERED = re.compile(r"[₀-₉](?<=\d.)")
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*`])(\*{1,3}|`)([^\s*`](?:[^*`\n]*[^\s*`])?)\1(?![A-Za-z0-9*`])")
_UNDERLINED = re.compile(r"(_{1,2})([^_]+)\1\.?")
_OTHER_SINGLE_QUOTE = re.compile("[‘‚‹›]")
_OTHER_DOUBLE_QUOTE = re.compile("[“”„«»「」『』]")
_DOUBLE_QUOTE = re.compile(r'"(?<!\d")')  # after a digit it may be inches
_QUOTED = re.compile(r"""['"] ?(.+?) ?['"]""", re.DOTALL)
# Scripts whose words have no spaces between them: Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_NUMBER_GOES_BACK = re.compile(
    r"(?:[\dA-Za-z^√]|\d[./:万億]|(?<![\d,])\d++,|(?<![\w.)])\.|(?<![A-Za-z\d)%-])[-–][$€£¥]?|(?:\bis|=) - )$"
)
_NUMBER_GOES_ON = re.compile(r"[\d^万億亿]|\.0*[1-9]|[/:]\d|[, ]\d{3}(?!\d)|,\d++(?!,\d)|e[-+]?\d")
_LONG_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,}")
_WORD_GOES_BACK = re.compile(r"(?i)(?:\bnon-|[^\W_]_)$")
_WORD_GOES_ON = re.compile(r"(?i)['’]t\b|_[^\W_]|(?:\+\+|#)(?!\w)")


def fold(text: str) -> str:
    """Without differences of case and character width. 7² stays apart from 72."""
    if text.isascii():
        return text.lower().strip()
    text = _LOWERED.sub(r"_\g<0>", _RAISED.sub(r"^\g<0>", text))
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("−", "-").strip()


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(r"\2", text) if "*" in text or "`" in text else text


def comparable(text: str) -> str:
    """Folded, and without emphasis, the quotes around it, the style of those within it, and a closing full stop."""
    text = without_emphasis(fold(text))
    if text[:1] == "_" and (underlined := _UNDERLINED.fullmatch(text)):
        text = underlined[2]
    if not text.isascii():
        text = _OTHER_DOUBLE_QUOTE.sub('"', _OTHER_SINGLE_QUOTE.sub("'", text))
    text = _without_stop(text)
    if text[:1] in "'\"" and (quoted := _QUOTED.fullmatch(text)) and text[0] not in quoted[1]:
        text = _without_stop(quoted[1])
    return _DOUBLE_QUOTE.sub("'", text) if '"' in text else text


def _without_stop(text: str) -> str:
    return text[:-1].rstrip() if len(text) > 1 and text[-1] in ".。।" and text[-2] != "." else text


def is_same_json(value: Any, other: Any) -> bool:
    """The order of an object's keys does not count, and 1 is 1.0. But true is not 1, as it is in Python."""
    if isinstance(value, dict) and isinstance(other, dict):
        return value.keys() == other.keys() and all(is_same_json(part, other[key]) for key, part in value.items())
    if isinstance(value, list) and isinstance(other, list):
        return len(value) == len(other) and all(map(is_same_json, value, other))
    return value == other and isinstance(value, bool) == isinstance(other, bool)


def holds_whole(text: str, part: str) -> bool:
    """Whether the part is there as whole words and numbers: "valid" is not in "invalid", nor 5 in -5, 15 or 5.2."""
    start = text.find(part) if part else -1
    while start >= 0:
        if not _goes_back(text, start, part) and not _goes_on(text, start + len(part), part):
            return True
        start = text.find(part, start + 1)
    may_be_grouped = part.isdecimal() and 3 < len(part) < 20 and part[0] != "0"
    return may_be_grouped and holds_whole(text, f"{int(part):,}")


def is_in_key(text: str, part: str) -> bool:
    """Whether the part is inside a long run of letters and digits, which is a key or an id and no word."""
    if part not in text:
        return False
    return any(part in token and re.search(r"\d", token) and not token.isdigit() for token in _LONG_TOKEN.findall(text))


def _goes_back(text: str, start: int, part: str) -> bool:
    before = text[max(start - 8, 0) : start]
    if not before:
        return False
    if part[0] in "$€£¥" and part[1:2].isdigit():
        return before[-1] == "-" and not before[-2:-1].isdigit()
    if part[0].isdigit():
        is_last_group = re.match(r"\d{3}(?!\d)", part) and re.search(r"(?<![\d.])\d{1,3}[ ,]$", before)
        return bool(is_last_group or _NUMBER_GOES_BACK.search(before))
    if part[0] in "-." and part[1:2].isdigit():
        return before[-1].isdigit()
    is_joined = _is_in_word(before[-1]) or (before[-1] in "-_" and bool(_WORD_GOES_BACK.search(before)))
    return is_joined and _is_in_word(part[0])


def _goes_on(text: str, end: int, part: str) -> bool:
    after = text[end : end + 24]
    if not after:
        return False
    if part[-1].isdigit():
        return bool(_NUMBER_GOES_ON.match(after))
    if "가" <= after[0] <= "힣":
        return False  # Korean writes a particle onto the word
    return _is_in_word(part[-1]) and (_is_in_word(after[0]) or bool(_WORD_GOES_ON.match(after)))


def _is_in_word(character: str) -> bool:
    if character.isascii():
        return character.isalnum()
    return unicodedata.category(character)[0] in "LMN" and not _UNSPACED.match(character)
