import random
import re
from itertools import count

import pytest

from support.projects import SUITE, prompt_of, served, verdict


def rate(folder, judges, n_items=40, scale=lambda truth: {"accuracy": truth, "clarity": truth}, **judging):
    """Two systems, and judges as functions of the true score or as models' names. Returns the summary on one line."""
    rng = random.Random(0)
    texts = [({"item_id": f"q{n}", "system": name}, rng.randint(3, 8)) for n in range(n_items) for name in "ab"]
    folder.write_items(n_items)
    folder.write("out.csv", [ids | {"response": f"{ids['system']} is worth {truth} points"} for ids, truth in texts])
    folder.write("labels.csv", [ids | scale(truth) for ids, truth in texts])
    scores = [
        ids | {"judge": name, "accuracy": score, "clarity": score}
        for name, judge in (judges.items() if isinstance(judges, dict) else ())
        for ids, truth in texts
        for score in [judge(truth, rng)]
    ]
    judges = [{"file": folder.write("scores.csv", scores)}] if scores else judges
    folder.configure(systems=[{"file": "out.csv"}], judging={"judges": judges, "labels": "labels.csv"} | judging)
    return " ".join(folder.run().out.split())


def pooled(folder, column):
    return {row["judge"]: row[column] for row in folder.sql("from latest.judge_agreement where rubric = 'all'")}


def chosen(folder):
    return folder.value("select distinct judge from latest.judge_agreement where is_chosen")


BLUNT_AND_SHARP = {"blunt": lambda truth, rng: rng.choice([5, 6]), "sharp": lambda truth, rng: truth + 2}


@pytest.mark.slow
def test_the_default_takes_a_harsh_judge_over_one_that_reverses_people_whatever_was_chosen_before(folder):
    judges = {"reversed": lambda truth, _: 6.5 - truth / 5, "harsh": lambda truth, _: truth - 2}
    rate(folder, judges, select="mae")
    assert chosen(folder) == "reversed"
    rate(folder, judges)
    assert chosen(folder) == "harsh"
    rate(folder, judges, select="mae")
    assert chosen(folder) == "reversed"


def test_the_quality_stage_takes_the_lowest_mae(folder):
    folder.write("suite.yaml", SUITE | {"quality": {"sound": {"description": "It can be answered."}}})
    folder.write_items(12)
    labels = [{"item_id": f"q{n}", "sound": 4 + n % 6} for n in range(12)]
    scores = [row | {"judge": "harsh", "sound": row["sound"] - 3} for row in labels]
    scores += [row | {"judge": "near", "sound": row["sound"] + (n % 4 == 0)} for n, row in enumerate(labels)]
    judges = [{"file": folder.write("scores.csv", scores)}]
    folder.configure(quality={"judges": judges, "labels": folder.write("labels.csv", labels)}).run()
    assert chosen(folder) == "near"


def test_the_lowest_mae_is_chosen_and_the_summary_says_what_is_wrong_with_it(folder):
    summary = rate(folder, BLUNT_AND_SHARP, select="mae")
    assert chosen(folder) == "blunt"
    assert "sharp orders responses clearly better than blunt" in summary and "`select: order`" in summary
    assert (pooled(folder, "bias")["sharp"], pooled(folder, "kendall_w")["sharp"]) == (2, 1)
    assert pooled(folder, "order_agreement")["constant"] == 0.5
    assert pooled(folder, "mae")["length"] is None
    shown = folder.saiten("judges").out
    assert all(word in shown for word in ("panel", "calibrated", "constant", "for each rubric", "against each other"))


@pytest.mark.slow
@pytest.mark.parametrize("select", ["order", "pearson", "spearman"])
def test_select_changes_the_choice(folder, select):
    assert "does not beat a constant" in rate(folder, BLUNT_AND_SHARP, select=select)
    assert chosen(folder) == "sharp"


def test_adjusted_mae_chooses_a_harsh_judge_that_tells_good_from_bad(folder):
    judges = {"reversed": lambda truth, _: 11 - truth, "blunt": lambda truth, rng: 5 + (truth + rng.random() * 6 > 8)}
    judges["harsh"] = lambda truth, _, calls=count(): truth / 3 if next(calls) else None  # noqa: B008
    summary = rate(folder, judges, select="adjusted_mae")
    errors = pooled(folder, "adjusted_mae")
    assert chosen(folder) == "harsh" and errors["harsh"] == pytest.approx(0, abs=1e-9)
    assert errors["reversed"] > errors["blunt"] > 1
    assert "adjusted MAE 0.000" in summary and "though blunt has the lowest raw MAE" in summary
    assert "does not beat a constant" in summary and "`calibrate: true`" in summary
    assert " adjusted " in folder.saiten("judges").out
    assert "Adjusted MAE (lower is better)" in next(folder.results.glob("reports/*.html")).read_text()


def test_a_warning_gives_the_tables_figures_though_another_candidate_scored_fewer_texts(folder):
    judges = {"harsh": lambda truth, rng: truth - 2 + rng.random() / 2}
    judges["patchy"] = lambda truth, rng: rng.randint(1, 10) if rng.random() < 0.9 else None
    summary = rate(folder, judges)
    errors, adjusted = pooled(folder, "mae"), pooled(folder, "adjusted_mae")
    assert f"its MAE is {errors['harsh']:.2f}," in summary and f"gives {errors['constant']:.2f}." in summary
    assert re.findall(r"adjusted MAE (?:is )?(\d[\d.]*\d)", summary) == [f"{adjusted['harsh']:.3f}"]


def test_the_panel_is_the_mean_of_those_that_scored(folder):
    rate(folder, {"low": lambda *_: 4, "high": lambda truth, _: 8 if truth > 3 else None}, select="panel")
    assert chosen(folder) == "panel"
    assert folder.column("select distinct score from final_scores order by 1") == [4, 6]


def test_a_judge_that_skips_the_hard_cases_is_left_out(folder):
    summary = rate(
        folder, {"picky": lambda truth, _: truth if truth > 4 else None, "honest": lambda truth, _: truth + 1}
    )
    assert chosen(folder) == "honest" and "picky scored under 90%" in summary


@pytest.mark.slow
def test_a_good_judge_gets_no_warning_and_few_labels_get_one(folder):
    judges = {"exact": lambda truth, _: truth, "off": lambda truth, rng: truth + rng.choice([-1, 1])}
    assert "Take note" not in rate(folder, judges)
    assert pooled(folder, "is_tied")["off"] is False
    assert "too few labels to tell" in rate(folder, {"exact": lambda truth, _: truth}, n_items=6)


def test_prefer_cheaper_takes_the_cheapest_of_the_tied_only(folder, provider):
    def reply(body):
        truth, is_first = int(prompt_of(body).split("is worth ")[1][0]), "Question 0?" in prompt_of(body)
        return verdict(body, truth + {"dear": 0, "cheap": is_first, "cheapest": 2}[body["model"]])

    provider.reply, prices = reply, {"dear": 9, "cheap": 2, "cheapest": 1}
    models = {n: served(provider, n, price={"input": p, "output": p})[n] for n, p in prices.items()}
    folder.configure(models=models)
    assert "is a tie" in rate(folder, list(prices), n_items=12, select="mae")
    assert chosen(folder) == "dear"
    rate(folder, list(prices), n_items=12, prefer_cheaper=True, select="mae")
    assert chosen(folder) == "cheap"


def test_overall_labels_on_another_scale_give_no_mae(folder):
    options = {"scale": lambda truth: {"overall": (truth - 1) // 2}, "label_scale": {"min": 1, "max": 3}}
    rate(folder, BLUNT_AND_SHARP, **options)
    assert chosen(folder) == "sharp"
    assert folder.value("select count(mae) + count(bias) from judge_agreement") == 0
    assert pooled(folder, "spearman")["sharp"] > 0.9
    assert pooled(folder, "adjusted_mae")["sharp"] < 0.3 < pooled(folder, "adjusted_mae")["blunt"]


def test_labels_singled_out_for_review_enter_no_figure(folder):
    def scale(truth):
        return {"accuracy": truth, "clarity": truth, "selection": "disagreements" if truth == 3 else ""}

    rate(folder, {"judge": lambda truth, _: 9 if truth == 3 else truth}, scale=scale)
    assert pooled(folder, "mae")["judge"] == 0
    assert folder.value("select count(*) from labels where selection <> 'random'") > 0


def test_label_scale_does_not_apply_to_a_rubric_that_sets_the_suites_scale_itself(folder):
    own = {"description": "It is right.", "scale": {"min": 1, "max": 10}}
    folder.write("suite.yaml", {"rubrics": {"own": own, "shared": {"description": "It is clear."}}})
    rows = [{"item_id": f"q{n}", "input": f"Question {n}?", "response": f"Answer {n}."} for n in range(2)]
    folder.write("items.jsonl", rows)
    folder.write("judge.jsonl", [rows[0] | {"own": 10, "shared": 10}, rows[1] | {"own": 1, "shared": 1}])
    folder.write("people.jsonl", [rows[0] | {"own": 10, "shared": 5}, rows[1] | {"own": 1, "shared": 1}])
    judging = {"judges": [{"name": "j", "file": "judge.jsonl"}], "labels": "people.jsonl"}
    systems = [{"name": "s", "file": "items.jsonl"}]
    folder.configure(systems=systems, judging=judging | {"label_scale": {"min": 1, "max": 5}}).run()
    assert folder.column("select max(gap) from label_gaps where rubric != 'overall' group by rubric") == [0, 0]
