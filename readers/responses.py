"""A file of recorded responses."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..parsing.responses import REPORTED_COLUMNS, read_failure, read_reported, read_response, read_shape, steps_in
from ..parsing.values import as_id, as_json, clean, is_empty
from ..schemas.records import Answer, Item, Message, as_chat, response_id_of, shown_response
from .columns.question import read_given, read_input
from .item_lookup import explain_unknown_id, find_item, lacks_item
from .problems import BadRow, Problems, Unmatched
from .rows import Row
from .scratch import Scratch
from .turns import with_conversation

RESPONSE_COLUMNS = (
    *("item_id", "input", "system", "response", "tool_calls", "reasoning", "finish_reason", "failure", "error"),
    *REPORTED_COLUMNS,
    *("response_original", "result"),  # a batch line's status, which is kept when `columns` picks the text out of it
)


def read_answer(values: dict[str, Any]) -> Answer:
    """A row's response. An empty cell is an empty answer, which is judged like any other."""
    try:
        return read_response(values)
    except ValueError as error:
        raise BadRow(f"{error}.") from None


def has_response(values: dict[str, Any]) -> bool:
    return "response" in values or "tool_calls" in values


def system_of(row: Row, name: str | None) -> str:
    """The entry's name wins over the file's `system` column, so that a file can be used under another name."""
    if system := name or as_id(row.values.get("system")):
        return system
    raise BadRow('names no system. Add a "system" column, or a `name` beside `file`.')


def load_response(row: Row, system: str, scratch: Scratch, problems: Problems) -> None:
    if "custom_id" in row.values and "item_id" not in row.values:  # as batch output names its requests
        row = replace(row, values=row.values | {"item_id": row.values["custom_id"]})
    answer, reported = _read_recorded(row, problems), _read_reported(row, system, scratch, problems)
    item = _find_unanswered(row, system, scratch)
    trace = own_trace(reported.pop("messages", None), answer, item)
    if trace is None and (trace := steps_in(answer.messages, as_chat(item.input) or [])) and item.n_turns:
        trace = [*trace, {"role": "assistant", "content": shown_response(answer.text, answer.tool_calls)}]
    answer = with_conversation(replace(answer, **reported, messages=trace), item)
    if (text := read_input(row.values)) and not scratch.has_input(item, text):
        if other := next(scratch.items_with_input(text), None):
            raise Unmatched(f'has item_id "{item.item_id}", but the input of "{other.item_id}". Correct one of them.')
        is_trace = trace and is_empty(row.values.get("input"))
        if not is_trace and text.strip() not in item.input:  # a row may give the question without the scenario's prompt
            problems.note(row, "has another input than its item. The response is judged against the item's.")
    response_id = None if answer.failure else response_id_of(item.input, answer.text, answer.tool_calls)
    scratch.add_answer(item.item_id, system, response_id, answer, row.where)


def _read_recorded(row: Row, problems: Problems) -> Answer:
    """The row's response, or the failure that it records, or else the answer that its `messages` end in."""
    values = row.values
    answer = read_answer(values)
    if answer.text or answer.tool_calls or answer.failure:
        return answer
    if failure := read_failure(values):
        return replace(answer, text=None, failure=failure[0], detail=failure[1])
    if has_response(values) or read_shape({name: values[name] for name in values if name != "messages"}):
        return answer
    with suppress(ValueError):
        if closing := read_shape(as_json(values.get("messages"))):
            problems.note(row.file, 'has no "response", so the assistant\'s last turn in "messages" is judged.')
            return closing
    if (given := read_given(values)).answer:
        problems.note(row.file, 'has no "response", so the assistant\'s last turn in the conversation is judged.')
        return read_answer({"response": given.answer["content"], "tool_calls": given.answer["tool_calls"]})
    columns = ", ".join(values)
    raise BadRow(f'has no "response" (its columns: {columns}). Map it with `columns: {{response: YOUR_COLUMN}}`.')


def _read_reported(row: Row, system: str, scratch: Scratch, problems: Problems) -> dict[str, Any]:
    reported, unread = read_reported(row.values)
    for name, cause in unread.items():
        effect = "It is left out"
        if name == "latency_ms":  # such values are often the slowest, so the rest would flatter the system
            scratch.untimed_systems.add(system)
            effect = "All of this system's latencies are left out"
        problems.note(row, f"{cause}. {effect}. Correct it, or if it means something else, rename it with `columns`.")
    if isinstance(metadata := reported.get("metadata"), str):
        try:  # the `responses` view holds it as JSON, also where it is a plain text or a number
            reported["metadata"] = clean(json.loads(metadata), replace_surrogates=True)
        except (ValueError, RecursionError):
            reported["metadata"] = as_json(metadata)
    return reported


def own_trace(messages: list[Message] | None, answer: Answer, item: Item) -> list[Message] | None:
    """A row's `messages`, unless they are the item's conversation, alone or with the item's own closing answer."""
    chat = as_chat(item.input) or []
    if messages and chat and messages[:-1] == chat and messages[-1]["role"] == "assistant" and not item.n_turns:
        closing = read_shape(messages[-1])
        if not closing or (closing.text, closing.tool_calls) != (answer.text, answer.tool_calls):
            return None
    return steps_in(messages, chat)


def _find_unanswered(row: Row, system: str, scratch: Scratch) -> Item:
    """The row's item. Where an input comes several times, its responses go to those items in turn."""
    item_id, text = as_id(row.values.get("item_id")), read_input(row.values)
    if item_id is None and text is None:
        raise lacks_item(row.values)
    named = find_item(item_id, scratch) if item_id else None
    place = None
    for item in [named] if named else scratch.items_with_input(text) if text else []:
        if not (place := scratch.place_of_answer(item.item_id, system)):
            return item
    if place:
        raise BadRow(f'"{system}" already answered this item at {place}. Remove one, or name two systems.')
    fix = "Correct it, add the item, or remove the row."
    raise Unmatched(explain_unknown_id(item_id, scratch, fix) if item_id else f"no item has this input. {fix}")
