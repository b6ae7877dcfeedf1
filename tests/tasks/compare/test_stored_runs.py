"""The gate and drift apply today's rules to runs that an earlier release stored.

Release f44ba57 wrote format-1-failures.zip, and a folder's name was then cut from its tracebacks. Never make it again.
Its 200 items are in scenarios of 197 and 3, and seven ask the same.
Its check passes whatever is not rude. The runs are:

- sound, which passes every item;
- failing, with two each of crashes, empty replies, errors and refusals, which was stored as 99.5%;
- rude, which is rude on 100 items, the seven among them;
- rude-by-scenario, the same with `average: scenarios` in the suite.
"""

import json
import zipfile

import pytest
import yaml

from saiten.tasks.compare.judged_run import JudgedRun
from saiten.tasks.erase.pruning import prune_run
from saiten.warehouse.store import Warehouse
from saiten.warehouse.writer import Commit
from support.data import ROOT

FAILING = {f"q{n}": ["crash", "empty", "error", "refusal"][n % 4] for n in range(8)}


@pytest.fixture
def stored(folder):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "format-1-failures.zip") as archive:
        archive.extractall(folder.path)
    folder.settings = yaml.safe_load(folder.config.read_text(encoding="utf-8"))
    return folder


def gate(folder, base, new):
    return json.loads(folder.saiten("gate", base, new, "--json").out)


def test_stored_failures_of_every_kind_are_at_the_bottom_and_the_stored_score_stays(stored):
    found = gate(stored, "sound", "failing")

    assert [found["systems"][0][key] for key in ("verdict", "new", "n_failed")] == ["fail", 0.96, 8]
    assert found["by_rubric"][0]["new"] == 0.96
    score = stored.value("select score from leaderboard join runs using (run_id) where name = 'failing'")
    assert score == pytest.approx(0.995, abs=0.001)


def test_scenarios_weigh_the_same_only_if_the_suite_said_so(stored):
    by_default, as_asked = (gate(stored, "sound", name)["systems"][0] for name in ("rude", "rude-by-scenario"))

    assert (by_default["verdict"], by_default["new"]) == ("fail", 0.5)
    assert as_asked["new"] == pytest.approx((97 / 197 + 1) / 2)


@pytest.mark.slow
def test_the_same_failures_today_are_no_change_for_the_gate_or_for_drift(stored):
    stored.write("script.json", json.dumps(FAILING))
    assert stored.saiten("rejudge", "failing", "--name", "rejudged").code == 0
    stored.configure(drift={"baseline": "rejudged"}).run("--name", "today", "--kind", "scheduled")

    (system,) = gate(stored, "rejudged", "today")["systems"]
    assert [system[key] for key in ("verdict", "base", "change", "n_changed")] == ["pass", 0.96, 0, 0]
    (row,) = stored.sql("select value, change from drift where reference = 'baseline' and measure = 'score'")
    assert row == pytest.approx({"value": 0.96, "change": 0})


def test_a_pruned_run_keeps_its_failures_for_drift_and_gains_none(stored):
    warehouse = Warehouse(str(stored.results))
    pruned = prune_run(warehouse, warehouse.find_run("failing"))

    assert JudgedRun(warehouse, pruned, pruned).night("ours", "score").mean() == pytest.approx(0.96)


def test_a_stored_reply_that_may_be_unfinished_is_unscored(stored):
    warehouse = Warehouse(str(stored.results))
    run = warehouse.find_run("rude")
    scores = warehouse.rows(run, "response_scores")
    rude = {row["item_id"] for row in scores if not row["raw_score"]}
    rows = list(warehouse.rows(run, "responses"))
    with Commit(warehouse, run, "paused") as commit:
        commit.add(
            "responses", [row | {"finish_reason": "pause_turn"} if row["item_id"] in rude else row for row in rows]
        )
        run = commit.finish({}, replace=["responses"])

    found = gate(stored, "rude", "sound")
    assert [found["systems"][0][key] for key in ("n_paired", "change")] == [100, 0]
    assert found["by_rubric"][0]["n_paired"] == 100
    pruned = prune_run(warehouse, run)
    assert JudgedRun(warehouse, pruned, pruned).unscored_share("ours") == 0.5
