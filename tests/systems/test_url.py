import json
import socket
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.systems import answers, capitals, failures


class Handler(BaseHTTPRequestHandler):
    """Answers in capitals, unless the server's `fault` gives a status and a body for the item."""

    def do_POST(self):
        item = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(item["item_id"])
        self.server.keys.add(self.headers["Authorization"])
        status, body = self.server.fault(item["item_id"]) or (200, json.dumps({"response": item["input"].upper()}))
        if status is None:  # it hangs up
            return
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def server():
    with Server(("127.0.0.1", 0), Handler) as running:
        running.asked, running.keys, running.fault, running.ended = [], set(), lambda _: None, threading.Event()
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.ended.set()
        running.shutdown()


def use(folder, port, count=10, **options):
    folder.write_items(count)
    entry = {"name": "api", "url": f"http://127.0.0.1:{port}/ask", **options}
    return folder.configure(systems=[entry], max_failure_rate=0.5)


def test_each_item_is_one_post_and_several_are_in_flight(folder, server):
    together = threading.Barrier(5, timeout=20)
    server.fault = lambda _: together.wait() and None
    use(folder, server.server_port).run()
    assert answers(folder) == capitals(10)
    assert sorted(server.asked) == list(capitals(10))


def test_a_passing_fault_is_tried_again(folder, server):
    server.fault = lambda item: server.asked.count(item) < 3 and ({"q1": 429, "q2": 500}.get(item, 503), "busy")
    summary = use(folder, server.server_port).run().out
    assert answers(folder) == capitals(10) and "Retries after an error: 20 for " in summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "body", "kind", "attempts"),
    [
        (500, "KeyError", "system_error", 3),
        (503, "busy", "provider_error", 7),
        (422, "too long", "bad_request", 1),
        (200, "<html>", "unreadable", 1),
        (200, '{"item_id": "q0", "response": "shifted"}', "unreadable", 1),
    ],
)
def test_faults_at_some_items_fail_those_alone(folder, server, status, body, kind, attempts):
    bad = ["q6", "q7", "q8", "q9"]
    server.fault = lambda item: item in bad and (status, body)
    use(folder, server.server_port).run()
    assert answers(folder) == capitals(10) | dict.fromkeys(bad)
    assert failures(folder, body) == dict.fromkeys(bad, (kind, True))
    assert server.asked.count("q7") == attempts


def test_a_server_that_hangs_up_on_one_item_has_crashed_on_it(folder, server):
    server.fault = lambda item: item == "q7" and (None, "")
    use(folder, server.server_port).run()
    assert failures(folder, "") == {"q7": ("crashed", True)}


def test_a_request_that_hangs_times_out(folder, server):
    server.fault = lambda item: item == "q7" and server.ended.wait() and None
    use(folder, server.server_port, timeout_s=1).run()
    assert failures(folder, "timeout_s") == {"q7": ("timeout", True)}


def test_a_server_that_goes_down_stops_the_run_which_resumes_without_asking_again(folder, server):
    server.fault = lambda _: len(server.asked) > 4 and (503, "down")
    assert "is not answering" in use(folder, server.server_port, max_concurrency=1).run(code=3).err
    answered, server.asked, server.fault = server.asked[:4], [], lambda _: None
    assert "Resuming" in folder.run().err
    assert answers(folder) == capitals(10)
    assert Counter(answered + server.asked) == Counter(list(capitals(10)))


@pytest.mark.parametrize("status", [503, 404])
def test_a_server_that_never_answers_stops_the_run_before_most_items(folder, server, status):
    server.fault = lambda _: (status, "no")
    assert f"HTTP {status}" in use(folder, server.server_port, count=200).run(code=3).err
    assert len(set(server.asked)) < 50


def test_a_closed_port_stops_the_run(folder):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        assert "is not answering" in use(folder, held.getsockname()[1]).run(code=3).err


@pytest.mark.slow
@pytest.mark.parametrize(("status", "code"), [(401, 3), (500, 1), (200, 0)])
def test_the_key_is_sent_and_never_kept(folder, server, monkeypatch, status, code):
    monkeypatch.setenv("OURS", key := "open-sesame-123")
    server.fault = lambda _: (status, json.dumps({"response": f"You sent {key}"}))
    result = use(folder, server.server_port, count=2, api_key_env="OURS").run(code=code)
    assert server.keys == {f"Bearer {key}"}
    shown = result.out + result.err + str(folder.sql("from failures") + folder.sql("from responses"))
    assert "You sent [key" in shown
    assert key not in shown
    assert not [path for path in folder.path.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


def test_under_a_budget_a_bad_first_item_does_not_stop_the_run(folder, server):
    server.fault = lambda item: item == "q0" and (503, "busy")
    use(folder, server.server_port).configure(budget_usd=1).run()
    assert folder.column("select item_id from failures") == ["q0"]
