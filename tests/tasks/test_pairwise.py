"""Pairwise judging, by a model and by a file of votes."""

import csv
import json
import re

import pytest

import saiten
from support.data import shared_data
from support.projects import prompt_of, served, verdict


def by_worth(first, second):
    lead = int(first[0]) - int(second[0])
    return "A" if lead > 0 else "B" if lead < 0 else "tie"


def project(folder, provider, answer, choose=by_worth, n_items=12, systems=("good", "poor"), **pairwise):
    """`answer` gives a system's text for an item's number, or the other columns of its row."""

    def reply(body):
        texts = re.findall(r"<response-\w+>\n(.*?)\n</response-", prompt_of(body), re.DOTALL)
        return json.dumps({"reason": "<i>Why</i>", "winner": choose(*texts)}) if len(texts) == 2 else verdict(body, 5)

    provider.reply = reply
    folder.write_items(n_items)
    given = {(n, name): answer(name, n) for n in range(n_items) for name in systems}
    rows = [
        {"item_id": f"q{n}", "system": name} | (text if isinstance(text, dict) else {"response": text})
        for (n, name), text in given.items()
    ]
    return folder.configure(
        suite=None,
        models=served(provider, "big"),
        systems=[{"file": folder.write("responses.jsonl", rows)}],
        judging={"pairwise": pairwise if "file" in pairwise else {"judge": "big"} | pairwise},
        max_failure_rate=0.6,
    )


def graded(system, n):
    return {"good": "9", "fair": "5", "poor": "1"}[system] + f" of {n}"


def rates(folder, column="win_rate"):
    return {row["system"]: row[column] for row in folder.sql("from latest.win_rates")}


def test_an_unbeaten_system_is_ranked_first_and_its_verdicts_can_be_read(folder, provider):
    project(folder, provider, graded, systems=("poor", "good", "fair"))
    assert re.search(r"big\b.*\b72\b", folder.saiten("check").out)
    assert "good is clearly preferred" in folder.run("--name", "base").out
    assert len(provider.requests) == folder.value("select count(*) from comparisons") == 72
    assert rates(folder) == rates(folder, "length_controlled_win_rate") == {"good": 1, "fair": 0.5, "poor": 0}
    strengths = rates(folder, "strength")
    assert strengths["good"] > strengths["fair"] > strengths["poor"] > 0
    assert sum(strengths.values()) == pytest.approx(1)
    assert "Win rates" in next(folder.results.glob("reports/*.html")).read_text()
    shown = folder.saiten("show", "q0").out
    assert "Won against poor" in shown
    assert "<i>Why</i>" in shown
    assert "only win rates" in folder.run("--gate", "base", code=2).err
    folder.configure(judging={"pairwise": {"judge": "big", "against": "poor"}})
    assert folder.saiten("rejudge", "base").code == 0
    assert sorted(folder.column("select win_rate from win_rates where system = 'fair'")) == [0.5, 1]
    assert len(provider.requests) == 72


def test_a_judge_that_prefers_the_first_answer_gives_everyone_half(folder, provider):
    summary = project(folder, provider, graded, lambda *_: "A").run().out
    assert rates(folder) == {"good": 0.5, "poor": 0.5}
    assert "no clear winner" in summary
    assert folder.column("select kind from notices") == ["pairwise_flips"]


@pytest.mark.parametrize("every", [5, 100])
def test_a_judge_that_prefers_the_longer_answer_is_exposed(folder, provider, every):
    def answer(system, n):
        return system + "x" * (60 if system == "poor" else 20 + n if n % every == 4 else 80 + 7 * n)

    project(folder, provider, answer, lambda first, second: "AB"[len(first) < len(second)], n_items=30).run()
    assert rates(folder)["good"] >= 0.8
    assert rates(folder, "length_controlled_win_rate")["good"] == pytest.approx(0.5, abs=0.08)


def test_failures_and_equal_responses_need_no_call(folder, provider):
    special = {0: {"failure": "timeout"}, 1: {"failure": "rate_limited"}, 2: graded("poor", 2)}
    project(folder, provider, lambda name, n: (name == "good" and special.get(n)) or graded(name, n), n_items=5).run()
    assert len(provider.requests) == 4
    assert rates(folder)["good"] == 2.5 / 4
    assert (rates(folder, "n_scored")["good"], rates(folder, "n_total")["good"]) == (4, 5)


def test_a_judge_that_gives_no_verdict_fails_the_run(folder, provider):
    project(folder, provider, graded, lambda *_: "both", n_items=3).run(code=1)
    assert folder.column("select win_rate from win_rates") == [None, None]
    assert set(folder.column("select failure from comparisons")) == {"unreadable"}


def test_the_judge_is_validated_on_preferences_beside_a_pointwise_judge(folder, provider):
    pair = {"system_a": "poor", "system_b": "good"}
    labels = folder.write("labels.csv", [pair | {"item_id": f"q{n}", "winner": "ab"[n > 2]} for n in range(12)])
    judging = {"judges": ["big"], "labels": labels, "pairwise": {"judge": "big"}}
    project(folder, provider, graded).configure(suite="suite.yaml", judging=judging).run()
    assert "agrees with people on 75% of 12 pairs" in folder.saiten("judges").out


def test_a_vote_counts_only_for_its_text_and_a_failure_loses_it(folder, provider):
    votes = [{"item_id": f"q{n}", "system_a": "good", "system_b": "poor", "winner": "a"} for n in (0, 0, 1, 2)]
    file = folder.write("votes.csv", votes)
    project(folder, provider, graded, file=file).run()
    assert rates(folder)["good"] == 1
    changed = {0: {"failure": "timeout"}, 1: "Another text"}
    project(folder, provider, lambda name, n: (name == "good" and changed.get(n)) or graded(name, n), file=file).run()
    assert rates(folder)["good"] == pytest.approx(1 / 3)
    assert folder.column("select item_id from latest.comparisons where failure = 'other_text'") == ["q1"]


@pytest.mark.parametrize(
    ("against", "message"), [(None, "nothing compares one and two with x and y"), ("on", 'no system "on"')]
)
def test_votes_that_cannot_rank_all_systems_are_refused(folder, against, message):
    votes = folder.write("votes.csv", "system_a,system_b,winner\none,two,a\nx,y,b\n")
    folder.configure(suite=None, items=None, judging={"pairwise": {"file": votes, "against": against}})
    assert message in folder.run(code=2).err


def test_trials_from_python(folder, provider, monkeypatch):
    monkeypatch.chdir(project(folder, provider, graded).path)
    systems = {"good": lambda item: "9", "poor": lambda item: "1"}
    settings = {key: folder.settings[key] for key in ("models", "judging")}
    run = saiten.evaluate("items.jsonl", systems=systems, trials=2, **settings)
    assert "good is clearly preferred" in str(run)
    best = run.sql("from win_rates where system = 'good'").to_pylist()[0]
    assert (best["win_rate"], best["n_total"], best["low"]) == (1, 24, pytest.approx(0.7575, abs=0.001))  # of 12 items
    (n_paid,) = run.sql("select count(*) as n from calls where not is_cached")["n"].to_pylist()
    assert n_paid == len(provider.requests)  # the second trial has the same texts


@pytest.mark.slow
def test_llmfao_gives_its_published_strengths(folder):
    pairwise = {
        "file": str(shared_data("llmfao/crowd-comparisons.csv")),
        "columns": {"item_id": "prompt", "system_a": "left", "system_b": "right"},
        "values": {"winner": {"left": "a", "right": "b"}},
    }
    folder.configure(suite=None, items=None, judging={"pairwise": pairwise}).run()
    rows = csv.DictReader(shared_data("llmfao/strengths.csv").read_text().splitlines())
    published = {row["item"]: float(row["score"]) for row in rows}
    expected = {name: score / sum(published.values()) for name, score in published.items()}
    assert rates(folder, "strength") == pytest.approx(expected, abs=0.0001)


def test_a_beaten_system_is_not_tied_with_the_best_and_one_vote_does_not_head_the_list(folder):
    matches = [("top", "mid", "a" * 36 + "b" * 4), ("mid", "low", "a" * 38 + "bb"), ("lucky", "low", "a")]
    votes = [
        {"item_id": f"q{n}", "system_a": first, "system_b": second, "winner": winner}
        for first, second, winners in matches
        for n, winner in enumerate(winners)
    ]
    folder.configure(suite=None, items=None, judging={"pairwise": {"file": folder.write("votes.csv", votes)}})
    summary = folder.run().out
    assert "no clear winner among top and lucky." in summary
    assert "81 votes on 40 items." in summary
    assert rates(folder, "is_tied_with_best") == {"top": True, "mid": False, "low": False, "lucky": True}


def test_votes_on_several_rubrics_are_not_pooled(folder):
    votes = {"file": folder.write("votes.csv", "system_a,system_b,winner,rubric\nx,y,a,tone\nx,y,b,facts\n")}
    folder.configure(suite=None, items=None, judging={"pairwise": votes})
    assert "cannot mix rubrics" in folder.run(code=2).err
    folder.write("votes.csv", "system_a,system_b,winner,rubric\nx,y,a,tone\n")
    folder.run()
    assert rates(folder) == {"x": 1, "y": 0}


def test_check_shows_the_pair_prompt(folder, provider):
    shown = project(folder, provider, graded, systems=("fair", "good", "poor"), against="poor").saiten(
        "check", "--show"
    )
    prompt = shown.out.partition("=== To the pairwise judge big, about fair and poor ===")[2]
    assert "5 of 0" in prompt and "1 of 0" in prompt
    assert not provider.requests


@pytest.mark.slow
def test_a_stopped_rejudge_resumes_and_rm_erases_its_verdicts(folder, provider):
    project(folder, provider, graded, n_items=3).run("--name", "base")
    models = served(provider, "other", price={"input": 1, "output": 1})
    folder.configure(models=models, judging={"pairwise": {"judge": "other"}}, budget_usd=0)
    assert folder.saiten("rejudge", "base", "--name", "again").code == 3
    assert folder.configure(budget_usd=1).saiten("rejudge", "base", "--name", "again").code == 0
    assert len(provider.requests) == 12
    assert folder.column("select win_rate from win_rates where system = 'good'") == [1, 1]
    assert folder.saiten("rm", "base", "--yes").code == 0
    assert folder.column("select judge from comparisons") == ["other"] * 6
    assert folder.saiten("rm", "again", "--yes").code == 0
    assert not [path for path in folder.results.rglob("*") if path.is_file() and b"<i>Why" in path.read_bytes()]


@pytest.mark.parametrize(("n_rivals", "n_won", "is_tied"), [(1, 62, False), (9, 62, True), (9, 68, False)])
def test_one_narrow_loss_among_many_matches_may_be_chance(folder, n_rivals, n_won, is_tied):
    votes = [
        {"item_id": f"q{n}", "system_a": f"rival{at}", "system_b": "ours", "winner": "ab"[n >= (50 if at else n_won)]}
        for at in range(n_rivals)
        for n in range(100)
    ]
    folder.configure(suite=None, items=None, judging={"pairwise": {"file": folder.write("votes.csv", votes)}}).run()
    assert rates(folder, "is_tied_with_best")["ours"] is is_tied


def test_a_filtered_verdict_is_not_paid_for_again(folder, provider):
    project(folder, provider, graded, n_items=2)
    provider.reply = lambda body: {"content": None, "finish_reason": "content_filter"}
    folder.saiten("run")
    assert folder.column("select failure from comparisons") == ["filtered"] * 4
    assert len(provider.requests) == 4
