"""The five rules, for pairwise judging."""

import json
import random

import pytest

from support.projects import prompt_of, served

SYSTEMS = ("one", "two", "three")


def run(folder, rows):
    folder.write("responses.jsonl", rows)
    folder.run()
    return {row.pop("system"): row for row in folder.sql("select * exclude (run_id) from latest.win_rates")}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_row_order_changes_nothing_and_a_failure_raises_no_win_rate(folder, provider, seed):
    rng = random.Random(seed)
    rows = [
        {"item_id": f"q{n}", "system": system, "response": "word " * rng.randint(1, 6)}
        for n in range(8)
        for system in SYSTEMS
    ]
    folder.write_items(8)
    folder.configure(
        models=served(provider, "big"),
        systems=[{"file": "responses.jsonl"}],
        judging={"pairwise": {"judge": "big"}},
        max_failure_rate=1,
    )
    before = run(folder, rows)
    rng.shuffle(rows)
    for system, row in run(folder, rows).items():
        assert row == pytest.approx(before[system], abs=1e-6)
    for row in rng.sample([row for row in rows if row["system"] == "one"], 3):
        row |= {"response": None, "failure": "timeout"}
    after = run(folder, rows)["one"]
    assert after["win_rate"] <= before["one"]["win_rate"]
    assert after["strength"] <= before["one"]["strength"] + 1e-6
    assert after["n_scored"] == 16


def test_the_judge_sees_no_name_or_label_and_its_key_is_not_stored(folder, provider, monkeypatch):
    key = "sk-planted0123456789abcdefghij"
    monkeypatch.setenv("JUDGE_KEY", key)
    provider.reply = lambda body: json.dumps({"reason": f"I was sent {key}", "winner": "tie"})
    texts = {"input": "Why?", "response_a": "So.", "response_b": "Thus."}
    file = folder.write("pairs.csv", [texts | {"winner": "a", "comment": "LABEL"}])
    systems = [{"name": f"NAME{side}", "file": file, "columns": {"response": f"response_{side}"}} for side in "ab"]
    models = served(provider, "big", api_key_env="JUDGE_KEY")
    folder.configure(items=file, models=models, systems=systems, judging={"labels": file, "pairwise": {"judge": "big"}})
    folder.run()
    prompts = [prompt_of(body) for body in provider.requests]
    assert len(prompts) == 2
    assert not any(word in prompt for prompt in prompts for word in ("LABEL", "NAME"))
    assert [key in reason for reason in folder.column("select reason from comparisons")] == [False, False]
