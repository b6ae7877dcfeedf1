import asyncio
import gzip
import sqlite3
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial

import pytest

from saiten.errors import InputError, RunStopped
from saiten.llm.journal.erasures import Erasure
from saiten.llm.loop import submit
from saiten.llm.routes import make_memo_key
from saiten.llm.types import Reply
from support.waiting import wait_for

PRICE = {"input": 1, "output": 2}
CHILD = """
import asyncio, sys
from pathlib import Path
from saiten.llm.client import Client, ClientSettings
from saiten.llm.loop import submit
from saiten.llm.types import Request
from saiten.schemas.model import Model

folder, url, run_id, prefix = Path(sys.argv[1]), *sys.argv[2:]
client = Client(ClientSettings(run_id, folder / "journal.db", str(folder / "segments"), folder))
model = Model(model="openai/m", api_base=url, max_concurrency=4)

async def ask_all():
    requests = [Request(model, [{"role": "user", "content": f"{prefix}{n}"}], f"item-{n}") for n in range(100)]
    await asyncio.gather(*map(client.ask, requests))

submit(ask_all()).result()
client.close()
"""
KILLED_WHILE_REBUILDING = """
import os, sys
from pathlib import Path
from saiten.llm.journal import database, segments

def die_halfway(db):
    os.truncate(path, path.stat().st_size // 2)
    os.kill(os.getpid(), 9)

path = Path(sys.argv[1], "journal.db")
database._has_room_to_rebuild = lambda path: False
database.overwrite_deleted = die_halfway
segments.Segments(f"{sys.argv[1]}/segments", database.Journal(path), print).pull()
"""


def start_child(calls, provider, run_id, prefix="q"):
    return subprocess.Popen([sys.executable, "-c", CHILD, calls.folder, provider.url, run_id, prefix])


def held_provider(calls):
    release = threading.Event()

    async def reply(_):
        while not release.is_set():
            await asyncio.sleep(0.005)

    return calls.provider(reply), release


def test_a_later_run_pays_nothing_and_a_resumed_one_still_owns_its_spending(calls):
    provider = calls.provider()
    requests = calls.requests(provider, 5, price=PRICE)
    paid = calls.ask(calls.client(), requests)
    assert all(reply.cost_usd > 0 and not reply.is_cached for reply in paid)

    resumed, later = calls.client(), calls.client("run-2")
    assert calls.ask(resumed, requests) == paid
    assert resumed.spent_usd == pytest.approx(sum(reply.cost_usd for reply in paid))
    assert calls.ask(later, requests) == [replace(reply, cost_usd=0, is_cached=True) for reply in paid]
    assert (later.spent_usd, len(provider.requests)) == (0, 5)


def test_identical_requests_at_once_are_paid_for_once(calls):
    provider = calls.provider(latency_s=0.02)
    [request] = calls.requests(provider, 1)
    replies = calls.ask(calls.client(), [replace(request, requested_by=str(n)) for n in range(4)])
    assert [reply.is_cached for reply in replies] == [False, True, True, True]
    assert len(provider.requests) == 1


def test_five_samples_are_five_replies_and_the_same_five_again(calls):
    provider = calls.provider(lambda _: str(provider.stats["answered"]))
    samples = [replace(calls.requests(provider, 1)[0], sample=n) for n in range(5)]
    first, second = ([reply.content for reply in calls.ask(calls.client(run), samples)] for run in "ab")
    assert len(set(first)) == 5
    assert second == first


def test_a_fresh_reply_is_paid_for_once_a_run_and_later_runs_take_the_newest(calls):
    provider = calls.provider(lambda _: str(len(provider.requests)))
    [plain] = calls.requests(provider, 1)
    fresh = replace(plain, is_fresh=True)
    asks = [("a", plain), ("b", fresh), ("b", fresh), ("c", plain), ("a", plain)]
    assert [calls.ask(calls.client(run), [request])[0].content for run, request in asks] == ["1", "2", "2", "2", "1"]


def test_only_what_shapes_a_reply_is_in_its_key(calls):
    provider, client = calls.provider(), calls.client()
    params = {"temperature": 0, "seed": 1}
    [request] = calls.requests(provider, 1, params=params)
    calls.ask(client, [request])

    def is_known(**declared):
        return client.peek(calls.requests(provider, 1, **{"params": params} | declared)[0]) is not None

    assert is_known(price=PRICE, rpm=1, timeout_s=1, api_key_env="K", params={"seed": 1, "temperature": 0})
    assert not is_known(params={"temperature": 1, "seed": 1})
    assert not is_known(model="openai/other")
    assert not is_known(api_base=provider.url + "2")
    for change in ({"attempt": 1}, {"schema": {"type": "object"}}, {"tools": [{"type": "function"}]}):
        assert client.peek(replace(request, **change)) is None


def test_a_new_machine_resumes_from_the_segments_alone(calls):
    provider, first = calls.provider(), calls.client(segments_url=f"memory:/{calls.folder}/[x]")
    requests = calls.requests(provider, 5, price=PRICE)
    paid = calls.ask(first, requests)
    first.flush()
    second = calls.client(journal="other.db", segments_url=f"memory:/{calls.folder}/[x]")
    assert calls.ask(second, requests) == paid
    assert second.spent_usd == pytest.approx(first.spent_usd)
    assert len(provider.requests) == 5


def test_segments_go_out_unasked_and_imported_rows_do_not_go_out_again(calls, monkeypatch):
    monkeypatch.setattr("saiten.llm.journal.segments._INTERVAL_S", 0.01)
    calls.ask(calls.client(), calls.requests(calls.provider(), 1))
    wait_for(lambda: list(calls.folder.glob("segments/*.gz")))
    calls.client(journal="other.db").close()
    assert len(list(calls.folder.glob("segments/*"))) == 1


def test_a_kill_repeats_only_the_calls_in_flight_and_unsent_rows_go_out_next_time(calls):
    provider = calls.provider(latency_s=0.01)
    child = start_child(calls, provider, "run-1")
    wait_for(lambda: len(provider.requests) >= 40)
    child.kill()
    child.wait()
    requests, resumed = calls.requests(provider, 100), calls.client()
    assert all(isinstance(reply, Reply) for reply in calls.ask(resumed, requests))
    assert len(provider.requests) <= 104
    resumed.close()
    elsewhere = calls.client(journal="other.db")
    assert all(elsewhere.peek(request) for request in requests)


def test_two_processes_share_one_new_journal(calls):
    provider = calls.provider()
    children = [start_child(calls, provider, run_id, prefix=run_id) for run_id in "ab"]
    assert [child.wait() for child in children] == [0, 0]
    rows = sqlite3.connect(calls.folder / "journal.db").execute("select run_id, count(*) from replies group by 1")
    assert dict(rows) == {"a": 100, "b": 100}


def test_two_runs_at_once_pay_for_each_call_once(calls):
    provider, release = held_provider(calls)
    children = [start_child(calls, provider, run_id) for run_id in "ab"]
    wait_for(lambda: len(provider.requests) == 8)
    release.set()
    assert [child.wait() for child in children] == [0, 0]
    assert len(provider.requests) == 100


def test_a_run_makes_the_calls_that_a_killed_run_had_claimed(calls):
    provider, release = held_provider(calls)
    child = start_child(calls, provider, "other")
    wait_for(lambda: len(provider.requests) == 4)
    futures = [calls.start(calls.client(run_id), calls.requests(provider, 6)) for run_id in "ab"]
    wait_for(lambda: len(provider.requests) == 6)
    child.kill()
    child.wait()
    release.set()
    assert sum(not reply.is_cached for future in futures for reply in future.result(60)) == 6
    assert len(provider.requests) == 10


def test_a_read_only_client_sees_journal_and_segments_and_writes_nothing(calls):
    requests = calls.requests(calls.provider(), 3)
    assert calls.client(read_only=True).peek(requests[0]) is None
    assert list(calls.folder.iterdir()) == []

    only_in_journal = calls.client(segments_url=str(calls.folder / "elsewhere" / "segments"))
    for client, request in [(only_in_journal, requests[0]), (calls.client(journal="b"), requests[1])]:
        calls.ask(client, [request])
        client.close()
    before = {path: path.stat().st_mtime_ns for path in calls.folder.rglob("*")}
    reader = calls.client(read_only=True)
    assert [reader.peek(request) is not None for request in requests] == [True, True, False]
    reader.close()
    assert {path: path.stat().st_mtime_ns for path in calls.folder.rglob("*")} == before


def test_a_remembered_reply_belongs_to_its_run(calls):
    produced = []

    async def produce():
        produced.append(1)
        return Reply(f"\ud83d{len(produced)}", None, None, None, None, None, None, None, 1.0, False)

    replies = [submit(calls.client(run).remember("system/item", produce)).result() for run in "aab"]
    assert [reply.content for reply in replies] == ["\ufffd1", "\ufffd1", "\ufffd2"]


def test_replies_that_end_together_are_each_committed_before_they_are_returned(calls):
    client, other_worker = calls.client(), calls.client()

    async def produce(name):
        if name == "1":
            await other_worker.remember(name, partial(produce, "first"))
        return Reply(name, cost_usd=1.0)

    async def remember(name):
        reply = await client.remember(name, partial(produce, name))
        assert other_worker.charges.find(make_memo_key(name), is_own_only=True).reply == reply
        return reply.content

    async def remember_all():
        return await asyncio.gather(*map(remember, "0123"))

    assert submit(remember_all()).result() == ["0", "first", "2", "3"]
    assert (client.spent_usd, calls.client().spent_usd) == (4, 5)


def test_stop_refuses_those_waiting_and_records_those_in_flight(calls):
    (provider, release), client = held_provider(calls), calls.client()
    requests = calls.requests(provider, 50, max_concurrency=3)
    future = calls.start(client, requests)
    wait_for(lambda: len(provider.requests) == 3)
    client.stop("Interrupted.")
    release.set()
    assert [type(outcome) for outcome in future.result()] == [Reply] * 3 + [RunStopped] * 47
    assert str(calls.ask(client, requests[:1])[0]) == "Interrupted."
    assert sum(client.peek(request) is not None for request in requests) == 3


def test_cancelling_asks_keeps_what_is_paid_for_and_sends_no_more(calls):
    (provider, release), client = held_provider(calls), calls.client()
    requests = calls.requests(provider, 20, max_concurrency=2)
    future = calls.start(client, requests[:-1])
    wait_for(lambda: len(provider.requests) == 2)
    future.cancel()
    submit(asyncio.sleep(0.02)).result()
    release.set()
    calls.ask(client, requests[-1:])
    wait_for(lambda: client.peek(requests[0]) and client.peek(requests[1]))
    assert len(provider.requests) == 3


def test_close_does_not_wait_for_a_slow_call(calls):
    (provider, _), client = held_provider(calls), calls.client()
    future = calls.start(client, calls.requests(provider, 30))
    wait_for(lambda: provider.requests)
    client.close()
    assert {type(outcome) for outcome in future.result()} == {RunStopped}


def test_a_full_disk_stops_the_run_with_a_plain_message(calls):
    provider, client = calls.provider(lambda _: "x" * 20_000), calls.client()
    client.journal._db.execute("pragma max_page_count = 1")  # SQLite's own way to run out of room
    outcomes = calls.ask(client, calls.requests(provider, 100, max_concurrency=2))
    assert all(isinstance(outcome, RunStopped) and "disk is full" in str(outcome) for outcome in outcomes)
    assert len(provider.requests) == 2


@pytest.mark.slow
def test_a_kill_while_erasing_on_a_full_disk_loses_no_reply_and_keeps_no_erased_one(calls, monkeypatch):
    monkeypatch.setattr("saiten.llm.journal.segments._INTERVAL_S", 600)
    requests = calls.requests(calls.provider(), 2)
    for run_id, request in zip(["kept", "erased"], requests, strict=True):
        client = calls.client(run_id)
        calls.ask(client, [request])
        client.is_closed = True  # as if it were killed, with its reply in no segment
        client.journal.close()
    client.segments.erase(Erasure(frozenset(["erased"])))
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_REBUILDING, calls.folder]).returncode == -9
    for read_only in (True, False, False):
        client = calls.client(read_only=read_only)
        assert [client.peek(request) is not None for request in requests] == [True, False]
    assert not any(b"erased" in gzip.decompress(path.read_bytes()) for path in calls.folder.glob("segments/*.gz"))


def test_replies_that_cannot_reach_the_warehouse_go_out_later(calls):
    requests, client = calls.requests(calls.provider(), 1), calls.client()
    (calls.folder / "segments").touch()
    calls.ask(client, requests)
    with pytest.raises(RunStopped, match="could not be copied"):
        client.flush()
    (calls.folder / "segments").unlink()
    client.flush()
    assert calls.client(journal="other.db").peek(requests[0])


def test_damaged_and_newer_files_are_explained(calls):
    (calls.folder / "segments").mkdir()
    segment = calls.folder / "segments" / "a.json.gz"
    segment.write_bytes(gzip.compress(b'{"format": 1, "rows": []}')[:-9])
    with pytest.raises(InputError, match=r"a\.json\.gz is damaged"):
        calls.client()
    segment.write_bytes(gzip.compress(b'{"format": 1, "rows": [["k","20260101-020000-abcdef","",null,0,""]]}'))
    with pytest.raises(InputError, match=r"delete:\n.*/segments/a\.json\.gz$"):
        calls.client()
    segment.write_bytes(gzip.compress(b'{"format": 2}'))
    with pytest.raises(InputError, match="newer Saiten"):
        calls.client()
    sqlite3.connect(calls.folder / "new.db").execute("pragma user_version = 2")
    with pytest.raises(InputError, match=r"new\.db was written by a newer"):
        calls.client(journal="new.db")
    (calls.folder / "junk.db").write_bytes(b"junk" * 2000)
    with pytest.raises(RunStopped, match="Move it elsewhere"):
        calls.client(journal="junk.db")
