"""The names of the columns that give an item's answer away."""

import re
import unicodedata
from functools import lru_cache

_SEPARATORS = re.compile(r"[\W_]")
_ANSWER_KEY = re.compile(
    r"(expected|reference|gold|groundtruth).*|(correct)?(answer|solution|target)s?|answerkeys?|ideal|答案|正解"
)
# These say which tools or passages were expected. They are kept from systems too, but are no reference answer.
_ABOUT_STEPS = re.compile(r"expected(tool)?(calls|tools)|(expected|reference|gold|groundtruth)context(s|ids)?")
_LABEL = re.compile(r"(correct)?labels?")


def _plain(name: str) -> str:
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def is_answer_name(name: str) -> bool:
    """Whether a column says what is expected, in any case or spacing."""
    return bool(_ANSWER_KEY.fullmatch(_plain(name)))


@lru_cache(maxsize=4096)
def is_answer_key_name(name: str) -> bool:
    """Whether it is a reference answer. A column that `columns` displaced, and so renamed, is none."""
    return is_answer_name(name) and not _ABOUT_STEPS.fullmatch(_plain(name)) and not name.endswith("_original")


@lru_cache(maxsize=4096)
def is_label_name(name: str) -> bool:
    """A label is often a person's verdict, which neither a system nor a judge may see."""
    return bool(_LABEL.fullmatch(_plain(name.removesuffix("_original"))))


def is_new_key_name(name: str) -> bool:
    """Whether the first release, whose hashes must still hold, did not know this name of an answer key."""
    return not re.search(r"(?i)^(expected|reference|gold|ground.?truth)|^(correct.?)?(answer|solution|target)s?$", name)
