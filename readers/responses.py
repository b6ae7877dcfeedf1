"""A file of recorded responses."""

from typing import Any

from ..parsing.reasoning import split_reasoning
from ..parsing.tool_calls import read_tool_calls
from ..parsing.values import as_id, as_text
from ..schemas.records import Answer, Item, input_id_of, response_id_of
from .item_lookup import explain_unknown_id, find_item, lacks_item
from .items import read_input
from .problems import BadRow, Problems, Unmatched
from .rows import Row
from .scratch import Scratch
from .turns import with_conversation

RESPONSE_COLUMNS = ("item_id", "input", "messages", "system", "response", "tool_calls", "reasoning", "finish_reason")


def read_answer(values: dict[str, Any]) -> Answer:
    """A row's response. An empty cell is an empty answer, which is judged like any other."""
    try:
        tool_calls = read_tool_calls(values.get("tool_calls"))
    except ValueError as error:
        raise BadRow(f"{error}.") from None
    text, trace = split_reasoning(as_text(values.get("response")))
    return Answer(text or "", tool_calls, as_text(values.get("reasoning")) or trace, as_id(values.get("finish_reason")))


def has_response(values: dict[str, Any]) -> bool:
    return "response" in values or "tool_calls" in values


def system_of(row: Row, name: str | None) -> str:
    """The entry's name wins over the file's `system` column, so that a file can be used under another name."""
    if system := name or as_id(row.values.get("system")):
        return system
    raise BadRow('names no system. Add a "system" column, or a `name` beside `file`.')


def load_response(row: Row, system: str, scratch: Scratch, problems: Problems) -> None:
    if not has_response(row.values):
        columns = ", ".join(row.values)
        raise BadRow(f'has no "response" (its columns: {columns}). Map it with `columns: {{response: YOUR_COLUMN}}`.')
    answer, item = read_answer(row.values), _find_unanswered(row, system, scratch)
    answer = with_conversation(answer, item)
    if (text := read_input(row.values)) and input_id_of(text) != input_id_of(item.input):
        if other := next(scratch.items_with_input(text), None):
            raise Unmatched(f'has item_id "{item.item_id}", but the input of "{other.item_id}". Correct one of them.')
        if text.strip() not in item.input:  # a row may give the question without the scenario's prompt around it
            problems.note(row, "has another input than its item. The response is judged against the item's.")
    scratch.add_answer(
        item.item_id, system, response_id_of(item.input, answer.text, answer.tool_calls), answer, row.where
    )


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
