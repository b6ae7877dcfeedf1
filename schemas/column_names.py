"""The exact names of the columns that hold an item's answer or a part of its question. See docs/evaluate/data.md."""

import re
import unicodedata
from functools import lru_cache

_SEPARATORS = re.compile(r"[\W_]")
_SPACING = re.compile(r"[\s_\-\u2010-\u2015\u2212\u00ad\u200b-\u200f\u2060\ufeff]")


@lru_cache(maxsize=4096)
def normalise_name(name: str) -> str:
    """A header without its case, character width, spaces, hyphens and underscores. Other punctuation stays."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A name without its case, character width, spaces and punctuation."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold())


def _names(text: str) -> frozenset[str]:
    return frozenset(map(plain_name, text.split()))


REFERENCE = re.compile(r"(?i)references?([\s_-]*\d+)?")
PROMPTFOO_ASSERTION = re.compile(r"__expected\d*")
# An answer key under one of these names says how it points to an option.
OPTION_KEYS = {
    "label": "answer_as_label",
    "text": "answer_as_text",
    "from 0": "answer_from_0",
    "from 1": "answer_from_1",
}
_ANSWER_KEYS = _names(
    """answer answers answer_key correct_answer correct_answers reference_answer solution solutions target targets ideal
    expected expected_answer expected_output expected_response ground_truth ground_truths gold gold_answer gold_label
    答案 正解"""
) | _names(" ".join(OPTION_KEYS.values()))
_EXPECTED_STEPS = _names(
    """expected_calls expected_tool_calls expected_tools expected_state reference_tool_calls reference_contexts
    reference_context_ids"""
)
_LABELS = _names("label labels correct_label")
_OPTION_POINTER = re.compile(r"(answer|correct|correctanswer|gold|label)(option|choice)?(index|idx|letter|text)")
OPTION_LISTS = _names("choices options answer_choices answer_options 選択肢 选项")
SYSTEM_PROMPTS = _names("system_prompt system_message system_instruction")
QUESTION_COLUMNS = _names("instruction tools contexts turns") | OPTION_LISTS | SYSTEM_PROMPTS


@lru_cache(maxsize=4096)
def is_answer_key_name(name: str) -> bool:
    """Whether it is a reference answer. A column that `columns` displaced, and so renamed, is none."""
    return plain_name(name) in _ANSWER_KEYS or bool(REFERENCE.fullmatch(name))


def is_answer_name(name: str) -> bool:
    """Whether a column says what is expected: an answer, tool calls or passages."""
    own_name = name.removesuffix("_original")
    is_assertion = bool(PROMPTFOO_ASSERTION.fullmatch(own_name))
    return is_answer_key_name(own_name) or is_assertion or plain_name(own_name) in _EXPECTED_STEPS


def is_label_name(name: str) -> bool:
    """A label is often a person's verdict, which neither a system nor a judge may see."""
    return plain_name(name.removesuffix("_original")) in _LABELS


def is_option_pointer_name(name: str) -> bool:
    """Whether it gives the right option in another form than the key, as `answer_index` does beside `answer`."""
    return bool(_OPTION_POINTER.fullmatch(plain_name(name)))
