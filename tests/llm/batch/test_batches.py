import asyncio
import itertools
import json
import random
import re
import shutil
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from saiten.errors import RunStopped
from saiten.llm.batch.openai import OpenAiBatches
from saiten.llm.batch.remote import Remote
from saiten.llm.transports.send import DirectTransport
from saiten.llm.types import CallFailed, Reply
from support.batch_provider import BatchProvider
from support.waiting import wait_for

BOTH = pytest.mark.parametrize("api", ["openai", "anthropic"])
EACH_USD = 0.0015  # half of 1,000 tokens at $2 and 100 at $10 a million


@pytest.fixture
def server(calls, monkeypatch):
    monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.0003")
    monkeypatch.setattr("saiten.llm.batch.queue._SHORTEST_TICK_S", 0.002)
    with BatchProvider() as running:
        running.outcome = echo
        yield running


def question(body):
    return re.search(r"q\d+", json.dumps(body["messages"]))[0]


def echo(body):
    return f"to {question(body)}"


def make(calls, server, count, api="openai", **options):
    return calls.requests(server, count, **server.model(api, **options))


def assert_paid_once(server, replies):
    assert [getattr(reply, "content", reply) for reply in replies] == [f"to q{n}" for n in range(len(replies))]
    assert list(server.paid.values()) == [1] * len(replies)


@BOTH
def test_requests_go_in_one_batch_at_half_price_under_the_ordinary_keys(calls, server, api, monkeypatch):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "not-for-this-address")
    client, requests = calls.client(), make(calls, server, 30, api)
    replies = calls.ask(client, requests)
    assert_paid_once(server, replies)
    assert server.sizes == [30] and server.keys == {None}
    assert [reply.cost_usd for reply in replies] == pytest.approx([EACH_USD] * 30)
    assert client.spent_usd == pytest.approx(30 * EACH_USD)
    assert all(reply.is_cached for reply in calls.ask(calls.client("run-2"), make(calls, server, 30, api, batch=False)))


@BOTH
def test_a_run_killed_at_any_step_pays_for_nothing_twice(calls, server, api):
    """What is on disk at the moment of the kill is copied, and nothing that the old client does later counts."""
    rng, server.listing_lag = random.Random(7), 1
    for step in range(100):
        home, survivor = calls.folder / f"{step}", calls.folder / f"{step}-after"
        is_same_machine, n_events, is_killed = rng.random() < 0.4, 0, threading.Event()
        (home / "segments").mkdir(parents=True)

        def kill(request, moment, step=step, home=home, survivor=survivor, same=is_same_machine, done=is_killed):
            nonlocal n_events
            if n_events == step:
                shutil.copytree(home / "segments", survivor / "segments")
                if same:
                    with closing(sqlite3.connect(home / "j")) as old, closing(sqlite3.connect(survivor / "j")) as new:
                        old.backup(new)
                done.set()
            n_events += 1
            return 401 if done.is_set() else None

        server.batches.clear()
        server.add(api, [(f"other-{n}", {"model": "x", "messages": "q0"}) for n in range(5)])  # someone else's
        server.paid.clear()
        server.intercept, requests = kill, make(calls, server, 5, api)
        first = calls.client(journal=home / "j", segments_url=str(home / "segments"))
        calls.ask(first, requests)
        first.close()
        if not is_killed.is_set():
            break
        server.intercept = lambda *_: None
        second = calls.client(journal=survivor / "j", segments_url=str(survivor / "segments"))
        assert_paid_once(server, calls.ask(second, requests))
        assert second.spent_usd == pytest.approx(5 * EACH_USD) and second.budget.batches_usd == 0
    assert step == (10 if api == "openai" else 8)  # before and after: the upload, create, two polls and the download


def test_a_run_killed_while_it_records_the_replies_counts_each_once(calls, server):
    requests, first = make(calls, server, 6), calls.client()
    calls.ask(first, requests)
    first.close()
    with closing(sqlite3.connect(calls.folder / "journal.db")) as journal, journal:
        assert journal.execute("delete from replies where id > 5").rowcount == 4
    second = calls.client()
    assert_paid_once(server, calls.ask(second, requests))
    assert second.spent_usd == pytest.approx(6 * EACH_USD)


@BOTH
@pytest.mark.parametrize("moment", ["before", "after"])
def test_an_error_on_create_leads_to_a_search_and_never_to_a_second_batch(calls, server, api, moment):
    statuses = iter([502])
    server.intercept = lambda request, now: (
        (request.method, now) == ("POST", moment) and request.path.endswith("batches") and next(statuses, None)
    )
    assert_paid_once(server, calls.ask(calls.client(), make(calls, server, 3, api)))
    assert server.sizes == [3]


def test_no_batch_is_created_until_the_warehouse_knows_of_it(calls, server):
    client = calls.client()
    (calls.folder / "segments").write_text("A file is in the way.")
    (stop,) = calls.ask(client, make(calls, server, 1))
    assert isinstance(stop, RunStopped) and "could not be copied" in str(stop)
    assert not server.batches


@BOTH
def test_only_the_unfinished_requests_of_a_batch_are_sent_again(calls, server, api):
    once = {"q1": "expired", "q2": "cancelled", "q3": "missing", "q4": (500, "Internal error")}
    always = {"q5": (400, "prompt is too long"), "q6": (500, "Internal error")}
    server.outcome = lambda body: once.pop(question(body), None) or always.get(question(body)) or echo(body)
    replies = calls.ask(calls.client(), make(calls, server, 7, api))
    assert_paid_once(server, replies[:5])
    assert [(type(one), one.kind) for one in replies[5:]] == [(CallFailed, "too_long"), (CallFailed, "provider_error")]
    assert server.sizes == [7, 5, 1]


def test_a_reply_that_is_billed_but_unusable_is_charged(calls, server):
    empty, wasted, client = iter([{"finish_reason": "abort"}]), [], calls.client()
    server.outcome = lambda body: next(empty, None) or echo(body)
    (reply,) = calls.ask(client, make(calls, server, 1), wasted.append)
    assert (reply.content, len(wasted), client.spent_usd) == ("to q0", 1, pytest.approx(2 * EACH_USD))


def test_a_refused_parameter_is_dropped_and_spent_credit_stops_the_run(calls, server):
    server.outcome = lambda body: (400, "Unsupported parameter: 'temperature'") if "temperature" in body else echo(body)
    assert_paid_once(server, calls.ask(calls.client(), make(calls, server, 3, params={"temperature": 0})))
    server.outcome = lambda body: (402, "Your credit balance is too low")
    assert "credit balance" in str(calls.ask(calls.client(), make(calls, server, 1))[0])


def test_an_error_that_quotes_the_prompt_fails_only_that_request(calls, server):
    requests = make(calls, server, 3)
    requests[2].messages[-1]["content"] += " Why do I have insufficient funds?"
    server.outcome = lambda body: (400, "Cannot read: insufficient funds") if question(body) == "q2" else echo(body)
    replies = calls.ask(calls.client(), requests)
    assert_paid_once(server, replies[:2])
    assert replies[2].kind == "bad_request"


def test_a_failed_batch_fails_the_lines_that_it_names_or_else_stops_the_run(calls, server):
    error = {"code": "invalid_request", "message": "This line is malformed."}
    server.validate = lambda lines: [
        error | {"line": n} for n, (_, one) in enumerate(lines, 1) if question(one) == "q2"
    ]
    replies = calls.ask(calls.client(), make(calls, server, 3))
    assert_paid_once(server, replies[:2])
    assert replies[2].kind == "bad_request"
    server.validate = lambda lines: [{"code": "model_not_found", "message": "The model is not supported."}]
    stop = calls.ask(calls.client(), make(calls, server, 3))[2]
    assert isinstance(stop, RunStopped) and "failed. The provider says: The model is not supported" in str(stop)


def test_batches_at_the_size_limit_wait_side_by_side(calls, server, monkeypatch):
    monkeypatch.setattr(OpenAiBatches, "most_requests", 10)
    server.is_held, client = True, calls.client()
    asked = calls.start(client, make(calls, server, 25))
    wait_for(lambda: client.batches.describe_wait() == "waiting for 3 batches: 3/25 requests finished")
    server.is_held = False
    assert_paid_once(server, asked.result(30))
    assert sorted(server.sizes) == [5, 10, 10]


@BOTH
@pytest.mark.parametrize("limit", [{"most_enqueued": 12}, {"most_bytes": 3000}])
def test_a_providers_own_limit_makes_batches_smaller(calls, server, api, limit):
    vars(server).update(limit)
    assert_paid_once(server, calls.ask(calls.client(), make(calls, server, 40, api)))
    assert 2 <= len(server.sizes) <= 8


def test_another_run_waits_for_a_batch_that_is_left_running_unless_it_is_fresh(calls, server):
    server.is_held, first = True, calls.client()
    stopped = calls.start(first, make(calls, server, 4))
    wait_for(lambda: "1/4" in first.batches.describe_wait())
    first.stop("Interrupted.")
    assert {str(stop) for stop in stopped.result(30)} == {"Interrupted."}
    assert "will be billed: batch_0." in first.batches.describe_left_running()
    first.close()
    server.is_held = False
    fresh = replace(make(calls, server, 1)[0], is_fresh=True)
    assert not calls.ask(calls.client("run-2", "fresh.db"), [fresh])[0].is_cached
    server.paid.subtract([next(key for key in server.paid if "q0" in key)])
    switched = calls.client("run-3", "other.db")
    assert_paid_once(server, calls.ask(switched, make(calls, server, 5, batch=False)))
    assert (len(server.ordinary), switched.spent_usd) == (1, pytest.approx(2 * EACH_USD))


def test_an_ordinary_run_waits_for_a_batch_that_was_sent_after_it_started(calls, server):
    server.is_held, ordinary, batched = True, calls.client("run-2"), calls.client()
    in_batch = calls.start(batched, make(calls, server, 4))
    wait_for(lambda: server.batches)
    reader = calls.client("check", read_only=True)
    assert reader.batches.find(reader.key_of(make(calls, server, 1)[0]), is_own_only=False)
    one_by_one = calls.start(ordinary, make(calls, server, 5, batch=False))
    wait_for(lambda: server.ordinary)
    server.is_held = False
    assert_paid_once(server, one_by_one.result(30))
    assert (len(in_batch.result(30)), len(server.ordinary)) == (4, 1)


def test_a_batch_leaves_out_a_request_that_another_run_has_in_flight(calls, server, monkeypatch):
    send, is_in_flight, may_answer = DirectTransport.send, threading.Event(), threading.Event()

    async def send_slowly(*arguments):
        is_in_flight.set()
        await asyncio.to_thread(may_answer.wait, 30)
        return await send(*arguments)

    monkeypatch.setattr(DirectTransport, "send", send_slowly)
    calls.start(calls.client("run-2"), make(calls, server, 1, batch=False))
    is_in_flight.wait(30)
    in_batch = calls.start(calls.client(), make(calls, server, 4))
    wait_for(lambda: server.batches)
    may_answer.set()
    assert_paid_once(server, in_batch.result(30))
    assert server.sizes == [3]


@BOTH
@pytest.mark.parametrize("second_journal", ["journal.db", "another-machine.db"])
def test_two_runs_that_start_together_pay_once(calls, server, api, second_journal, monkeypatch):
    together, create = asyncio.Barrier(2), Remote.create
    n_created = itertools.count()

    async def create_together(*arguments):
        if next(n_created) < 2:
            await together.wait()
        return await create(*arguments)

    monkeypatch.setattr(Remote, "create", create_together)
    monkeypatch.setattr("saiten.llm.batch.remote._SECOND_LOOK", 1000)  # creating takes much less, as it really does
    clients = [calls.client(), calls.client("run-2", second_journal)]
    asked = [
        calls.start(client, make(calls, server, count, api)) for client, count in zip(clients, (4, 6), strict=True)
    ]
    fewer, more = (one.result(30) for one in asked)
    assert_paid_once(server, more)
    assert [reply.content for reply in fewer] == [reply.content for reply in more[:4]]


def test_a_budget_that_covers_the_likely_cost_takes_few_batches_and_a_smaller_one_stops_early(calls, server):
    requests, poor = make(calls, server, 300), calls.client(budget_usd=0.2)  # they cost $0.45, and at worst $25
    kinds = Counter(map(type, replies := calls.ask(poor, requests)))
    assert kinds.keys() == {Reply, RunStopped} and poor.spent_usd == pytest.approx(kinds[Reply] * EACH_USD)
    assert poor.spent_usd <= 0.2 and any("would cost about" in str(one) for one in replies)
    poor.close()
    assert_paid_once(server, calls.ask(calls.client(budget_usd=1), requests))
    assert len(server.sizes) <= 6


def test_ordinary_calls_wait_for_the_money_that_a_batch_holds(calls, server):
    server.is_held, client = True, calls.client(budget_usd=0.05)
    in_batch = calls.start(client, make(calls, server, 1))
    wait_for(lambda: server.batches)
    ordinary = calls.start(client, make(calls, server, 2, batch=False)[1:])
    assert client.budget.batches_usd == pytest.approx(0.05) and not server.ordinary
    server.is_held = False
    assert_paid_once(server, in_batch.result(30) + ordinary.result(30))


def test_anthropic_gets_its_own_shapes_and_its_tool_calls_come_back_under_their_names(calls, server):
    def call_tool(body):
        name = body["tools"][0]["name"]
        assert body["system"][0]["text"] == "Be brief." and re.fullmatch(r"\w+", name)
        return {
            "content": [{"type": "tool_use", "id": "t", "name": name, "input": {"a": 1}}],
            "stop_reason": "tool_use",
        }

    server.outcome, (request,) = call_tool, make(calls, server, 1, "anthropic")
    request.messages.insert(0, {"role": "system", "content": "Be brief."})
    request.tools = [{"type": "function", "function": {"name": "math.add", "parameters": {"type": "object"}}}]
    (reply,) = calls.ask(calls.client(), [request])
    assert reply.tool_calls[0]["function"] == {"name": "math.add", "arguments": '{"a": 1}'}


def test_a_server_with_no_batch_api_stops_the_run_with_advice(calls):
    (stop,) = calls.ask(calls.client(), calls.requests(calls.provider(), 1, batch=True))
    assert "remove `batch: true`" in str(stop)
