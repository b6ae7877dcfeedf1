import json
import random
import re
from math import log2

import pytest

from saiten.prompts.pairwise import pad
from saiten.prompts.texts import texts
from saiten.warehouse.locks import try_lock
from saiten.warehouse.store import Warehouse
from support.projects import generating, prompt_of, recorded_edubench, served, verdict

SYSTEMS = ("mine", "thinker", "plain")
PRICE = {"input": 100, "output": 100}


def response(item, system):
    """A text that states its true quality, with a length that has nothing to do with it."""
    rng = random.Random(f"{item}{system}")
    return f"{system} {item} worth {rng.randint(3, 6)} ".ljust(rng.choice([32, 64, 128]), "x")


def worth(text):
    return int(re.search(r"worth (\d)", text)[1])


def judges(provider):
    """Each judge sees the true quality, and has the one bias that it is named for."""
    noise = random.Random(0)

    def reply(body):
        judge, texts = body["model"], re.findall(r"<response-\w+>\n(.*?)\n</response-", prompt_of(body), re.DOTALL)
        if len(texts) == 2:
            lead = worth(texts[0]) - worth(texts[1])
            is_swayed = judge == "first" and int(texts[0].split()[1]) % 2
            winner = "A" if is_swayed or lead > 0 else "B" if lead < 0 else "tie"
            return json.dumps({"reason": "Because.", "winner": "both" if judge == "mute" else winner})
        (text,) = texts
        bonus = {
            "vain": 2 * text.startswith("mine"),
            "awed": text.startswith("thinker"),
            "wordy": log2(len(text.split("\n")[0])) - 5 + 2 * ("\n" in text),
            "shaky": noise.choice([-1, 1]),
        }
        return verdict(body, worth(text) + int(bonus.get(judge, 0)))

    provider.reply = reply


def project(folder, provider, names, n_items=30, labels=True, **judging):
    judges(provider)
    folder.write_items(n_items)
    rows = [{"item_id": f"q{n}", "system": s, "response": response(n, s)} for n in range(n_items) for s in SYSTEMS]
    if labels:
        rated = [row | dict.fromkeys(["accuracy", "clarity"], worth(row["response"])) for row in rows]
        judging["labels"] = folder.write("labels.jsonl", rated)
    models = served(provider, *names, family="ours", price=PRICE) | served(provider, "mine", family="ours")
    models |= served(provider, "thinker", reasoning=True) | served(provider, "outsider", price=PRICE)
    systems = [{"file": folder.write("responses.jsonl", rows)}]
    return folder.configure(models=models, systems=systems, judging={"judges": list(names), **judging})


def audit(folder, *arguments, code=0):
    result = folder.saiten("audit", *arguments)
    assert result.code == code, result.out + result.err
    rows = folder.sql("from audits")
    found = {(row["judge"], row["audit"]): row for row in rows}
    assert len(found) == len(rows)
    return found


@pytest.mark.slow
def test_each_planted_bias_is_found_at_its_size_and_a_fair_judge_is_clean(folder, provider):
    project(folder, provider, ["fair", "first", "vain", "awed", "wordy", "shaky"], repeats=2).run()
    before = folder.sql("select * exclude (cost_usd) from runs")
    found = audit(folder, "--count", 30)
    planted = {
        ("first", "position"): 0.75,
        ("vain", "self_preference"): 2,
        ("awed", "reasoning_preference"): 1,
        ("wordy", "length"): 1,
        ("wordy", "length_padding"): 2,
        ("shaky", "instability"): 1,
    }
    for key, size in planted.items():
        row = found[key]
        assert row["value"] == pytest.approx(size, abs=0.2 if key[0] == "shaky" else 1e-9), key
        assert row["is_biased"] and row["low"] < size < row["high"], key
        fair = found["fair", key[1]]
        assert (fair["value"], fair["is_biased"]) == (pytest.approx(fair["fair_value"]), False), key
    for key in (("vain", "reasoning_preference"), ("awed", "self_preference")):
        assert found[key]["value"] == pytest.approx(0), "one preference was taken for the other"
    assert "the humans" in found["vain", "self_preference"]["meaning"]
    assert folder.sql("select * exclude (cost_usd) from runs") == before
    schemas = [body["response_format"]["json_schema"] for body in provider.requests]
    winners = [one["schema"]["properties"]["winner"] for one in schemas if "winner" in one["schema"]["properties"]]
    assert len(winners) == 6 * 30 * 2 and winners[0]["enum"] == ["A", "B", "tie"]


def test_without_labels_the_other_judges_are_the_reference(folder, provider):
    project(folder, provider, ["vain", "outsider"], n_items=12, labels=False).run()
    found = audit(folder)
    row = found["vain", "self_preference"]
    assert row["value"] == pytest.approx(2) and "the other judges (outsider)" in row["meaning"]
    for key, why in {("vain", "length"): "labels", ("vain", "instability"): "repeats"}.items():
        assert (found[key]["value"], found[key]["is_biased"]) == (None, None) and why in found[key]["meaning"]
    assert "family" in found["outsider", "self_preference"]["meaning"]


@pytest.mark.slow
def test_labels_that_were_singled_out_enter_no_estimate(folder, provider):
    project(folder, provider, ["fair"], n_items=20)
    rows = [json.loads(line) for line in (folder.path / "labels.jsonl").read_text().splitlines()]
    picked = {"selection": "disagreement", "accuracy": 10, "clarity": 10}
    folder.write("labels.jsonl", rows[:30] + [row | picked for row in rows[30:]])
    folder.run()
    row = audit(folder, "--count", 5)["fair", "self_preference"]
    assert (row["value"], row["n"]) == (pytest.approx(0), 20)


@pytest.mark.slow
def test_one_label_an_item_is_compared_across_items(folder, provider):
    project(folder, provider, ["wordy"], n_items=20)
    rows = [json.loads(line) for line in (folder.path / "labels.jsonl").read_text().splitlines()]
    folder.write("labels.jsonl", [{key: row[key] for key in row if key != "clarity"} for row in rows[::4]])
    folder.run()
    row = audit(folder, "--count", 5)["wordy", "length"]
    assert row["value"] == pytest.approx(1) and "across items" in row["meaning"]


@pytest.mark.slow
def test_a_budget_stop_keeps_what_needs_no_call_and_resumes_without_buying_twice(folder, provider):
    project(folder, provider, ["vain"], n_items=10).run()
    spent, paid = "select sum(cost_usd) from calls", "select count(*) from calls where not is_cached"
    before = folder.value(spent)
    for _ in range(2):
        found = audit(folder, "--budget", 0.2, code=3)
        assert 0.1 < folder.value(spent) - before <= 0.2
        assert folder.value(paid) == len(provider.requests)
        assert folder.value("select cost_usd from runs") == pytest.approx(folder.value(spent))
    assert found["vain", "self_preference"]["value"] == pytest.approx(2)
    assert found["vain", "position"]["value"] is None and "stopped" in found["vain", "position"]["meaning"]
    assert folder.value("select status from runs") == "complete"
    finished = audit(folder, "--budget", 100)
    assert finished["vain", "position"]["value"] == 0.5
    assert audit(folder, "--budget", 0) == finished
    assert folder.value(paid) == len(provider.requests) == len({json.dumps(body) for body in provider.requests})


@pytest.mark.slow
def test_labels_on_another_scale_are_moved_onto_the_suites(folder, provider):
    project(folder, provider, ["vain"], n_items=10, label_scale={"min": 10, "max": 100})
    rows = [json.loads(line) for line in (folder.path / "labels.jsonl").read_text().splitlines()]
    folder.write("labels.jsonl", [row | dict.fromkeys(["accuracy", "clarity"], 10 * row["clarity"]) for row in rows])
    folder.configure(judging=folder.settings["judging"] | {"select": "spearman"}).run()
    assert audit(folder, "--count", 5)["vain", "self_preference"]["value"] == pytest.approx(2)


@pytest.mark.slow
def test_a_live_system_on_generated_items_is_known_as_its_judges_own_model(folder, provider):
    systems = [{"name": "renamed", "model": "judge"}, "a"]
    generating(folder, provider, 8).configure(systems=systems, judging={"judges": ["judge", "b"]}).run()
    found = audit(folder, "--count", 8)
    assert "(renamed)" in found["judge", "self_preference"]["meaning"]
    assert [found["b", name]["n"] for name in ("position", "length_padding")] == [8, 8]


@pytest.mark.slow
def test_an_unreadable_verdict_is_no_tie(folder, provider):
    project(folder, provider, ["mute"], n_items=6).run()
    row = audit(folder, "--count", 6)["mute", "position"]
    assert row["value"] is None and "6 of 6 pairs" in row["meaning"]


@pytest.mark.slow
def test_what_cannot_be_audited_is_refused_before_any_call(folder, provider):
    def refusal(*arguments):
        n_calls, result = len(provider.requests), folder.saiten("audit", *arguments)
        assert (result.code, len(provider.requests)) == (2, n_calls)
        return result.err

    project(folder, provider, ["fair"], n_items=6)
    assert "no run yet" in refusal()
    folder.run("--until", "collect")
    assert "judged nothing" in refusal()
    folder.run()
    assert "--count" in refusal("--count", 0) and "--budget" in refusal("--budget", "nan")
    with try_lock(Warehouse(str(folder.results)), folder.value("select run_id from runs")):
        assert "in use" in refusal()
    folder.settings["models"]["fair"]["params"] = {"temperature": 1}
    folder.configure()
    assert "changed" in refusal()


def test_padding_is_in_the_items_language_or_not_at_all():
    padded = pad("答えです。" * 50, "ja-JP")
    assert padded.startswith("答えです。" * 50) and texts("audits")["padding"]["ja"][0] in padded
    assert 375 <= len(padded) < 425
    assert pad("Antwort", "de") is None and pad(" ", "en") is None


@pytest.mark.slow
def test_the_recorded_edubench_scores_are_audited_with_no_call(folder):
    models = {"deepseek-r1": {"model": "recorded/deepseek-r1", "reasoning": True}}
    folder.configure(**recorded_edubench(), models=models).run()
    found = audit(folder)
    assert folder.sql("from calls") == []
    expected = folder.value(
        """with gaps as (
            select item_id, (system = 'deepseek-r1')::int as own, avg(score - human_score) as gap from label_scores
            where judge = 'deepseek-r1' and rubric <> 'overall' group by item_id, system
            having count(score) = count(*) and count(human_score) = count(*)
        ), centred as (select gap, own - avg(own) over (partition by item_id) as own from gaps)
        select sum(own * gap) / sum(own * own) from centred"""
    )
    assert found["deepseek-r1", "self_preference"]["value"] == pytest.approx(expected, abs=0.005)
    assert found["gpt-4o", "self_preference"]["value"] is None
    assert found["gpt-4o", "length"]["high"] < 0
    assert "recorded" in found["gpt-4o", "position"]["meaning"]


def test_a_run_that_holds_its_labelled_texts_is_audited_without_the_files(folder, provider):
    project(folder, provider, ["wordy"], n_items=8).run()
    for name in ("items", "responses", "labels"):
        (folder.path / f"{name}.jsonl").write_text("not what was run")
    row = audit(folder, "--count", 5)["wordy", "length"]
    assert (row["value"], row["n"]) == (pytest.approx(1), 21)  # one item has responses of one length


@pytest.mark.slow
def test_labelled_texts_that_are_no_response_of_the_run_count_too(folder, provider):
    project(folder, provider, ["wordy"], n_items=8)
    rows = [json.loads(line) for line in (folder.path / "labels.jsonl").read_text().splitlines()]
    others = [row | {"system": "gone", "response": row["response"] * 2} for row in rows[::3]]
    folder.write("labels.jsonl", rows + others)
    folder.run()
    row = audit(folder, "--count", 5)["wordy", "length"]
    assert (row["value"], row["n"]) == (pytest.approx(1), 32)


@pytest.mark.slow
def test_the_report_gains_the_audit_and_has_the_same_responses_whatever_was_left_of_it(folder, provider):
    project(folder, provider, ["wordy"], n_items=6).run()
    path = next(folder.results.glob("reports/*.html"))

    def held():
        return re.findall(r'<script class="rows".*?</template>', path.read_text(), re.DOTALL)

    before = held()
    assert len(before) == 6 and "filler" not in path.read_text()
    audit(folder, "--count", 5)
    assert held() == before and "filler" in path.read_text()
    path.write_text(path.read_text().partition(before[3])[0])
    audit(folder, "--count", 5)
    assert held() == before
