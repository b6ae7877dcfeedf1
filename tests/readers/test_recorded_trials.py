"""Trials in files of responses, and the labels and scores that name them."""

import re

import pytest
import yaml

from saiten.errors import InputError
from saiten.flows.loading import load_evaluation
from support.data import shared_data

NUMBER = {"rubrics": {"correct": {"check": "number"}}}
JUDGED = {"rubrics": {"solved": {"description": "It is solved.", "scale": "pass_fail"}}}


def configure(folder, rows, suite=NUMBER, name="data.jsonl", **system):
    """One file holds both the items and the responses."""
    rows = [{"item_id": "q", "input": "2 + 2?", "reference": "4"} | row for row in rows]
    folder.write("suite.yaml", suite)
    return folder.configure(items=folder.write(name, rows), systems=[{"name": "ours", "file": name} | system])


def read_trials(folder):
    scratch = load_evaluation(folder.config).inputs.scratch
    return [[answer.text for answer in scratch.answers(item.item_id, "ours")] for item in scratch.items()]


@pytest.mark.parametrize(
    ("rows", "trials"),
    [
        ([{"response": "a"}, {"response": "b"}], [["a", "b"]]),
        ([{"trial": 10, "response": "b"}, {"trial": 9, "response": "a"}], [["a", "b"]]),
        ([{"responses": ["a", {"role": "assistant", "content": "b"}, None]}], [["a", "b", ""]]),
        (
            [{"item_id": None, "trial": 0, "response": "a"}, {"item_id": None, "trial": 1, "response": "b"}],
            [["a", "b"]],
        ),
        ([{"item_id": None, "trial": f"t{n}", "response": text} for n, text in enumerate("ab")], [["a", "b"]]),
        ([{"item_id": None, "response": "a"}, {"item_id": None, "response": "b"}], [["a"], ["b"]]),
        ([{"trial": "NCT04368728", "responses": 3, "response": "a"}], [["a"]]),
        ([{"response": '["a", "b"]'}, {"item_id": "r", "response": "c"}], [['["a", "b"]'], ["c"]]),
        ([{"reference": "[1, 2]", "response": [1, 2]}], [["[1, 2]"]]),
    ],
)
def test_the_forms_of_trials_and_what_is_none(folder, rows, trials):
    assert read_trials(configure(folder, rows, {"rubrics": {"correct": {"check": "equals"}}})) == trials


def configure_two_systems(folder, rows):
    """With no ids, and the same question in every row."""
    folder.write("suite.yaml", NUMBER)
    data = folder.write("data.jsonl", [{"input": "Add them up.", "reference": "4"} | row for row in rows])
    return folder.configure(items=data, systems=[{"file": data}])


@pytest.mark.parametrize("order", ["a1 b1 a2 b2 a3 b3", "a1 a2 a3 b1 b2 b3", "b1 a1 a2 b2 b3 a3"])
def test_a_repeated_question_is_as_many_items_as_one_system_has_rows(folder, order):
    rows = [{"system": name[0], "page": name[1], "response": name} for name in order.split()]
    scratch = load_evaluation(configure_two_systems(folder, rows).config).inputs.scratch
    found = [
        [item.context["page"], *(scratch.answer(item.item_id, name).text for name in "ab")] for item in scratch.items()
    ]
    assert found == [[page, f"a{page}", f"b{page}"] for page in "123"]


@pytest.mark.parametrize(
    "rows",
    [
        [{"system": system, "page": page} for system, page in ("a1", "a2", "b2", "b1")],
        [{"system": "a", "page": page, "trial": f"NCT{page}"} for page in "12"],
    ],
)
def test_rows_that_may_or_may_not_be_one_item_are_refused(folder, rows):
    with pytest.raises(InputError, match='another "page", so it may or may not be the same item'):
        load_evaluation(configure_two_systems(folder, [row | {"response": "4"} for row in rows]).config)


def test_a_list_beside_responses_gives_each_trial_its_own_value_and_no_system_sees_them(folder):
    row = {"responses": ["4", ""], "error": [None, "It crashed."], "latency_ms": [5, 7], "trial": 0}
    scratch = load_evaluation(configure(folder, [row]).config).inputs.scratch
    assert [(found.failure, found.latency_ms) for found in scratch.answers("q", "ours")] == [
        (None, 5),
        ("system_error", 7),
    ]
    assert {"responses", "trial"} <= set(scratch.item("q").withheld)


@pytest.mark.parametrize("name", ["data.jsonl", "data.csv"])
@pytest.mark.parametrize("samples", [["四", "5"], [{"role": "assistant", "content": text} for text in ("四", "5")]])
def test_a_list_under_response_is_refused_with_a_line_for_each_reading(folder, name, samples):
    with pytest.raises(InputError, match="several samples or one response") as refusal:
        read_trials(configure(folder, [{"response": samples}], name=name))
    as_trials, as_one = map(yaml.safe_load, re.findall(r"columns: \{.*\}", str(refusal.value)))
    assert read_trials(configure(folder, [{"response": samples}], name=name, **as_trials)) == [["四", "5"]]
    assert len(read_trials(configure(folder, [{"response": samples}], name=name, **as_one))[0]) == 1


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"response": "4", "model": "a"}, {"response": "5", "model": "b"}], "columns: {system: model}"),
        ([{"response": "4", "responses": ["5"]}], 'has both "response" and "responses"'),
        ([{"response": "4"}, {"response": "4", "reference": "5"}], "another answer key"),
        ([{"response": "4"}, {"response": "4", "input": "1 + 3?"}], 'item_id "q" is also at'),
    ],
)
def test_rows_that_may_not_be_trials_are_refused(folder, rows, words):
    with pytest.raises(InputError, match=re.escape(words)):
        read_trials(configure(folder, rows))


def test_a_score_belongs_to_the_trial_that_it_names_or_shares_a_row_with(folder):
    rows = [{"response": "Done.", "solved": 1}, {"response": "Done.", "solved": 0}, {"response": "No.", "solved": 0}]
    scores = "select score from latest.response_scores order by trial"

    def judge_by(file):
        return folder.configure(judging={"judges": [{"name": "env", "file": file}]}, max_failure_rate=1)

    configure(folder, rows, JUDGED)
    judge_by("data.jsonl").run()
    assert folder.column(scores) == [1, 0, 0]

    judge_by(folder.write("texts.csv", [{"item_id": "q", "system": "ours", "response": "Done.", "solved": 1}])).run()
    assert folder.column(scores) == [1, 1, None]

    refused = judge_by(folder.write("ids.csv", [{"item_id": "q", "solved": 1}])).run(code=2)
    assert '"ours" has 3 trials of item "q"' in refused.err


def test_a_score_by_ids_stays_with_its_text_when_trials_are_added_or_replaced(folder):
    def run(*texts):
        configure(folder, [{"trial": trial, "response": text} for trial, text in enumerate(texts, 1)], JUDGED)
        scores = [{"item_id": "q", "trial": trial + 1, "solved": 1} for trial in range(len(texts))]
        judges = [{"name": "env", "file": folder.write("scores.csv", scores)}]
        folder.configure(judging={"judges": judges}, max_failure_rate=1).run()
        return folder.column("select score from latest.response_scores order by trial")

    assert run("a", "b") == [1, 1]
    assert run("a", "changed", "c") == [1, None, 1]


@pytest.mark.slow
def test_tau_bench_gives_its_published_figures(folder):
    file = str(shared_data("tau-bench/gpt-4o-airline.json"))
    replies = {"item_id": "task_id", "response": "traj[?role=='assistant'] | [-1]", "messages": "traj"}
    folder.configure(
        suite=folder.write("suite.yaml", JUDGED),
        items={"file": file, "columns": {"item_id": "task_id", "input": "info.task.instruction"}},
        systems=[{"name": "gpt-4o", "file": file, "columns": replies}],
        judging={"judges": [{"name": "reward", "file": file, "columns": {"item_id": "task_id", "solved": "reward"}}]},
    )
    folder.run()
    assert folder.column("select round(pass_all_k, 3) from pass_at_k order by k") == [0.42, 0.273, 0.22, 0.2]
    assert folder.sql("select n_total, n_trials from leaderboard") == [{"n_total": 50, "n_trials": 200}]
