"""Planted kinds of failure, and a mock that recognises them by their words."""

import json

import pytest
import yaml

import saiten
from support.projects import prompt_of, prompts_to, served, verdict

PLANTED = {"invents a policy": "Our rule 99 says", "rude": "Read the manual", "wrong language": "Désolé, non"}
GOOD = "Here is how."


def reply(body):
    prompt = prompt_of(body)
    if body["model"] == "judge":
        return verdict(body, 7 if GOOD in prompt else 3, "It does not help.")
    if "kinds" in body["response_format"]["json_schema"]["schema"]["properties"]:
        return json.dumps({"kinds": [{"name": name, "description": "As named."} for name in [*PLANTED, "Other"]]})
    for kind, words in PLANTED.items():
        if words in prompt:
            return json.dumps({"kind": kind.upper(), "quote": words.replace(" ", "\n")})
    if "Garbled" in prompt:
        return json.dumps({"kind": "unheard of", "quote": "Garbled"})
    return json.dumps({"kind": "other", "quote": "Question" if "Vague" in prompt else "does not help"})


def plant(folder, provider, texts, **settings):
    """One response for each text. None is a timeout."""
    provider.reply = reply
    folder.write_items(len(texts))
    rows = [
        {"item_id": f"q{n}", **({"response": f"{text} ({n})"} if text else {"error": "timeout"})}
        for n, text in enumerate(texts)
    ]
    systems = [{"name": "app", "file": folder.write("responses.jsonl", rows)}]
    models = served(provider, "judge", "sorter", price={"input": 1, "output": 1})
    return folder.configure(
        models=models, systems=systems, judging={"judges": ["judge"]}, max_failure_rate=0.3, **settings
    )


def count_kinds(folder):
    return {
        row["kind"]: row["n"] for row in folder.sql("select kind, count(*) as n from latest.failure_kinds group by 1")
    }


@pytest.mark.slow
def test_each_low_response_is_counted_once_and_quoted_by_code(folder, provider):
    texts = [*["Our rule 99 says"] * 3, "Read the manual", "Odd", "Vague", "Garbled", None, GOOD, GOOD]
    plant(folder, provider, texts).run()
    result = folder.saiten("explain", "--model", "sorter")

    assert result.code == 0, result.err
    rows = folder.sql("select kind, quote, failure from latest.failure_kinds order by item_id")
    assert [tuple(row.values()) for row in rows[:-1]] == [
        *[("invents a policy", "Our rule 99 says", None)] * 3,
        ("rude", "Read the manual", None),
        ("other", "does not help", None),
        ("other", None, "quote_not_found"),  # the words are in the question alone
        ("(unsorted)", None, "unknown_kind"),
    ]
    assert rows[-1]["kind"].startswith("(failed: ")
    assert "app invents a policy 3 37.5%" in " ".join(result.out.split())
    assert "1 quote_not_found" in result.out
    assert len(prompts_to(provider, "sorter")) == 1 + 6 + 3
    (report,) = (folder.results / "reports").glob("*.html")
    assert 'href="#response?item=q3&amp;system=app&amp;trial=0"' in report.read_text(encoding="utf-8")

    assert folder.saiten("explain", "--model", "sorter").code == 0
    assert len(prompts_to(provider, "sorter")) == 10
    assert sum(count_kinds(folder).values()) == 8

    assert folder.saiten("rm", folder.value("select run_id from runs"), "--yes").code == 0
    files = [path for path in folder.results.rglob("*") if path.is_file()]
    assert not [path for path in files if b"INVENTS A POLICY" in path.read_bytes()]


def test_the_users_file_is_kept_and_checked_before_any_call(folder, provider):
    plant(folder, provider, ["Read the manual", "Odd", GOOD], explain={"model": "sorter"})
    folder.write("failure-kinds.yaml", "kinds:\n  rude: [1]\n")
    assert "failure-kinds.yaml:2" in folder.run(code=2).err
    assert not provider.requests

    folder.write("failure-kinds.yaml", "kinds:\n  rude: It is curt. # mine\n")
    assert "Kinds of failure, among the responses that score under 7" in folder.run().out
    assert count_kinds(folder) == {"rude": 1, "other": 1}
    assert 'Did you mean "sorter"' in folder.saiten("explain", "--model", "sortr").err
    assert "# mine" in (folder.path / "failure-kinds.yaml").read_text()


@pytest.mark.slow
def test_check_prices_the_sorting_and_a_budget_stops_it(folder, provider):
    plant(folder, provider, ["Read the manual", "Odd", GOOD], explain={"model": "sorter"})
    assert "explain sorter 4 0" in " ".join(folder.saiten("check").out.split())
    folder.run("--until", "judge")
    assert "explain sorter 3 0" in " ".join(folder.saiten("check").out.split())
    assert folder.configure(budget_usd=0).saiten("explain").code == 3
    assert not prompts_to(provider, "sorter")
    assert not (folder.path / "failure-kinds.yaml").exists()

    assert folder.configure(budget_usd=1).saiten("explain").code == 0
    assert folder.value("select cost_usd from runs") == pytest.approx(folder.value("select sum(cost_usd) from calls"))
    assert folder.value("select sum(cost_usd) from calls where stage = 'explain'") > 0
    assert "0 calls to make" in folder.saiten("check").out
    assert "Resuming" in folder.run().err
    assert count_kinds(folder) == {"rude": 1, "other": 1}


def test_a_model_that_proposes_nothing_fails_the_command_but_no_run(folder, provider):
    plant(folder, provider, ["Odd", GOOD], explain={"model": "sorter"})
    provider.reply = lambda body: reply(body) if body["model"] == "judge" else "No idea."
    assert "1 no_kinds (unreadable)" in folder.run().out
    assert count_kinds(folder) == {"(unsorted)": 1}
    result = folder.saiten("explain")
    assert (result.code, "1 of 1 sortings failed" in result.out) == (1, True)
    assert not (folder.path / "failure-kinds.yaml").exists()


@pytest.mark.slow
def test_the_gate_says_which_kinds_grew_if_both_runs_have_the_same(folder, provider):
    plant(folder, provider, ["Read the manual", "Désolé, non", *[GOOD] * 8], explain={"model": "sorter"})
    folder.run("--name", "base")
    plant(folder, provider, [*["Read the manual"] * 4, *[GOOD] * 6])
    gated = " ".join(folder.saiten("run", "--name", "new", "--gate", "base").out.split())
    assert "app rude 10.0% 40.0% +30.0 pts 10" in gated
    assert "wrong language" not in gated

    folder.write("failure-kinds.yaml", {"kinds": dict.fromkeys(PLANTED, "Reworded.")})
    folder.saiten("explain", "--run", "new")
    assert "Kinds of failure are not compared" in folder.saiten("gate", "base", "new").out
    assert folder.saiten("rejudge", "base", "--name", "again").code == 0
    assert "app rude 10.0% 40.0%" in " ".join(folder.saiten("gate", "again", "new").out.split())


@pytest.mark.slow
def test_a_gate_that_stops_early_compares_its_sample_and_a_resume_sorts_the_rest(folder, provider):
    plant(folder, provider, [GOOD] * 150, explain={"model": "sorter"}).run("--name", "base")
    plant(folder, provider, ["Read the manual"] * 150)
    gated = " ".join(folder.saiten("run", "--name", "new", "--gate", "base").out.split())
    assert "were not asked" in gated
    assert "app rude 0.0% 100.0%" in gated
    folder.run("--name", "new")
    assert count_kinds(folder) == {"rude": 150}


def test_from_python_each_trial_is_sorted(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    provider.reply = reply
    run = saiten.evaluate(
        [{"input": "1 + 1?", "reference": "2"}],
        lambda item: "Read the manual",
        rubrics={"correct": "number"},
        trials=2,
        models=served(provider, "sorter"),
        explain={"model": "sorter"},
    )
    rows = run.sql("select trial, kind from latest.failure_kinds order by trial").to_pylist()
    assert rows == [{"trial": 0, "kind": "rude"}, {"trial": 1, "kind": "rude"}]
    assert list(yaml.safe_load((tmp_path / "failure-kinds.yaml").read_text())["kinds"]) == list(PLANTED)
