"""A file of recorded responses."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..parsing.conversations import conversation_entries, read_conversation
from ..parsing.episodes import ENDINGS, EPISODE_COLUMNS, read_episode
from ..parsing.passages import PASSAGE_COLUMNS
from ..parsing.reported import REPORTED_COLUMNS, read_failure, read_reported, steps_in
from ..parsing.responses import read_response, read_row_shape, read_shape
from ..parsing.values import as_id, as_json, clean, is_empty
from ..prompts.question_parts import has_only_goal, own_input
from ..schemas.images import names_stored_image
from ..schemas.messages import Message
from ..schemas.records import Answer, Item
from .columns.question import read_given, read_input
from .item_lookup import explain_unknown_id, find_item, lacks_item
from .problems import BadRow, Problems, Unmatched
from .reading import Reading
from .rows import Row
from .scratch import Scratch
from .trials import TRIAL_COLUMNS, name_trial, split_trials
from .turns import with_conversation

RESPONSE_COLUMNS = (
    *("item_id", "input", "system", "response", "tool_calls", "reasoning", "finish_reason", "failure", "error"),
    *REPORTED_COLUMNS,
    *TRIAL_COLUMNS,
    *EPISODE_COLUMNS,
    *("response_original", "result"),  # a batch line's status, which is kept when `columns` picks the text out of it
)


class UnreadableResponse(BadRow):
    """The row's response or its tool calls cannot be read."""


def read_answer(values: dict[str, Any]) -> Answer:
    """A row's response. An empty cell is an empty answer, which is judged like any other."""
    try:
        return read_response(values)
    except ValueError as error:
        raise UnreadableResponse(f"{error}.") from None


def has_response(values: dict[str, Any]) -> bool:
    return "response" in values or "tool_calls" in values


def system_of(row: Row, name: str | None) -> str:
    """The entry's name wins over the file's `system` column, so that a file can be used under another name."""
    system = name or as_id(row.values.get("system"))
    if system:
        return system
    raise BadRow('names no system. Add a "system" column, or a `name` beside `file`.')


def load_response(row: Row, system: str, reading: Reading, is_log: bool = False) -> tuple[Item, bool]:
    """Store the row's response, or each of its `responses`, as the next trial of its item.

    Returns the item, and whether the system had answered it before.
    """
    if "custom_id" in row.values and "item_id" not in row.values:  # as batch output names its requests
        row = replace(row, values=row.values | {"item_id": row.values["custom_id"]})
    scratch = reading.scratch
    named = _find_named(row, scratch)
    episode = _read_episode(row, named, reading)
    trials = [] if episode else [_read_trial(trial, reading.problems) for trial in split_trials(row)]
    question = read_input(row.values)
    item, is_repeat = _find_item_answered(row, named, question, system, scratch, is_log)
    answers = [episode] if episode else [_complete(answer, reported, item) for answer, reported in trials]
    if question and not (episode and (has_only_goal(item) or is_empty(row.values.get("input")))):
        _check_input(row, question, item, scratch, has_trace=any(answer.messages for answer, _ in trials))
    for answer in answers:
        add_trial(row, item, system, answer, scratch)
    return item, is_repeat


def _read_episode(row: Row, item: Item | None, reading: Reading) -> Answer | None:
    """A row's conversation is an episode if it has an `ending`, or if its item is only a goal."""
    values = row.values
    if not ("ending" in row.mapped or values.get("ending") in ENDINGS):
        if not (item and has_only_goal(item)):
            return None
        values = values | {"messages": values.get("messages") or conversation_entries(as_json(values.get("response")))}
    reported, unread = _read_reported(replace(row, values=values))
    _refuse_unread(row, unread, reading.problems)
    messages = reported.pop("messages", None)
    if not messages:
        return None
    try:
        answer = read_episode(messages, values, reading.project.settings.max_steps)
    except ValueError as error:
        raise BadRow(f"{error}.") from None
    failure = read_failure(values)
    if failure:
        ending = "max_steps" if failure.kind == "max_steps" else None  # any other failure broke it off
        answer = replace(answer, text=None, failure=failure.kind, detail=failure.detail, ending=ending)
    return replace(answer, **reported)


def load_logged_response(row: Row, system: str, reading: Reading) -> None:
    """Nobody can correct a log, so a response that cannot be read is the system's failure."""
    scratch = reading.scratch
    try:
        load_response(row, system, reading, is_log=True)
    except UnreadableResponse as problem:
        failed = Answer(failure="unreadable", detail=f"{row.where}: {problem}")
        item, _ = _find_item_answered(row, _find_named(row, scratch), read_input(row.values), system, scratch, True)
        add_trial(row, item, system, failed, scratch)


def add_trial(row: Row, item: Item, system: str, answer: Answer, scratch: Scratch) -> None:
    answer.trial = scratch.count_trials(item.item_id, system)
    scratch.add_answer(item, system, answer, row.where, name_trial(row.values))


def _read_trial(row: Row, problems: Problems) -> tuple[Answer, dict[str, Any]]:
    """The response, and what the row reports beside it."""
    answer = _read_recorded(row, problems)
    reported, unread = _read_reported(row)
    if unread and not answer.failure:
        _refuse_unread(row, unread, problems)
    _note_stored_images(row, problems)
    return answer, reported


def _complete(answer: Answer, reported: dict[str, Any], item: Item) -> Answer:
    """Add all that was reported to the answer. Returns it with the whole conversation, where the item has `turns`."""
    trace = own_trace(reported.pop("messages", None), answer, item)
    if answer.messages and not trace:
        trace = steps_in(answer.messages, item.messages)
        if trace and item.n_turns:
            trace.append(Message.of("assistant", answer.shown))
    answer.messages = trace
    for name, value in reported.items():
        setattr(answer, name, value)
    return with_conversation(answer, item)


def _note_stored_images(row: Row, problems: Problems) -> None:
    for cell in map(row.values.get, ("response", "contexts", "messages")):
        if cell and names_stored_image(str(cell)):
            problems.note(
                row.file,
                "has hashes in place of images, as the `responses` view shows them, so no judge sees those images. "
                "To score a stored run again with its images, use `saiten rejudge`.",
            )


def _check_input(row: Row, text: str, item: Item, scratch: Scratch, has_trace: bool) -> None:
    """Refuse a row that gives another question than its item's."""
    if scratch.has_input(item, text):
        return
    for other in scratch.items_with_input(text):
        raise Unmatched(f'has item_id "{item.item_id}", but the input of "{other.item_id}". Correct one of them.')
    is_trace = has_trace and is_empty(row.values.get("input"))
    # A row may give the question without the scenario's prompt, or inside the system's own.
    is_part = text.strip() in item.input or own_input(item).strip() in text
    if not (is_trace or is_part or scratch.place_of(item.item_id) == row.where):
        raise BadRow(
            "has a different input from its item, so the response may answer another question. Correct it. If it is "
            "the same question in other words, set the column aside with `columns: {wording: input}`."
        )


def _read_recorded(row: Row, problems: Problems) -> Answer:
    """The row's response, or the failure that it records, or else the answer that its conversation ends in."""
    values = row.values
    answer = read_answer(values)
    if answer.text or answer.tool_calls or answer.failure:
        return answer
    failure = read_failure(values)
    if failure:
        return replace(answer, text=None, failure=failure.kind, detail=failure.detail)
    if has_response(values) or read_row_shape(values):
        return answer
    with suppress(ValueError):
        closing = read_shape(as_json(values.get("messages")))
        if closing and (closing.shown or closing.failure):
            problems.note(row.file, 'has no "response", so the assistant\'s last turn in "messages" is judged.')
            return closing
    given = read_given(values)
    if given.answer:
        *_, last = read_conversation(values[given.column]) or []
        read_answer({"response": last.chat})  # refuses a part that would be left out of its text
        problems.note(row.file, 'has no "response", so the assistant\'s last turn in the conversation is judged.')
        return read_answer({"response": given.answer})
    lack = f'has no "response" (its columns: {", ".join(values)})'
    fix = "Map it with `columns: {response: YOUR_COLUMN}`"
    if isinstance(given.question, list) and any(message.role == "assistant" for message in given.question):
        raise BadRow(
            f'{lack}, and the conversation in "{given.column}" ends with the {given.question[-1].role}, not with a '
            f"reply. End it at the reply that is to be judged. Is the reply in another column? {fix}."
        )
    raise BadRow(f"{lack}. {fix}.")


def _read_reported(row: Row) -> tuple[dict[str, Any], dict[str, str]]:
    """If `columns` maps the passages, no other column gives them."""
    values = row.values
    if not row.mapped.isdisjoint(PASSAGE_COLUMNS):
        values = values | dict.fromkeys(set(PASSAGE_COLUMNS) - row.mapped)
    reported, unread = read_reported(values)
    metadata = reported.get("metadata")
    if isinstance(metadata, str):
        try:  # the `responses` view holds it as JSON, also where it is a plain text or a number
            reported["metadata"] = clean(json.loads(metadata), replace_surrogates=True)
        except (ValueError, RecursionError):
            reported["metadata"] = as_json(metadata)
    return reported, unread


def _refuse_unread(row: Row, unread: dict[str, str], problems: Problems) -> None:
    """Also in a log, where to skip the line would lose a response."""
    for name, cause in unread.items():
        aside = f"set it aside with `columns: {{other_{name}: {name}}}`"
        fix = "take it out of `columns`" if name in row.mapped else aside
        problems.refuse(row, f"{cause}. Correct it, or if it means something else, {fix}.")


def refuse_unread_traces(rows: Iterable[Row], problems: Problems) -> Iterator[Row]:
    """The rows of a file of labels or scores. Without a trace that was mapped, a row would name another text."""
    for row in rows:
        unread = read_reported({"messages": row.values.get("messages")})[1] if "messages" in row.mapped else {}
        _refuse_unread(row, unread, problems)
        if not unread:
            yield row


def own_trace(messages: list[Message] | None, answer: Answer, item: Item) -> list[Message] | None:
    """A row's `messages`, unless they are the item's conversation, alone or with the item's own closing answer."""
    if not messages:
        return None
    if item.is_conversation and not item.n_turns and messages[:-1] == item.messages:
        try:
            closing = read_shape(messages[-1].chat)
        except ValueError:  # the response could be read, so this is another answer
            return None
        if closing and closing.shown != answer.shown:
            return None
    return steps_in(messages, item.messages)


def _find_named(row: Row, scratch: Scratch) -> Item | None:
    item_id = as_id(row.values.get("item_id"))
    return find_item(item_id, scratch) if item_id else None


def _find_item_answered(
    row: Row, named: Item | None, text: str | None, system: str, scratch: Scratch, is_log: bool
) -> tuple[Item, bool]:
    """The row's item, and whether the system has answered it. Where an input comes several times, its responses go to
    those items in turn.
    """
    first = None
    answered = []
    for item in [named] if named else scratch.items_with_input(text) if text else []:
        first = first or item
        if scratch.count_trials(item.item_id, system):
            answered.append(item)
            continue
        if item.reference != first.reference and not _is_own_row(row, scratch.place_of(item.item_id) or ""):
            raise BadRow(
                'several items have this input, with different answer keys. Give the items and responses an "item_id".'
            )
        return item, False
    if len(answered) > 1:
        raise BadRow(
            f'several items have this input, and "{system}" already answered each. To say whose trial this is, give '
            'the items and responses an "item_id".'
        )
    if answered:
        _require_new_trial(row, answered[0], system, scratch, is_log)
        return answered[0], True
    item_id = as_id(row.values.get("item_id"))
    if item_id is None and text is None:
        raise lacks_item(row.values)
    fix = "Correct it, add the item, or remove the row."
    raise Unmatched(explain_unknown_id(item_id, scratch, fix) if item_id else f"no item has this input. {fix}")


def _require_new_trial(row: Row, item: Item, system: str, scratch: Scratch, is_log: bool) -> None:
    """A log may hold a line twice, so there only a `trial` makes another one."""
    name = name_trial(row.values)
    same = scratch.answers_with(item, system, "trial_name", name) if name else []
    if same or (is_log and not name):
        place = scratch.place_of_answer(item.item_id, system, same[0].trial if same else 0)
        raise BadRow(f'"{system}" already answered this item at {place}. Give each its own "trial", or remove one.')


def _is_own_row(row: Row, place_of_item: str) -> bool:
    """Whether the item was read from this very row. Two queries have two names, so only their rows are compared."""
    return place_of_item == row.where or (row.separator != ":" and place_of_item.endswith(f"{row.separator}{row.line}"))
