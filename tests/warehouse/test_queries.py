"""The queries of docs/evaluate/results.md, in each program that an analyst may open the warehouse with."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.data import ROOT
from support.projects import Folder, prompt_of, served, verdict
from support.provider import Provider

PAGE = (ROOT / "docs" / "evaluate" / "results.md").read_text(encoding="utf-8")
QUERIES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
OLDEST = Path(sys.prefix) / "duckdb-1.1"
READER = """
import json, sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=True)
views = connection.execute("select schema_name, view_name from duckdb_views() where not internal").fetchall()
for view in views:
    connection.execute("from %s.%s" % view).fetchall()
counts = [len(connection.execute(query).fetchall()) for query in json.load(sys.stdin)]
print(json.dumps([duckdb.__version__, len(views), counts]))
"""


def reply(body):
    """The judge gives the score that a response names, and fails on any other."""
    found = re.search(r"worth (\d+)", prompt_of(body))
    return verdict(body, int(found[1])) if found else "No idea."


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Two scheduled runs. Between them, b's answer to q0 fell from 6 to 2. Nothing scores b's answer to q3."""
    folder = Folder(tmp_path_factory.mktemp("analyst"))
    folder.write("items.jsonl", [{"item_id": f"q{n}", "input": f"Q{n}?", "topic": "xy"[n % 2]} for n in range(4)])
    labels = folder.write("labels.csv", [{"item_id": "q1", "system": "a", "accuracy": 3, "clarity": 9}])
    with Provider(reply) as provider:
        models = served(provider, "judge", price={"input": 1, "output": 1})
        judging = {"judges": ["judge"], "labels": labels}
        folder.configure(models=models, systems=[{"file": "out.jsonl"}], judging=judging, max_failure_rate=0.5)
        for first in (6, 2):
            worth = {"a": [9, 9, 4, 8], "b": [first, 7, 3, "nothing"]}
            rows = [(system, n, value) for system, values in worth.items() for n, value in enumerate(values)]
            folder.write("out.jsonl", [{"system": s, "item_id": f"q{n}", "response": f"worth {v}"} for s, n, v in rows])
            folder.run("--kind", "scheduled")
    return folder


def test_the_manuals_queries_give_the_right_answers(nights):
    answers = [nights.sql(query) for query in QUERIES]
    first_rows = [
        {"system": "a", "score": 7.5},
        {"system": "a", "other": "b", "is_clear": False},
        {"system": "b", "gap": -3.5, "n_scored": 3, "n_total": 4},
        {"item_id": "q0", "response": "worth 2", "reason": "Because."},
        {"topic": "x", "system": "a", "score": 6.5},
        {"item_id": "q2", "best_score": 4},
        {"item_id": "q0", "system": "b", "before": 6, "after": 2},
        {"system": "a", "change": None},
        {"rubric": "accuracy", "score": 9, "human_score": 3},
        {"kind": "unreadable", "system": "b", "n_items": 1},
        {"stage": "judge", "model": "judge", "n_unpriced": 0},
    ]
    assert [{key: rows[0][key] for key in row} for rows, row in zip(answers, first_rows, strict=True)] == first_rows
    assert answers[7][-1]["change"] == pytest.approx(-4 / 3)
    assert answers[10][0]["cost_usd"] == pytest.approx(nights.value("select sum(cost_usd) from runs"))


def test_the_duckdb_command_line_opens_it_from_another_folder(nights, tmp_path):
    command = [Path(sys.executable).with_name("duckdb"), "-readonly", "-json", nights.results / "warehouse.duckdb"]
    for query in QUERIES:
        out = subprocess.check_output([*command, query], cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)})
        assert len(json.loads(out)) == len(nights.sql(query))


@pytest.mark.skipif(not OLDEST.exists(), reason="`make test` installs DuckDB 1.1")
def test_duckdb_1_1_reads_every_view_and_runs_every_query(nights, tmp_path):
    out = subprocess.check_output(
        [sys.executable, "-c", READER, nights.results / "warehouse.duckdb"],
        input=json.dumps(QUERIES).encode(),
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(OLDEST)},
    )
    n_views = nights.value("select count(*) from duckdb_views() where not internal")
    assert json.loads(out) == ["1.1.0", n_views, [len(nights.sql(query)) for query in QUERIES]]


@pytest.mark.skipif(not OLDEST.exists(), reason="`make test` installs DuckDB 1.1")
@pytest.mark.slow
def test_one_warehouse_never_shows_the_rows_of_another(nights, folder):
    folder.write("suite.yaml", {"rubrics": {"json": {"check": "json"}}})
    data = folder.write("data.jsonl", [{"input": "Q?", "response": "{}"}])
    folder.configure(items=data, systems=[{"name": "other", "file": data}]).run()
    script = f"""
        attach '{nights.results}/warehouse.duckdb' as ours (read_only);
        attach '{folder.results}/warehouse.duckdb' as theirs (read_only);
        use ours;
        select system from theirs.leaderboard
    """
    command = [sys.executable, "-c", "import sys, duckdb; print(duckdb.execute(sys.argv[1]).fetchall())", script]

    assert subprocess.check_output(command, text=True) == "[('other',)]\n"
    oldest = subprocess.run(command, env={"PYTHONPATH": str(OLDEST)}, capture_output=True, text=True)
    assert "DuckDB 1.1 confuses two open warehouses" in oldest.stderr
