"""The metrics of tool calls, over every call that a system made for an item."""

import json
from collections.abc import Callable, Sequence
from statistics import fmean

from ...parsing.values import as_json
from ...schemas.messages import Message
from ...schemas.records import Answer, Case, Item, shown_response, weigh_trials
from ...stats.tool_calls import Call, arguments_match, name_f1

_CALLS_IN_TEXT = shown_response(None, "[{")


def expects_calls(item: Item) -> bool:
    return "expected_calls" in item.context


def measure_names(responses: Sequence[Case]) -> list[tuple[float, Sequence[float]]]:
    return _average(responses, lambda case, made: name_f1(case.item.context["expected_calls"], made))


def measure_arguments(responses: Sequence[Case]) -> list[tuple[float, Sequence[float]]]:
    def match(case: Case, made: list[Call]) -> float:
        return arguments_match(case.item.context["expected_calls"], made, case.offered_tools or ())

    return _average(responses, match)


def _average(
    responses: Sequence[Case], match: Callable[[Case, list[Call]], float]
) -> list[tuple[float, Sequence[float]]]:
    values = [0.0 if case.failure else match(case, list_calls_made(case.item, case)) for case in responses]
    return [(fmean(values, weigh_trials(responses)), values)]


def list_calls_made(item: Item, answer: Answer) -> list[Call]:
    """Those of the trace and of the last reply. A trace may repeat the item's conversation, and that reply."""
    last = json.loads(answer.tool_calls or "[]")
    if not answer.messages:
        return last
    steps = _without_repeated(_list_steps(item.messages, item), _list_steps(answer.messages, item))
    calls = [step for step in steps if step]
    return calls if calls[-len(last) :] == last else calls + last


def _list_steps(messages: list[Message], item: Item) -> list[Call | None]:
    """The calls in order, with None wherever the user speaks between them. A prompt may have reworded the user."""
    steps: list[Call | None] = []
    for message in messages:
        if message.role == "user" and steps[-1:] != [None]:
            steps.append(None)
        for call in message.tool_calls:
            steps.append({"name": call.name, "arguments": as_json(call.arguments, python_too=False)})
        if item.n_turns and message.role == "assistant":
            steps += _read_shown_calls(message.text)
    return steps


def _read_shown_calls(text: str) -> list[Call]:
    """Between an item's `turns`, a reply's calls are kept at the end of its text."""
    _, mark, rest = f"\n\n{text}".rpartition(f"\n\n{_CALLS_IN_TEXT}")
    calls = as_json(f"[{{{rest}", python_too=False) if mark else None
    if not isinstance(calls, list):
        return []
    return [call for call in calls if isinstance(call, dict) and _is_call(call)]


def _is_call(value: Call) -> bool:
    return isinstance(value.get("name"), str) and "arguments" in value


def _without_repeated(asked: list[Call | None], trace: list[Call | None]) -> list[Call | None]:
    """The trace after the part that repeats the item, from any of the user's messages on."""
    for start, step in enumerate(asked):
        n_repeated = len(asked) - start
        if step is None and trace[:n_repeated] == asked[start:]:
            return trace[n_repeated:]
    return trace
