import csv
import io

import pytest

from support.projects import Folder

TEXT = '茶, "tea"\tand\nmore'


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("sql"))
    folder.write("items.jsonl", [{"item_id": "007", "input": TEXT}])
    folder.configure()
    folder.run()
    return folder


@pytest.mark.parametrize(("form", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_csv_and_tsv_hold_every_value_as_it_is(done, form, delimiter):
    query = "select item_id, input, null as n, [1, 2] as l, 'a' || chr(13) || 'b' as cr from items"
    out = done.saiten("sql", query, "--format", form).out
    assert list(csv.reader(io.StringIO(out, newline=""), delimiter=delimiter)) == [
        ["item_id", "input", "n", "l", "cr"],
        ["007", TEXT, "", "[1, 2]", "a\rb"],
    ]


def test_json_is_an_array_of_objects_with_plain_values(done):
    query = "select input, 'nan'::double as x, 1.5 as d, timestamptz '2026-01-02 09:00:00+09' as t from items"
    assert done.sql(query) == [{"input": TEXT, "x": None, "d": 1.5, "t": "2026-01-02T00:00:00+00:00"}]
    assert done.sql("from scores") == []


def test_json_keeps_both_columns_of_one_name(done):
    assert done.sql("select 1 as score, 2 as score") == [{"score": 1, "score_1": 2}]


def test_a_table_is_aligned_and_cannot_move_the_cursor(done):
    out = done.saiten("sql", "select '茶' as name, 2 / 3 as score, chr(27) || '[2J' as text").out
    assert out.splitlines() == ["name  score  text", "----  -----  -------", "茶    0.667  \\x1b[2J"]


def test_a_table_says_when_it_leaves_rows_out(done):
    assert "first 1,000 rows" in done.saiten("sql", "from range(1001)").out
    assert len(done.sql("from range(2500)")) == 2500


@pytest.mark.parametrize(
    ("query", "words"),
    [("from itemz", "items"), ("selec 1", "syntax"), (" ", "empty"), ("drop view items", "read-only")],
)
def test_a_bad_query_is_an_input_error(done, query, words):
    result = done.saiten("sql", query)
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_a_query_before_any_run_says_so_and_writes_nothing(folder):
    result = folder.configure().saiten("sql", "from runs")
    assert result.code == 2
    assert "saiten run" in result.err
    assert not folder.results.exists()


def test_the_environment_can_name_the_warehouse_with_no_project_file(done, folder, monkeypatch):
    monkeypatch.setenv("SAITEN_WAREHOUSE", str(done.results))
    assert folder.value("select item_id from items") == "007"


def test_a_query_may_start_with_a_comment(done):
    assert done.column("-- every item\nselect item_id from items") == ["007"]
