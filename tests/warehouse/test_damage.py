"""Dead processes, and missing or damaged files."""

import json
import os
import re
import shutil
import sqlite3
import struct
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest

import saiten
from saiten.cli import main
from saiten.schemas.state import RunState
from saiten.warehouse import lease
from saiten.warehouse.damage import DamagedFile
from saiten.warehouse.locks import try_lock
from saiten.warehouse.store import Warehouse
from saiten.warehouse.writer import update_run
from support.projects import Folder, served


def record(folder, score):
    folder.write_items(6)
    folder.write("out.csv", [{"item_id": f"q{n}", "system": "a", "response": f"Worth {score}."} for n in range(6)])
    rows = [{"item_id": f"q{n}", "system": "a", "judge": "j", "accuracy": score, "clarity": score} for n in range(6)]
    judging = {"judges": [{"file": folder.write("scores.csv", rows)}]}
    return folder.configure(systems=[{"file": "out.csv"}], judging=judging)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("original"))
    for score in (4, 8):
        record(folder, score).run("--name", "night", "--kind", "scheduled")
    return folder


@pytest.fixture
def two(original, folder):
    """Two nights of one name: `old` scores 4, and `new` 8."""
    shutil.copytree(original.path, folder.path, dirs_exist_ok=True)
    folder.new, folder.old = (run.run_id for run in Warehouse(str(folder.results)).runs())
    return folder


def part_of(folder, run_id, table):
    return folder.results / Warehouse(str(folder.results)).find_run(run_id).parts[table][0]


def manifests_of(folder, run_id):
    return sorted(folder.results.glob(f"manifests/{run_id}.*"))


def overwrite_data(path):
    """The footer stays whole."""
    data = bytearray(path.read_bytes())
    end = len(data) - 8 - pq.read_metadata(path).serialized_size
    data[4:end] = b"\xff" * (end - 4)
    path.write_bytes(data)


def refusal(folder, *command):
    result = folder.saiten(*command)
    assert result.code == 2, result.out + result.err
    return result.err


def statuses(folder):
    return [run["status"] for run in json.loads(folder.saiten("runs", "--format", "json").out)]


def flip(path, at):
    """Change one bit as a failing disk would, which leaves the file's size and time as they were."""
    data, before = bytearray(path.read_bytes()), path.stat()
    data[at] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def flip_word(path, word, occurrence=0):
    flip(path, [found.end() - 1 for found in re.finditer(re.escape(word), path.read_bytes())][occurrence])


def drop_checksums(folder):
    """Leave the manifests as releases without checksums wrote them."""
    for path in folder.results.glob("manifests/*"):
        fields = json.loads(path.read_bytes())
        older = {key: value for key, value in fields.items() if key not in ("checksum", "part_checksums", "serial")}
        path.write_text(json.dumps(older, indent=1), encoding="utf-8")


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "overwritten": overwrite_data,
    "a value": lambda path: flip_word(path, struct.pack("<d", 4)),
    "a statistic": lambda path: flip_word(path, struct.pack("<d", 4), -1),
    "a column's name": lambda path: flip_word(path, b"raw_score"),
}


@pytest.mark.slow
@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_query_that_needs_a_damaged_part_names_it_and_any_other_works(two, damage, has_checksums):
    if not has_checksums:
        drop_checksums(two)
    part, query = part_of(two, two.old, "response_scores"), "select avg(score) from response_scores"
    kept = part.read_bytes()
    assert two.value(query) == 6
    DAMAGE[damage](part)
    for command in (["sql", query], ["sql", "from response_scores limit 1"], ["gate", two.old, two.new]):
        message = refusal(two, *command)
        assert all(words in message for words in (part.name, "Restore it", f"saiten rm {two.old}"))
    with pytest.raises(saiten.InputError, match=part.name):
        saiten.open(two.results).sql(query)
    assert two.value("select avg(score) from latest.response_scores") == 8
    assert two.value("select avg(score) as response_scores from leaderboard") == 6
    assert statuses(two) == ["complete", "damaged"]
    part.write_bytes(kept)
    assert two.value(query) == 6


@pytest.mark.slow
def test_every_command_that_shows_a_damaged_part_names_it(two):
    flip_word(part := part_of(two, two.new, "response_scores"), b"parquet-cpp")
    for command in (
        ["sql", "select count(*) from latest.response_scores where system = 'a'"],
        ["show", "q1"],
        ["publish", "--to", two.path / "shared"],
        ["report", "--out", two.path / "report.html"],
        ["report", "--out", two.path / "report.html", "--run", two.old, "--base", two.new],
    ):
        assert part.name in refusal(two, *command)


@pytest.mark.slow
@pytest.mark.parametrize("has_checksums", [True, False])
def test_the_file_of_views_notices_a_flipped_bit_without_saiten(two, has_checksums):
    if not has_checksums:
        drop_checksums(two)
    assert two.value("select count(*) from leaderboard") == 2
    flip_word(part := part_of(two, two.old, "leaderboard"), struct.pack("<d", 4))
    with duckdb.connect(two.results / "warehouse.duckdb", read_only=True) as connection:
        for query in (
            "select count(*) from leaderboard",
            "select max(score) from leaderboard",
            "from leaderboard where score > 100",
            "from leaderboard limit 1",
            "from leaderboard order by score desc limit 1",
            "select name from runs join leaderboard using (run_id)",
            "select name from runs where run_id not in (select run_id from leaderboard)",
        ):
            with pytest.raises(duckdb.Error, match=part.name):
                connection.execute(query).fetchall()
        assert connection.execute("select score from latest.leaderboard").fetchall() == [(8,)]


@pytest.mark.slow
def test_any_flipped_bit_of_a_manifest_is_noticed(two):
    path = manifests_of(two, two.new)[-1]
    for at in range(0, path.stat().st_size, 7):
        flip(path, at)
        with pytest.raises(saiten.InputError, match=path.name):
            Warehouse(str(two.results)).find_run(two.new)
        flip(path, at)


@pytest.mark.slow
@pytest.mark.parametrize("word", [b'"complete', b'"scheduled', b'"parts', b'"scores', b'"date": "20', b'max": 10'])
def test_a_manifest_without_a_checksum_is_checked_against_its_parts(two, word):
    drop_checksums(two)
    flip_word(path := manifests_of(two, two.new)[-1], word, -1)
    assert path.name in refusal(two, "sql", "from latest.scores")


@pytest.mark.slow
def test_a_part_that_the_gate_does_not_read_does_not_stop_it(two):
    part_of(two, two.new, "stages").unlink()
    assert two.saiten("gate", two.old, two.new).code == 0
    assert statuses(two) == ["damaged", "complete"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        lambda paths: paths[-1].write_bytes(b'{"run_id": \xff'),
        lambda paths: paths[-1].unlink(),
        lambda paths: [path.unlink() for path in paths],
    ],
)
def test_an_older_run_never_stands_in_for_one_whose_manifest_is_lost(two, damage):
    damage(manifests_of(two, two.new))
    for command in (["sql", "from latest.leaderboard"], ["gate", two.old, "night"], ["judges"]):
        assert f"manifests/{two.new}." in refusal(two, *command)
    assert f"manifests/{two.new}." in refusal(two, "sql", "select min(score) from leaderboard")
    assert statuses(two) == ["damaged", "complete"]
    assert two.saiten("show", "q1", "--run", two.old).code == 0
    if manifests_of(two, two.new):
        assert '2 runs are called "night"' in refusal(two, "rm", "night", "--yes")
    assert two.saiten("rm", two.new, "--yes").code == 0
    assert two.value("select score from latest.leaderboard") == 4


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["part", "manifest"])
def test_the_next_night_is_stored_and_says_that_drift_could_not_be_tested(two, lost):
    path = part_of(two, two.new, "leaderboard") if lost == "part" else manifests_of(two, two.new)[-1]
    kept = path.read_bytes()
    flip(path, 100)
    assert record(two, 7).configure(drift={"window": 7}).run().code == 0
    message = refusal(record(two, 9), "run", "--kind", "scheduled")
    assert all(words in message for words in ("could not be tested for drift", path.name))
    assert statuses(two) == ["complete", "complete", "damaged", "complete"]
    assert two.value("select score from latest.history") == 9
    path.write_bytes(kept)
    two.run("--kind", "scheduled")


@pytest.mark.slow
def test_a_report_does_not_leave_a_damaged_night_out_of_its_history(two):
    (part := part_of(two, two.old, "history")).unlink()
    assert part.name in refusal(two, "report", "--out", two.path / "report.html")


@pytest.mark.slow
def test_an_older_run_does_not_stand_in_for_a_damaged_baseline(two):
    record(two, 9).configure(drift={"baseline": "night"})
    manifests_of(two, two.new)[-1].write_text("[]")
    assert '"night" may mean' in refusal(two, "run", "--kind", "scheduled")


@pytest.mark.slow
def test_a_run_is_running_only_while_a_process_holds_it(two):
    warehouse = Warehouse(str(two.results))
    started = warehouse.find_run().model_copy(update={"run_id": "20990101-000000-abcdef", "parts": {}})
    query = f"select status from runs where run_id = '{started.run_id}'"
    with try_lock(warehouse, started.run_id):
        update_run(warehouse, started, status="running", name="killed")
        assert two.value(query) == saiten.open(two.results).run("killed").status == "running"
    assert two.value(query) == saiten.open(two.results).run("killed").status == "stopped"
    assert "stopped" in statuses(two)
    two.saiten("report", "--run", "killed", "--out", two.path / "report.html")
    assert "it was killed" in (two.path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_run_that_was_reopened_and_then_killed_is_stopped_and_not_damaged(two):
    warehouse = Warehouse(str(two.results))
    update_run(warehouse, warehouse.find_run(), status="running")
    assert two.column("select status from runs order by started_at") == ["complete", "stopped"]


def test_in_a_bucket_a_silent_run_is_stopped_and_a_missing_part_is_named(store, folder, tmp_path, monkeypatch):
    url = f"{store.new_bucket()}/team [1]"
    record(folder, 4).configure(warehouse=url).run()
    warehouse = Warehouse(url)
    done = warehouse.find_run()
    killed = done.model_copy(update={"run_id": "20990101-000000-abcdef", "parts": {}})
    update_run(warehouse, killed, status="running", name="killed")
    warehouse.bucket.write(f"locks/{killed.run_id}/another-machine", b"held\n")
    warehouse.bucket.remove(part := done.parts["responses"][0])
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "another"))
    results = saiten.open(url)
    assert results.run("killed").status == "running"
    monkeypatch.setattr(lease, "_CLOCK_ERROR_S", -lease.EXPIRE_S)
    assert results.runs()["status"].to_pylist() == ["damaged", "stopped"]
    assert min(results.runs()["size_bytes"].to_pylist()) > 1000
    assert sorted(folder.column("select status from runs")) == ["complete", "stopped"]
    assert f"{url}/{part}, a file of run {done.run_id}, is missing" in refusal(folder, "show", "q1")


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_damaged_journal_row_costs_one_call(folder, provider, is_resumed):
    bodies = ["'{'", "'[]'", "cast(x'7bff' as text)", "x'00'", "json_set(body, '$.reply.content', 5)"]
    folder.write_items(len(bodies) + 1)
    folder.configure(models=served(provider, "a", "judge"), systems=["a"], judging={"judges": ["judge"]}).run()
    if is_resumed:  # the run's own rows, whose keys the new replies need
        warehouse = Warehouse(str(folder.results))
        update_run(warehouse, warehouse.find_run(), status="stopped", stages=[], parts={}, state=RunState())
    with closing(sqlite3.connect(folder.results / "journal" / "journal.sqlite")) as journal, journal:
        ids = journal.execute("select id from replies where buyer like 'judge%'").fetchall()
        for body, row_id in zip(bodies, ids, strict=False):
            journal.execute(f"update replies set body = {body} where id = ?", row_id)
    n_before = len(provider.requests)
    assert folder.saiten("check").code == 0
    assert folder.run().err.count("holds a damaged row of run") == len(bodies)
    assert "damaged" not in folder.saiten("check").err
    assert len(provider.requests) == n_before + len(bodies)


def test_a_crash_does_not_exit_as_a_regression(monkeypatch, capsys):
    monkeypatch.setattr(main, "dispatch", lambda _: 1 / 0)
    monkeypatch.setattr(main, "set_up_streams", lambda: None)
    monkeypatch.setattr(main.signal, "signal", lambda *_: None)
    monkeypatch.setattr(main.gc, "set_threshold", lambda _: None)
    with pytest.raises(SystemExit, match="4"):
        main.main()
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_a_part_that_is_damaged_after_it_was_read_is_refused(two, monkeypatch):
    monkeypatch.setattr("saiten.warehouse.store._CLOCK_TICK_NS", 0)
    warehouse = Warehouse(str(two.results))
    run = warehouse.find_run(two.new)
    assert len(list(warehouse.rows(run, "responses"))) == 6
    path = two.results / run.parts["responses"][0]
    path.write_bytes(path.read_bytes().replace(b"Worth", b"Wroth"))
    with pytest.raises(DamagedFile):
        list(warehouse.rows(run, "responses"))
