"""Which calls the tool metrics count, and which arguments they take as right."""

import json
import random

import pytest

from saiten.parsing.tool_calls import read_tool_calls, read_tool_context
from saiten.schemas.messages import Message, from_chat
from saiten.schemas.records import Answer, Case, Item
from saiten.scorers.metrics import registry
from saiten.scorers.metrics.tool_use import list_calls_made, measure_arguments
from saiten.stats.tool_calls import arguments_match
from support.data import shared_data
from support.projects import SUITE

PARAMETERS = {
    "type": "dict",
    "required": ["guests"],
    "properties": {
        "guests": {"type": "integer"},
        "area": {"type": "string", "default": "inside"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        "dishes": {"type": "array", "items": {"type": "string"}},
        "extra": {},
        "seat": {"$ref": "#/$defs/Seat"},
        "loop": {"$ref": "#/properties/loop"},
    },
    "$defs": {"Seat": {"type": "object", "properties": {"row": {"type": "integer"}, "is_high": {"default": False}}}},
}
TOOLS = [{"name": "book", "parameters": PARAMETERS}]


def book(**arguments):
    return {"name": "book", "arguments": arguments}


def match(expected, made, tools=TOOLS):
    context = read_tool_context({"tools": tools, "expected_calls": expected})
    return arguments_match(context["expected_calls"], made, context.get("tools", ()))


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (book(), book(area="inside"), book(area="garden")),
        (book(area="inside"), book(area=None), book(area="")),
        (book(area="garden"), book(area="garden"), book()),
        (book(seat={"row": 1}), book(seat={"row": 1, "is_high": False}), book(seat={"row": 1, "is_high": 0})),
        (book(guests=[4, 5]), book(guests=5), book(guests=[4, 5])),
        (book(guests=[4, ""]), book(guests=4), book()),
        (book(guests=4, note=["tea", ""]), book(guests=4), book(guests=4, note="milk")),
        (book(area=["inside", "hall"]), book(), book(area="garden")),
        (book(area=["", "hall"]), book(area="inside"), book(area="garden")),
        (book(dishes=["a", "b"]), book(dishes=["a", "b"]), book(dishes="a")),
        (book(dishes=[["a", "b"], ["b"]]), book(dishes=["b"]), book(dishes=["a"])),
        (book(extra=[1, 2]), book(extra=[1, 2]), book(extra=1)),
        (book(guests=[4], extra=[1, 2]), book(guests=4, extra=1), book(guests=4, extra=3)),
        (book(loop=1), book(loop=1), book(loop=2)),
        ({"book": {"extra": [1, 2]}, "other": None}, book(extra=2), book()),
        ({"book": {"dishes": [["a"], ""]}}, book(), book(dishes=["b"])),
        (
            {"book": {"seat": [{"row": [1, 2], "is_high": [True]}]}},
            book(seat={"row": 2, "is_high": True}),
            book(seat={}),
        ),
        ({"book": {"guests": 4, "dishes": ["a"]}}, book(guests=4, dishes=["a"]), book(guests=4, dishes="a")),
        ({"book": {}}, book(), book(guests=1)),
        ({"function": book(guests=4)}, book(guests=4), book(guests=5)),
    ],
)
def test_defaults_and_allowed_values(expected, right, wrong):
    assert (match([expected], [right]), match([expected], [wrong])) == (1, 0)


def test_calls_are_paired_in_the_best_way():
    expected = [{"book": {"guests": [1, 2]}}, {"book": {"guests": [1]}}]

    assert match(expected, [book(guests=1), book(guests=2)], tools=None) == 1
    assert match(expected, [book(guests=2), book(guests=2)], tools=None) == 0.5


def step(call):
    return [{"role": "assistant", "content": None, "tool_calls": [call]}, {"role": "tool", "content": "ok"}]


@pytest.mark.parametrize("seed", range(40))
def test_each_of_the_systems_calls_counts_once_whatever_its_trace_repeats(seed):
    rng = random.Random(seed)
    user = {"role": "user", "content": "Book."}
    history = [user, *step(book(guests=1)), *rng.choice([[], [user]])]
    own = [book(guests=rng.randint(1, 2)) for _ in range(rng.randint(0, 3))]
    last = rng.choice([[], [book(guests=9)]])
    repeated = rng.choice([[], history, [{"role": "system", "content": "Help."}, *history], history[3:]])
    ending = rng.choice([[], [{"role": "assistant", "content": "Done.", "tool_calls": last}]])
    trace = [*repeated, *(message for call in own for message in step(call)), *ending]
    answer = Answer("Done.", read_tool_calls(last), messages=from_chat(trace))

    assert list_calls_made(Item("q", "default", "en", from_chat(history)), answer) == own + last


def test_the_calls_of_earlier_turns_count():
    turns = [Message.of("user", "Book."), Message.of("user", "Again.")]
    item = Item("q", "default", "en", turns, {"turns": ["Book.", "Again."]})
    first, last = (Answer("Yes.", read_tool_calls([book(guests=guests)])) for guests in (1, 2))
    last.messages = [turns[0], Message.of("assistant", first.shown), turns[1], Message.of("assistant", last.shown)]

    assert list_calls_made(item, last) == [book(guests=1), book(guests=2)]


def test_an_earlier_call_may_quote_the_words_that_introduce_calls():
    turns = [Message.of("user", "Book."), Message.of("user", "Thanks.")]
    item = Item("q", "default", "en", turns, {"turns": ["Book.", "Thanks."]})
    call = book(note="Tool calls: [none]")
    first = Answer(None, read_tool_calls([call]))
    last = Answer("Bye.", messages=[turns[0], Message.of("assistant", first.shown), turns[1]])

    assert list_calls_made(item, last) == [call]


def test_every_call_of_tau_benchs_published_runs_counts():
    n_calls = 0
    for episode in json.loads(shared_data("tau-bench/gpt-4o-airline.json").read_text()):
        last = [message for message in episode["traj"] if message["role"] == "assistant"][-1]
        calls = [call for message in episode["traj"] for call in message.get("tool_calls") or ()]
        item = Item("q", "default", "en", "Help.", read_tool_context({"expected_calls": calls}))
        answer = Answer(last["content"], read_tool_calls(last.get("tool_calls")), messages=from_chat(episode["traj"]))
        n_calls += len(list_calls_made(item, answer))
        assert measure_arguments([Case.of(item, "agent", answer)])[0][0] == 1

    assert n_calls == 1164


@pytest.mark.parametrize("has_check", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_runs_do_not_compare_on_a_metric_whose_rules_changed(folder, has_check):
    suite = {"rubrics": {"says": {"check": {"type": "regex", "pattern": "Done"}}}} if has_check else SUITE
    folder.write("suite.yaml", suite | {"metrics": ["tool_name_f1"]})
    folder.write("items.jsonl", [{"item_id": n, "input": f"Day {n}?", "expected_calls": [book()]} for n in range(9)])
    rows = [{"item_id": n, "response": "Done.", "tool_calls": [book()]} for n in range(9)]
    folder.configure(systems=[{"name": "ours", "file": folder.write("out.jsonl", rows)}])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(registry.METRICS[0]), "version", 1)
        folder.run("--name", "old")
    folder.run("--name", "new")

    result = folder.saiten("gate", "old", "new", "--json")
    assert "by different rules" in result.out + result.err
    assert json.loads(result.out)["metrics"][0]["change"] is None if has_check else result.code == 2
    assert folder.saiten("report", "--base", "old", "--out", folder.path / "report.html").code == 0
    assert folder.saiten("rejudge", "old", "--name", "again").code == 0
    assert json.loads(folder.saiten("gate", "again", "new", "--json").out)["metrics"][0]["change"] == 0
