"""Every table has a key, and the writer holds its rows to it."""

import zipfile

import pandera.errors
import pyarrow
import pytest

from saiten.schemas.tables.base import arrow_schema, key_of, validate
from saiten.schemas.tables.registry import TABLES
from saiten.warehouse import writer
from saiten.warehouse.store import Warehouse
from saiten.warehouse.writer import Commit, to_table
from support.data import ROOT

NUMBERED = ["calls", "comparisons", "failures", "label_scores", "labels", "preferences", "score_bindings"]


@pytest.fixture
def released(folder):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "format-1.zip") as archive:
        archive.extractall(folder.path)
    return Warehouse(str(folder.path / "stored"))


def valid_row(table):
    samples = {"string": "x", "int64": 1, "double": 1.0, "bool": True, "list": ["x"], "timestamp": 0, "date32": 0}
    row = {}
    for field in list(arrow_schema(TABLES[table]))[1:]:
        column = TABLES[table].to_schema().columns[field.name]
        allowed = [check.statistics["allowed_values"][0] for check in column.checks if check.name == "isin"]
        if not column.nullable or field.name == "score":
            row[field.name] = allowed[0] if allowed else samples[str(field.type).partition("[")[0].partition("<")[0]]
    return row


@pytest.mark.parametrize("table", TABLES)
def test_every_table_has_a_key_and_refuses_a_doubled_row(table):
    model, one = TABLES[table], to_table(table, "run", [valid_row(table)])
    columns = model.to_schema().columns
    assert key_of(model)[0] == "run_id"
    assert not any(columns[name].nullable for name in key_of(model))
    assert ("row_id" in key_of(model)) == (table in NUMBERED)
    validate(model, pyarrow.concat_tables([one, to_table(table, "another run", [valid_row(table)])]))
    with pytest.raises(pandera.errors.SchemaError, match="not unique"):
        validate(model, pyarrow.concat_tables([one, one]))


@pytest.mark.parametrize(
    ("name", "values"),
    [("item_id", pyarrow.array([None], "string")), ("score", [float("nan")]), ("reason", [1])],
)
def test_a_null_a_wrong_type_or_a_wrong_value_is_refused(name, values):
    rows = to_table("scores", "run", [valid_row("scores")])
    with pytest.raises(pandera.errors.SchemaError):
        validate(TABLES["scores"], rows.set_column(rows.column_names.index(name), name, [values]))


def test_a_row_doubled_in_any_row_group_commits_nothing(released, monkeypatch):
    monkeypatch.setattr(writer, "_GROUP_BYTES", 1)
    run, rows = released.find_run(), [valid_row("scores") | {"repeat": repeat} for repeat in range(3)]
    with Commit(released, run, "judge") as commit:
        for row in rows:
            commit.add("scores", [row])
        run = commit.finish({}, ["scores"])
    for groups in ([rows, rows[:1]], [[*rows, rows[0]]]):
        with Commit(released, run, "judge") as commit:
            for group in groups:
                commit.add("scores", group)
            with pytest.raises(pandera.errors.SchemaError, match="not unique"):
                commit.finish({}, ["scores"])
    assert [row["repeat"] for row in released.rows(released.find_run(run.run_id), "scores")] == [0, 1, 2]


@pytest.mark.parametrize("table", NUMBERED)
def test_equal_rows_are_numbered_apart_across_row_groups_and_commits(released, table, monkeypatch):
    monkeypatch.setattr(writer, "_GROUP_BYTES", 1)
    run = released.find_run()
    for replace in ([table], []):
        with Commit(released, run, "judge") as commit:
            commit.add(table, [valid_row(table)] * 2)
            commit.add(table, [valid_row(table)])
            run = commit.finish({}, replace)
    row_ids = [row["row_id"] for row in released.rows(run, table)]
    assert len(row_ids) == 6
    assert row_ids == sorted(set(row_ids))


def test_the_rows_that_the_release_stored_fit_the_keys(released):
    for table in TABLES.keys() - set(NUMBERED):
        rows = [row for run in released.runs() for row in released.rows(run, table, key_of(TABLES[table]))]
        assert len({tuple(row.values()) for row in rows}) == len(rows), table


def test_a_text_labelled_twice_by_one_rater_is_stored_twice(folder):
    folder.write("items.jsonl", [{"item_id": "q", "input": "Why?"}])
    folder.write("out.csv", "item_id,system,response\nq,a,So.\n")
    folder.write("scores.csv", "item_id,system,judge,accuracy,clarity\nq,a,panel,4,4\n")
    folder.write("labels.csv", "item_id,system,response,rater,accuracy\n" + "q,a,So.,r,5\n" * 2)
    judging = {"judges": [{"file": "scores.csv"}], "labels": [{"file": "labels.csv"}]}
    folder.configure(systems=[{"file": "out.csv"}], judging=judging).run()
    assert folder.column("select score from labels") == [5, 5]
    assert folder.value("select count(distinct row_id) from labels") == 2
