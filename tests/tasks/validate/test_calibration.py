import random

import pytest

from saiten.tasks.validate import calibrating
from support.held_out import measure_five_folds, measure_held_out, shuffled_items
from support.projects import prompt_of, served, verdict


@pytest.mark.slow
def test_on_unseen_edubench_items_the_calibrated_panel_beats_the_paper(folder):
    figures = measure_five_folds(folder, seed=0)
    assert figures["mae"] <= 0.88 and figures["order"] >= 0.67


@pytest.mark.slow
def test_twenty_labelled_items_do_no_harm(folder):
    figures = measure_held_out(folder, shuffled_items(seed=1)[:20])
    assert figures["mae"] < figures["raw_mae"]


@pytest.fixture
def generous(folder, provider):
    """A judge that gives 7 to 10 where people give two points less, and 1 to the system `junk`."""
    rng, judge = random.Random(0), {"shift": 0}
    rows = [
        {
            "item_id": f"q{n}",
            "system": "good",
            "response": f"Worth {worth}",
            "accuracy": worth - 2,
            "clarity": worth - 2,
        }
        for n in range(24)
        for worth in [rng.randint(7, 10)]
    ]
    junk = [{"item_id": row["item_id"], "system": "junk", "response": "Worth 1"} for row in rows]
    provider.reply = lambda body: verdict(
        body, max(1, int(prompt_of(body).split("Worth ")[1].split()[0]) - judge["shift"])
    )
    folder.write_items(24)
    folder.configure(models=served(provider, "judge"), systems=[{"file": folder.write("out.csv", rows + junk)}])

    def configure(n_labelled):
        labels = folder.write("labels.csv", rows[:n_labelled])
        return folder.configure(judging={"judges": ["judge"], "labels": labels, "calibrate": True}), judge

    return configure


def test_scores_move_to_the_humans_scale_but_junk_stays_at_the_bottom(generous):
    folder, _ = generous(20)
    assert "judge, calibrated" in folder.run().out
    good, junk = folder.sql("select score, raw_score from leaderboard order by rank")
    assert good["score"] == pytest.approx(good["raw_score"] - 2, abs=0.15)
    assert junk["score"] == pytest.approx(1)


@pytest.mark.slow
def test_the_same_scores_are_not_cross_validated_again(generous, monkeypatch):
    folder, judge = generous(20)
    folder.configure(judging={"judges": ["judge"], "labels": "labels.csv"})
    fits = []
    fit = calibrating.Calibration
    monkeypatch.setattr(calibrating, "Calibration", lambda *given: fits.append(1) or fit(*given))

    def run(*arguments):
        fits.clear()
        folder.run(*arguments)
        return len(fits), folder.value("select max(mae) from latest.judge_agreement where kind = 'calibrated'")

    assert folder.saiten("check").code == 0
    assert not fits
    n_fits, mae = run()
    assert (n_fits, run()) == (5, (0, mae))
    (stored,) = folder.path.glob("results/calibrations/*")
    stored.write_bytes(stored.read_bytes()[:-40])
    assert run() == (5, mae)
    judge["shift"] = 1
    assert run("--kind", "scheduled")[0] == 5


def test_it_declines_with_too_few_labels(generous):
    folder, _ = generous(8)
    assert "The scores were not calibrated" in folder.run().out
    assert folder.value("select bool_and(score = raw_score) from final_scores")


@pytest.mark.slow
def test_the_calibration_stands_when_the_judge_moves(generous):
    folder, judge = generous(20)
    folder.run()
    judge["shift"] = 1
    folder.run("--kind", "scheduled")
    assert folder.value("select count(distinct judging_hash) from runs") == 1
    by_raw = """select max(score) - min(score) as gap from final_scores
        group by rubric, raw_score having count(distinct run_id) = 2"""
    assert folder.value(f"select max(gap) from ({by_raw})") < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("command", [("rm", "first"), ("prune", "--keep", "1")])
def test_cross_validated_scores_are_erased_with_their_run(generous, command):
    folder, _ = generous(20)
    folder.configure(judging={"judges": ["judge"], "labels": "labels.csv"}).run("--name", "first")
    (stored,) = folder.results.glob("calibrations/*.*.npz")
    folder.run("--name", "second")
    result = folder.saiten(*command, "--yes")
    assert result.code == 0, result.err
    assert not stored.exists()
    folder.run("--name", "third")
    assert len(set(folder.column("select mae from judge_agreement where kind = 'calibrated' and rubric = 'all'"))) == 1
