import json

import pytest

from support.projects import Folder

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def finish(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return out, err


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "from items"]])
def test_help_and_sql_import_neither_prefect_nor_litellm(folder, arguments):
    folder.write_items(1)
    folder.configure().run()
    (folder.results / "warehouse.duckdb").unlink()  # rebuilding it imports the most
    _, err = finish(folder.start(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}))
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"prefect", "litellm"}


def test_japanese_names_and_text_work_in_an_ascii_locale(tmp_path):
    folder = Folder(tmp_path / "採点")
    folder.configure(items=folder.write("問題.csv", "input\nお茶とは？\n"))
    finish(folder.start("run", "--name", "初回", "-c", folder.config, env=ASCII_LOCALE))
    query = "select name, input from runs, items where input like '%茶%'"
    out, _ = finish(folder.start("sql", query, "--format", "json", env=ASCII_LOCALE))
    assert json.loads(out) == [{"name": "初回", "input": "お茶とは？"}]


def test_a_reader_that_leaves_early_causes_no_traceback(folder):
    folder.write_items(1)
    folder.configure().run()
    with folder.start("sql", "from range(1000000)", "--format", "csv") as process:
        assert process.stdout.readline() == "range\n"
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["run"], "saiten init"), (["rnu"], "rnu"), (["sql", "select 1", "--format", "xml"], "xml")],
)
def test_a_wrong_command_line_exits_with_2(folder, arguments, words):
    result = folder.saiten(*arguments)
    assert result.code == 2
    assert words in result.err
