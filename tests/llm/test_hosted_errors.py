"""Hosted providers' errors and unfinished replies, sent directly and through litellm's code for each provider."""

from dataclasses import replace

import pytest

from saiten.errors import RunStopped
from saiten.llm.loop import submit
from saiten.llm.transports.faults import Fault
from saiten.llm.transports.send import DirectTransport, LitellmTransport
from saiten.llm.types import CallFailed, Reply
from saiten.schemas.model import Model
from saiten.systems.model import read_reply
from support.hosted import (
    OVER_QUOTA,
    TOKEN_LIMIT_LINK,
    HostedProvider,
    answer_in_kind,
    anthropic_error,
    anthropic_message,
    firewall_page,
    gemini_candidate,
    gemini_error,
    gemini_quota_error,
    openai_error,
)

both_transports = pytest.mark.parametrize("transport", ["direct", "litellm"])
PER_MINUTE, PER_DAY = (f"GenerateRequestsPer{span}PerProjectPerModel-FreeTier" for span in ("Minute", "Day"))
DEPLETED = "Your prepayment credits are depleted."
SPENDING_CODES = [
    *("credit_balance_exhausted", "organization_usage_limit_exceeded"),
    *(f"{scope}_spend_limit_exceeded" for scope in ("organization", "project", "api_key")),
]


@pytest.fixture
def hosted():
    with HostedProvider() as provider:
        yield provider


def list_errors():
    """Each as (provider, response, kind, seconds to wait)."""
    invalid, limited = "invalid_request_error", "rate_limit_error"
    zero_then_thirty = {"retry-after-ms": "0", "retry-after": "30"}
    stops = [
        ("openai", openai_error(429, OVER_QUOTA, "insufficient_quota")),
        *(("openai", openai_error(429, "Limit reached.", code)) for code in SPENDING_CODES),
        ("openai", openai_error(429, "Limit reached.", "a_new_code", "insufficient_quota")),
        ("dashscope", openai_error(400, "Access denied.", "Arrearage")),
        ("gemini", gemini_error(400, "FAILED_PRECONDITION", "User location is not supported for the API use.")),
        ("gemini", gemini_error(400, "INVALID_ARGUMENT", "Please pass a valid API key", in_list=True)),
        ("gemini", gemini_error(400, "INVALID_ARGUMENT", "API key not valid.")),
        *(("gemini", gemini_error(status, "RESOURCE_EXHAUSTED", DEPLETED)) for status in (429, 402)),
        ("anthropic", anthropic_error(400, invalid, "You have reached your specified API usage limits.")),
        ("anthropic", anthropic_error(400, invalid, "You have reached your specified workspace API usage limits.")),
        ("anthropic", anthropic_error(400, invalid, "Your credit balance is too low.")),
        ("anthropic", anthropic_error(429, limited, "No.", details={"error_code": "enforced_spend_limit_reached"})),
    ]
    waits = [
        ("dashscope", openai_error(429, f"{OVER_QUOTA} {TOKEN_LIMIT_LINK}", "insufficient_quota"), 0),
        ("dashscope", openai_error(429, "Allocated quota exceeded.", "insufficient_quota"), 0),
        ("azure", openai_error(429, "Slow down.", "429", headers=zero_then_thirty), 30),
        ("anthropic", anthropic_error(429, limited, "Slow down."), 0),
        ("gemini", gemini_quota_error(PER_MINUTE, "44s"), 44),
        ("gemini", gemini_quota_error(PER_MINUTE, "1.5s", in_list=True), 1.5),
        ("gemini", gemini_error(429, "RESOURCE_EXHAUSTED", f"{OVER_QUOTA} Please retry in 7.25s."), 7.25),
    ]
    return [
        *((name, response, "fatal", 0) for name, response in stops),
        *((name, response, "rate_limited", seconds) for name, response, seconds in waits),
        ("gemini", gemini_quota_error(PER_DAY, "2s"), "fatal", 0),
        ("gemini", gemini_quota_error("DailyTokens", "2s", in_list=True), "fatal", 0),
        ("gemini", gemini_error(400, "INVALID_ARGUMENT", "Bad value at byte 403."), "bad_request", 0),
        ("anthropic", anthropic_error(400, invalid, "prompt is too long: 300000 tokens"), "too_long", 0),
        ("anthropic", anthropic_error(529, "overloaded_error", "Overloaded"), "provider_error", 0),
    ]


async def send_once(declared):
    if declared["transport"] == "direct":
        transport = DirectTransport(declared["model"], declared["api_base"], None, 30)
    else:
        transport = LitellmTransport(Model(**declared), None, 30)
    try:
        return await transport.send([{"role": "user", "content": "Hello."}], {})
    except Fault as fault:
        return fault
    finally:
        await transport.close()


@both_transports
def test_each_providers_error_has_its_meaning(hosted, transport):
    for count, (name, response, kind, seconds) in enumerate(list_errors(), 1):
        hosted.reply = lambda _, response=response: response
        fault = submit(send_once(hosted.declare(name, transport))).result(120)
        assert (fault.kind, fault.retry_after_s, fault.status) == (kind, seconds, response.status), fault.message
        assert len(hosted.requests) == count


@both_transports
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("hosted_vllm", "abort"),
        ("deepseek", "insufficient_system_resource"),
        ("deepseek", "aborted"),
        ("openai", "network_error"),
        ("openai", "error"),
        ("openrouter", "error"),
    ],
)
def test_an_aborted_reply_is_charged_and_asked_for_again(calls, hosted, transport, name, reason):
    hosted.reply = lambda _: {"content": "Half", "finish_reason": reason} if len(hosted.requests) == 1 else "Whole."
    client, paid = calls.client(), []
    requests = calls.requests(hosted, 1, price={"input": 1, "output": 1}, **hosted.declare(name, transport))
    [reply] = calls.ask(client, requests, paid.append)
    assert [one.content for one in (*paid, reply)] == ["Half", "Whole."]
    assert client.spent_usd == pytest.approx(paid[0].cost_usd + reply.cost_usd)


def test_an_aborted_reply_that_is_already_in_a_journal_is_no_answer():
    answer = read_reply(Reply("Half", None, None, "abort", "m", 1, 1, 0.0, 1.0, is_cached=True))
    assert (answer.text, answer.failure) == (None, "provider_error")


@pytest.mark.parametrize(
    ("name", "transport", "make_answer"),
    [
        *(
            ("hosted_vllm", transport, lambda reason=reason: {"content": "Half", "finish_reason": reason})
            for transport in ("direct", "litellm")
            for reason in ("repetition", "max_tokens")
        ),
        ("anthropic", "litellm", lambda: anthropic_message("Half", "max_tokens")),
        ("gemini", "litellm", lambda: gemini_candidate("Half", "MAX_TOKENS")),
    ],
)
def test_every_word_for_a_cut_off_reply_becomes_length(calls, hosted, name, transport, make_answer):
    hosted.reply = lambda _: make_answer()
    [reply] = calls.ask(calls.client(), calls.requests(hosted, 1, **hosted.declare(name, transport)))
    assert (reply.content, reply.finish_reason) == ("Half", "length")


@both_transports
def test_a_malformed_tool_call_is_the_systems_failure_and_is_paid_for_once(calls, hosted, transport):
    reason = "MALFORMED_FUNCTION_CALL"
    hosted.reply = lambda body: gemini_candidate(None, reason) if "contents" in body else {"finish_reason": reason}
    requests = calls.requests(hosted, 1, price={"input": 1, "output": 1}, **hosted.declare("gemini", transport))
    for run_id in "ab":
        client = calls.client(run_id, budget_usd=10)
        assert read_reply(calls.ask(client, requests)[0]).failure == "malformed_call"
        assert (client.spent_usd > 0) == (run_id == "a")
    assert len(hosted.requests) == 1


ROUTES = [("openai", "direct"), ("openai", "litellm"), ("anthropic", "litellm"), ("gemini", "litellm")]


@pytest.mark.parametrize(("name", "transport"), ROUTES)
@pytest.mark.parametrize("text", ["DROP TABLE users", "Why Insufficient funds?", "It says: invalid API key"])
def test_an_item_whose_text_draws_a_fatal_error_fails_alone_and_on_a_resume(calls, hosted, name, transport, text):
    def reply(body):
        if text not in str(body):
            return answer_in_kind(body)
        return firewall_page() if "DROP" in text else openai_error(400, f"Cannot read '{text.lower()}'.")

    hosted.reply = reply
    requests = calls.requests(hosted, 3, price={"input": 1, "output": 1}, **hosted.declare(name, transport))
    requests[0] = replace(requests[0], messages=[{"role": "user", "content": text}])
    paid = []
    for _ in range(2):
        client = calls.client()
        failure, *replies = calls.ask(client, requests, paid.append)
        assert (type(failure), failure.kind) == (CallFailed, "bad_request")
        assert [reply.content for reply in replies] == ["Fine."] * 2
    assert client.spent_usd == pytest.approx(sum(one.cost_usd for one in (*paid, *replies)))
    assert len(paid) == 2


@both_transports
@pytest.mark.parametrize("refuse", [firewall_page, lambda: openai_error(400, "Insufficient funds.")])
@pytest.mark.parametrize("left", [1, 300])
def test_the_same_error_for_every_prompt_stops_the_run_at_once(calls, hosted, transport, refuse, left):
    first, *others = (
        replace(request, messages=[{"role": "user", "content": f"Explain insufficient funds, {request.requested_by}"}])
        for request in calls.requests(hosted, 1 + left, transport=transport, max_concurrency=4)
    )
    client = calls.client()
    calls.ask(client, [first])
    hosted.reply = lambda _: refuse()
    assert {type(outcome) for outcome in calls.ask(client, others)} == {RunStopped}
    assert len(hosted.requests) <= 1 + 2 * 4


def test_a_busy_provider_settles_nothing_so_the_item_is_tried_again(calls, hosted):
    answers = iter([firewall_page(), openai_error(503, "Busy."), "Fine."])
    hosted.reply = lambda _: next(answers)
    assert calls.ask(calls.client(), calls.requests(hosted, 1))[0].content == "Fine."
