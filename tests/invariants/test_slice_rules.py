"""Rules 1 and 2 for slices: every item is in one, failed or not, and naming one changes no score."""

import random

import pytest

from support.generated import make_quiz, read_scores, seeds, write_quiz


@seeds(2)
def test_a_slice_is_the_plain_mean_of_its_items_with_failures_at_the_bottom(folder, seed):
    quiz = make_quiz(seed)
    for item in quiz.items:
        item["plan"] = quiz.rng.choice(["free", "pro", None])
    for item_id in quiz.some_ids(0.04):
        quiz.replies["first"][item_id] = ""
    quiz.rng.shuffle(quiz.items)
    write_quiz(folder, quiz, slices=["plan"], max_failure_rate=1).run()

    assert read_scores(folder) == pytest.approx({system: quiz.share_right(system) for system in quiz.replies})
    rows = folder.sql("from latest.leaderboard_by_slice")
    assert sum(row["n_scored"] for row in rows) == 2 * len(quiz.items)
    for row in rows:
        items = [item for item in quiz.items if (item["plan"] or "(none)") == row["value"]]
        assert row["score"] == pytest.approx(sum(quiz.is_right(row["system"], item) for item in items) / len(items))


@seeds(2)
def test_a_failure_that_loses_its_metadata_raises_no_value(folder, seed):
    rng = random.Random(seed)
    items = [{"item_id": f"q{n}", "input": f"Question {n}?", "reference": "1"} for n in range(20)]
    rows = [
        {"item_id": item["item_id"], "trial": trial, "response": rng.choice("12")}
        | {"metadata": {"route": rng.choice(["a", "b", None])}}
        for item in items
        for trial in (1, 2)
    ]
    folder.write("suite.yaml", {"rubrics": {"correct": {"check": "number"}}})
    folder.configure(items=folder.write("items.jsonl", items), slices=["metadata.route"], max_failure_rate=1)

    def score_values():
        folder.configure(systems=[{"name": "bot", "file": folder.write("replies.jsonl", rows)}]).run()
        return {row["value"]: row["score"] for row in folder.sql("from latest.leaderboard_by_slice")}

    before = score_values()
    for row in rng.sample([row for row in rows if row["response"] == "2"], 6):
        row.update(response="", metadata=None)
    after = score_values()
    assert after.keys() == before.keys()
    assert all(after[value] <= before[value] + 1e-9 for value in before)
