import gzip
import json
import shutil
import subprocess
import sys

import duckdb
import pandera.errors
import pytest

from saiten.warehouse import catalog
from saiten.warehouse.store import Warehouse
from saiten.warehouse.writer import Commit
from support.data import ROOT
from support.projects import Folder

STANDING = "system score low high n_scored n_total"
PUBLIC_COLUMNS = {
    "runs": "name kind suite status started_at finished_at git_sha judging_hash tags",
    "items": "item_id scenario language split input context is_kept dropped_reason",
    "item_scores": "item_id judge rubric score reason failure",
    "responses": "item_id system response_id response tool_calls reasoning failure",
    "scores": "item_id system judge rubric repeat score reason failure",
    "labels": "stage item_id system response_id rater rubric score",
    "label_scores": "stage item_id system response_id judge rubric score",
    "final_scores": "item_id system rubric raw_score score",
    "judge_agreement": "stage judge kind rubric n mae bias is_chosen",
    "leaderboard": f"{STANDING} raw_score human_score human_low human_high",
    **{f"leaderboard_by_{name}": f"{STANDING} {name}" for name in ("scenario", "rubric", "language")},
    "export_rows": "item_id format teacher score",
    "failures": "stage item_id system judge rubric kind detail",
    "calls": "stage model served_model input_tokens output_tokens cost_usd latency_ms is_cached",
}
ANALYST = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "reading")
if sys.argv[2] == "writing":
    connection.execute("create table notes as select 1 as n")
print("open", flush=True)
sys.stdin.read()
print(connection.execute("select score from latest.leaderboard").fetchone()[0])
connection.close()
"""


def record(folder, score, **context):
    folder.write("items.jsonl", [{"item_id": "q", "input": "Why?", **context}])
    folder.write("out.csv", "item_id,system,response\nq,a,So.\n")
    folder.write("scores.csv", f"item_id,system,judge,accuracy,clarity\nq,a,j,{score},{score}\n")
    return folder.configure(systems=[{"file": "out.csv"}], judging={"judges": [{"file": "scores.csv"}]})


def read_directly(folder, query):
    with duckdb.connect(folder.results / "warehouse.duckdb", read_only=True) as connection:
        return connection.execute(query).fetchall()


@pytest.fixture
def done(folder):
    record(folder, 4).run()
    return folder


def test_every_view_has_its_public_columns_and_comments_and_starts_with_run_id(done):
    views = read_directly(done, "select schema_name, view_name, comment from duckdb_views() where not internal")
    assert all(comment for *_, comment in views)
    query = """select schema_name, table_name, list(column_name order by column_index),
                      min(length(coalesce(comment, '')))
               from duckdb_columns() where not internal group by all"""
    found = {(schema, view): (names, shortest) for schema, view, names, shortest in read_directly(done, query)}
    assert all(names[0] == "run_id" and shortest for names, shortest in found.values())
    for view, columns in PUBLIC_COLUMNS.items():
        assert set(columns.split()) <= set(found["main", view][0])
        assert found["latest", view] == found["main", view]


@pytest.mark.slow
def test_latest_is_the_newest_manual_or_scheduled_run_that_reached_its_end(done):
    record(done, 5).run("--kind", "scheduled")
    record(done, 6).run("--kind", "pr")
    assert done.value("select run_id from latest.runs") in done.saiten("judges").out
    record(done, 7).run("--until", "collect")
    assert done.value("select score from latest.leaderboard") == 5
    record(done, 99).run(code=1)
    assert done.column("select status from runs order by started_at") == [*["complete"] * 3, "partial", "failed"]
    assert done.value("select status from latest.runs") == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("name", ['it\'s "ours"', "run [1] {a,b} *?", "採点 結果", "year=2026"])
def test_the_views_follow_a_folder_that_has_moved(done, name):
    moved = Folder(done.path.rename(done.path.with_name(name)))
    assert moved.value("select score from latest.leaderboard") == 4
    assert read_directly(moved, "select score from leaderboard") == [(4,)]
    record(moved, 5).run()
    assert read_directly(moved, "select score from latest.leaderboard") == [(5,)]


def test_the_file_of_views_in_a_copy_reads_the_copy(done, tmp_path_factory):
    copy = Folder(shutil.copytree(done.path, tmp_path_factory.mktemp("copies") / "it's [1]"))
    shutil.rmtree(done.results)
    assert read_directly(copy, "select score from leaderboard") == [(4,)]


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk")])
def test_a_missing_or_damaged_file_is_rebuilt(done, damage):
    damage(done.results / "warehouse.duckdb")
    assert done.value("select score from leaderboard") == 4
    assert read_directly(done, "select score from leaderboard") == [(4,)]


@pytest.mark.slow
def test_the_cached_blank_views_hold_no_run_and_may_be_damaged_or_impossible_to_keep(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "cache"))
    record(folder, 4).run()
    (cached,) = (tmp_path / "cache").glob("views/*")
    whole = cached.read_bytes()
    assert str(folder.path).encode() not in gzip.decompress(whole)
    cached.write_bytes(whole[: len(whole) // 2])
    record(folder, 5).run()
    assert read_directly(folder, "select score from latest.leaderboard") == [(5,)]
    assert gzip.decompress(cached.read_bytes())
    monkeypatch.setenv("SAITEN_CACHE", str(cached))  # a file, so no folder can be made in it
    record(folder, 6).run()
    assert read_directly(folder, "select score from latest.leaderboard") == [(6,)]


def test_the_file_of_views_can_be_attached_under_any_name(done):
    with duckdb.connect() as connection:
        connection.execute(f"attach '{done.results}/warehouse.duckdb' as theirs (read_only)")
        assert connection.execute("select score from theirs.latest.leaderboard").fetchall() == [(4,)]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["warehouse/views/stored_table.sql", "warehouse/views.py", "schemas/tables/runs.py"])
def test_an_upgrade_that_changes_a_view_rebuilds_the_file(done, source, tmp_path_factory, monkeypatch):
    package = tmp_path_factory.mktemp("package")
    for folder in ("warehouse", "schemas"):
        shutil.copytree(ROOT / folder, package / folder)
    monkeypatch.setattr(catalog, "_PACKAGE", package)
    warehouse, before = Warehouse(str(done.results)), read_directly(done, "select built_from()")
    catalog.query(warehouse, "select 1")
    assert read_directly(done, "select built_from()") == before
    (package / source).write_bytes((ROOT / source).read_bytes() + b"\n")
    catalog.query(warehouse, "select 1")
    assert read_directly(done, "select built_from()") != before


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["reading", "writing"])
def test_an_analyst_blocks_neither_a_query_nor_a_run(done, mode):
    command = [sys.executable, "-c", ANALYST, done.results / "warehouse.duckdb", mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as analyst:
        assert analyst.stdout.readline() == "open\n"
        assert done.value("select score from latest.leaderboard") == 4
        record(done, 8).run()
        assert read_directly(done, "select score from latest.leaderboard") == [(8,)]
        assert analyst.communicate()[0] == "4.0\n"
    assert read_directly(done, "select score from latest.leaderboard") == [(8,)]


def test_a_night_of_nulls_and_a_night_with_a_new_field_share_the_views(folder):
    record(folder, "none").run(code=1)
    record(folder, 7.5, topic="茶").run()
    query = """select score, context ->> 'topic' as topic
               from leaderboard join items using (run_id) join runs using (run_id) order by started_at"""
    assert folder.sql(query) == [{"score": None, "topic": None}, {"score": 7.5, "topic": "茶"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [{"score": float("nan")}, {"score": None}, {"failure": "timeout"}, {"judge": None}, {"repeat": -1}]
)
def test_an_invalid_row_commits_nothing(done, change):
    warehouse, before = Warehouse(str(done.results)), set(done.results.rglob("*"))
    row = {"item_id": "q", "system": "b", "judge": "j", "rubric": "accuracy", "repeat": 0, "score": 5.0, "trial": 0}
    with Commit(warehouse, warehouse.find_run(), "judge") as commit:
        commit.add("notices", [{"stage": "judge", "kind": "test", "message": "Valid."}])
        commit.add("scores", [row, row | {"system": "c"} | change])
        with pytest.raises(pandera.errors.SchemaError):
            commit.finish({})
    assert set(done.results.rglob("*")) == before


def test_a_manifest_of_a_newer_format_is_refused(done):
    path = max((done.results / "manifests").iterdir())
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 99}), encoding="utf-8")
    (done.results / "warehouse.duckdb").unlink()
    result = done.saiten("sql", "from runs")
    assert result.code == 2
    assert "newer Saiten" in result.err
