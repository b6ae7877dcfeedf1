import json
import random

import pytest

from support.projects import SUITE, prompt_of, served, verdict

N = 60


def record(folder, name, scores, code=0, texts=None, **judging):
    """A run of recorded responses and scores. `scores` has a list for each system, in which None is unscored."""
    folder.write_items(max(map(len, scores.values())))
    cells = [(system, f"q{n}", score) for system, each in scores.items() for n, score in enumerate(each)]
    responses = [{"system": s, "item_id": i, "response": (texts or {}).get(i, f"{i} {score}")} for s, i, score in cells]
    rows = [{"system": s, "item_id": i, "judge": "j", "accuracy": score, "clarity": score} for s, i, score in cells]
    judging = {"judges": [{"file": folder.write("scores.csv", rows)}]} | judging
    folder.configure(systems=[{"file": folder.write("responses.jsonl", responses)}], judging=judging)
    folder.run("--name", name, code=code)


def gate(folder, new, *flags):
    result = folder.saiten("gate", "base", new, "--json", *flags)
    return result.code, json.loads(result.out)


def varied(shift=0.0, spread=0.3, n=N):
    rng = random.Random(f"{shift} {spread}")
    return [round(7 + shift + rng.uniform(-spread, spread), 2) for _ in range(n)]


@pytest.fixture
def based(folder):
    record(folder.configure(max_failure_rate=0.2), "base", {"ours": varied(), "other": [5] * N})
    return folder


@pytest.mark.slow
def test_the_three_verdicts_and_their_exit_codes(based):
    for name, ours in {"same": varied(), "worse": varied(-1), "noisy": varied(0, 2.5)}.items():
        record(based, name, {"ours": ours, "other": [5] * N})

    code, found = gate(based, "worse")
    assert (code, found["verdict"], found["tolerance"], found["level"]) == (1, "fail", 0.18, 0.975)
    other, ours = found["systems"]
    assert (other["verdict"], other["n_changed"], ours["verdict"]) == ("pass", 0, "fail")
    assert ours["change"] == pytest.approx((sum(varied(-1)) - sum(varied())) / N)
    assert gate(based, "worse", "--tolerance", "1.5")[1]["verdict"] == "pass"
    assert [(code, found["verdict"]) for code, found in [gate(based, "same", "--strict")]] == [(0, "pass")]
    code, found = gate(based, "noisy")
    assert (code, found["verdict"], gate(based, "noisy", "--strict")[0]) == (0, "inconclusive", 1)
    assert f"About {found['systems'][1]['items_needed']:,} items" in based.saiten("gate", "base", "noisy").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scores", "run_code", "words"),
    [
        ({"ours": varied(2)}, 0, "no response from other"),
        ({"ours": varied(2, n=N - 1), "other": [9] * (N - 1)}, 0, "lacks 1 of"),
        ({"ours": [None] * 4 + varied(2)[4:], "other": [9] * N}, 0, "left 4 of ours's 60 items unscored"),
        ({"ours": [None] * 30 + varied(2)[30:], "other": [9] * N}, 1, "status is failed"),
    ],
)
def test_an_incomplete_run_fails_however_well_it_scores(based, scores, run_code, words):
    record(based, "new", scores, run_code)
    code, found = gate(based, "new")
    assert (code, found["verdict"]) == (1, "fail")
    assert words in " ".join(found["problems"])


@pytest.mark.slow
def test_a_few_more_unscored_items_withhold_a_pass_and_an_unjudged_run_fails(based):
    record(based, "new", {"ours": [None] * 3 + varied()[3:], "other": [5] * N})
    code, found = gate(based, "new")
    assert (code, found["systems"][1]["n_paired"]) == (0, N - 3)
    assert found["verdict"] == "inconclusive"

    based.run("--name", "early", "--until", "collect")
    assert gate(based, "early")[0] == 1
    assert based.saiten("gate", "early", "base").code == 2


@pytest.mark.slow
def test_runs_that_were_judged_differently_are_not_compared(based):
    based.write("suite.yaml", SUITE | {"overall": "min"})
    record(based, "new", {"ours": varied(), "other": [5] * N})
    result = based.saiten("gate", "base", "new")
    assert (result.code, result.out) == (2, "")
    assert "saiten rejudge " in result.err
    assert "0 or more" in based.saiten("gate", "base", "new", "--tolerance", "nan").err


def test_the_markdown_shows_what_moved_and_why_as_plain_text(folder, provider, monkeypatch):
    monkeypatch.setenv("SAITEN_SHARE_TEXTS", "true")
    hostile = "@team <img src=x> | [a](http://x.test) ```\n# Title"
    provider.reply = lambda body: verdict(
        body, {"accuracy": 2, "clarity": 7} if "@team" in prompt_of(body) else 8, "It is spam."
    )
    folder.write_items(4)
    for name, texts in {"base": ["Fine."] * 3 + [hostile], "new": [hostile, "Good.", "Fine.", "Mended."]}.items():
        rows = [{"item_id": f"q{n}", "response": text} for n, text in enumerate(texts)]
        systems = [{"name": "ours", "file": folder.write("out.jsonl", rows)}]
        models = served(provider, "judge", price={"input": 100, "output": 100})
        folder.configure(models=models, systems=systems, judging={"judges": ["judge"]}).run("--name", name)

    assert folder.saiten("gate", "base", "new", "--markdown", folder.path / "out" / "gate.md").code == 0

    text = (folder.path / "out" / "gate.md").read_text(encoding="utf-8")
    head, regressions, gains = text.replace("### Best gains", "### Worst regressions").split("### Worst regressions")
    assert all(
        words in head for words in ["By rubric", "no labels show", "75% of ours's", "saiten review", "cost \\$0."]
    )
    assert all(words in regressions for words in ["q0", "8.00 → 4.50", "Fine.", "Reason, on accuracy | It is spam."])
    assert "Mended." in gains
    assert not any(markup in text for markup in ["@team", "<img", "[a](", "```", "\n# Title"])


def test_with_no_judge_it_rests_on_the_first_metric(folder):
    sentence = "She walks to the old school number {} every day ."
    items = [
        {"item_id": n, "input": sentence.format(n).replace("walks", "walk"), "reference": sentence.format(n)}
        for n in range(30)
    ]
    folder.write("items.jsonl", items)
    folder.write("suite.yaml", SUITE | {"metrics": ["gleu"]})
    for name, column in {"base": "reference", "new": "input"}.items():
        rows = [{"item_id": item["item_id"], "response": item[column]} for item in items]
        folder.configure(systems=[{"name": "ours", "file": folder.write("out.jsonl", rows)}]).run("--name", name)

    code, found = gate(folder, "new")

    assert (code, found["measure"], found["tolerance"], len(found["regressions"])) == (1, "gleu", 0.02, 5)
    (metric,) = found["metrics"]
    assert (metric["base"], metric["change"]) == (1, pytest.approx(metric["new"] - 1))


def test_the_first_metric_is_the_suites_and_changed_expectations_are_not_compared(folder):
    def call(city):
        return [{"name": "weather", "arguments": {"city": city}}]

    tools = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
    folder.write("suite.yaml", SUITE | {"metrics": ["tool_arguments_match", "tool_name_f1"]})
    for name, (asked, expected) in {"base": "aa", "wrong": "ba", "excused": "bb"}.items():
        items = [
            {"item_id": n, "input": f"Day {n}?", "tools": tools, "expected_calls": call(expected)} for n in range(30)
        ]
        folder.write("items.jsonl", items)
        rows = [{"item_id": n, "response": "", "tool_calls": call(asked)} for n in range(30)]
        folder.configure(systems=[{"name": "ours", "file": folder.write("out.jsonl", rows)}]).run("--name", name)

    code, found = gate(folder, "wrong")
    assert (code, found["measure"]) == (1, "tool_arguments_match")
    assert "expected calls" not in " ".join(found["notes"])
    in_percent = folder.saiten("gate", "base", "wrong", "--tolerance", "2")
    assert in_percent.code == 2 and "give 0.02" in in_percent.err
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAITEN_SHARE_TEXTS", "true")
        folder.saiten("gate", "base", "wrong", "--markdown", str(folder.path / "gate.md"))
    assert "| Base | Calls weather city: a |\n| New | Calls weather city: b |" in (folder.path / "gate.md").read_text()
    excused = folder.saiten("gate", "base", "excused")
    assert excused.code == 2 and "expected calls of 30 items differ" in excused.err


def test_a_tolerance_in_percent_is_refused_for_any_share(folder):
    folder.write("suite.yaml", {"rubrics": {"right": {"check": "fields"}}})
    folder.write("items.jsonl", [{"item_id": "q", "input": "Who?", "reference": '{"name": "Ann"}'}])
    for name, response in {"base": '{"name": "Ann"}', "new": '{"name": "Bob"}'}.items():
        answers = folder.write("out.jsonl", [{"item_id": "q", "response": response}])
        folder.configure(systems=[{"name": "ours", "file": answers}]).run("--name", name)
    gated = folder.saiten("gate", "base", "new", "--tolerance", "2")
    checked = folder.configure(drift={"tolerance": 2}).saiten("check")
    for refused in (gated, checked):
        assert refused.code == 2 and "give 0.02" in refused.err


def test_a_pass_names_a_scenario_that_it_could_not_see(folder):
    folder.write("suite.yaml", SUITE | {"scenarios": {"easy": {}, "hard": {}}})
    items = [{"item_id": n, "input": f"Q{n}", "scenario": "easy" if n else "hard"} for n in range(80)]
    folder.write("items.jsonl", items)
    for name in ("base", "new"):
        marks = [{"item_id": n, "system": "ours", "overall": 7, "comment": name} for n in range(1, 80)]
        scores = folder.write("s.csv", marks)
        rows = [{"item_id": n, "response": name} for n in range(80)]
        systems = [{"name": "ours", "file": folder.write("out.jsonl", rows)}]
        folder.configure(systems=systems, judging={"judges": [{"name": "j", "file": scores}]}).run("--name", name)

    found = gate(folder, "new")[1]
    assert found["verdict"] == "pass"
    assert "does not cover hard" in " ".join(found["notes"])


def test_a_drop_of_just_the_tolerance_is_not_called_more(folder):
    for name, score in {"base": 7.2, "new": 7.1}.items():
        record(folder, name, {"ours": [score] * N})
    result = folder.saiten("gate", "base", "new", "--tolerance", "0.1")
    assert "Gate: inconclusive" in result.out
    assert "right at the tolerance" in " ".join(result.out.split())
