"""The metrics of tool calls, over every call that a system made for an item."""

import json
from collections.abc import Callable, Sequence
from statistics import fmean

from ...parsing.values import as_json
from ...schemas.messages import Message
from ...schemas.readable_calls import restore_calls
from ...schemas.records import Answer, Case, Item, weigh_trials
from ...stats.tool_calls import Call, arguments_match, name_f1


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
    for message in map(restore_calls, messages) if item.n_turns else messages:
        if message.role == "user" and steps[-1:] != [None]:
            steps.append(None)
        for call in message.tool_calls:
            steps.append({"name": call.name, "arguments": as_json(call.arguments, python_too=False)})
    return steps


def _without_repeated(asked: list[Call | None], trace: list[Call | None]) -> list[Call | None]:
    """The trace after the part that repeats the item, from any of the user's messages on."""
    for start, step in enumerate(asked):
        n_repeated = len(asked) - start
        if step is None and trace[:n_repeated] == asked[start:]:
            return trace[n_repeated:]
    return trace
