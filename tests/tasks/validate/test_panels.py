"""`panel_size`, and what `saiten judges` says of panels."""

import numpy as np
import pytest

from saiten.flows.rehearsal import plan_run
from support.projects import served, verdict

TRUTH = np.random.default_rng(0).integers(3, 9, (30, 2))
IDS = [{"item_id": f"q{n}", "system": system} for n in range(30) for system in "ab"]


def rows_of(scores, **columns):
    pairs = zip(IDS, scores.clip(1, 10).ravel().tolist(), strict=True)
    return [ids | columns | {"accuracy": score, "clarity": score} for ids, score in pairs]


def configure(folder, judges, **judging):
    """`judges` has each recorded judge's scores, or is a list of models."""
    folder.write_items(30)
    folder.write("out.csv", [ids | {"response": f"{ids['system']} answers {ids['item_id']}"} for ids in IDS])
    if isinstance(judges, dict):
        scores = [row for name, table in judges.items() for row in rows_of(table, judge=name)]
        judges = [{"file": folder.write("scores.csv", scores)}]
    judging |= {"judges": judges, "labels": folder.write("labels.csv", rows_of(TRUTH))}
    return folder.configure(systems=[{"file": "out.csv"}], judging=judging)


@pytest.mark.slow
def test_the_best_judges_by_adjusted_mae_score_everything_and_a_new_size_chooses_again(folder):
    noise = np.random.default_rng(1).normal(size=(2, *TRUTH.shape))
    judges = {"reversed": 11 - TRUTH, "noisy": TRUTH + noise[0], "harsh": TRUTH - 2, "good": TRUTH + noise[1] / 4}
    summary = configure(folder, judges, select="panel", panel_size=2).run().out
    assert "judged by harsh and good" in " ".join(summary.split())
    expected = (judges["harsh"] + judges["good"]).mean() / 2
    assert folder.value("select avg(score) from latest.response_scores") == pytest.approx(expected)
    panels = folder.column("select judges from latest.judge_panels order by size")
    assert panels[:3] == ["harsh", "harsh, good", "noisy, harsh, good"]
    assert "Panels of the best judges" in folder.saiten("judges").out

    configure(folder, judges, panel_size=1).run()
    assert folder.value("select avg(score) from latest.response_scores") == pytest.approx(TRUTH.mean() - 2)
    refused = configure(folder, judges, select="mae", panel_size=2).saiten("check")
    assert refused.code == 2 and "Write `select: panel`" in refused.err


@pytest.mark.slow
def test_the_luckiest_of_many_equal_judges_is_not_flattered(folder):
    rng = np.random.default_rng(2)
    configure(folder, {f"j{n}": TRUTH + rng.normal(0, 2, TRUTH.shape) for n in range(12)}, panel_size=1).run()
    figures = dict(
        row.values() for row in folder.sql("select judge, adjusted_mae from judge_agreement where rubric = 'all'")
    )
    (held_out,) = folder.sql("from judge_panels where size = 1")
    assert figures["panel"] == held_out["adjusted_mae"] > figures[held_out["judges"]]


@pytest.mark.slow
def test_check_prices_the_dearest_panel_and_each_size_has_its_cost(folder, provider):
    provider.reply = lambda body: verdict(body, 7)
    prices = {"cheap": 1, "dear": 9, "dearest": 20}
    models = {
        name: served(provider, name, price={"input": price, "output": price})[name] for name, price in prices.items()
    }
    configure(folder.configure(models=models), list(prices), panel_size=2)
    folder.write("labels.csv", rows_of(TRUTH)[:10])
    calls = plan_run(folder.config, None, None, False, False).calls
    assert sum(planned.to_make for planned in calls) == 3 * 10 + 2 * 50
    assert sum(planned.to_make for planned in calls if planned.model == "cheap") == 10

    folder.run()
    costs = folder.column("select cost_per_text_usd from judge_panels order by size")
    assert costs == pytest.approx([costs[0] * times for times in (1, 10, 30)], rel=0.01) and costs[0] > 0
