"""The five rules, for episodes."""

import json
import random

import pyarrow.parquet as pq

from support.episodes import TILL, calling, play_agent, play_user, requests_to, set_up_till
from support.generated import seeds
from support.provider import error_response

SPY = """
import json

def agent(item):
    with open("system.log", "a") as file:
        file.write(json.dumps(item))
    return "Done."
"""


def draw_amounts(rng):
    return rng.sample(range(10_000, 100_000), 4)


def read_score(folder):
    return folder.value("select score from latest.leaderboard")


@seeds(2)
def test_every_episode_counts_however_the_agent_fails(folder, provider, seed):
    rng = random.Random(seed)
    amounts = draw_amounts(rng)
    faults = [lambda: "", lambda: calling(("nothing", {})), lambda: error_response(400, "No.")]
    failing = dict(zip(amounts, rng.sample(faults, rng.randint(2, 3)), strict=False))

    def agent(body):
        """It fails only after it has paid, so the state is right."""
        fault = failing.get(int(body["messages"][0]["content"].split()[1]))
        return fault() if fault and len(body["messages"]) > 1 else play_agent(body)

    set_up_till(folder, provider, amounts, agent, max_steps=3).run()

    assert read_score(folder) == 1 - len(failing) / 4 == folder.value("select avg(score) from response_scores")
    assert folder.value("select n_failed from leaderboard") == len(failing)


@seeds(2)
def test_order_format_and_an_unread_column_change_no_episode(folder, provider, seed):
    rng = random.Random(seed)
    amounts = draw_amounts(rng)
    set_up_till(folder, provider, amounts, user=lambda body: play_user(body).replace(str(amounts[0]), "1")).run()
    n_requests = len(provider.requests)

    rows = [json.loads(line) for line in (folder.path / "items.jsonl").read_text().splitlines()]
    rng.shuffle(rows)
    rows = [row | {"expected_calls": json.dumps(row["expected_calls"]), "note": rng.random()} for row in rows]
    folder.configure(items=folder.write("items.csv", rows)).run()

    assert folder.column("select score from leaderboard") == [0.75, 0.75]
    assert len(provider.requests) == n_requests


@seeds(2)
def test_the_same_words_with_another_outcome_are_another_response(folder, provider, seed):
    amounts = draw_amounts(random.Random(seed))
    set_up_till(folder, provider, amounts).run()
    folder.write("till.py", TILL.replace("append(amount)", "append(-amount)"))
    folder.run()

    assert folder.value("select count(distinct messages) from responses") == 4
    assert folder.value("select count(distinct response_id) from responses") == 8


@seeds(2)
def test_no_agent_is_given_the_goal_or_what_is_expected(folder, provider, seed):
    rng = random.Random(seed)
    systems = ["agent", {"name": "spy", "python": "spy:agent"}]
    set_up_till(folder, provider, user=lambda body: "###STOP###" if body["messages"][2:] else "Hi", systems=systems)
    folder.write("spy.py", SPY)
    goal, amount, state = (str(number) for number in draw_amounts(rng)[:3])
    task = {"wish": f"She owes {goal}", "calls": [{"name": "pay", "arguments": {"amount": int(amount)}}]}
    rows = [{"task": task, "shop": "north"}, {"task": task, "input": "Hello"}]
    columns = {"goal": "task.wish", "expected_calls": "task.calls"}
    folder.configure(items={"file": folder.write("items.jsonl", rows), "columns": columns}).run()
    rows = [{"goal": f"She owes {goal}", "system_prompt": "Be kind.", "expected_state": {"paid": [int(state)]}}]
    folder.configure(items=folder.write("items.jsonl", rows)).run()

    given = (folder.path / "system.log").read_text() + json.dumps(requests_to(provider, "agent"))
    assert "north" in given and "Hello" in given and "Be kind." in given
    assert not any(hidden in given for hidden in (f"owes {goal}", f": {amount}", f"[{state}]"))
    assert all(goal in body["messages"][0]["content"] for body in requests_to(provider, "user"))


@seeds(1)
def test_a_key_that_a_tool_gives_is_neither_stored_nor_sent_on(folder, provider, monkeypatch, seed):
    key = f"sk-{random.Random(seed).randbytes(16).hex()}"
    monkeypatch.setenv("SHOP_API_KEY", key)
    set_up_till(folder, provider)
    leaking = TILL.replace("'NOTE'", "'SHOP_API_KEY'").replace("append(amount)", "append(os.environ['SHOP_API_KEY'])")
    folder.write("till.py", leaking)
    result = folder.run()

    files = [path for path in folder.results.rglob("*") if path.is_file()]
    stored = [pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes() for path in files]
    assert "SHOP_API_KEY" in folder.value("select state from responses")
    assert key not in str([stored, provider.requests, result])
    assert read_score(folder) == 1
