"""What a recorded row or a program reports beside its response: a failure, passages, steps, a cost and a latency."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..schemas.messages import Message
from .content import is_provider_step, is_typed_part, read_part
from .conversations import conversation_entries, read_trace
from .failed_replies import Failure, error_text
from .passages import PASSAGE_COLUMNS, read_passages
from .responses import read_shape
from .values import as_json, as_number, is_empty

REPORTED_COLUMNS = (*PASSAGE_COLUMNS, "messages", "metadata", "cost_usd", "latency_ms")
_UNITS = {"cost_usd": "US dollars", "latency_ms": "milliseconds"}
_FAILURE_KIND = re.compile(r"[a-z]+(_[a-z]+){0,3}")
_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2}[,，]\d{3}\s*")


def read_failure(row: Mapping[str, Any]) -> Failure | None:
    """What a row's `failure` or `error` reports, or the batch line that `columns` picked its text out of."""
    with suppress(ValueError):  # a part that Saiten does not read may be why the text was picked out
        envelope = read_shape(as_json(row.get("response_original")))
        if envelope and envelope.failure:
            return Failure(envelope.failure, envelope.detail or "")
    failure = error_text(row.get("failure"))
    error = error_text(row.get("error"))
    if _FAILURE_KIND.fullmatch(failure) and failure not in ("true", "yes"):
        return Failure(failure, error or f"It was recorded as a failure: {failure}.")
    return Failure("system_error", error or failure) if error or failure else None


def read_reported(row: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields of an `Answer` that a row gives beside its response, and why any other could not be read."""
    reported = {}
    unread = {}
    for name in filter(row.__contains__, REPORTED_COLUMNS):
        value = row[name]
        if is_empty(value):
            continue
        try:
            if name in PASSAGE_COLUMNS:  # where a row has two, `contexts` is the item's and the later one the system's
                reported["contexts"] = read_passages(value)
            elif name in _UNITS:
                reported[name] = _read_amount(name, value)
            elif name == "metadata":
                reported[name] = value
            elif trace := _read_trace(as_json(value)):
                reported[name] = trace
        except ValueError as error:
            unread[name] = str(error).removesuffix(".")
    return reported, unread


def steps_in(messages: list[Message] | None, question: list[Message]) -> list[Message] | None:
    """The messages, unless they only repeat the question, which is then no trace."""
    has_steps = any(message.role not in ("system", "developer", "user") for message in messages or ())
    return messages if has_steps and messages != question else None


def _read_trace(value: Any) -> list[Message]:
    is_output = isinstance(value, list) and all(
        is_typed_part(step) or is_provider_step(read_part(step)) for step in value
    )
    entries = value if is_output else conversation_entries(value)
    if entries is None:
        raise ValueError('"messages" must be a list such as [{"role": "assistant", "content": "I will look it up."}]')
    try:
        return read_trace(entries)
    except ValueError as error:
        raise ValueError(f'"messages" cannot be read: {error}') from None


def _read_amount(name: str, value: Any) -> float | None:
    """Its errors do not quote the value, so that a whole column of them makes one notice."""
    opening = f'"{name}" must be a plain number of {_UNITS[name]}, but'
    if isinstance(value, str) and _THOUSANDS.fullmatch(value):
        raise ValueError(f"{opening} its comma may mark thousands or decimals")
    try:
        amount = as_number(value)
    except ValueError:
        raise ValueError(f"{opening} it is not a number") from None
    if amount and amount < 0:
        raise ValueError(f"{opening} it is negative")
    return amount
