"""JSON, Parquet and workbooks: the formats whose cells have types."""

import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from saiten.errors import InputError
from support.tables import read, read_values

RECORDS = [{"item_id": "007", "input": ["語", {"a": 1}]}, {"item_id": 8, "score": None}]
FIRST, SECOND = map(json.dumps, RECORDS)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{FIRST}\r\n\r\n{SECOND}", [1, 3]),
        (f"\ufeff[\n{FIRST},\n\n{SECOND}\n]", [2, 4]),
        (f'{{"version": [1],\n"data": [\n{FIRST},\n{SECOND}]}}', [3, 4]),
        ("\n".join(json.dumps(record, indent=1) for record in RECORDS), [1, 10]),
    ],
)
def test_json_in_any_layout_gives_its_records_and_their_lines(tmp_path, name, text, lines):
    assert [(row.line, row.values) for row in read(tmp_path / name, text)] == list(zip(lines, RECORDS, strict=True))


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("NaN", None),
        ("[NaN]", [None]),
        (r'"cut \ud83d"', "cut \ufffd"),
        (r'"\ud83d\ude00"', "😀"),
        (r'"a\r\nb"', "a\nb"),
        (r'[{"content": "a\r\nb"}]', [{"content": "a\nb"}]),
        ("123456789012345678901234567891", 123456789012345678901234567891),
    ],
)
def test_awkward_json_values_arrive_fit_to_store(tmp_path, written, value):
    assert read_values(tmp_path / "a.jsonl", f'{{"item_id": 1, "x": {written}}}') == [{"item_id": 1, "x": value}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{FIRST}\n{{"input": "a\n{SECOND}\n', "a.json:2: this is not valid JSON"),
        (f'{{"input": 1\n{SECOND}\n', "a.json:2: this is not valid JSON"),
        (f"{FIRST}\n{FIRST}{SECOND}\n", "a.json:2: .*Extra data"),
        (f"{FIRST}\n[1]\n", "a.json:2: a record must be a JSON object"),
        (f"[{FIRST},\n{SECOND}", "a.json:2: this is not valid JSON"),
        ('{"input": {"0": "a"}, "score": {"0": 1}}', "an object for each column"),
        (f'{{"train": [{FIRST}], "test": [{SECOND}]}}', "several arrays"),
        pytest.param(f'{FIRST}\n{{"input": {"[" * 200}{"]" * 200}}}', "a.json:2: .*nested", id="deep"),
        pytest.param(f'{FIRST}\n{{"input": {"[" * 50_000}}}', "a.json:2: .*nested", id="deeper"),
    ],
)
def test_broken_json_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.json", text)


def test_a_mapped_key_may_be_missing_from_some_objects_but_not_from_all(tmp_path):
    path, text = tmp_path / "a.jsonl", '{"Item ID": 1}\n{"question": "q"}\n'
    assert read_values(path, text, columns={"input": "question"}) == [{"item_id": 1}, {"input": "q"}]
    with pytest.raises(InputError, match='Did you mean "question"'):
        read(path, columns={"input": "qestion"})


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "Item ID": ["007", "008"],
        "score": pa.array([7.1, float("nan")], pa.float32()),
        "at": pa.array([1_000_000_001, None], pa.timestamp("ns")),
        "extra": [[{"day": date(2026, 1, 2), "price": Decimal("1.5")}], None],
        "__index_level_0__": [4, 5],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    extra = [{"day": "2026-01-02", "price": 1.5}]
    assert [(row.line, row.values) for row in read(tmp_path / "a.parquet")] == [
        (1, {"item_id": "007", "score": 7.1, "at": "1970-01-01T00:00:01", "extra": extra}),
        (2, {"item_id": "008", "score": None, "at": None, "extra": None}),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.parquet", b"PAR1\x15cut"), ("a.xlsx", b"PK\x03\x04cut"), ("a.xlsx", b"a,b"), ("a.xls", b"\xd0\xcf\x11\xe0")],
)
def test_a_damaged_binary_file_is_explained(tmp_path, name, content):
    with pytest.raises(InputError, match=f"{name}: this "):
        read(tmp_path / name, content)


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_sheet_reads_as_it_shows(tmp_path, top, left):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(top, left, "Ratings")
        sheet.write_row(top + 2, left, ["Item ID", "response", "score"])
        sheet.merge_range(top + 3, left, top + 4, left, "007")
        sheet.write_row(top + 3, left + 1, [" a\r\nb _x0041_ ", 7])
        sheet.write_datetime(top + 4, left + 1, datetime(2026, 1, 2), book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write_formula(top + 4, left + 2, "=1/0", None, "#DIV/0!")
        sheet.write(top + 6, left, 8)
    assert [(row.line - top, row.values) for row in read(tmp_path / "a.xlsx")] == [
        (4, {"item_id": "007", "response": " a\nb _x0041_ ", "score": 7}),
        (5, {"item_id": "007", "response": "2026-01-02", "score": "#DIV/0!"}),
        (7, {"item_id": 8, "response": None, "score": None}),
    ]


def write_sheets(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, column in sheets.items():
            book.add_worksheet(title).write_column(0, 0, column)
    return path


def test_the_sheet_is_the_first_or_the_only_one_with_known_headers(tmp_path):
    path = tmp_path / "a.xlsx"
    assert read_values(write_sheets(path, A=["input", "a"], B=["score", 1])) == [{"input": "a"}]
    assert read_values(write_sheets(path, Notes=["Read me"], Empty=[], B=["input", "b"])) == [{"input": "b"}]


def test_a_doubtful_sheet_is_not_guessed_and_the_setting_settles_it(tmp_path):
    path = write_sheets(tmp_path / "a.xlsx", Notes=["Read me"], May=["input", "a"], June=["input", "b"])
    with pytest.raises(InputError, match=r'"May", "June".\nSet `sheet`'):
        read(path)
    assert read_values(path, sheet="june") == [{"input": "b"}]
    with pytest.raises(InputError, match='Did you mean "June"'):
        read(path, sheet="Jume")


def test_a_second_sheet_like_the_first_is_not_dropped_quietly(tmp_path):
    with pytest.raises(InputError, match=r'"May", "June".\nSet `sheet`'):
        read(write_sheets(tmp_path / "a.xlsx", May=["input", "a"], June=["input", "b"]))


def test_a_formula_with_no_saved_result_is_its_text_and_not_an_empty_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["input", "response"])
        sheet.write(1, 0, "Which formula?")
        sheet.write_formula(1, 1, '=IF(A1<2,"茶")', None, "")
    assert read_values(tmp_path / "a.xlsx") == [{"input": "Which formula?", "response": '=IF(A1<2,"茶")'}]


@pytest.mark.parametrize("row", [3000, 1048576])
def test_a_stray_cell_in_the_far_corner_is_refused_before_it_exhausts_memory(tmp_path, row):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "input")
        sheet.write(f"XFD{row}", "x")
    with pytest.raises(InputError, match=f"{row:,} rows and 16,384 columns"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize("limit", ["formats.workbook.MAX_WORKBOOK_BYTES", "tables.MAX_FILE_BYTES"])
def test_a_workbook_past_a_size_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"saiten.readers.{limit}", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(write_sheets(tmp_path / "a.xlsx", A=["input", "a"]))
