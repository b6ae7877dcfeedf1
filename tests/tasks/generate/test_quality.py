import re

import pytest

from support.projects import SUITE, WRITING_SUITE, prompt_of, prompts_to, served, verdict


def number_of(body):
    return int(re.search(r"Question (\d+)", prompt_of(body))[1])


@pytest.fixture
def project(folder, provider):
    """Item n deserves n + 3. The judge `near` says so, and `far` always says 10."""
    provider.reply = lambda body: (
        "An answer." if body["model"] == "a" else verdict(body, number_of(body) + 3 if body["model"] == "near" else 10)
    )
    folder.write("suite.yaml", SUITE | {"quality": WRITING_SUITE["quality"]})
    folder.write_items(6)
    return folder.configure(models=served(provider, "far", "near", "a"), systems=["a"])


def test_the_judge_with_the_lowest_mae_is_chosen_and_only_it_scores_everything(project, provider):
    labels = project.write("labels.csv", [{"item_id": "q0", "sound": 3}, {"item_id": "q1", "sound": 5}])
    result = project.configure(quality={"judges": ["far", "near"], "labels": labels}).run()
    rows = project.sql("from judge_agreement where stage = 'quality' and rubric = 'all' and kind = 'judge'")
    assert {row["judge"]: (row["mae"], row["is_chosen"]) for row in rows} == {"far": (6, False), "near": (0.5, True)}
    assert (len(prompts_to(provider, "far")), len(prompts_to(provider, "near"))) == (2, 6)
    assert project.column("select distinct judge from item_scores") == ["near"]
    assert "Items were judged by near (MAE 0.500)" in result.out


def test_an_item_under_min_score_stays_in_the_warehouse_unused_until_the_bar_is_lowered(project, provider):
    project.configure(quality={"judges": ["near"], "min_score": 6}).run()
    assert project.column("select dropped_reason from items order by item_id") == ["low_quality"] * 3 + [None] * 3
    assert sorted(prompts_to(provider, "a")) == ["Question 3?", "Question 4?", "Question 5?"]
    project.configure(quality={"judges": ["near"], "min_score": 3}).run()
    assert project.value("select count(*) from latest.responses") == 6
    assert len(provider.requests) == 12


def test_an_unscored_item_is_kept_and_reported(project, provider):
    usual = provider.reply
    provider.reply = lambda body: "Hard to say." if number_of(body) == 0 else usual(body)
    result = project.configure(quality={"judges": ["near"], "min_score": 6}, max_failure_rate=0.5).run()
    assert project.column("select item_id from items where is_kept order by 1") == ["q0", "q3", "q4", "q5"]
    assert project.column("select item_id from item_scores where score is null and failure is not null") == ["q0"]
    assert "1 item without a quality score" in result.out


def test_a_run_with_no_item_left_fails(project):
    assert "No test item was left" in project.configure(quality={"judges": ["near"], "min_score": 10}).run(code=1).out
