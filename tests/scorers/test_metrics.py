"""Metrics in a run, with a judge and without."""

import math

import pytest

from saiten.delivery.terminal.summary import leaderboard_markdown
from saiten.schemas.suite import METRIC_NAMES, Suite
from saiten.scorers.metrics.registry import list_metrics
from saiten.tasks.run.finding import find_run
from support.projects import SUITE, served

WRONG, RIGHT = "She go to the shop every day .", "She goes to the shop every day ."


@pytest.fixture
def measured(folder):
    """Three items with a reference and one without. `patchy` has no answer to one, and `silent` to all three."""
    items = [{"item_id": name, "input": WRONG, "reference": RIGHT} for name in "abc"]
    folder.write("items.jsonl", [*items, {"item_id": "d", "input": WRONG}])
    answered = {"right": "abcd", "patchy": "acd", "silent": "d"}
    rows = [{"item_id": one, "system": system, "response": RIGHT} for system, ids in answered.items() for one in ids]
    suite = folder.write("suite.yaml", SUITE | {"metrics": ["gleu"]})
    return folder.configure(suite=suite, systems=[{"file": folder.write("outputs.jsonl", rows)}], max_failure_rate=1)


def test_every_metric_that_a_suite_may_name_is_computed():
    metrics = list_metrics(Suite.model_validate(SUITE))
    assert sorted(name for metric in metrics for name in metric.names) == sorted(METRIC_NAMES)


def test_a_project_with_no_judge_has_metrics_and_a_failure_counts_as_the_worst(measured):
    out = measured.run().out

    right, patchy, silent = (
        tuple(row.values()) for row in measured.sql("select * exclude (run_id) from latest.metrics")
    )
    assert (right, silent) == (("right", "gleu", 1, 3, 3, 0), ("silent", "gleu", 0, 3, 3, 3))
    assert patchy == ("patchy", "gleu", pytest.approx(2 / 3 * math.exp(1 - 3 / 2)), 3, 3, 1)  # precision and brevity
    assert measured.column("select value from item_metrics where system = 'patchy' order by item_id") == [1, 0, 1]
    assert "patchy 0.4044 3 of 3, 1 response failed silent 0.0000 3 of 3, 3 responses failed" in " ".join(out.split())
    assert "Leaderboard" not in out and "latest.item_metrics" in out
    markdown = leaderboard_markdown(find_run(measured.config, None))
    assert "| patchy | 0.4044 | 3 of 3, 1 response failed |" in markdown and "95% interval" not in markdown


@pytest.mark.slow
def test_metrics_stand_beside_a_judges_leaderboard(measured, provider):
    out = measured.configure(models=served(provider, "judge"), judging={"judges": ["judge"]}).run().out

    assert out.index("Leaderboard") < out.index("gleu")
    markdown = leaderboard_markdown(find_run(measured.config, None))
    assert markdown.index("interval") < markdown.index("gleu")


def test_a_run_says_why_it_has_no_metric(measured):
    measured.write("items.jsonl", [{"item_id": name, "input": WRONG} for name in "abcd"])

    assert "no gleu, because no test item has a `reference`" in measured.run().out
    assert measured.sql("from metrics") == []


@pytest.mark.slow
def test_a_metric_that_cannot_be_computed_loses_no_run_and_passes_no_gate(measured, monkeypatch):
    measured.run("--name", "before")
    monkeypatch.setattr("saiten.scorers.metrics.correction.corpus_gleu", lambda matches: 1 / 0)

    assert "right has no gleu, since that could not be computed" in measured.run("--name", "after").out
    assert measured.sql("select distinct value, n_scored from latest.metrics") == [{"value": None, "n_scored": 0}]
    assert measured.saiten("gate", "before", "after").code == 1


def test_an_unknown_metric_is_refused_with_its_line(measured):
    measured.write("suite.yaml", "rubrics:\n  right: {description: It is right.}\nmetrics: [glue]\n")

    error = measured.run(code=2).err
    assert "suite.yaml:3" in error and 'Did you mean "gleu"?' in error
