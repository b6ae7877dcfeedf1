"""Choices between two responses, as labels."""

import re

import pytest

from saiten.readers.problems import BadRow
from saiten.readers.scores.preferences import read_winner
from support.projects import prompt_of, served, verdict

SIDES = {"system_a": "Old", "system_b": "new"}


@pytest.mark.parametrize(
    ("given", "winner"),
    [("A", "a"), ("model_b", "b"), ("Ｂ", "b"), ("tie (bothbad)", "tie"), ("old", "a"), ("new", "b"), ("", None)],
)
def test_the_ways_to_name_a_winner(given, winner):
    assert read_winner(SIDES | {"winner": given}) == winner


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (SIDES | {"winner": "left"}, "neither of the two"),
        ({"system_a": "b", "system_b": "a", "winner": "a"}, "can also mean"),
        (SIDES, 'no "winner"'),
    ],
)
def test_a_winner_that_is_unclear_is_refused(row, message):
    with pytest.raises(BadRow, match=message):
        read_winner(row)


def agreement(folder):
    return {row["judge"]: row for row in folder.sql("select * from judge_agreement where rubric = 'all'")}


def test_preferences_choose_the_judge_that_orders_pairs_as_most_raters_do(folder):
    folder.write_items(40)
    texts = {"short": "Yes {}.", "long": "Well, it is rather hard to say, {}."}
    about = [(n, name, {"item_id": f"q{n}", "system": name}) for n in range(40) for name in texts]
    responses = [one | {"response": texts[name].format(n)} for n, name, one in about]
    best = ["long" if n % 4 == 0 else "short" for n in range(40)]
    scores = [one | {"judge": "wordy", "overall": 5 + (name == "long")} for _, name, one in about]
    scores += [one | {"judge": "sharp", "overall": 5 + (name == best[n])} for n, name, one in about]
    votes = [
        {"question_id": f"q{n}", "model_a": a, "model_b": b, "winner": winner, "judge": rater}
        for n in range(40)
        for rater, a, b, winner in [
            ("r1", "short", "long", best[n] if n else "tie"),
            ("r2", "long", "short", "tie (bothbad)" if not n else "model_a" if best[n] == "long" else "model_b"),
            ("r3", "short", "long", "b" if n else "tie"),
        ]
    ]
    labels = {"file": folder.write("votes.csv", votes), "columns": {"item_id": "question_id", "rater": "judge"}}
    judging = {"judges": [{"file": folder.write("scores.csv", scores)}], "labels": labels}
    folder.configure(systems=[{"file": folder.write("responses.jsonl", responses)}], judging=judging).run()
    rows = agreement(folder)
    assert (rows["sharp"]["is_chosen"], rows["sharp"]["order_agreement"], rows["sharp"]["n_pairs"]) == (True, 1, 39)
    assert 0.85 < rows["sharp"]["order_low"] < 1
    assert rows["length"]["order_agreement"] == rows["wordy"]["order_agreement"] == pytest.approx(9 / 39)
    assert rows["humans"]["order_agreement"] == pytest.approx((9 + 30 / 3) / 39)
    assert rows["humans"]["n_pairs"] == 39
    assert folder.value("select count(*) from preferences") == 120
    assert re.search(r"length +0\.23 \(0\.\d\d to 0\.\d\d\) +39", folder.saiten("judges").out)
    assert folder.saiten("report", "--out", folder.path / "report.html").code == 0
    assert "Pairs ordered as people did" in (folder.path / "report.html").read_text()


def test_votes_that_bring_their_own_conversations_validate_a_live_judge(folder, provider):
    def chat(n, *replies):
        turns = zip((f"Ask {n}?", "And then?"), replies, strict=True)
        return [m for q, a in turns for m in ({"role": "user", "content": q}, {"role": "assistant", "content": a})]

    votes = [
        {"question_id": n, "model_a": "x", "model_b": "y", "winner": winner, "turn": turn}
        | {"conversation_a": chat(n, "GOOD", "poor"), "conversation_b": chat(n, "weak", "GREAT")}
        for n in range(3)
        for turn, winner in ((1, "model_a"), (2, "model_b"))
    ]
    provider.reply = lambda body: verdict(body, 2 + 3 * ("GOOD" in prompt_of(body)) + 6 * ("GREAT" in prompt_of(body)))
    folder.write_items(1)
    folder.configure(
        models=served(provider, "judge"),
        systems=[{"name": "bot", "file": folder.write("bot.jsonl", [{"item_id": "q0", "response": "Hi."}])}],
        judging={"judges": ["judge"], "labels": folder.write("votes.jsonl", votes)},
    ).run()
    row = agreement(folder)["judge"]
    assert (row["order_agreement"], row["n_pairs"]) == (1, 6)
