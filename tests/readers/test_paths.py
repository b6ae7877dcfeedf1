import os
import subprocess
import sys
from datetime import date

import pytest

from saiten.errors import InputError
from saiten.readers.paths import expand
from saiten.schemas.source import FileSource


def names(base, *patterns):
    return [path.relative_to(base).as_posix() for path in expand(FileSource(file=patterns), base, date(2026, 3, 1))]


@pytest.fixture
def base(tmp_path):
    base = tmp_path / "project [1]"
    (base / "logs").mkdir(parents=True)
    for name in ("b.csv", "a[1].csv", "~$b.csv", "logs/2026-02-28.csv", "logs/2026-03-01.csv"):
        (base / name).touch()
    return base


def test_globs_are_sorted_and_give_each_file_once_without_lock_files(base):
    assert names(base, "b.csv", "**/*.csv") == ["b.csv", "a[1].csv", "logs/2026-02-28.csv", "logs/2026-03-01.csv"]


def test_dates_are_filled_in_and_a_real_name_is_no_pattern(base):
    found = names(base, "logs/{today}.csv", "logs/{yesterday}.*", "a[1].csv")
    assert found == ["logs/2026-03-01.csv", "logs/2026-02-28.csv", "a[1].csv"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("bb.csv", 'bb.csv: no file .*Did you mean "b.csv"'), ("{today}.csv", "here 2026-03-01.csv"), ("logs", "folder")],
)
def test_every_pattern_must_match(base, pattern, message):
    with pytest.raises(InputError, match=message):
        names(base, "b.csv", pattern)


def test_a_japanese_file_reads_under_an_ascii_locale(tmp_path):
    (tmp_path / "採点.csv").write_text("input\n語\n", encoding="utf-8")
    code = (
        "import datetime, pathlib; from saiten.readers.rows import FileSource, read_rows;"
        f"[row] = read_rows(FileSource(file={'採点.csv'!a}), pathlib.Path(), datetime.date.today(), ['input']);"
        "print(ascii((row.where, row.values)))"
    )
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, encoding="ascii")
    assert output.strip() == ascii(("採点.csv:2", {"input": "語"}))
