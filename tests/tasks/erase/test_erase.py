"""`saiten rm` and `saiten prune`. Each test plants a word in the texts, and then looks for it in every file."""

import gzip
import io
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow
import pyarrow.parquet as pq
import pytest

from saiten.llm.journal.database import Journal, JournalRow
from saiten.llm.journal.erasures import Erasure
from saiten.llm.journal.segments import SegmentFolder, Segments
from saiten.schemas.tables.base import columns_of
from saiten.schemas.tables.registry import TABLES
from saiten.tasks.erase import erasing
from saiten.tasks.erase.pruning import WHOLE_TABLES
from saiten.warehouse.locks import try_lock
from saiten.warehouse.migrations import SECOND
from saiten.warehouse.store import Warehouse
from saiten.warehouse.writer import update_run
from support.clock import MIDDAY
from support.data import ROOT
from support.monitor import lines, monitor, run_night, with_labels
from support.projects import Folder, prompt_of, served, verdict
from support.provider import Provider

SECRET = "Zebulon"


def holding(root, word=SECRET):
    def content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pylist()).encode()
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    return [path for path in Path(root).rglob("*") if path.is_file() and word.encode() in content(path)]


def echo(body):
    """Responses and reasons repeat the planted word, and one verdict on it cannot be read."""
    said = f"About {SECRET}." if SECRET in prompt_of(body) else "Fine."
    if body["model"] != "judge":
        return said
    return f"{SECRET}, unreadable" if f"{SECRET} 0" in prompt_of(body) else verdict(body, 7, said)


def ask(folder, *inputs):
    rows = [{"item_id": str(abs(hash(text))), "input": text} for text in inputs]
    lesson = f"Write a lesson on {SECRET if SECRET in inputs[-1] else 'grammar'}."
    folder.write("items.jsonl", [*rows, {"item_id": "t", "input": lesson, "split": "train"}])


def make_two_runs(folder, provider, **settings):
    """`old` has the word. `new` has not, and reuses the replies to the question that they share."""
    provider.reply = echo
    models = served(provider, "a", "judge", price={"input": 1, "output": 2})
    folder.configure(models=models, systems=["a"], judging={"judges": ["judge"]}, max_failure_rate=1, **settings)
    ask(folder, "Shared?", f"I am {SECRET} 0", f"I am {SECRET} 1")
    folder.run("--name", "old")
    ask(folder, "Shared?", "Another?")
    folder.run("--name", "new")


@pytest.fixture(scope="module")
def _made(tmp_path_factory):
    with Provider() as provider:
        folder = Folder(tmp_path_factory.mktemp("erase"))
        make_two_runs(folder, provider, export={"teacher": "a", "formats": ["sft"]}, publish={"to": "shared"})
        yield folder, provider


@pytest.fixture
def two(_made, folder):
    shutil.copytree(_made[0].path, folder.path, dirs_exist_ok=True)
    folder.settings, folder.provider = _made[0].settings, _made[1]
    return folder


def count_calls(folder, provider, *arguments):
    before = len(provider.requests)
    folder.run(*arguments)
    return len(provider.requests) - before


def list_replies(warehouse):
    with closing(sqlite3.connect(warehouse / "journal" / "journal.sqlite")) as journal:
        return journal.execute("select key, run_id from replies").fetchall()


@pytest.mark.slow
@pytest.mark.parametrize("command", [("rm", "old"), ("prune", "--keep", 1)])
def test_no_file_holds_an_erased_text_and_the_kept_run_is_still_cached(two, command):
    assert {path.relative_to(two.results).parts[0] for path in holding(two.results)} >= {"parts", "journal", "exports"}
    old, kept = Warehouse(str(two.results)).find_run("old"), two.sql("from runs where name = 'new'")
    result = two.saiten(*command, "--yes")
    assert result.code == 0, result.err
    assert holding(two.results) == []
    assert not list(two.results.glob(f"reports/{old.run_id}*"))
    assert "It keeps 2 cached replies" in result.out
    assert f"shared/{old.run_id}" in result.out
    assert two.sql("from runs where name = 'new'") == kept
    (two.results / "journal" / "journal.sqlite").unlink()  # the segments alone must have them
    assert count_calls(two, two.provider) == 0


ON_A_FULL_DISK = """
cp -r results/. /mnt && mv results before && ln -s /mnt results && mkdir /mnt/tmp
cat /dev/zero >/mnt/filler
TMPDIR=/mnt/tmp "$@" || exit
rm results /mnt/filler && cp -r /mnt results
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap, for a small disk")
@pytest.mark.parametrize("command", [("rm", "old"), ("prune", "--keep", "1")])
def test_it_works_on_a_full_disk_with_a_journal_larger_than_what_it_frees(two, command):
    with closing(Journal(two.results / "journal" / "journal.sqlite")) as journal:
        journal.add(JournalRow("key", "another", "", 0.0, 0.0, "x" * 8_000_000))
    disk = ["bwrap", "--dev-bind", "/", "/", "--size", "20000000", "--tmpfs", "/mnt"]
    saiten = Path(sys.executable).with_name("saiten")
    subprocess.run([*disk, "sh", "-c", ON_A_FULL_DISK, "sh", saiten, *command, "--yes"], cwd=two.path, check=True)
    assert holding(two.results) == []
    assert count_calls(two, two.provider) == 0


@pytest.mark.slow
def test_a_spared_reply_goes_with_the_last_run_that_used_it(two):
    assert two.saiten("rm", "old", "--yes").code == two.saiten("rm", "new", "--yes").code == 0
    assert list_replies(two.results) == holding(two.results, "Fine.") == []
    assert count_calls(two, two.provider) == 5  # three responses, and a verdict on the two to test items
    (two.results / "journal" / "journal.sqlite").unlink()
    assert count_calls(two, two.provider) == 0  # the new rows took the erased ones' ids, and still reached a segment


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["manifests/{}.*", "parts/{}/*"])
def test_a_damaged_run_can_be_removed(two, lost):
    run_id = Warehouse(str(two.results)).find_run("old").run_id
    for path in two.results.glob(lost.format(run_id)):
        path.unlink() if path.suffix == ".json" else path.write_bytes(b"damaged")
    (two.results / "journal" / "segments" / "cut.json.gz").write_bytes(gzip.compress(SECRET.encode()))
    assert two.saiten("rm", run_id, "--yes").code == 0
    assert holding(two.results) == []


@pytest.mark.slow
def test_it_asks_first(two, monkeypatch):
    for answer, code in (("", 2), ("no\n", 2), ("y\n", 0)):
        assert holding(two.results)
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        result = two.saiten("rm", "old")
        assert (result.code, "1 report, 1 export" in result.out) == (code, True)
    assert two.column("select name from runs") == ["new"]


@pytest.mark.slow
def test_a_live_run_a_baseline_and_bad_arguments_are_refused(two):
    warehouse = Warehouse(str(two.results))
    live = update_run(warehouse, warehouse.find_run("new"), status="running")
    with try_lock(warehouse, live.run_id):
        for command in (("rm", "new"), ("rm", "old"), ("prune", "--keep", 0)):
            result = two.saiten(*command, "--yes")
            assert (result.code, "still running" in result.err) == (2, True)
    two.configure(drift={"baseline": "old"})
    for command, message in {
        ("rm", "old"): "drift.baseline",
        ("rm", "olde"): 'Did you mean "old"',
        ("rm",): "Name the runs",
        ("prune",): "--keep N",
        ("prune", "--keep=-1"): "0 or more",
        ("prune", "--older-than", "90"): "such as 90d",
    }.items():
        result = two.saiten(*command, "--yes")
        assert (result.code, message in result.err) == (2, True), result.err
    assert "pinned as drift.baseline" in two.saiten("prune", "--keep", 0, "--yes").out
    assert two.sql("select name, status from runs where pruned_at is not null") == [
        {"name": "new", "status": "stopped"}
    ]


@pytest.mark.slow
def test_age_goes_by_date_and_a_shared_name_is_not_guessed_at(two, time_machine):
    time_machine.move_to(datetime.now(UTC), tick=False)  # so that midnight cannot come
    warehouse = Warehouse(str(two.results))
    new = update_run(warehouse, warehouse.find_run("new"), name="old", date=date.today() - timedelta(days=14))
    assert '2 runs are called "old"' in two.saiten("rm", "old", "--yes").err
    assert "nothing to prune" in two.saiten("prune", "--older-than", "2w", "--yes").out
    assert two.saiten("prune", "--older-than", "13d", "--yes").code == 0
    assert two.column("select run_id from runs where pruned_at is not null") == [new.run_id]


def pruned_by(folder, *limits):
    result = folder.saiten("prune", *limits, "--yes")
    assert result.code == 0, result.err
    return sorted(run.name for run in Warehouse(str(folder.results)).runs() if run.pruned_at)


def change(folder, name, **changes):
    warehouse = Warehouse(str(folder.results))
    return update_run(warehouse, warehouse.find_run(name), **changes)


def days_ago(days):
    moment = datetime.now(UTC) - timedelta(days=days)
    return {"started_at": moment, "date": moment.astimezone().date()}


@pytest.mark.slow
@pytest.mark.parametrize("newer", [{"status": "partial"}, {"status": "stopped"}, {"status": "failed"}, {"kind": "pr"}])
def test_the_newest_complete_run_is_kept(two, newer):
    change(two, "new", **newer)
    assert pruned_by(two, "--keep", 1) == []


@pytest.mark.slow
@pytest.mark.parametrize("limits", [("--keep", 1), ("--older-than", "90d")])
def test_a_run_made_while_the_clock_was_set_back_is_kept_as_long_as_the_next(two, limits):
    change(two, "new", **days_ago(400))
    assert pruned_by(two, *limits) == []
    change(two, "old", **days_ago(300))
    for name in ("next", "last"):
        two.run("--name", name)
    change(two, "next", **days_ago(200))
    assert pruned_by(two, *limits) == ["new", "next", "old"]


@pytest.mark.slow
@pytest.mark.parametrize("future", [days_ago(-30), {"date": date(2999, 1, 1)}])
def test_a_run_dated_in_the_future_takes_no_other_runs_place(two, future):
    change(two, "old", **future)
    assert pruned_by(two, "--keep", 1) == []
    assert pruned_by(two, "--keep", 0) == ["new", "old"]


@pytest.mark.slow
@pytest.mark.parametrize("command", [("rm", "broken"), ("prune", "--keep", 1)])
def test_no_later_night_keeps_an_erased_nights_error(folder, command):
    folder.write_items(3)
    folder.write("app.py", f"def answer(item):\n    raise ValueError('No account for {SECRET}')\n")
    folder.write("mended.py", "def answer(item):\n    return 'Fine.'\n")
    folder.write("suite.yaml", {"rubrics": {"short": {"check": {"type": "regex", "pattern": "Fine"}}}})
    for name, module, code in (("broken", "app", 1), ("mended", "mended", 0)):
        folder.configure(systems=[{"name": "a", "python": f"{module}:answer"}], drift={})
        folder.run("--kind", "scheduled", "--name", name, code=code)
    report = folder.results / "reports" / f"{Warehouse(str(folder.results)).find_run('mended').run_id}.html"
    assert report not in holding(folder.results)
    older_table = (
        '<thead><tr><th>date</th><th>why</th></tr></thead>\n<tbody>\n<tr><td>May 1</td><td class="wraps">{}</td></tr>\n'
        "</tbody>"
    )
    warehouse = Warehouse(str(folder.results))
    update_run(warehouse, warehouse.find_run("mended"), release=SECOND)
    report.write_text(older_table.format(f"3 errors:\n&#34;{SECRET}&#34;"))
    assert folder.saiten(*command, "--yes").code == 0
    assert holding(folder.results) == []
    assert "<tr><td>May 1</td></tr>" in report.read_text()


def documented(program):
    page = (ROOT / "docs" / "operate" / "storage.md").read_text(encoding="utf-8")
    return re.search(rf'^{program} .*?"(.*?)"', page, re.MULTILINE | re.DOTALL)[1]


@pytest.mark.slow
def test_the_documented_search_finds_a_text_in_any_column_that_pruning_would_erase(two):
    """Each place gets a row of its own, whose `run_id` names the place."""
    warehouse = Warehouse(str(two.results))
    run, places = warehouse.find_run("new"), set()
    parts = dict(run.parts)
    for table in TABLES.keys() - {*WHOLE_TABLES, "export_rows", "images"}:
        columns = {name: kind for name, (kind, sql, _) in columns_of(TABLES[table]).items() if "VARCHAR" in sql}
        text = 'It\'s "from" JANE DOE,\nin 東京.'
        text += json.dumps(["JOSÉ García", "\ud83d C:\\users", json.dumps({"name": "𠮷田太郎"})])
        rows = [
            {"run_id": f"{table}.{name}", name: [text] if pyarrow.types.is_list(kind) else text}
            for name, kind in columns.items()
            if name != "run_id"
        ]
        places |= {row["run_id"] for row in rows}
        part = f"parts/{run.run_id}/planted-{table}-0.parquet"
        with warehouse.writing(part) as draft:
            pq.write_table(pyarrow.Table.from_pylist(rows, pyarrow.schema(columns)), draft)
        parts[table] = [*parts.get(table, []), part]
    warehouse.write_manifest(run.model_copy(update={"parts": parts}))
    assert {"responses.contexts", "responses.messages", "items.reference", "failures.raw_reply"} <= places
    for name in ("Jane Doe", "José García", "𠮷田太郎", "東京"):
        assert set(two.column(documented("saiten sql").replace("Jane Doe", name))) == places


@pytest.mark.slow
def test_the_documented_search_of_the_journal_names_the_run(two):
    with closing(sqlite3.connect(two.results / "journal" / "journal.sqlite")) as journal:
        found = journal.execute(documented("sqlite3").replace("Jane Doe", SECRET)).fetchall()
    assert found == [(Warehouse(str(two.results)).find_run("old").run_id,)]


@pytest.mark.slow
@pytest.mark.parametrize("command", [("rm", "old"), ("prune", "--keep", 1)])
def test_stopped_at_any_step_it_leaves_a_warehouse_that_opens_and_the_same_command_finishes(two, command, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    def stop_in(folder):
        def remove(warehouse, relatives):
            for relative in relatives:
                (warehouse.local_dir / relative).unlink()
                if relative.startswith(folder):
                    stop()

        return Warehouse, "remove_all", remove

    steps = [stop_in("manifests"), (SegmentFolder, "remove", stop), stop_in("manifests"), stop_in("parts")]
    for step in [*steps, (Segments, "_follow", stop), (erasing, "note_finished", stop)]:
        with monkeypatch.context() as patch:
            patch.setattr(*step)
            assert two.saiten(*command, "--yes").code == 3, step
        warehouse = Warehouse(str(two.results))
        assert all(warehouse.size(part) for run in warehouse.runs() for parts in run.parts.values() for part in parts)
    assert two.saiten(*command, "--yes").code == 0
    assert holding(two.results) == []
    assert count_calls(two, two.provider) == 0


@pytest.mark.slow
def test_a_pruned_run_keeps_its_scores_and_commands_that_need_its_texts_say_so(two):
    board = two.sql("from leaderboard order by all")
    assert two.saiten("prune", "--keep", 1, "--yes").code == 0
    assert two.sql("from leaderboard order by all") == board
    assert "old" in two.saiten("runs").out
    assert two.saiten("judges", "--run", "old").code == 0
    for command in (
        ("gate", "old", "new"),
        ("gate", "new", "old"),
        ("run", "--gate", "old"),
        ("rejudge", "old"),
        ("show", "t", "--run", "old"),
        ("audit", "--run", "old"),
        ("explain", "--run", "old"),
        ("publish", "--run", "old"),
        ("report", "--run", "old", "--out", two.path / "report.html"),
        ("review", "--run", "old", "--out", two.path / "review.xlsx"),
    ):
        result = two.saiten(*command)
        assert (result.code, "was pruned" in result.err) == (2, True), command


@pytest.mark.slow
def test_drift_finds_the_same_after_pruning(folder, provider, tmp_path, time_machine):
    time_machine.move_to(MIDDAY)
    with_labels(monitor(folder, provider, drift={}))
    for night in range(3):
        rows = lines(20, tag=f"{SECRET}{night}")
        run_night(folder, rows + [row | {"response": "worth 9"} for row in rows[:4]])
        warehouse = Warehouse(str(folder.results))
        update_run(warehouse, warehouse.find_run(), date=date.today() - timedelta(days=3 - night))
    whole = Folder(shutil.copytree(folder.path, tmp_path / "whole"))
    assert folder.saiten("prune", "--keep", 0, "--yes").code == 0
    assert holding(folder.results) == []
    for one in (folder, whole):
        run_night(one, lines(20, level=4), code=1)
    pruned, expected = (
        one.sql("select * exclude run_id from latest.drift order by measure") for one in (folder, whole)
    )
    assert (pruned[0]["verdict"], pruned[0]["cause"]) == ("drop", "system")
    assert [row.pop("reference_runs") for row in pruned] == [row.pop("reference_runs") for row in expected]
    assert pruned == [pytest.approx(row) for row in expected]


@pytest.mark.slow
def test_a_stopped_run_keeps_the_replies_that_its_unfinished_stage_reused(two):
    ask(two, f"I am {SECRET} 1", "Never asked before?")
    two.configure(budget_usd=1e-9).run(code=3)
    assert two.saiten("rm", "old", "--yes").code == 0
    before = len(two.provider.requests)
    two.configure(budget_usd=None).run()
    assert not [one for one in two.provider.requests[before:] if one["model"] == "a" and SECRET in prompt_of(one)]


@pytest.mark.slow
def test_replies_from_another_warehouse_go_with_the_run_that_used_them(two, tmp_path, monkeypatch):
    other = Folder(tmp_path / "other").configure(**two.settings)
    ask(other, f"I am {SECRET} 1")
    monkeypatch.setenv("SAITEN_REUSE", str(two.results))
    assert count_calls(other, two.provider, "--name", "pr") == 0
    before = list_replies(other.results)
    assert other.saiten("rm", "pr", "--yes").code == 0
    assert len(list_replies(other.results)) == len(before) - 3


@pytest.mark.slow
def test_in_a_warehouse_of_the_first_release_reused_replies_are_told_by_their_latency(folder):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "format-1.zip") as archive:
        archive.extractall(folder.path)
    first = folder.value("select run_id from runs where name = 'first'")
    n_reused = folder.value(
        f"select count(distinct latency_ms) from calls where run_id != '{first}' and is_cached "
        f"and latency_ms in (select latency_ms from calls where run_id = '{first}')"
    )
    before = [row for row in list_replies(folder.path / "stored") if row[1] == first]
    assert folder.saiten("prune", "--keep", 1, "--yes").code == folder.saiten("rm", "first", "--yes").code == 0
    after = [row for row in list_replies(folder.path / "stored") if row[1] == first]
    assert 0 < len(after) == n_reused < len(before)


def test_a_row_that_a_machine_never_sent_is_erased_before_it_could_be(tmp_path):
    with closing(Journal(tmp_path / "one.sqlite")) as one, closing(Journal(tmp_path / "other.sqlite")) as other:
        for run_id in ("gone", "gone-audit1", "kept"):
            other.add(JournalRow("key", run_id, "", 0.0, 0.0, "kept" if run_id == "kept" else SECRET))
        Segments(str(tmp_path / "segments"), one, print).erase(Erasure(frozenset(["gone"])))
        segments = Segments(str(tmp_path / "segments"), other, print)
        segments.pull()
        segments.push()
        assert (other.list_runs(), holding(tmp_path)) == (["kept"], [])


def test_in_a_bucket_another_machine_drops_its_copies_and_brings_none_back(
    store, folder, provider, monkeypatch, tmp_path
):
    url = f"{store.new_bucket()}/results"
    make_two_runs(folder, provider, warehouse=url)
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "second"))
    command = ("rm", "old") if store.scheme == "s3" else ("prune", "--keep", 1)
    result = folder.saiten(*command, "--yes")
    assert result.code == 0, result.err
    assert holding(tmp_path / "second") == []
    assert holding(tmp_path / "cache")
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "cache"))
    assert count_calls(folder, provider) == 0
    assert holding(tmp_path / "cache") == []
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "third"))
    warehouse = Warehouse(url)
    for name in ("parts", "manifests", "journal", "reports"):
        warehouse.fetch(f"{name}/{one}" for one in warehouse.sizes_in(name))
    assert holding(tmp_path / "third", "Another?")
    assert holding(tmp_path / "third") == []
