"""Recorded episodes: traces, and conversations in a table."""

import json
import random
from datetime import date

import pytest

import saiten
from saiten.tasks.train.data import find_training_set
from support.data import shared_data
from support.episodes import play_agent, set_up_till
from support.projects import prompts_to, served, verdict
from support.provider import default_reply
from support.review import review, save
from support.traces import TOOL, as_otlp, conversation, genai, openinference, record

SUITE = {"rubrics": {"refunds": {"check": {"type": "contains", "value": "refunded"}}}}


def run_traces(folder, name, content, **settings):
    folder.configure(suite=folder.write("suite.yaml", SUITE), items={"traces": folder.write(name, content)})
    folder.configure(max_failure_rate=1, **settings).run()
    return {row["item_id"]: row for row in folder.sql("select * from responses")}


@pytest.mark.parametrize("style", [genai, openinference])
def test_a_session_is_one_episode_however_its_spans_are_ordered_and_saved(folder, style):
    spans = record("a", conversation("A1"), style) + record("b", conversation("B2"), style)
    whole = run_traces(folder, "all.json", json.dumps(as_otlp(spans), indent=1))
    random.Random(0).shuffle(spans)
    by_line = run_traces(folder, "lines.jsonl", [as_otlp([span]) for span in [*spans, spans[0]]])
    for rows in (whole, by_line):
        assert json.loads(rows["b"]["messages"]) == conversation("B2")
        assert [rows["a"][key] for key in ("response", "ending", "n_steps")] == ["I refunded A1.", "agent", 3]
    assert folder.value("select score from latest.leaderboard") == 1


def without_content(asked, reply):
    return {"gen_ai.operation.name": "chat"}


LONG = [*conversation("B2")[:-1], {"role": "assistant", "content": "I refunded it. " * 100}]


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        (record("b", LONG, openinference, max_span_attributes=12), "was cut short"),
        (record("b", LONG, openinference, max_span_attribute_length=1024), "ends at 1,024 characters"),
        (record("b", LONG, genai, max_span_attribute_length=777), "is not whole JSON"),
        (record("b", LONG, without_content), "was not recorded"),
        (record("b", LONG[:5]), "a tool call has no result"),
    ],
)
def test_a_trace_that_was_cut_short_is_named_and_unscored(folder, spans, cause):
    rows = run_traces(folder, "t.jsonl", [as_otlp(record("a", conversation("A1")) + spans)])
    assert (rows["a"]["failure"], rows["b"]["failure"]) == (None, "incomplete_trace")
    assert cause in folder.value("select detail from failures")
    assert folder.sql("select score, n_scored, n_total from leaderboard") == [{"score": 1, "n_scored": 1, "n_total": 2}]


def test_identical_turns_are_both_kept_with_their_calls(folder):
    messages = [*conversation("A1")[:2], *conversation("A1")[4:]]
    (row,) = run_traces(folder, "t.jsonl", [as_otlp(record("a", messages) + record("a", messages))]).values()
    assert json.loads(row["messages"]) == messages + messages[1:]


@pytest.mark.parametrize("is_retry", [True, False])
def test_a_trace_with_a_lost_call_or_two_readings_is_unscored(folder, is_retry):
    messages = [*conversation("B2")[:2], *conversation("B2")[4:]]
    title = [{"role": "system", "content": "Write a title."}, {"role": "user", "content": "A broken order"}]
    calls = [(messages[:2], messages[2]), (messages[:2], messages[2]), (messages[:4], messages[4])]
    if not is_retry:
        calls = [(messages[:2], messages[4]), (title, {"role": "assistant", "content": "Refund"})]
    steps = [
        {"id": f"o{index}", "traceId": "t", "type": "GENERATION", "startTime": f"2026-03-01T10:00:0{index}Z"}
        | {"input": json.dumps(asked), "output": json.dumps(reply)}
        for index, (asked, reply) in enumerate(calls)
    ]
    rows = run_traces(folder, "t.jsonl", [*steps, steps[0] | {"traceId": "u", "output": "I refunded it."}])
    assert rows["t"]["failure"] == "incomplete_trace"
    assert ("called more often" if is_retry else "several calls") in folder.value("select detail from failures")


def test_a_trace_without_its_root_is_cut_short(folder):
    spans = record("a", conversation("A1")) + record("b", LONG[:3])[:-1]
    rows = run_traces(folder, "t.jsonl", [as_otlp(spans)])
    assert [row["failure"] for item_id, row in rows.items() if item_id != "a"] == ["incomplete_trace"]


def test_a_result_that_no_model_was_sent_comes_from_the_tools_span(folder):
    (row,) = run_traces(folder, "t.jsonl", [as_otlp(record("a", LONG[:6]))]).values()
    assert (json.loads(row["messages"]), row["ending"]) == (LONG[:6], "environment")


@pytest.mark.parametrize("name", ["observations.jsonl", "observations.csv", "page.json", "trace.json"])
def test_langfuse_exports_are_read(folder, name):
    messages = conversation("A1")
    steps = [
        {"id": f"o{index}", "traceId": "t", "type": "GENERATION", "startTime": f"2026-03-01T10:00:0{index}Z"}
        | {"input": json.dumps({"messages": messages[:index], "tools": [TOOL]}), "output": json.dumps(messages[index])}
        for index in (6, 2, 4)
    ]
    documents = {
        "page.json": {"data": steps, "meta": {}},
        "trace.json": {"trace": {"id": "t", "timestamp": "2026-03-01 10:00:00"}, "observations": steps, "scores": []},
    }
    rows = run_traces(folder, name, json.dumps(documents[name]) if name in documents else steps)
    assert json.loads(rows["t"]["messages"]) == messages
    assert json.loads(folder.value("select context from items"))["tools"][0]["function"]["name"] == "refund"


def test_another_format_is_refused_with_its_line(folder):
    folder.configure(items={"traces": folder.write("t.jsonl", [{"input": "Hello"}])})
    assert "t.jsonl:1: is neither OTLP JSON nor a Langfuse export" in folder.saiten("check").err


def test_a_days_traces_are_read_as_a_log_and_from_python(folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    folder.write(f"{date.today()}.jsonl", [as_otlp([span]) for span in record("a", conversation("A1"))])
    run = saiten.evaluate({"traces": "{today}.jsonl"}, rubrics=SUITE["rubrics"])
    assert run.results.select(["system", "ending", "score"]).to_pylist() == [
        {"system": "traces", "ending": "agent", "score": 1}
    ]


def episodes_project(folder, provider, **settings):
    """Each task has a trial that refunds, and one that says the same but calls nothing."""
    goals = ["Get money back for the lamp", "Return a kettle quickly", "Complain about shoes", "Undo a duplicate"]
    items = [
        {"item_id": n, "goal": f"SECRET {goal}", "split": "train" if n else "test"} for n, goal in enumerate(goals)
    ]
    rows = []
    for n in range(len(goals)):
        messages = [*conversation(f"A{n}"), {"role": "user", "content": "Thanks. ###STOP###"}]
        rows.append({"item_id": n, "trial": 0, "messages": messages[:4] + messages[6:], "state": []})
        change = {"path": ["orders", f"A{n}"], "before": "paid", "after": "returned"}
        rows.append({"item_id": n, "trial": 1, "messages": messages, "state": [change]})
    provider.reply = lambda body: verdict(body, int("returned" in json.dumps(body)))
    return folder.configure(
        suite=folder.write("suite.yaml", {"rubrics": {"done": {"description": "It is done.", "scale": "pass_fail"}}}),
        items=folder.write("items.jsonl", [item | {"tools": [TOOL]} for item in items]),
        systems=[{"name": "agent", "file": folder.write("episodes.jsonl", rows)}],
        models=served(provider, "judge"),
        judging={"judges": ["judge"]},
        **settings,
    )


def test_a_judge_sees_the_whole_episode_once_and_the_same_in_a_rejudge(folder, provider):
    episodes_project(folder, provider).run("--name", "first")
    (prompt,) = [prompt for prompt in prompts_to(provider, "judge") if "returned" in prompt]
    for text in ("SECRET", "Be kind.", "came broken", "I refunded A0.", "Thanks.", '"ended_by": "user"', "orders.A0"):
        assert prompt.count(text) == 1, text
    assert folder.saiten("rejudge", "first").code == 0
    assert len(provider.requests) == 2
    assert folder.value("select score from latest.leaderboard") == 0.5


def test_only_passing_episodes_are_exported_with_their_tools_and_without_the_goal(folder, provider):
    episodes_project(folder, provider, export={}).run()
    (path,) = folder.results.glob("exports/*/sft.jsonl")
    rows = list(map(json.loads, path.read_text().splitlines()))
    assert [[message["role"] for message in row["messages"]] for row in rows] == [
        [message["role"] for message in conversation("")]
    ] * 3
    assert rows[0]["tools"] == [TOOL]
    assert rows[0]["messages"][4]["tool_calls"][0]["function"] == {"name": "refund", "arguments": {"order": "A1"}}
    learnt = find_training_set(saiten.open(folder.path).run().warehouse, None).rows()
    assert [len(row["messages"]) for _, row in learnt] == [3, 5, 7] * 3
    assert "SECRET" not in path.read_text()


def test_a_workbooks_labels_come_back_to_their_episodes(folder, provider):
    episodes_project(folder, provider).run()
    rows = review(folder, "review.xlsx")
    assert all("SECRET" in row["goal"] and "Shall I refund it?" in row["response"] for row in rows)
    marked = [row | {"done": "pass" if row["changes"] else "fail"} for row in rows]
    folder.configure(judging={"judges": ["judge"], "labels": save(folder, "marked.xlsx", marked)}).run()
    query = "select l.score from latest.labels l join latest.responses r using (response_id) where rubric = 'done'"
    assert folder.column(f"{query} order by r.trial") == [0, 1]
    assert len(provider.requests) == 2  # a labelled episode is shown to the judge as the run's own is


def test_the_audits_show_a_judge_whole_episodes(folder, provider):
    episodes_project(folder, provider)
    folder.write("items.jsonl", [{"item_id": n, "goal": f"Goal {n}"} for n in range(20)])
    systems = []
    for name in ("a", "b"):
        rows = [{"item_id": n, "messages": conversation(f"{name}{n}")} for n in range(20)]
        systems.append({"name": name, "file": folder.write(f"{name}.jsonl", rows)})
    provider.reply = default_reply
    folder.configure(systems=systems).run()
    result = folder.saiten("audit")
    assert result.code == 0, result.err
    prompts = prompts_to(provider, "judge")
    assert len(prompts) > 80
    assert all(prompt.count("I refunded ") == prompt.count('"ended_by"') > 0 for prompt in prompts)


def test_the_gate_fails_episodes_that_got_worse(folder):
    suite = folder.write("suite.yaml", SUITE)
    for name, words in (("before", "I refunded it."), ("after", "No.")):
        reply = {"role": "assistant", "content": words}
        spans = [span for n in range(20) for span in record(f"s{n}", [*conversation(n)[:2], reply])]
        folder.configure(suite=suite, items={"traces": folder.write("t.jsonl", [as_otlp(spans)])}).run("--name", name)
    assert folder.saiten("gate", "before", "after").code == 1


@pytest.mark.slow
def test_the_published_tau_bench_episodes_give_the_published_numbers(folder):
    file = str(shared_data("tau-bench/gpt-4o-airline.json"))
    columns = {"item_id": "task_id", "goal": "info.task.instruction", "expected_calls": "info.task.actions"}
    folder.configure(
        suite=folder.write("suite.yaml", {"rubrics": {"reward": {"description": "Done.", "scale": "pass_fail"}}}),
        items={"file": file, "columns": columns},
        systems=[{"name": "gpt-4o", "file": file, "columns": {"item_id": "task_id", "messages": "traj"}}],
        judging={"judges": [{"name": "published", "file": file, "columns": {"item_id": "task_id"}}]},
    ).run()
    published = [0.420, 0.273, 0.220, 0.200]
    assert folder.column("select pass_all_k from pass_at_k order by k") == pytest.approx(published, abs=5e-4)
    endings = {row["ending"]: row["n"] for row in folder.sql("select ending, count(*) n from responses group by all")}
    assert endings == {"user": 147, "environment": 48, "max_steps": 5}


def test_live_episodes_that_pass_are_exported_with_the_environments_tools(folder, provider):
    def underpay_seven(body):
        return "No." if "Pay 7" in json.dumps(body) else play_agent(body)

    set_up_till(folder, provider, agent=underpay_seven, export={})
    goals = {5: "For a lamp", 6: "After a week in the hotel by the sea", 7: "Rent is overdue, so"}
    items = [
        {"goal": f"{words} HIDDEN owes {n}", "expected_state": {"paid": [n]}, "split": "test" if n == 5 else "train"}
        for n, words in goals.items()
    ]
    folder.write("items.jsonl", items)
    folder.configure(systems=[{"model": "agent", "system_prompt": folder.write("policy.md", "Be exact.")}]).run()
    (path,) = folder.results.glob("exports/*/sft.jsonl")
    (row,) = map(json.loads, path.read_text().splitlines())
    assert [message["content"] for message in row["messages"]] == [
        "Be exact.",
        "Pay 6",
        "One moment.",
        "paid 6",
        "Done.",
    ]
    assert {tool["function"]["name"] for tool in row["tools"]} == {"pay", "hand_over"}
