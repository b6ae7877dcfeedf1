"""The check `state`, and the state that a check's function gets, through whole runs."""

import json
import time
from datetime import UTC, datetime
from decimal import Decimal

import pytest

import saiten

SHOP = """
from pathlib import Path

class Shop:
    def __init__(self, item):
        self.orders = {f"A{n}": {"status": "open", "refunded": 0} for n in range(500)}

    def refund(self, order_id: str, amount: float, is_expected: bool = False):
        if is_expected:
            with Path("replays").open("a") as replays:
                replays.write("x")
        self.orders[order_id] = {"refunded": amount, "status": "refunded"}

    def state(self):
        return {"orders": self.orders}

def agent(item):
    if item["input"][-1]["role"] == "tool" or not item["order"]:
        return "Done."
    return {"tool_calls": [{"name": "refund", "arguments": {"order_id": item["order"], "amount": 5}}]}

def count_open(case):
    n_open = sum(order["status"] == "open" for order in case["state"]["orders"].values())
    return {"score": 1, "reason": str(n_open)}
"""
REFUND = {"name": "refund", "arguments": {"order_id": "A1", "amount": 5.0}}
HELD = {"orders": {"A1": {"refunded": 5, "coupon": None}}}


def set_up(folder, items, **settings):
    folder.write("shop.py", SHOP)
    folder.write(
        "items.jsonl", [{"item_id": name, "input": f"Help with {name}.", **item} for name, item in items.items()]
    )
    rubrics = {"done": {"check": "state"}, "open": {"check": {"type": "python", "function": "shop:count_open"}}}
    folder.write("suite.yaml", {"name": "shop", "rubrics": rubrics})
    systems = [{"name": "agent", "python": "shop:agent"}]
    return folder.configure(**{"environment": "shop:Shop", "systems": systems} | settings)


def read_scores(folder, rubric):
    rows = folder.sql(f"select item_id, score, reason from latest.scores where rubric = '{rubric}'")
    return {row["item_id"]: (row["score"], row["reason"]) for row in rows}


@pytest.mark.slow
def test_it_says_what_differs_by_path_in_a_run_and_in_a_rejudge(folder):
    items = {
        "right": {
            "order": "A1",
            "expected_calls": [REFUND | {"arguments": REFUND["arguments"] | {"is_expected": True}}],
        },
        "idle": {"order": "", "expected_calls": [REFUND]},
        "meddles": {"order": "A2", "expected_calls": []},
        "declines": {"order": "", "expected_calls": []},
        "holds": {"order": "A1", "expected_state": HELD},
        "writes": {"order": "A1", "expected_state": {"orders": {"A1": {"refunded": 5}}}},
        "half": {"order": "A1", "expected_state": {"orders": {"A1": {"refunded": 5}, "A2": None}}},
        "lacks": {"order": "A2", "expected_state": json.dumps(HELD)},
        "typo": {"order": "", "expected_calls": [REFUND | {"name": "refnud"}]},
    }
    set_up(folder, items, trials=2, max_failure_rate=0.5).run("--name", "first")
    assert (folder.path / "replays").read_text() == "x"
    assert max(folder.column("select length(state) from responses")) < 300
    scores = read_scores(folder, "done")
    assert {name: score for name, (score, _) in scores.items()} == {
        **dict.fromkeys(["right", "declines", "holds", "writes"], 1),
        **dict.fromkeys(["idle", "meddles", "lacks", "half"], 0),
        "typo": None,
    }
    assert 'orders.A1.status is "open", and should be "refunded"' in scores["idle"][1]
    assert scores["lacks"][1] == "orders.A1.refunded is 0, and should be 5"
    counts = read_scores(folder, "open")
    assert (counts["right"][1], counts["idle"][1]) == ("499", "500")
    assert folder.saiten("rejudge", "first").code == 0
    assert (read_scores(folder, "done"), read_scores(folder, "open")) == (scores, counts)


@pytest.mark.parametrize(
    ("item", "settings", "said"),
    [
        ({}, {}, "no `expected_calls` or `expected_state`"),
        ({"expected_state": "{broken"}, {}, "not valid JSON"),
        ({"expected_calls": [REFUND]}, {"environment": None}, "needs an `environment`"),
    ],
)
def test_an_item_that_it_cannot_check_is_refused(folder, item, settings, said):
    assert said in set_up(folder, {"only": {"order": "A1", **item}}, **settings).run(code=2).err


@pytest.mark.slow
def test_a_secret_in_the_state_is_compared_as_it_was_and_stored_nowhere(tmp_path, monkeypatch):
    secret = "sk-planted-" + "7c1f" * 8
    monkeypatch.setenv("VAULT_API_KEY", secret)

    class Vault:
        def __init__(self, item):
            self.state = {}

        def issue(self):
            self.state["key"] = secret

    def agent(item):
        is_done = item["input"][-1]["role"] == "tool"
        return "Done." if is_done else {"tool_calls": [{"name": "issue", "arguments": {}}]}

    calls = [{"name": "issue", "arguments": {}}]
    items = [{"input": "Issue one.", "expected_calls": calls}, {"input": "Do not.", "expected_calls": []}]
    run = saiten.evaluate(items, systems=agent, rubrics={"done": "state"}, environment=Vault, warehouse=tmp_path)
    assert sorted(run.results["score"].to_pylist()) == [0, 1]
    assert "VAULT_API_KEY" in str(run.results.to_pylist())
    assert secret not in str(run.results.to_pylist())


def test_an_agent_with_its_own_tools_is_checked_on_the_state_that_it_returns(tmp_path):
    items = [{"input": f"Refund {amount}.", "expected_state": {"refunded": amount}} for amount in (5, 6)]

    def agent(item):
        return {"response": "Done.", "state": {"refunded": 5.0, "log": ["refund"]}}

    run = saiten.evaluate(items, systems=agent, rubrics={"done": "state"}, warehouse=tmp_path / "results")
    assert sorted(run.results["score"].to_pylist()) == [0, 1]


def act_out(tmp_path, cases):
    """Each case is the value that the agent puts in the state, and the one that is expected there."""

    class Box:
        def __init__(self, item):
            self.state = {}

        def put(self, source: str):
            self.state["x"] = eval(source, {name: __import__(name) for name in MODULES})

    def agent(item):
        return "Done." if item["input"][-1]["role"] == "tool" else {"tool_calls": [put(item["input"][0]["content"])]}

    items = [{"item_id": str(index), "input": source} | expected for index, (source, expected, _) in enumerate(cases)]
    run = saiten.evaluate(items, agent, rubrics={"s": "state"}, environment=Box, warehouse=tmp_path, max_failure_rate=1)
    rows = run.results.to_pylist()
    assert [row["score_s"] for row in rows] == [score for _, _, score in cases]
    return rows


MODULES = ("decimal", "datetime", "sqlite3", "time", "uuid")


def put(source):
    return {"name": "put", "arguments": {"source": source}}


def holds(value):
    return {"expected_state": {"x": value}}


def like(source):
    return {"expected_calls": [put(source)]}


@pytest.mark.slow
def test_values_are_compared_by_what_they_mean(tmp_path):
    row = "sqlite3.Row(cursor := sqlite3.connect(':memory:').execute('select 1 as n'), cursor.fetchone())"
    cases = [
        ("decimal.Decimal('99.00')", holds(99), 1),
        ("decimal.Decimal('12.5')", holds(Decimal("12.50")), 1),
        ("decimal.Decimal('12.0')", like("decimal.Decimal(12)"), 1),
        ("float('nan')", holds(None), 0),
        ("float('inf')", like("-float('inf')"), 0),
        ("0.1 + 0.2 + 0.3", like("0.3 + 0.2 + 0.1"), 1),
        ("datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)", holds(datetime(2026, 1, 2, tzinfo=UTC)), 1),
        (row, holds({"n": 1}), 1),
        ("{(1, 2): 1}", like("{(1, 3): 1}"), 0),
        ("{'a': 1}", holds({}), 0),
    ]
    act_out(tmp_path, cases)


@pytest.mark.slow
def test_an_environments_fault_is_unscored_with_its_cause(tmp_path):
    rows = act_out(tmp_path, [("object()", holds(1), None), ("uuid.uuid4()", like("uuid.uuid4()"), None)])
    assert "type object is not JSON. Return" in rows[0]["failure_detail"]
    assert "Traceback" not in rows[0]["failure_detail"]
    assert "run twice, and x differed" in rows[1]["failure_detail"]
    (unscored,) = act_out(tmp_path, [("object()", holds(1), None)])
    assert unscored["reason_s"] is None


def test_recorded_changes_decide_what_they_can_without_an_environment(tmp_path):
    paid = {"path": ["order", "status"], "before": "new", "after": "paid"}
    cases = [
        ([], {"n": 0}, None),
        ([paid], {"order": {"status": "paid"}}, 1),
        ([paid], {"order": {"status": "paid"}, "refund": None}, None),
        ([paid], {"order": {"status": "new"}, "refund": None}, 0),
        ([{"path": ["n"], "before": 1}], {"n": None}, 1),
        ([{"path": ["n"], "before": 1}], {"n": 1}, 0),
        ([{"path": ["rows", 1], "before": 0, "after": 2}], {"rows": [1, 2]}, None),
        ([{"path": ["rows", 1], "before": 0, "after": 3}], {"rows": [1, 2]}, 0),
        ([{"path": ["rows", 0], "after": 3}], {"rows": []}, 0),
    ]
    items = [{"item_id": str(n), "goal": f"Goal {n}", "expected_state": case[1]} for n, case in enumerate(cases)]
    messages = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Done."}]
    rows = [{"item_id": str(n), "messages": messages, "state": case[0]} for n, case in enumerate(cases)]
    rubrics = {"s": "state", "own": lambda case: "state" not in case}
    run = saiten.evaluate(items, {"agent": rows}, rubrics=rubrics, warehouse=tmp_path, max_failure_rate=1)
    assert run.results["score_s"].to_pylist() == [case[2] for case in cases]
    assert set(run.results["score_own"].to_pylist()) == {1}
    assert "do not say what n is" in run.results["failure_detail"][0].as_py()


@pytest.mark.slow
def test_no_copy_of_the_goal_reaches_the_agent(tmp_path):
    class Empty:
        def __init__(self, item):
            self.state = {}

    copies = {"instruction": "SECRET wish", "note": "secret  wish", "info": json.dumps({"tasks": ["SECRET wish"]})}
    items = [
        {"input": "Hi.", "goal": "SECRET wish", "tier": "gold"} | copies,
        {"input": "Hello.", "metadata": {"goal": "SECRET plan", "tier": "gold"}},
    ]
    rubrics = {"any": lambda case: True}
    run = saiten.evaluate(items, lambda item: str(item), rubrics=rubrics, environment=Empty, warehouse=tmp_path)
    for seen in run.results["response"].to_pylist():
        assert "gold" in seen
        assert "secret" not in seen.lower()


def test_a_goal_that_is_quoted_is_cut_out_unless_it_is_a_few_words(tmp_path):
    class Empty:
        def __init__(self, item):
            self.state = {}

    goal = "Get the SECRET (gold) refund."
    quote = "Be kind. get the secret  (gold)\nrefund. Be brief."
    items = [
        {"input": "Hi.", "goal": goal, "instruction": quote, "system_prompt": quote, "notes": [{"text": quote}]},
        {"input": "Hello.", "goal": "cancel order", "policy": "Never cancel orders."},
    ]
    rubrics = {"any": lambda case: True}
    run = saiten.evaluate(items, lambda item: str(item), rubrics=rubrics, environment=Empty, warehouse=tmp_path)
    quoted, short = sorted(run.results["response"].to_pylist(), key=lambda seen: "Hello." in seen)
    assert "secret" not in quoted.lower()
    assert "{'role': 'system', 'content': 'Be kind.  Be brief.'}, {'role': 'user', 'content': 'Hi.'}" in quoted
    assert "Never cancel orders." in short


@pytest.mark.slow
@pytest.mark.parametrize("read_clock", [lambda: int(time.time()), lambda: time.strftime("%Y-%m-%d %H:%M:%S")])
def test_a_clock_in_whole_seconds_does_not_fail_a_right_agent(tmp_path, read_clock):
    class Desk:
        def __init__(self, item):
            self.state = {}

        def stamp(self):
            self.state["at"] = read_clock()

    calls = [{"name": "stamp", "arguments": {}}]

    def agent(item):
        if item["input"][-1]["role"] != "tool":
            return {"tool_calls": calls}
        time.sleep(1.1 - time.time() % 1)
        return "Done."

    items = [{"input": "Stamp it.", "expected_calls": calls}]
    run = saiten.evaluate(
        items, agent, rubrics={"s": "state"}, environment=Desk, warehouse=tmp_path, max_failure_rate=1
    )
    (row,) = run.results.to_pylist()
    assert row["score_s"] is None
    assert "run twice, and at differed" in row["failure_detail"]


def test_an_expected_call_runs_with_its_nulls_unless_the_tool_refuses_them(tmp_path):
    class Orders:
        def __init__(self, item):
            self.state = {"coupon": "SALE"}

        def update(self, fields: dict):
            self.state |= fields

    clearing = {"name": "update", "arguments": {"fields": {"coupon": None}}}
    padded = {"name": "update", "arguments": {"fields": {"coupon": "NEW"}, "order_id": None}}
    made = {"Clear.": clearing, "Change.": {"name": "update", "arguments": {"fields": {"coupon": "NEW"}}}}

    def agent(item):
        call = made.get(item["input"][-1]["content"])
        return {"tool_calls": [call]} if call else "Done."

    expected = {"Clear.": clearing, "Idle.": clearing, "Change.": padded}
    items = [{"input": text, "expected_calls": [call]} for text, call in expected.items()]
    run = saiten.evaluate(items, agent, rubrics={"s": "state"}, environment=Orders, warehouse=tmp_path)
    assert {row["input"]: row["score_s"] for row in run.results.to_pylist()} == {"Clear.": 1, "Idle.": 0, "Change.": 1}
