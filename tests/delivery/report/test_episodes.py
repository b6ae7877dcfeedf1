"""Episodes and other conversations, in the report, the summary and `saiten show`."""

import html
import json
import random
import re

import pytest

from saiten.cli.main import dispatch
from saiten.delivery.conversations import outline_tools, read_conversation
from saiten.delivery.report.reading.texts import Texts
from saiten.schemas.records import Item
from support.data import shared_data
from support.projects import Folder
from support.reports import HOSTILE, Report, go

LOOPER = (
    'def step(item):\n    return {"tool_calls": [{"name": "refund", "arguments": {"order_id": "A1", "amount": 1}}]}\n'
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The starter project, with a second agent that never stops."""
    path = tmp_path_factory.mktemp("shop")
    assert dispatch(["init", str(path), "--suite", "agent"]) == 0
    settings = (path / "saiten.yaml").read_text(encoding="utf-8").replace("max_steps: 10", "max_steps: 6")
    suite = (path / "suite.yaml").read_text(encoding="utf-8")
    folder = Folder(path)
    folder.write("suite.yaml", suite)
    folder.write("looper.py", LOOPER)
    looper = 'max_failure_rate: 1\nsystems:\n  - {name: looper, python: "looper:step"}\n'
    folder.write("saiten.yaml", settings.replace("systems:\n", looper))
    folder.summary = folder.run().out
    return folder


def words(markup):
    shown = re.sub(r'<div class="source">.*?</div>', "", str(markup), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", shown)).split())


@pytest.mark.slow
def test_the_summary_leads_with_pass_all_k_and_counts_the_endings(shop):
    for text in (" ".join(shop.summary.split()), Report(shop).text):
        assert text.index("pass^2: scripted passes all 2 trials on 75.0% of items") < text.index("87.5%")
        assert re.search(r"system max_steps agent mean steps [- ]*looper 8 0 6.0 scripted 0 8 3.2", text)


@pytest.mark.slow
def test_an_episode_is_one_conversation_with_its_goal_ending_and_changes(shop):
    (article,) = [found for found in Report(shop).source.split("<template>") if ">The order is B2" in found]
    asked, *answers = map(words, article.partition("</template>")[0].split('<section class="answer"'))
    looper, _, right, wrong = answers
    assert "The user's goal The pot of order B2" in asked and "Calls refund order_id B2 amount 12" in asked
    assert re.search(r"refund description Pay money back. .*parameters order_id", asked)
    assert "looper, trial 1 fail refund × 6 The agent was stopped" in asked
    assert "My pot arrived" not in asked and "{" not in asked + wrong
    in_order = (
        "user My pot .* user The order is B2. assistant Calls find_order order_id B2 tool · find_order status delivered"
    )
    assert re.search(f"{in_order} .* amount 57 .* assistant Refunded", wrong)
    assert wrong.count("Is there anything else?") == 1
    assert "The agent ended the episode after 4 steps. What changed orders.B2.refunded before 0 after 57" in wrong
    assert "after 12" in right
    assert looper.count("Calls refund") == 6 and "stopped at max_steps" in looper and "no response" not in looper


@pytest.mark.slow
def test_show_prints_an_episode_without_json(shop):
    out = " ".join(shop.saiten("show", "one-broken").out.split())
    asked, looper, *_, wrong = out.split(" System ")
    assert "Goal: The pot" in asked and "Calls refund: order_id: B2 amount: 12" in asked
    assert "{" not in out and wrong.count("Is there anything else?") == 1
    assert "What changed: orders.B2.refunded: before: 0 after: 57" in wrong
    assert "failed: max_steps" in looper and "tool · refund: Refunded $1." in looper


@pytest.mark.slow
def test_trials_stand_side_by_side_and_fit_a_phone(shop, visit):
    address = "response?item=one-broken&system=scripted&trial=1&view=all"
    page = go(visit(Report(shop)), address)
    own, beside = (page.locator(name).first.bounding_box() for name in (".answer.own", ".answer.other"))
    assert own["y"] == beside["y"] and own["x"] < beside["x"]
    phone = go(visit(Report(shop), width=360), address)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.slow
def test_a_recorded_episode_is_shown_once(folder):
    rows = json.loads(shared_data("tau-bench/gpt-4o-airline.json").read_bytes())
    file = folder.write("tau.jsonl", [row for row in rows if row["task_id"] == 13])
    columns = {"item_id": "task_id", "goal": "info.task.instruction", "expected_calls": "info.task.actions"}
    folder.configure(
        suite=folder.write("suite.yaml", {"rubrics": {"reward": {"description": "Done.", "scale": "pass_fail"}}}),
        items={"file": file, "columns": columns},
        systems=[{"name": "agent", "file": file, "columns": {"item_id": "task_id", "messages": "traj"}}],
        judging={"judges": [{"name": "published", "file": file, "columns": {"item_id": "task_id"}}]},
    ).run()
    out = folder.saiten("show", "13").out
    assert (out.count("Airline Agent Policy"), out.count("system: as above"), out.count("You are james")) == (1, 3, 1)
    page = words(Report(folder).source.partition("<template>")[2])
    assert page.count("Airline Agent Policy") == 4 and "Expected calls Calls transfer_to_human_agents summary" in page


def conversation_of(messages, response, calls=None, ending=None):
    row = {"messages": json.dumps(messages), "response": response, "tool_calls": calls and json.dumps(calls)}
    shown = read_conversation(
        row | {"ending": ending, "failure": None, "state": None}, Item("q", "default", "en", "Hi")
    )
    return [(message.text, *(call.name for call in message.tool_calls)) for message in shown["trace"]], shown[
        "is_whole"
    ]


def test_a_response_ends_its_trace_once():
    asked, reply = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}
    result, calls = {"role": "tool", "content": "7"}, [{"name": "add", "arguments": {}}]
    assert conversation_of([result], "Ho") == ([("7",), ("Ho",)], False)
    assert conversation_of([asked, reply], "Ho") == ([("Hi",), ("Ho",)], True)
    assert conversation_of([reply, result], "Ho", ending="environment") == ([("Ho",), ("7",)], True)
    assert conversation_of([asked, reply | {"tool_calls": calls}], "Ho", calls)[0] == [("Hi",), ("Ho", "add")]
    assert conversation_of([reply | {"tool_calls": calls}, result], "", calls)[0] == [
        ("Ho", "add"),
        ("7",),
        ("", "add"),
    ]


def test_values_keep_every_name_and_value_as_text():
    rng = random.Random(0)

    def make(depth):
        if not depth:
            return rng.choice([HOSTILE, "**a_b**", 1.5, True, None, "茶"])
        parts = [make(rng.randrange(depth)) for _ in range(rng.randint(1, 3))]
        return rng.choice([parts, {f"<k{at}>": part for at, part in enumerate(parts)}])

    def leaves(value):
        if isinstance(value, dict):
            return [leaf for name, part in value.items() for leaf in (name, *leaves(part))]
        if isinstance(value, list):
            return [leaf for part in value for leaf in leaves(part)]
        return [value if isinstance(value, str) else json.dumps(value)]

    for _ in range(50):
        value = make(4)
        markup = Texts("en").values(value)
        assert words(markup) == " ".join(leaves(value)) and "<script" not in markup and "<img" not in markup
    for text in ('{"a":', "[" * 5000 + "]" * 5000, "Error: no such order"):
        assert words(Texts("en").values(text)) == text


@pytest.mark.parametrize("tools", ["search, fetch", ["search"], [{"type": "web_search"}], {"a": 1}, 7])
def test_tools_of_another_shape_are_shown_as_they_are(tools):
    assert outline_tools(tools) == tools
