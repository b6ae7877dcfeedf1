"""The viewer's server: who may use it, what it leaves alone, and runs that change under it."""

import html
import re
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest

import saiten
from support.projects import SUITE, Folder
from support.reports import HOSTILE_NAME, recorded
from support.viewer import viewing


def add_run(folder, name, drop=0, **settings):
    rows = [
        {"item_id": f"q{n}", "system": system, "input": f"Question {n}?", "response": f"Answer {n} of {name}."}
        | {"score": score - drop}
        for n in range(12)
        for system, score in {"plain": 8, HOSTILE_NAME: 5}.items()
    ]
    recorded(folder, rows, **settings).run("--name", name)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("stored"))
    add_run(folder, "before")
    add_run(folder, "after", drop=1)
    return folder


@pytest.fixture(scope="module")
def viewer(stored):
    with viewing(stored) as running:
        yield running


@pytest.fixture
def copy(stored, folder):
    shutil.copytree(stored.path, folder.path, dirs_exist_ok=True)
    return folder


def ask(viewer, path, method="GET", **headers):
    """With no cookie, unless it is given."""
    return httpx.request(method, viewer.origin + path, headers=headers, trust_env=False)


def words(source):
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]*>", " ", source, flags=re.DOTALL)).split())


def listed(viewer):
    return [words(row) for row in re.findall(r"<tr data-run.*?</tr>", viewer.client.get("/").text, re.DOTALL)]


def run_id(folder, name):
    return saiten.open(folder.config).run(name).run_id


PATHS = ["/", "/runs/after", "/runs/after/responses", "/runs/after/item?id=q1", "/runs/after/label", "/nothing"]


@pytest.mark.parametrize("path", PATHS)
def test_nothing_is_answered_without_the_token(viewer, path):
    with_query = path + ("&" if "?" in path else "?")
    cookie = f"saiten-{httpx.URL(viewer.origin).port}"
    refused = [
        ask(viewer, path),
        ask(viewer, f"{with_query}token="),
        ask(viewer, f"{with_query}token={viewer.token[:-1]}"),
        ask(viewer, f"{with_query}token=採点"),
        ask(viewer, path, cookie=f"{cookie}=stale"),
    ]
    assert {(one.status_code, "set-cookie" in one.headers) for one in refused} == {(403, False)}
    assert "Open the address that `saiten view` printed" in refused[0].text


def test_the_token_is_exchanged_for_a_cookie_that_scripts_and_other_sites_do_not_get(viewer):
    first = ask(viewer, f"/?token={viewer.token}", cookie=f"saiten-{httpx.URL(viewer.origin).port}=stale")
    cookie, *attributes = first.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert viewer.token not in first.text
    assert ask(viewer, "/runs/after/item?id=q1", cookie=cookie).status_code == 200
    assert first.headers["content-security-policy"] == "frame-ancestors 'none'"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),  # through a tunnel
        ("127.0.0.1", 200),
        ("other.example", 403),
        ("localhost.other.example:7310", 403),
        ("127.0.0.1:7310@other.example", 403),
        ("127a0a0a1", 403),
    ],
)
def test_it_answers_only_to_its_own_host_name(viewer, host, status):
    assert ask(viewer, f"/?token={viewer.token}", host=host).status_code == status


def test_a_write_from_another_page_is_refused(viewer):
    def status(origin):
        return viewer.client.post("/", headers={"origin": origin}).status_code

    assert [status(origin) for origin in ("http://127.0.0.1:1", "https://other.example", "null")] == [403] * 3
    assert status(viewer.origin) == 405  # past the guard, and this route takes no writes


def test_the_runs_are_listed_with_status_scores_and_cost(viewer):
    after, before = listed(viewer)
    assert re.fullmatch(rf"after manual · \S+ complete .* 7.00 plain 4.00 {HOSTILE_NAME} \$0.00", after)
    assert re.fullmatch(rf"before manual · \S+ complete .* 8.00 plain 5.00 {HOSTILE_NAME} \$0.00", before)


@pytest.mark.parametrize(("tolerance", "verdict"), [("", "fail"), ("0.5", "fail"), ("6", "pass")])
def test_a_comparison_has_the_gates_verdict_at_that_tolerance(viewer, stored, tolerance, verdict):
    assert f"gate: {verdict}" in viewer.client.get(f"/runs/after?base=before&tolerance={tolerance}").text
    gate = stored.saiten("gate", "before", "after", *(["--tolerance", tolerance] if tolerance else []))
    assert gate.code == (verdict == "fail")


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/runs/aftr", 400, 'Did you mean "after"?'),
        ("/runs/after?base=<b>", 400, 'no run called "<b>"'),
        ("/runs/after?base=before&tolerance=some", 400, 'The tolerance "some" is not a number'),
        ("/runs/after?base=before&tolerance=-1", 400, "give a drop in points, 0 or more"),
        ("/runs/after?base=before&tolerance=nan", 400, "give a drop in points, 0 or more"),
        ("/runs/after/responses?sort=sideways", 400, "sideways"),
        ("/runs/after/item?id=q'99", 404, 'has no item "q\'99"'),
        ("/runs/..%2F..%2Fsaiten.yaml", 404, "Not Found"),
    ],
)
def test_a_bad_address_is_explained_to_a_script_and_to_a_person(viewer, path, status, message):
    plain, page = viewer.client.get(path), viewer.client.get(path, headers={"accept": "text/html"})
    assert (plain.status_code, page.status_code) == (status, status)
    assert plain.headers["content-type"].startswith("text/plain")
    assert message in plain.text
    assert message in words(page.text)


def test_reading_writes_nothing(copy, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in [copy.path, *copy.path.rglob("*")]}

    monkeypatch.chdir(copy.path)
    (copy.results / "warehouse.duckdb").unlink()
    shutil.rmtree(copy.results / "locks")
    before = files()
    with viewing(copy) as viewer:
        for path in ("/", "/runs/after?base=before", "/runs/after/responses?q=answer", "/runs/after/item?id=q1"):
            viewer.client.get(path).raise_for_status()
        db = viewer.site.responses(viewer.site.find_run("after")).db
        db.execute("set memory_limit = '20MB'; set threads = 1; create temp table big as from range(5_000_000)")
        assert db.sql("from duckdb_temporary_files()").fetchall()
        assert files() == before
    assert files() == before


@pytest.mark.slow
def test_runs_appear_and_are_pruned_and_erased_while_it_serves(folder):
    folder.configure()
    with viewing(folder) as viewer:
        assert "There is no run here yet" in viewer.client.get("/").text
        assert not folder.results.exists()
        add_run(folder, "first")
        assert viewer.client.get("/runs/first/responses").json()["total"] == 24
        add_run(folder, "second", drop=1)
        assert folder.saiten("prune", "--keep", 1, "--yes").code == 0
        assert re.match(r"first .* pruned: scores only .* 8.00 plain", listed(viewer)[1])
        for path in ("/runs/first", "/runs/first/responses", "/runs/first/item?id=q1"):
            assert "was pruned" in viewer.client.get(path).text
        assert "Answer 1 of second." in viewer.client.get("/runs/second/item?id=q1").text
        assert folder.saiten("rm", "second", "--yes").code == 0
        assert 'no run called "second"' in viewer.client.get("/runs/second/item?id=q1").text
        assert len(listed(viewer)) == 1


def test_a_file_that_is_damaged_while_it_serves_is_named_and_read_again_once_restored(copy):
    (part,) = (copy.results / "parts" / run_id(copy, "after")).glob("*-responses-*")
    whole, item = part.read_bytes(), "/runs/after/item?id=q1"
    with viewing(copy) as viewer:
        viewer.client.get(item).raise_for_status()
        part.write_bytes(b"")
        for path in (item, item, "/runs/after/responses?q=answer"):
            failed = viewer.client.get(path)
            assert (failed.status_code, part.name in failed.text, "Restore it" in failed.text) == (503, True, True)
        assert [" damaged " in row for row in listed(viewer)] == [True, False]
        viewer.client.get("/runs/before/item?id=q1").raise_for_status()
        part.write_bytes(whole)
        assert "Answer 1 of after." in viewer.client.get(item).text
        max((copy.results / "manifests").iterdir(), key=lambda path: path.stat().st_mtime_ns).write_text("{")
        assert " damaged " in listed(viewer)[0]


def test_a_bucket_is_served_by_a_machine_that_may_only_read_it(folder, store, monkeypatch, tmp_path):
    add_run(folder, "remote", warehouse=f"{store.new_bucket()}/results")
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "another-machine"))
    writes = []
    store.refuses = lambda method, path: method not in ("GET", "HEAD") and not writes.append(path)
    with viewing(folder) as viewer:
        assert "8.00 plain" in listed(viewer)[0]
        viewer.client.get("/runs/remote").raise_for_status()
        assert "Answer 1 of remote." in viewer.client.get("/runs/remote/item?id=q1").text
        store.refuses = lambda method, path: True
        refused = viewer.client.get("/")
        assert (refused.status_code, viewer.site.warehouse.location in refused.text) == (503, True)
    assert writes == []


def test_a_port_in_use_is_refused_with_the_fix(stored):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = stored.saiten("view", "--port", port, "--no-open")
    assert (result.code, result.out) == (2, "")
    assert f"Port {port} is in use. Name another with --port" in result.err


def test_a_place_with_no_warehouse_is_refused(stored, tmp_path):
    result = stored.saiten("view", tmp_path / "nothing", "--no-open")
    assert (result.code, "no such file or folder" in result.err) == (2, True)


@pytest.mark.slow
def test_the_command_prints_its_address_listens_on_loopback_and_ends_quietly_at_ctrl_c(stored, folder):
    with ExitStack() as stack:
        process = stack.enter_context(folder.start("view", stored.results, "--port", 0, "--no-open"))
        stack.callback(process.kill)
        address = process.stdout.readline().strip()
        client = stack.enter_context(httpx.Client(trust_env=False, timeout=60))  # its connection stays open
        assert "after" in client.get(address).text
        assert client.get(httpx.URL(address).join("/runs/after/item?id=q1")).status_code == 200  # with no project file
        assert {one.laddr.ip for one in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out, len(err.splitlines())) == (0, "", 1)


def test_the_address_in_the_browsers_arguments_works_only_once(stored, folder):
    browser = folder.path / folder.write("browser", '#!/bin/sh\necho "$1"\n')
    browser.chmod(0o700)
    with ExitStack() as stack:
        process = stack.enter_context(folder.start("view", stored.results, "--port", 0, env={"BROWSER": str(browser)}))
        stack.callback(process.kill)
        printed, opened = (process.stdout.readline().strip() for _ in range(2))
        owner, other = (stack.enter_context(httpx.Client(trust_env=False, timeout=60)) for _ in range(2))
        replies = [owner.get(opened), owner.get(opened), other.get(opened), other.get(printed)]
    assert [reply.status_code for reply in replies] == [200, 200, 403, 200]


@pytest.mark.parametrize(("asked", "prepared"), [(None, ["after"]), ("before", ["before"]), ("gone", [])])
def test_preparing_makes_a_runs_search_ready_and_writes_no_label(copy, asked, prepared):
    with viewing(copy) as viewer:
        viewer.prepare(asked)
        lists = viewer.site._open.values()
        assert [found.run.manifest.name for found in lists if found.db.sql("from searched").fetchall()] == prepared
        assert viewer.client.get("/runs/after/responses?q=question").json()["total"] == 24
        assert not viewer.site.labels_path.exists()


def test_a_change_of_judging_is_marked_and_a_run_with_no_judge_shows_its_metric(copy):
    add_run(copy, "rescaled", scale={"min": 0, "max": 100})
    copy.write("items.jsonl", [{"item_id": "q0", "input": "He go.", "reference": "He goes to school every day."}])
    copy.write("answers.jsonl", [{"item_id": "q0", "system": "fixer", "response": "He goes to school every day."}])
    suite = copy.write("suite.yaml", SUITE | {"metrics": ["gleu"]})
    copy.configure(suite=suite, judging=None).run()
    with viewing(copy) as viewer:
        rows = listed(viewer)
    assert "1.0000 fixer (gleu)" in rows[0]
    assert ["The judging changed here" in row for row in rows] == [False, True, False, False]


def test_a_label_is_saved_while_a_comparison_is_under_way(copy, monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    def slow_comparison(*_):
        has_begun.set()
        may_end.wait(30)
        return "It took long."

    with viewing(copy) as viewer, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(viewer.site, "compare", slow_comparison)
        comparing = pool.submit(viewer.client.get, "/runs/after?base=before")
        assert has_begun.wait(30)
        path = "/runs/after/label/response?mode=overall&at=1"
        label = {"seen": viewer.client.get(path).json()["seen"], "scores": {"overall": 7}}
        assert viewer.client.post(path, json=label).json()["n_labelled"] == 1
        assert not comparing.done()
        may_end.set()
