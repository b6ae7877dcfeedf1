"""Checks through whole runs."""

import pytest

from saiten.scorers.checks.rules import VERSIONS
from support.projects import prompts_to, served, verdict

SUMS = [
    {"item_id": f"q{n}", "input": f"What is {n} + {n}?", "answer": f"Add {n} and {n}.\n#### {2 * n}"} for n in range(20)
]


def answers(system, wrong=(), **extras):
    return [
        {"item_id": f"q{n}", "system": system, "response": f"It is {2 * n + (n in wrong)}."} | extras for n in range(20)
    ]


def project(folder, rubrics, responses, items=SUMS, scenarios=None, **settings):
    folder.write("suite.yaml", {"rubrics": rubrics} | ({"scenarios": scenarios} if scenarios else {}))
    folder.write("items.jsonl", items)
    return folder.configure(systems=[{"file": folder.write("responses.jsonl", responses)}], **settings)


@pytest.mark.slow
def test_checks_alone_need_no_judge_and_reach_the_gate_and_the_report(folder):
    rubrics = {
        "correct": {"check": "number"},
        "polite": {"check": {"type": "contains", "value": "idiot", "negate": True}},
    }
    project(folder, rubrics, answers("a"), judging={"judges": ["openai/gpt-4o-mini"]}, drift={})
    folder.run("--name", "before")
    folder.write("responses.jsonl", answers("a", wrong=range(9, 19)))
    assert "checks alone" in folder.run("--name", "after").out
    assert folder.value("select score from latest.leaderboard") == 0.75
    assert folder.column("select score from latest.leaderboard_by_rubric order by rubric") == [0.5, 1]
    reason = "select judge || ': ' || reason from latest.scores where item_id = 'q9' and rubric = 'correct'"
    assert folder.value(reason) == "check: found 19, expected 18"
    gate = folder.saiten("gate", "before", "after")
    assert gate.code == 1, gate.out + gate.err
    assert any("found 19, expected 18" in page.read_text() for page in folder.results.rglob("*.html"))
    assert "no judge to audit" in folder.saiten("audit").err


def test_a_judge_is_asked_only_about_the_rest_and_checks_count_in_the_labelled_sample(folder, provider):
    provider.reply = lambda body: verdict(body, 10)
    rubrics = {"clarity": {"description": "It is clear."}, "exactness": {"check": "number"}}
    items = [item | {"scenario": "both" if n < 16 else "bare"} for n, item in enumerate(SUMS)]
    labels = [{"item_id": f"q{n}", "system": "a", "clarity": 8} for n in range(4)]
    judging = {"judges": ["judge"], "labels": folder.write("labels.csv", labels)}
    scenarios = {"both": {}, "bare": {"rubrics": ["exactness"]}}
    project(folder, rubrics, answers("a", [0, 19]), items, scenarios, judging=judging, models=served(provider, "judge"))
    assert "16 calls to make" in folder.saiten("check").out
    folder.run()
    prompts = prompts_to(provider, "judge")
    assert len(prompts) == 16
    assert not any("exactness" in prompt for prompt in prompts)
    overall = {row["item_id"]: row["score"] for row in folder.sql("from latest.response_scores")}
    assert [overall[name] for name in ("q0", "q1", "q18", "q19")] == [5.5, 10, 10, 1]
    sample = folder.sql("select score, human_score from latest.label_scores where rubric = 'overall' order by item_id")
    assert [tuple(row.values()) for row in sample[:2]] == [(5.5, 4.5), (10, 9)]
    assert not folder.column("select message from latest.notices where message like '%exactness%'")
    assert folder.value("select mae from latest.judge_agreement where judge = 'judge' and rubric = 'all'") == 2


def test_a_judge_that_gives_only_an_overall_score_stands_for_the_judged_rubrics(folder):
    rubrics = {"x": {"description": "X"}, "y": {"description": "Y"}, "correct": {"check": "number"}}
    scores = folder.write(
        "scores.csv", [{"item_id": f"q{n}", "system": "a", "judge": "j", "overall": 7} for n in range(20)]
    )
    project(folder, rubrics, answers("a", [0]), judging={"judges": [{"file": scores}]}).run()
    assert folder.column("select score from latest.response_scores order by item_id limit 2") == pytest.approx([5, 8])


@pytest.mark.slow
def test_people_need_not_label_a_check_for_a_human_score(folder):
    rubrics = {"clarity": {"description": "It is clear."}, "correct": {"check": "number"}}
    rows = [{"item_id": f"q{n}", "system": "a"} for n in range(20)]
    scores = folder.write("scores.csv", [row | {"judge": "j", "clarity": 10} for row in rows])
    labels = folder.write("labels.csv", [row | {"clarity": 8} for row in rows])
    project(folder, rubrics, answers("a", range(10)), judging={"judges": [{"file": scores}], "labels": labels}).run()
    assert folder.value("select human_score from latest.leaderboard") == pytest.approx((8 + 5.5) / 2)


@pytest.mark.slow
def test_a_function_that_raises_or_hangs_and_an_unknown_cost_are_failures(folder):
    folder.write(
        "mine.py",
        "import time\n"
        "def score(case):\n"
        "    if case['item_id'] == 'q1': raise KeyError('oops')\n"
        "    if case['item_id'] == 'q2': time.sleep(60)\n"
        "    return {'score': case['response'] == 'It is 0.', 'reason': 'looked'}\n",
    )
    rubrics = {
        "mine": {"check": {"type": "python", "function": "mine:score", "timeout_s": 2}},
        "cheap": {"check": {"type": "cost", "max_usd": 0.01}},
    }
    responses = answers("a", cost_usd=0.001)[:3] + answers("a")[3:4]
    project(folder, rubrics, responses, SUMS[:4], max_failure_rate=1).run()
    rows = folder.sql("select score, failure from latest.scores where rubric = 'mine' order by item_id")
    assert [tuple(row.values()) for row in rows] == [(1, None), (None, "function_error"), (None, "timeout"), (0, None)]
    assert folder.column("select score from latest.response_scores order by item_id") == [1, None, None, None]
    assert folder.value("select kind from latest.failures where rubric = 'cheap'") == "missing"
    folder.write("mine.py", "def score(case):\n    return True\n")
    folder.run()
    assert folder.value("select count(distinct judging_hash) from runs") == 2


def test_runs_do_not_compare_across_a_change_in_how_a_check_scores(folder, monkeypatch):
    project(folder, {"correct": {"check": "number"}}, answers("a")).run("--name", "before")
    monkeypatch.setitem(VERSIONS, "number", VERSIONS["number"] + 1)
    folder.run("--name", "after")
    gate = folder.saiten("gate", "before", "after")
    assert gate.code == 2
    assert "how Saiten's checks read a response" in " ".join((gate.out + gate.err).split())


def test_export_keeps_the_answers_that_pass(folder):
    items = [item | {"split": "test" if n < 10 else "train"} for n, item in enumerate(SUMS)]
    items = [item | {"input": f"{item['input']} " + f"{chr(97 + n) * 5} " * 9} for n, item in enumerate(items)]
    project(folder, {"correct": {"check": "number"}}, answers("a", [11, 12]), items, export={"min_score": 1})
    assert "8 SFT examples" in folder.run().out


@pytest.mark.parametrize(
    ("rubric", "message"),
    [
        ({"check": "number"}, 'item "q1": for the check "x", there is no answer key'),
        ({"check": {"type": "equals", "column": "gold"}}, '"gold" is missing or empty'),
        ({"check": {"type": "regex", "pattern": "("}}, "rubrics.x.check.pattern: is not a valid regular expression"),
        ({"check": {"type": "json", "schema": {"$ref": "other.json"}}}, "nothing is fetched"),
        ({"check": {"type": "python", "function": "absent:score"}}, "rubrics.x.check.function"),
        ({"check": "regex"}, "needs `pattern`"),
        ({"check": "numbr"}, 'Did you mean "number"'),
        ({"check": {"type": "number", "pattern": "a"}}, "has no such key"),
        ({"description": "X"}, "no check scores x"),
    ],
)
def test_what_cannot_be_checked_is_refused_before_any_call(folder, provider, rubric, message):
    folder.write("suite.yaml", {"rubrics": {"x": rubric, "y": {"check": "json"}}})
    folder.write("items.jsonl", [SUMS[0], {"item_id": "q1", "input": "And this?"}])
    folder.configure(models=served(provider, "a"), systems=["a"])
    for command in ("check", "run"):
        result = folder.saiten(command)
        assert (result.code, provider.requests) == (2, [])
        assert message in " ".join(result.err.split())


def test_the_progress_line_counts_the_responses_that_a_check_could_not_score(folder):
    responses = [row | {"latency_ms": 5} if n else row for n, row in enumerate(answers("a"))]
    project(folder, {"correct": {"check": "number"}, "quick": {"check": {"type": "latency", "max_ms": 9}}}, responses)
    (line,) = [line for line in folder.saiten("run").err.splitlines() if line.startswith("judge")]
    assert "20/20 done  0 cached  1 failed" in line
