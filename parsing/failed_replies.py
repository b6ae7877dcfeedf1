"""Replies that are no answer. One rule serves every provider and every kind of system."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..schemas.base import to_json
from ..schemas.messages import Chat
from ..schemas.records import Answer
from .finish_reasons import MALFORMED_CALL, is_known, read_finish_reason
from .values import as_json, as_text, is_empty

_NO_ERROR = {"", "false", "0", "none", "null", "nan", "no", "n/a", "-", "{}", "[]"}
_LONGEST_DETAIL = 4000


class Failure(NamedTuple):
    kind: str
    detail: str


def fail_if_no_answer(answer: Answer, references: Sequence[str] = ()) -> Answer:
    """The same answer, or its failure, which keeps what it cost."""
    failure = None if answer.failure else find_failure(answer.text, answer.tool_calls, answer.finish_reason, references)
    if failure is None:
        return answer
    return replace(answer, text=None, tool_calls=None, failure=failure.kind, detail=failure.detail)


def find_failure(
    text: str | None, tool_calls: str | None, finish_reason: str | None, references: Sequence[str] = ()
) -> Failure | None:
    """Why a reply is no answer, if it is none. An error object is an answer where the item's key is one too."""
    text = (text or "").strip()
    reason = read_finish_reason(finish_reason)
    failure = find_bad_ending(finish_reason, bool(text or tool_calls))
    if failure:
        return failure
    if reason == "refusal":
        return Failure("refused", f"The provider marked the reply as a refusal. {text[:_LONGEST_DETAIL]}".strip())
    if tool_calls:
        return _find_broken_call(tool_calls)
    if not text:
        return Failure("empty", "The reply has no text and no tool call.")
    error = _read_error_object(text)
    if error and not any("error" in _as_object(key) for key in references):
        return Failure("system_error", error)
    return None


def find_bad_ending(finish_reason: Any, has_answer: bool) -> Failure | None:
    """The failure that a provider's reason for stopping stands for."""
    reason = read_finish_reason(finish_reason)
    if reason == "content_filter":
        return Failure("filtered", "The provider's content filter stopped the reply.")
    if reason == "length" and not has_answer:
        return Failure("truncated", "The token limit came before any answer. Raise params.max_tokens.")
    if reason == MALFORMED_CALL and not has_answer:
        return Failure(MALFORMED_CALL, "The model wrote a tool call that its provider could not read.")
    if reason == "error":
        return Failure("provider_error", f"The provider aborted the reply (finish_reason: {finish_reason}).")
    if not is_known(reason):
        return Failure("provider_error", f'The reply may be unfinished: its finish_reason is "{reason}", not "stop".')
    return None


def is_refusal(message: Chat) -> bool:
    """Whether an assistant's message is marked as a refusal, in a field or by the type of a part."""
    content = message.get("content")
    extras = message.get("provider_specific_fields")
    places = [message, extras, *(content if isinstance(content, list) else ())]
    return any(isinstance(place, dict) and place.get("refusal") for place in places)


def error_text(value: Any) -> str:
    """An error's message, or "" for what logs write where there is none."""
    error = as_json(value)
    while isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    if not isinstance(error, dict):
        text = (as_text(value) or "").strip()
        return "" if text.lower() in _NO_ERROR else text[-_LONGEST_DETAIL:]
    if isinstance(error.get("message"), str):
        code = error.get("code") or error.get("type")
        return (f"{error['message']} ({code})" if code else error["message"])[-_LONGEST_DETAIL:]
    return to_json(error)[-_LONGEST_DETAIL:] if any(error.values()) else ""


def _find_broken_call(tool_calls: str) -> Failure | None:
    """Some providers report broken JSON in a call's arguments, and others pass it on. Plain text is not broken."""
    for call in json.loads(tool_calls):
        if isinstance(call["arguments"], str) and call["arguments"].lstrip().startswith("{"):
            arguments = call["arguments"][:_LONGEST_DETAIL]
            return Failure(MALFORMED_CALL, f"The arguments of the call to {call['name']} are not JSON: {arguments}")
    return None


def _read_error_object(text: str) -> str:
    """The message of a JSON object that has an `error` and no `response` or `tool_calls`, or else ""."""
    fields = {name: value for name, value in _as_object(text).items() if not is_empty(value)}
    if fields.get("response") or fields.get("tool_calls") or not (message := error_text(fields.get("error"))):
        return ""
    return message if len(fields) == 1 else text[-_LONGEST_DETAIL:]


def _as_object(text: str) -> dict[str, Any]:
    value = as_json(text) if "error" in text else None
    return value if isinstance(value, dict) else {}
