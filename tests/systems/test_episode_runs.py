"""Episodes with retries, stops, plugins, comparisons, exports and other formats of items."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aiohttp import web

import saiten
from saiten.readers.formats.memory import to_json_lines
from support.episodes import TILL, calling, play_agent, play_user, set_up_till
from support.projects import served

pytestmark = pytest.mark.slow

CRASHING = """
import os, pathlib, mcp

async def agent(item):
    amount = int(item["input"][-1]["content"].split()[1])
    async with mcp.Client(item["mcp_url"]) as client:
        await client.call_tool("pay", {"amount": amount})
    if amount == 2 or not os.path.exists("crashed"):
        pathlib.Path("crashed").touch()
        os._exit(1)
    return "Done."
"""


def test_an_agent_that_crashes_after_its_own_call_is_tried_again_in_a_fresh_environment(folder, provider):
    pytest.importorskip("mcp")
    folder.write("mine.py", CRASHING)
    set_up_till(folder, provider, amounts=(1, 2), systems=[{"name": "mine", "python": "mine:agent"}]).run()

    rows = folder.sql("select failure, state from responses order by item_id")
    assert [(row["failure"], len(json.loads(row["state"]))) for row in rows] == [(None, 1), ("crashed", 1)]


@pytest.mark.parametrize(("n_errors", "failure"), [(1, None), (9, "system_error")])
def test_a_url_that_fails_after_its_own_call_is_tried_again_in_a_fresh_environment(folder, provider, n_errors, failure):
    mcp = pytest.importorskip("mcp")
    addresses = []

    async def serve(request):
        addresses.append((await request.json())["mcp_url"])
        async with mcp.Client(addresses[-1]) as client:
            await client.call_tool("pay", {"amount": 5})
        return web.json_response({"response": "Done."}, status=500 if len(addresses) <= n_errors else 200)

    class Server(type(provider)):
        def _add_routes(self, router):
            router.add_post("/v1/agent", serve)

    with Server() as server:
        set_up_till(folder, provider, systems=[{"name": "mine", "url": f"{server.url}/agent"}]).saiten("run")
    (row,) = folder.sql("select failure, state from responses")
    assert (row["failure"], len(json.loads(row["state"]))) == (failure, 1)
    assert len(set(addresses)) == min(3, n_errors + 1)


def test_the_gate_refuses_a_base_that_was_played_under_other_rules(folder, provider):
    set_up_till(folder, provider).run("--name", "base")
    folder.write("till.py", TILL.replace("paid {", "sent {"))
    folder.run("--name", "other-tools")
    verdict = folder.saiten("gate", "base", "other-tools")
    assert verdict.code != 2
    assert "may come from the tools" in " ".join(verdict.out.split())
    folder.configure(max_steps=5, user={"model": "user", "last_word": True})
    changed = "What changed: `user`; `max_steps`."
    n_requests = len(provider.requests)
    assert changed in folder.run("--gate", "base", code=2).err
    assert len(provider.requests) == n_requests
    folder.run("--name", "new")
    folder.saiten("rejudge", "base", "--name", "again")
    assert changed in folder.saiten("gate", "again", "new").err


def test_drift_compares_only_episodes_that_were_played_under_the_same_rules(folder, provider):
    set_up_till(folder, provider, amounts=range(10), drift={"baseline": "base"}).run("--name", "base")
    query = "select verdict, detail from drift where reference = 'baseline' and measure = 'score' and run_id = '{}'"
    (same,) = folder.sql(query.format(saiten.run(folder.config, kind="scheduled").run_id))
    (other,) = folder.sql(query.format(saiten.run(folder.configure(max_steps=2).config, kind="scheduled").run_id))
    assert same["verdict"] != other["verdict"] == "not_compared"
    assert "What changed: `max_steps`" in other["detail"]


def test_tables_that_pad_their_objects_are_read_as_json_lines_are(folder, provider):
    rows = [
        {
            "input": "Pay 1",
            "expected_state": {"paid": [1]},
            "expected_calls": [{"name": "pay", "arguments": {"amount": 1}}],
        },
        {"input": "Hi", "expected_state": {"owed": 0}, "expected_calls": [{"name": "hand_over", "arguments": {}}]},
    ]
    table = pa.Table.from_pylist(rows)
    polars = pytest.importorskip("polars")
    pandas = pytest.importorskip("pandas")
    for form in (table, polars.from_arrow(table), table.to_pandas(types_mapper=pandas.ArrowDtype)):
        assert list(map(json.loads, to_json_lines(form, "items", set()))) == rows

    pq.write_table(table, folder.path / "items.parquet")
    set_up_till(folder, provider, items={"file": "items.parquet"}).configure(user=None)
    folder.write("till.py", TILL.replace('{"paid"', '{"owed": 0, "paid"'))
    assert 'a null within "expected_calls" and "expected_state"' in folder.run(code=2).err
    folder.configure(items={"file": "items.parquet", "nulls": "drop"}).run()
    assert folder.value("select score from latest.leaderboard") == 1


def test_tool_metrics_know_the_defaults_of_the_environments_tools(folder, provider):
    def agent(body):
        return calling(("pay", {"amount": 5, "tip": 0})) if len(body["messages"]) == 1 else "Done."

    set_up_till(folder, provider, agent=agent)
    folder.write("till.py", TILL.replace("amount: int", "amount: int, tip: int = 0"))
    folder.write("suite.yaml", {"rubrics": {"right": {"check": "state"}}, "metrics": ["tool_arguments_match"]})
    folder.run()
    assert folder.value("select value from item_metrics where metric = 'tool_arguments_match'") == 1


def test_a_run_that_the_budget_stopped_resumes_and_pays_for_no_call_twice(folder, provider):
    set_up_till(folder, provider, amounts=range(6))
    models = served(provider, "agent", "user", price={"input": 1000, "output": 1000}, max_concurrency=1, cache=False)
    folder.configure(models=models, budget_usd=1.5).run(code=3)
    assert 0 < len(provider.requests) < 24
    folder.configure(budget_usd=1000).run()
    assert (len(provider.requests), folder.value("select score from leaderboard")) == (24, 1)


PLUGIN = """
class Agent:
    async def answer(self, item, ask):
        if item["input"][-1]["role"] == "tool":
            return "Done."
        return {"tool_calls": [{"name": "pay", "arguments": {"amount": 5}}]}
"""


def test_a_plugin_is_an_agent(folder, provider, monkeypatch):
    folder.write("site/till_agent.py", PLUGIN)
    folder.write("site/till_agent-1.0.dist-info/entry_points.txt", "[saiten.systems]\ntill = till_agent:Agent")
    folder.write("site/till_agent-1.0.dist-info/METADATA", "Name: till-agent\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(folder.path / "site")
    set_up_till(folder, provider, systems=[{"name": "mine", "plugin": "till"}]).run()
    assert folder.value("select score from latest.leaderboard") == 1


def test_a_passing_and_a_failing_episode_are_exported_as_a_pair(folder, provider):
    set_up_till(folder, provider, systems=["agent", "idle"], export={"formats": ["dpo"]})
    folder.configure(models=served(provider, "agent", "idle", "user"), items={"file": "items.jsonl", "test": 1})
    goals = {5: "A baker owes 5 for flour", 6: "His aunt in Lisbon owes 6 and is cross"}  # unlike, or one is a leak
    folder.write("items.jsonl", [{"goal": goal, "expected_state": {"paid": [n]}} for n, goal in goals.items()])
    players = {"agent": play_agent, "user": play_user, "idle": lambda body: "No."}
    provider.reply = lambda body: players[body["model"]](body)
    folder.run()

    (pair,) = map(json.loads, next(folder.results.glob("exports/*/dpo.jsonl")).read_text().splitlines())
    assert re.fullmatch("Pay [56]", pair["prompt"][-1]["content"]) and pair["tools"]
    assert [[chat["content"] for chat in pair[side]][-1] for side in ("chosen", "rejected")] == ["Done.", "No."]
