"""Read the JSON that a model was asked for, or say why it cannot be read."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from ..schemas.base import to_json
from ..schemas.column_names import plain_name
from .failed_replies import find_bad_ending
from .finish_reasons import read_finish_reason
from .loose_json import Bare, Found, Repeated, Unclosed, find_json
from .reasoning import split_reasoning

CUT_OFF = "The reply was cut off at the token limit. Raise max_tokens in the model's params."
_FENCE_ONLY = re.compile(r"[\s\ufeff`]*+(?:json)?\s*+", re.IGNORECASE)


class Unreadable(Exception):
    """A reply that is unreadable or ambiguous. `kind` is the failure's name in the warehouse."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


def is_cut_off(finish_reason: str | None) -> bool:
    return read_finish_reason(finish_reason) == "length"


def read_json(content: str | None, finish_reason: str | None) -> tuple[str, list[Found]]:
    """A reply's answer, without its reasoning, and the JSON values in it. Raises Unreadable if there are none."""
    failure = find_bad_ending(finish_reason, has_answer=True)
    if failure:
        raise Unreadable(*failure)
    answer = split_reasoning(content)[0] or ""
    found = find_json(answer)
    if is_cut_off(finish_reason):
        # JSON amid cut-off prose may be a draft that the model had yet to revise.
        if not found or not (is_blank(answer[: found[0].start]) and is_blank(answer[found[0].end :])):
            raise Unreadable("truncated", CUT_OFF)
    elif not found:
        if answer.strip():
            raise Unreadable("unreadable", "The reply holds no JSON object.")
        raise Unreadable("empty", "The reply holds no answer.")
    return answer, found


def is_blank(text: str) -> bool:
    """Whether a text is no more than white space and the edge of a code fence."""
    return _FENCE_ONLY.fullmatch(text) is not None


def read_fields(content: str | None, finish_reason: str | None, fields: Sequence[str]) -> dict[str, str]:
    """The fields of a generated item as text, from the last object that has any of them.

    Raises Unreadable if the reply was cut off, or a field is missing, empty or given twice with different values.
    """
    if is_cut_off(finish_reason):
        raise Unreadable("truncated", CUT_OFF)
    values = pick_fields(read_json(content, finish_reason)[1], fields)
    return {field: _field_as_text(field, values.get(field)) for field in fields}


def pick_fields(found: list[Found], fields: Collection[str]) -> dict[str, Any]:
    """Those that the last object with any of them has. Raises Unreadable if it breaks off."""
    for value, _, _ in reversed(found):
        while value and isinstance(value, dict | list):
            if isinstance(value, Unclosed):
                raise Unreadable("unreadable", "The reply's JSON breaks off before its end.")
            if isinstance(value, dict) and (picked := match_keys(value, fields)):
                return picked
            if isinstance(value, dict) and len(value) > 1:
                break
            value = value[0] if isinstance(value, list) else next(iter(value.values()))  # a wrapper around the item
    return {}


def match_keys(members: dict[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """The members that are these fields, whatever the case and punctuation of their names."""
    by_plain_name = {plain_name(key): value for key, value in members.items() if key not in fields}
    return {
        field: members[field] if field in members else by_plain_name[plain_name(field)]
        for field in fields
        if field in members or plain_name(field) in by_plain_name
    }


def _field_as_text(field: str, value: Any) -> str:
    value = _to_plain_json(field, value)
    if value is None or value in ([], {}) or (isinstance(value, str) and not value.strip()):
        raise Unreadable("missing", f'The field "{field}" is missing or empty.')
    return value.strip() if isinstance(value, str) else to_json(value)


def _to_plain_json(field: str, value: Any) -> Any:
    """A value as plain JSON, if no part of it is in doubt."""
    if isinstance(value, Bare):
        raise Unreadable("unreadable", f'The field "{field}" holds text without quotation marks.')
    if isinstance(value, Repeated):
        if any(other != value[0] for other in value):
            raise Unreadable("conflicting", f'The field "{field}" is given twice, with different values.')
        return _to_plain_json(field, value[0])
    if isinstance(value, dict):
        return {key: _to_plain_json(field, member) for key, member in value.items()}
    return [_to_plain_json(field, element) for element in value] if isinstance(value, list) else value
