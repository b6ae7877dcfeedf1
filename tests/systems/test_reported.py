"""What a system reports beside its response, from a file, a program or a model."""

import asyncio
import json
import sys
from textwrap import dedent

import pytest

import saiten
from saiten.llm.cost.budget import Budget
from saiten.llm.journal.charges import RunCharges
from saiten.llm.journal.database import Journal
from saiten.llm.stop_signal import StopSignal
from saiten.llm.transports.completion import read_completion
from saiten.systems.reply import read_answer
from support.projects import served

ASK = {"role": "user", "content": "Question 0?"}
TRACE = [ASK, {"role": "assistant", "content": "I will look."}, {"role": "tool", "content": "Open at 7."}]
REPORTED = {"contexts": ["Open at 7."], "messages": TRACE, "metadata": {"v": 2}, "cost_usd": 4.5, "latency_ms": 80}
COLUMNS = "item_id, response, tool_calls, reasoning, failure, response_id, " + ", ".join(REPORTED)


def stored(folder):
    rows = folder.sql(f"select {COLUMNS} from latest.responses order by item_id")
    return [row | {name: row[name] and json.loads(row[name]) for name in ("messages", "metadata")} for row in rows]


def reported(row):
    return {name: row[name] for name in REPORTED}


def recorded(folder, rows, name="answers.jsonl"):
    folder.write_items(len(rows))
    return folder.configure(systems=[{"name": "ours", "file": folder.write(name, rows)}], max_failure_rate=1)


def function(folder, code, **settings):
    folder.write("ours.py", "import time\n" + dedent(code))
    return folder.configure(systems=[{"name": "ours", "python": "ours:answer"}], max_failure_rate=1, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "json"])
def test_the_responses_view_reads_back_the_same(folder, form):
    rows = [
        {"response": "<think>Hm.</think>At 7.", **REPORTED},
        {"response": "No.", "retrieval_context": "[]", "metadata": "plain", "error": "a warning"},
        {"error": {"message": "Out of memory"}},
        {"response": "", "error": False},
    ]
    result = recorded(folder, [{"item_id": f"q{n}"} | row for n, row in enumerate(rows)]).run()
    first = stored(folder)
    assert "different input" not in result.out + result.err
    assert reported(first[0]) == REPORTED
    assert (first[1]["contexts"], first[1]["metadata"]) == ([], "plain")
    assert [row["failure"] for row in first] == [None, None, "system_error", "empty"]
    assert folder.value("select detail from failures where item_id = 'q2'") == "Out of memory"
    view = folder.saiten("sql", "select * from latest.responses", "--format", form).out
    folder.configure(systems=[{"file": folder.write(f"view.{form}", view)}]).run()
    assert stored(folder) == first


@pytest.mark.slow
def test_an_exported_view_is_said_to_lack_its_images(folder):
    image = f"![](data:image/png;base64,{'QUJD' * 100})"
    first = recorded(folder, [{"item_id": "q0", "response": image}]).run()
    view = folder.saiten("sql", "select * from latest.responses", "--format", "json").out

    second = folder.configure(systems=[{"file": folder.write("view.json", view)}]).run()

    assert "hashes in place of images" not in first.out + first.err
    assert "hashes in place of images" in second.out + second.err


@pytest.mark.slow
@pytest.mark.parametrize("columns", [{}, {"item_id": "custom_id"}])
def test_batch_output_of_both_providers(folder, columns):
    message = {"role": "assistant", "content": "Yes."}
    lines = [
        {"response": {"status_code": 200, "body": {"choices": [{"message": message}]}}, "error": None},
        {"response": None, "error": {"code": "batch_expired", "message": "Too late."}},
        {"result": {"type": "succeeded", "message": message | {"content": [{"type": "text", "text": "No."}]}}},
        {"result": {"type": "canceled"}},
    ]
    recorded(folder, [{"custom_id": f"q{n}"} | line for n, line in enumerate(lines)])
    folder.configure(systems=[{"name": "ours", "file": "answers.jsonl", "columns": columns}]).run()
    assert [row["response"] or row["failure"] for row in stored(folder)] == ["Yes.", "expired", "No.", "provider_error"]


def test_the_items_own_conversation_is_no_trace(folder):
    chat = [ASK, {"role": "assistant", "content": "Which one?"}, {"role": "user", "content": "The pool."}]
    key = {"role": "assistant", "content": "At 7."}
    rows = [{"item_id": "a", "messages": chat}, {"item_id": "b", "messages": [*chat[:2], ASK, key]}]
    name = folder.write("both.jsonl", [row | {"response": "At 6."} for row in rows])
    folder.configure(items={"file": name}, systems=[{"name": "ours", "file": name}]).run()
    assert [(row["response"], row["messages"]) for row in stored(folder)] == [("At 6.", None)] * 2


@pytest.mark.slow
def test_a_row_with_only_messages_is_answered_by_their_last_turn(folder):
    recorded(folder, [{"item_id": "q0", "messages": [*TRACE, {"role": "assistant", "content": "At 7."}]}]).run()
    assert [(row["response"], row["messages"][:3]) for row in stored(folder)] == [("At 7.", TRACE)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        ("cost_usd", "$0.02", "is not a number"),
        ("cost_usd", "-1", "is negative"),
        ("latency_ms", "1,250", "thousands or decimals"),
        ("messages", "searched twice", "must be a list"),
    ],
)
def test_a_bad_value_is_refused_until_it_is_set_aside(folder, name, cell, cause):
    bad = {"item_id": "q0", "input": "Question 0?", "response": "Yes.", name: cell}
    error = recorded(folder, [bad], "answers.csv").run(code=2).err
    assert all(part in " ".join(error.split()) for part in ("answers.csv:2", cause, f"{{other_{name}: {name}}}"))
    folder.configure(systems=[{"name": "ours", "file": "answers.csv", "columns": {f"other_{name}": name}}]).run()
    assert [(row["response"], row[name]) for row in stored(folder)] == [("Yes.", None)]


@pytest.mark.slow
def test_a_functions_steps_that_cannot_be_read_fail_the_item(folder):
    folder.write_items(1)
    function(folder, "def answer(item): return {'response': 'Done.', 'messages': [{'step': 'deleted all'}]}").run()
    assert folder.sql("select kind, contains(detail, 'messages') as is_named from failures") == [
        {"kind": "unreadable", "is_named": True}
    ]


@pytest.mark.slow
def test_a_functions_report_is_stored(folder):
    folder.write_items(3)
    code = f"""
    def answer(item):
        if item["item_id"] == "q1":
            time.sleep(0.05)
            return {{"role": "assistant", "content": "Yes.", "tool_calls": None}}
        return {{"response": "At 7.", **{REPORTED!r}}} | ({{"cost_usd": "much"}} if item["item_id"] == "q2" else {{}})
    """
    result = function(folder, code, budget_usd=10).run()
    first, second, third = stored(folder)
    assert reported(first) == REPORTED
    assert (second["response"], second["cost_usd"], third["cost_usd"]) == ("Yes.", None, None)
    assert reported(third) == REPORTED | {"cost_usd": None}
    assert second["latency_ms"] >= 50
    assert '"cost_usd" must be a plain number' in result.err


@pytest.mark.slow
def test_what_a_program_reports_is_the_runs_cost_and_stops_it_at_the_budget(folder):
    folder.write_items(30)
    script = """
    import json, sys
    for line in sys.stdin:
        item_id = json.loads(line)["item_id"]
        outcome = {"error": "No."} if item_id == "q29" else {"response": "Yes."}
        print(json.dumps({"item_id": item_id, "cost_usd": 0.25} | outcome), flush=True)
    """
    systems = [{"name": "ours", "command": [sys.executable, folder.write("ours.py", dedent(script))]}]
    folder.configure(systems=systems, max_failure_rate=1, budget_usd=2.1)
    for _ in range(2):
        assert "$2.0000 is spent" in folder.run(code=3).err
        assert folder.column("select cost_usd from runs") == [2]
    folder.configure(budget_usd=7.5).run()
    for view in ("runs", "stages", "calls", "responses"):
        assert folder.value(f"select sum(cost_usd) from {view}") == 7.5


def test_columns_that_a_command_echoes_are_not_its_report(folder):
    folder.write("items.jsonl", [{"messages": TRACE, "contexts": ["Ours."], "metadata": {"a": 1}, "cost_usd": "$5"}])
    script = "import json\nitem = json.loads(input())\n"
    script += "print(json.dumps(item | {'response': 'Yes.', 'messages': item['input']}))"
    folder.configure(systems=[{"name": "ours", "command": [sys.executable, folder.write("ours.py", script)]}]).run()
    (row,) = stored(folder)
    assert row["response"] == "Yes."
    assert [name for name in REPORTED if row[name] is not None] == ["latency_ms"]


def test_a_programs_report_comes_back_from_the_journal(tmp_path):
    journal = Journal(tmp_path / "journal.db")
    charges = RunCharges(journal, "run", Budget(None, 0.0, 1, StopSignal()))
    reply = read_answer({"response": "Yes.", **REPORTED}, b"", {"input": "Question 0?"}, 5.0)
    asyncio.run(charges.record("key", "key", reply, 0.0))
    assert charges.read(charges.find("key", is_own_only=True), "key").reported == REPORTED
    journal.close()


@pytest.mark.slow
def test_a_cached_reply_keeps_its_first_cost_and_latency(folder, provider):
    folder.write_items(1)
    models = served(provider, "priced", price={"input": 2, "output": 8}) | served(provider, "unpriced")
    folder.configure(models=models, systems=[{"model": "priced"}, {"model": "unpriced"}]).run()
    query = "select cost_usd, latency_ms from latest.responses order by system"
    first = folder.sql(query)
    assert first[0]["cost_usd"] == folder.value("select sum(cost_usd) from calls") > 0
    assert first[0]["latency_ms"] > 0
    assert first[1]["cost_usd"] is None
    folder.run()
    assert folder.column("select is_cached from latest.calls") == [True, True]
    assert folder.sql(query) == first


def test_a_models_thinking_and_images_are_read_from_its_parts():
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "See:"}]
    message = {"content": parts, "images": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]}
    reply = read_completion({"choices": [{"message": message}]})
    assert (reply.content, reply.reasoning) == ("See:\n\n![](data:image/png;base64,AA)", "Hm.")


def test_a_refused_request_is_a_failure_when_a_path_picks_the_text(folder):
    bodies = {200: {"choices": [{"message": {"content": "Yes."}}]}, 400: {"error": {"message": "Too long."}}}
    replies = [{"status_code": status, "request_id": "r", "body": body} for status, body in bodies.items()]
    recorded(folder, [{"custom_id": f"q{n}", "response": reply, "error": None} for n, reply in enumerate(replies)])
    columns = {"response": "response.body.choices[0].message.content"}
    folder.configure(systems=[{"name": "ours", "file": "answers.jsonl", "columns": columns}]).run()
    assert [row["response"] or row["failure"] for row in stored(folder)] == ["Yes.", "bad_request"]


def test_an_expired_request_is_a_failure_when_a_path_picks_the_text(folder):
    results = [{"type": "succeeded", "message": {"content": [{"type": "text", "text": "Yes."}]}}, {"type": "expired"}]
    recorded(folder, [{"custom_id": f"q{n}", "result": result} for n, result in enumerate(results)])
    columns = {"response": "result.message.content[0].text"}
    folder.configure(systems=[{"name": "ours", "file": "answers.jsonl", "columns": columns}]).run()
    assert [row["response"] or row["failure"] for row in stored(folder)] == ["Yes.", "expired"]


def test_the_cost_beside_a_functions_error_counts(folder):
    items = [{"input": f"q{number}", "reference": "x"} for number in range(3)]
    run = saiten.evaluate(items, lambda item: {"error": "boom", "cost_usd": 1.0}, rubrics={"right": "contains"})
    assert run.sql("select cost_usd from latest.runs").to_pylist() == [{"cost_usd": 3.0}]
    assert run.sql("select distinct detail from latest.failures").to_pylist() == [{"detail": "boom"}]
