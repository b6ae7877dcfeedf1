"""Rule 2. How a file is saved changes no score, and a file with two readings is refused before any call."""

import json
import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import yaml

import saiten
from support.generated import CHECKED_SUITE, make_quiz, make_trials, read_scores, seeds, write_quiz
from support.projects import served

FORMATS = ["jsonl", "csv", "parquet", "xlsx"]
UNREAD_COLUMNS = [
    "reference_id",
    "reference_number",
    "expected_delivery",
    "gold_member",
    "ground_truth_source",
    "notes",
]


def save(folder, name, rows):
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), folder.path / name)
    elif name.endswith(".xlsx"):
        with xlsxwriter.Workbook(folder.path / name) as workbook:
            sheet = workbook.add_worksheet()
            for line, cells in enumerate([list(rows[0]), *([row[key] for key in rows[0]] for row in rows)]):
                sheet.write_row(line, 0, cells)
    else:
        folder.write(name, rows)
    return name


@seeds(8)
def test_an_unread_column_the_order_of_rows_and_the_format_change_no_score(folder, seed):
    quiz = make_quiz(seed)
    write_quiz(folder, quiz).run()
    board = "select system, score, low, high, rank from latest.leaderboard order by system"
    clean = folder.sql(board)

    unread = quiz.rng.sample(UNREAD_COLUMNS, 3)
    # Each holds the wrong answer that systems give, so a score rises if one is taken for an answer key.
    items = [item | dict.fromkeys(unread, str(int(item["reference"]) + 1)) for item in quiz.items]
    responses = quiz.responses()
    quiz.rng.shuffle(items)
    quiz.rng.shuffle(responses)
    items_file = save(folder, f"other-items.{FORMATS[seed % len(FORMATS)]}", items)
    responses_file = save(folder, f"other-responses.{quiz.rng.choice(FORMATS)}", responses)
    folder.configure(items=items_file, systems=[{"file": responses_file}]).run()

    assert folder.sql(board) == [pytest.approx(row) for row in clean]
    assert read_scores(folder) == pytest.approx({system: quiz.share_right(system) for system in quiz.replies})


@seeds(4)
def test_trials_give_the_same_figures_as_rows_in_any_order_and_as_a_list(folder, seed):
    quiz = make_quiz(seed, size=(10, 20))
    rows = make_trials(quiz)
    lists = defaultdict(list)
    numbered = []
    for row in rows:
        lists[row["item_id"], row["system"]].append(row["response"])
        numbered.append(row | {"trial": len(lists[row["item_id"], row["system"]])})
    quiz.rng.shuffle(numbered)
    listed = [
        {"item_id": item_id, "system": system, "responses": json.dumps(texts)}
        for (item_id, system), texts in lists.items()
    ]
    queries = [
        "from latest.leaderboard order by system",
        "from latest.pass_at_k order by system, k",
        "from latest.response_scores order by item_id, system, trial",
    ]

    figures = []
    for number, form in enumerate([rows, numbered, listed]):
        file = save(folder, f"trials-{number}.{quiz.rng.choice(FORMATS)}", form)
        write_quiz(folder, quiz, systems=[{"file": file}]).run()
        figures.append([row for query in queries for row in folder.sql(f"select * exclude (run_id) {query}")])
    assert figures[1] == figures[2] == [pytest.approx(row) for row in figures[0]]


@seeds(4)
def test_two_answer_keys_are_refused_with_the_line_that_settles_each_reading(folder, provider, seed):
    quiz = make_quiz(seed, size=(5, 10))
    right_key, wrong_key = quiz.rng.sample(["answer", "ground_truth", "target"], 2)
    keys = {item["input"]: int(item["reference"]) for item in quiz.items}
    provider.reply = lambda body: f"It is {keys[body['messages'][-1]['content']]}."
    rows = [
        {"scenario": "login", "input": question, right_key: str(key), wrong_key: str(key + 1)}
        for question, key in keys.items()
    ]
    folder.write("suite.yaml", CHECKED_SUITE)
    folder.write("items.jsonl", rows)
    refused = folder.configure(models=served(provider, "adder"), systems=["adder"]).run(code=2)
    assert provider.requests == []

    scores = set()
    for line in re.findall(r"columns: \{[^}]*\}", refused.err):
        folder.configure(items={"file": "items.jsonl"} | yaml.safe_load(line)).run()
        scores.add(read_scores(folder)["adder"])
    assert scores == {0, 1}


def write_keys(folder, keys):
    """The response invents a `due` each time."""
    response = '{"total": 1, "due": "May"}'
    rows = [{"input": f"Bill {n}", "key": key, "response": response} for n, key in enumerate(keys)]
    folder.write("suite.yaml", {"rubrics": {"right": {"check": "fields"}}})
    folder.configure(systems=[{"name": "ours", "file": save(folder, "bills.jsonl", rows)}])
    save(folder, "bills.parquet", [{"input": row["input"], "key": row["key"]} for row in rows])


@pytest.mark.parametrize("items", [{"file": "bills.parquet"}, {"sql": "select input, key from 'bills.jsonl'"}])
@pytest.mark.parametrize(("first", "nulls", "score"), [({"due": None}, "keep", 0.75), ({}, "drop", 1)])
def test_a_null_that_may_be_expected_or_padding_is_refused_until_it_is_settled(folder, items, first, nulls, score):
    write_keys(folder, [{"total": 1} | first, {"total": 1, "due": "May"}])
    items = items | {"columns": {"reference": "key"}}
    assert f"`nulls: {nulls}`" in folder.configure(items=items).run(code=2).err
    for settled in ({"file": "bills.jsonl", "columns": items["columns"]}, items | {"nulls": nulls}):
        folder.configure(items=settled).run()
        assert read_scores(folder) == {"ours": score}


def test_only_a_null_that_a_check_compares_is_refused_in_a_table(tmp_path):
    def score(rows, **keys):
        items = {"file": pa.Table.from_pylist(rows)} | keys
        run = saiten.evaluate(items, lambda item: '{"a": 1, "b": 2}', rubrics={"right": "fields"}, warehouse=tmp_path)
        return run.leaderboard["score"][0].as_py()

    objects = [{"a": 1, "b": None}, {"a": 1, "b": 2}]
    assert score([{"input": str(value), "expected": {"a": 1}, "order": value} for value in objects]) == 1
    rows = [{"input": str(value), "expected": value} for value in objects]
    assert score(rows, nulls="drop") == 1
    with pytest.raises(saiten.InputError, match="pass the rows as dicts"):
        score(rows, nulls="keep")
