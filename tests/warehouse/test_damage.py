"""Dead processes, and missing or damaged files."""

import json
import shutil
import sqlite3
import struct
from contextlib import closing

import pyarrow.parquet as pq
import pytest

import saiten
from saiten.cli import main
from saiten.warehouse import lease, liveness
from saiten.warehouse.locks import try_lock
from saiten.warehouse.store import Warehouse
from saiten.warehouse.writer import update_run
from support.projects import Folder, served


def record(folder, score):
    folder.write_items(6)
    folder.write("out.csv", [{"item_id": f"q{n}", "system": "a", "response": "So."} for n in range(6)])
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


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk"), overwrite_data])
def test_a_lost_part_is_named_and_never_gives_a_wrong_latest_or_gate(two, damage):
    part = part_of(two, two.new, "response_scores")
    kept = part.read_bytes()
    damage(part)
    result = two.saiten("sql", "select distinct score from response_scores", "--format", "csv")
    assert (result.code, result.out, part.name in result.err) == (0, "score\n4.0\n", True)
    for command in (
        ["sql", "select count(*) from latest.response_scores where system = 'a'"],
        ["gate", two.old, two.new],
        ["show", "q1"],
        ["report", "--out", two.path / "report.html"],
    ):
        message = refusal(two, *command)
        assert all(words in message for words in (part.name, f"saiten rm {two.new}"))
    assert two.value("select score from latest.leaderboard") == 8
    part.write_bytes(kept)
    assert two.saiten("sql", "from latest.response_scores").err == ""


def test_damage_inside_an_older_part_is_found_when_a_query_meets_it(two):
    overwrite_data(part := part_of(two, two.old, "leaderboard"))
    result = two.saiten("sql", "select score from leaderboard", "--format", "csv")
    assert (result.out, part.name in result.err) == ("score\n8.0\n", True)
    assert saiten.open(two.results).sql("select score from leaderboard").to_pylist() == [{"score": 8}]
    assert statuses(two) == ["complete", "damaged"]


def test_a_changed_number_that_still_parses_is_caught_by_its_checksum(two):
    part = part_of(two, two.new, "leaderboard")
    part.write_bytes(part.read_bytes().replace(struct.pack("<d", 8), struct.pack("<d", 2)))
    assert pq.read_table(part)["score"].to_pylist() == [2]
    assert part.name in refusal(two, "sql", "from latest.leaderboard")


def test_a_part_that_the_gate_does_not_read_does_not_stop_it(two):
    part_of(two, two.new, "stages").unlink()
    assert two.saiten("gate", two.old, two.new).code == 0
    assert statuses(two) == ["damaged", "complete"]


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
    result = two.saiten("sql", "select min(score) as score from leaderboard", "--format", "csv")
    assert (result.out, two.new in result.err) == ("score\n4.0\n", True)
    assert statuses(two) == ["damaged", "complete"]
    assert two.saiten("show", "q1", "--run", two.old).code == 0
    if manifests_of(two, two.new):
        assert '2 runs are called "night"' in refusal(two, "rm", "night", "--yes")
    assert two.saiten("rm", two.new, "--yes").code == 0
    assert two.value("select score from latest.leaderboard") == 4


def test_the_next_night_goes_on_without_a_damaged_one_unless_that_is_its_baseline(two):
    for table in ("leaderboard", "history"):
        part_of(two, two.new, table).unlink()
    result = record(two, 9).configure(drift={"window": 7}).run("--kind", "scheduled")
    assert all(f"{two.new} is left out of the {place}" in result.err for place in ("drift test", "report's history"))
    assert two.value("select distinct reference_runs from latest.drift") in ([], [two.old])
    two.configure(drift={"baseline": "night"})
    assert f"saiten rm {two.new}" in refusal(two, "run", "--kind", "scheduled")
    manifests_of(two, two.new)[-1].write_text("[]")
    assert '"night" may mean' in refusal(two, "run", "--kind", "scheduled")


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
    monkeypatch.setattr(liveness, "_CLOCK_ERROR_S", -lease.EXPIRE_S)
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
        update_run(warehouse, warehouse.find_run(), status="stopped", stages=[], parts={}, state={})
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
