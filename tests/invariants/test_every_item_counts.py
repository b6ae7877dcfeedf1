"""Rule 1. A failure never raises a score, a rank or a verdict, and no read leaves out stored rows."""

import json
from statistics import fmean

import pytest

from support.generated import SCENARIOS, make_quiz, make_trials, read_scores, seeds, write_quiz

VERDICTS = ["fail", "inconclusive", "pass"]
APP = """
import json

SCRIPT = json.load(open("script.json"))

def completion(finish_reason, **message):
    return {"choices": [{"finish_reason": finish_reason, "message": {"role": "assistant", "content": None} | message}]}

def answer(item):
    reply = SCRIPT[item["item_id"]]
    if reply == "exception":
        raise RuntimeError("The index is missing.")
    failures = {
        "error": {"error": "The index is missing."},
        "nothing": None,
        "empty": "",
        "refusal": completion("stop", refusal="I cannot help with that."),
        "filter": completion("content_filter"),
        "cut_off": completion("length"),
    }
    return failures.get(reply, reply)
"""
FAILURES = ["exception", "error", "nothing", "empty", "refusal", "filter", "cut_off"]


def run_app(folder, quiz, name, failed=()):
    """The system `first` is a function that fails on those items, in one way after another."""
    failures = {item_id: FAILURES[index % len(FAILURES)] for index, item_id in enumerate(sorted(failed))}
    folder.write("script.json", json.dumps(quiz.replies["first"] | failures))
    folder.write("app.py", APP)
    folder.write("second.jsonl", [row for row in quiz.responses() if row["system"] == "second"])
    write_quiz(folder, quiz, systems=[{"name": "first", "python": "app:answer"}, {"file": "second.jsonl"}])
    folder.run("--name", name)
    (row,) = folder.sql("from latest.leaderboard where system = 'first'")
    return row


def gate(folder, base, new):
    return json.loads(folder.saiten("gate", base, new, "--json").out)["verdict"]


@seeds(8)
def test_a_leaderboard_is_the_plain_mean_of_its_responses(folder, seed):
    quiz = make_quiz(seed)
    write_quiz(folder, quiz).run()
    means = folder.sql("select system, avg(score) as score from latest.response_scores group by system")
    assert read_scores(folder) == pytest.approx({row["system"]: row["score"] for row in means})
    assert read_scores(folder) == pytest.approx({system: quiz.share_right(system) for system in quiz.replies})
    gap = quiz.share_right("first") - quiz.share_right("second")
    assert folder.column("select lead from latest.leads order by system") == pytest.approx([gap, -gap])


@seeds(4)
def test_a_failure_never_raises_a_score_a_rank_or_a_verdict(folder, seed):
    quiz = make_quiz(seed)
    run_app(folder, quiz, "base")
    for item_id in quiz.some_ids(0.3):
        quiz.replies["first"][item_id] = "It is 0."
    worse = run_app(folder, quiz, "worse")

    wrong = {item["item_id"] for item in quiz.items if not quiz.is_right("first", item)}
    failed = wrong | quiz.some_ids(0.05)
    failing = run_app(folder, quiz, "failing", failed)

    assert failing["score"] == pytest.approx(quiz.share_right("first", failed))
    assert failing["score"] == pytest.approx(
        folder.value("select avg(score) from latest.response_scores where system = 'first'")
    )
    assert failing["n_failed"] == len(failed)
    assert failing["rank"] >= worse["rank"]
    assert VERDICTS.index(gate(folder, "base", "failing")) <= VERDICTS.index(gate(folder, "base", "worse"))


@seeds(6)
def test_items_weigh_the_same_whatever_their_trials_and_a_failed_trial_raises_nothing(folder, seed):
    quiz = make_quiz(seed, size=(15, 25))
    rows = make_trials(quiz)
    keys = {item["item_id"]: f"It is {item['reference']}." for item in quiz.items}

    def run(name):
        write_quiz(folder, quiz, systems=[{"file": folder.write("trials.jsonl", rows)}]).run("--name", name)
        for system, score in read_scores(folder).items():
            own = [row for row in rows if row["system"] == system]
            shares = [
                fmean(row["response"] == key for row in own if row["item_id"] == item_id)
                for item_id, key in keys.items()
            ]
            assert score == pytest.approx(fmean(shares))
        return folder.sql("select pass_at_k, pass_all_k from latest.pass_at_k order by system, k")

    before = run("base")
    for row in quiz.rng.sample(rows, len(rows) // 4):
        row.update(response="", error="It crashed.")
    after = run("failing")

    assert all(new[name] <= old[name] + 1e-9 for old, new in zip(before, after, strict=True) for name in old)
    assert folder.value("select sum(n_failed) from latest.leaderboard") == len(rows) // 4
    assert gate(folder, "base", "failing") == "fail"


@seeds(4)
def test_a_damaged_part_stops_a_query_that_needs_it(folder, seed):
    quiz = make_quiz(seed)
    write_quiz(folder, quiz).run()
    folder.run()
    part = quiz.rng.choice(sorted(folder.results.glob("parts/*/*response_scores*.parquet")))
    stored = part.read_bytes()
    flipped = bytearray(stored)
    flipped[quiz.rng.randrange(len(stored))] ^= 1 << quiz.rng.randrange(8)

    for damaged in (flipped, stored[: quiz.rng.randrange(len(stored))], None):
        part.unlink() if damaged is None else part.write_bytes(damaged)
        result = folder.saiten("sql", "select avg(score) from response_scores")
        assert (result.code, part.name in result.err) == (2, True), result.out + result.err


@seeds(4)
def test_a_failure_never_raises_macro_f1(folder, seed):
    quiz = make_quiz(seed)
    items = [{"item_id": item["item_id"], "input": item["input"], "label": item["scenario"]} for item in quiz.items]
    said = {item["item_id"]: quiz.rng.choice([item["label"], *SCENARIOS]) for item in items}
    wrong = {item["item_id"] for item in items if said[item["item_id"]] != item["label"]}
    failed = {"whole": set(), "wrong": wrong, "more": wrong | quiz.some_ids(0.1)}
    rows = [
        {"item_id": item_id, "system": system, "response": "" if item_id in ids else text}
        for system, ids in failed.items()
        for item_id, text in said.items()
    ]
    folder.write("items.jsonl", items)
    folder.write("suite.yaml", {"rubrics": {"right": {"check": "equals"}}, "metrics": ["macro_f1"]})
    folder.configure(systems=[{"file": folder.write("responses.jsonl", rows)}], max_failure_rate=1).run()

    values = {row["system"]: round(row["value"], 9) for row in folder.sql("from metrics")}
    assert values["whole"] >= values["wrong"] >= values["more"]
    assert folder.column("select sum(n)::int from confusion group by system") == [len(items)] * 3
