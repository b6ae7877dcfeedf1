"""The view `leads`, by the judge's scores and by people's, and what the summary and the report make of it."""

import numpy as np
import pytest

import saiten
from saiten.stats.ppi import estimate_lead
from saiten.tasks.run.stage import Stage
from saiten.viewer.labelling.queue import LabelQueue
from support.projects import prompt_of, served
from support.reports import Report
from support.review import read_sheet

N = 60
QUALITY = np.random.default_rng(0).integers(2, 9, N).tolist()


def record(folder, leads, labelled=None, failed=(), **columns):
    """People give an item's quality plus the system's lead, and the judge adds noise. Returns the summary."""
    rng = np.random.default_rng(1)
    responses, scores, labels = [], [], []
    for system, lead in leads.items():
        for n in range(N):
            ids = {"item_id": f"q{n}", "system": system}
            if (system, n) in failed:
                responses.append(ids | {"error": "It crashed."})
                continue
            figures = {name: values[system] for name, values in columns.items()}
            responses.append(ids | {"response": f"{system} on {n}"} | figures)
            scores.append(ids | {"quality": QUALITY[n] + lead + rng.uniform(-0.5, 0.5)})
            if labelled and n in labelled[system]:
                labels.append(ids | {"quality": QUALITY[n] + lead})
    folder.write_items(N)
    folder.write("suite.yaml", {"rubrics": {"quality": {"description": "It is good."}}})
    judging = {"judges": [{"name": "j", "file": folder.write("scores.jsonl", scores)}]}
    judging |= {"labels": folder.write("labels.jsonl", labels)} if labels else {}
    folder.configure(systems=[{"file": folder.write("out.jsonl", responses)}], judging=judging, max_failure_rate=1)
    return " ".join(folder.run().out.split())


def read_leads(folder):
    return {row["system"] + row["other"]: row for row in folder.sql("from latest.leads")}


def test_every_pair_has_a_lead_and_the_summary_names_all_that_are_tied_with_the_best(folder):
    costs = {"a": 0.2, "b": 0.2, "c": None, "d": 0.1, "e": 0.3}
    latencies = {"a": 900, "b": 900, "c": 900, "d": 500, "e": 100}
    summary = record(folder, {"a": 1.02, "b": 1, "c": 1, "d": 0, "e": -0.5}, cost_usd=costs, latency_ms=latencies)
    leads = read_leads(folder)
    first, second, third, *_ = folder.sql("from leaderboard order by rank")

    assert len(leads) == 20 and leads["ad"]["lead"] == pytest.approx(1, abs=0.15)
    assert (leads["ad"]["is_clear"], leads["da"]["is_clear"], leads["ac"]["is_clear"]) == (True, False, False)
    assert (leads["da"]["low"], leads["da"]["high"]) == (-leads["ad"]["high"], -leads["ad"]["low"])
    assert first["lead_low"] == leads[first["system"] + second["system"]]["low"]
    size = "(lead {lead:+.2f}, {low:+.2f} to {high:+.2f})".format(**leads[first["system"] + "d"])
    assert f"tied with {second['system']} and {third['system']}. It is clearly ahead of d {size}, and of 1" in summary

    text = Report(folder).text
    priced = next(row["system"] for row in (first, second) if row["system"] != "c")
    assert f"Nothing beats {priced} and d on both score and cost. Not drawn" in text
    assert f"Nothing beats {first['system']}, d and e on both score and latency." in text


def test_paired_labels_find_a_lead_that_overlapping_intervals_hide(folder):
    summary = record(folder, {"a": 0.8, "b": 0, "c": 0}, {"a": range(30), "b": range(30), "c": range(20, 50)})
    leads = read_leads(folder)
    a, b = folder.sql("from leaderboard where system < 'c' order by system")

    assert a["human_low"] < b["human_high"]
    assert 0 < leads["ab"]["human_low"] < leads["ab"]["human_lead"] == pytest.approx(0.8)
    assert leads["ba"]["human_high"] == -leads["ab"]["human_low"]
    assert leads["ac"]["human_lead"] is None
    assert "the intervals of a and c overlap" in summary


@pytest.mark.slow
def test_a_failure_is_at_the_bottom_in_peoples_lead(folder):
    failed = [("a", n) for n in range(0, 12)] + [("b", n) for n in range(8, 14)]
    record(folder, {"a": 1, "b": 0}, dict.fromkeys("ab", range(N)), failed)
    a, b = ([1 if (name, n) in failed else QUALITY[n] + lead for n in range(N)] for name, lead in (("a", 1), ("b", 0)))
    assert read_leads(folder)["ab"]["human_lead"] == pytest.approx(np.mean(a) - np.mean(b))

    # All of a's failures would be in the sample, and only half of its answers.
    record(folder, {"a": 1, "b": 0}, {"a": range(0, N, 2), "b": range(N)}, failed)
    assert read_leads(folder)["ab"]["human_lead"] is None


@pytest.mark.slow
def test_the_workbook_and_the_viewer_draw_the_same_items_for_every_system(folder):
    record(folder, {"a": 1, "b": 0, "c": 0})
    folder.saiten("review", "--count", "30", "--out", folder.path / "labels.xlsx")
    drawn = [row["response"].split(" on ") for row in read_sheet(folder.path / "labels.xlsx")]
    queued = {entry.item_id for entry in LabelQueue(saiten.run(folder.config)).entries(False)[:30]}
    for system in "abc":
        assert {f"q{n}" for name, n in drawn if name == system} == queued


@pytest.mark.slow
def test_a_matrix_from_python_gives_a_winner(folder, provider, monkeypatch):
    monkeypatch.chdir(folder.path)
    folder.write("base.j2", "{{ input }}")
    folder.write("terse.j2", "Be brief. {{ input }}")
    provider.reply = lambda body: "Yes" if body["model"] == "large" and "brief" in prompt_of(body) else "No"
    run = saiten.evaluate(
        [{"input": f"Is {n} a number?", "reference": "Yes"} for n in range(10)],
        systems=[{"model": ["small", "large"], "prompt": ["base.j2", "terse.j2"]}],
        rubrics={"right": "equals"},
        models=served(provider, "small", "large"),
    )
    clear = run.sql("select system, other from latest.leads where is_clear order by other").to_pydict()
    assert clear == {"system": ["large-terse"] * 3, "other": ["large-base", "small-base", "small-terse"]}


def test_the_interval_of_a_human_lead_covers_it_where_few_items_differ():
    rng = np.random.default_rng(0)
    n_covered = 0
    for _ in range(200):
        differences = rng.choice([-1.0, 0, 1], 150, p=[0.02, 0.9, 0.08])
        labels = np.where(np.arange(150) < 30, differences, np.nan)
        predictions = differences * (rng.random(150) < 0.7)
        _, low, high = estimate_lead(labels, predictions, np.zeros(150), np.full(150, 1 / 150), 1)
        n_covered += low <= 0.06 <= high
    assert n_covered >= 186


def test_ranks_follow_a_chain_of_leads_and_a_beaten_system_is_not_tied_with_the_best(tmp_path, monkeypatch):
    def answers(asked, right):
        return [
            {"item_id": f"q{n}"} | ({"response": str(int(n in right))} if n in asked else {"failure": "rate_limited"})
            for n in range(N)
        ]

    monkeypatch.chdir(tmp_path)
    items = [{"item_id": f"q{n}", "input": f"Q{n}", "reference": "1"} for n in range(N)]
    systems = {
        "A": answers(range(30), range(10, 30)),
        "B": answers(range(N), range(30)),
        "C": answers(range(30, N), range(33)),
    }
    run = saiten.evaluate(items, systems, rubrics={"correct": "number"}, max_failure_rate=1)
    assert [(row["rank"], row["system"]) for row in run.leaderboard.to_pylist()] == [(1, "C"), (2, "B"), (3, "A")]
    assert "but is tied with B." in " ".join(str(run).split())


@pytest.mark.slow
def test_rejudge_adds_leads_to_a_run_that_has_none(folder, monkeypatch):
    write = Stage.write
    with monkeypatch.context() as older:
        older.setattr(Stage, "write", lambda stage, view, rows: view == "leads" or write(stage, view, rows))
        record(folder, {"a": 1, "b": 0})
    run = saiten.open(folder.results).run()
    assert not run.rows("leads")
    assert folder.saiten("rejudge", run.run_id).code == 0
    assert folder.column(f"select system from leads where is_clear and run_id != '{run.run_id}'") == ["a"]
