"""The check `state`, and the state that a check's function gets, through whole runs."""

import json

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
