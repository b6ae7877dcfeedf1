"""What today's hosted providers demand and charge, against mocks in their shapes."""

import time
from dataclasses import replace
from datetime import date

import pytest
from aiohttp import web

from saiten.errors import InputError, RunStopped
from saiten.llm.advice import advise_on_model
from saiten.llm.batch.providers import find_provider
from saiten.llm.cost.prices import find_rates
from saiten.llm.types import Reply
from saiten.parsing.failed_replies import fail_if_no_answer
from saiten.parsing.reply_json import Unreadable, read_json
from saiten.parsing.responses import read_response
from saiten.parsing.tool_calls import read_tool_context
from saiten.schemas.model import Model
from saiten.systems.model import read_reply
from support.batch_provider import BatchProvider
from support.hosted import (
    BEDROCK_CLAUDE,
    HostedProvider,
    anthropic_message,
    bedrock_message,
    gemini_candidate,
    openai_error,
)

both_transports = pytest.mark.parametrize("transport", ["direct", "litellm"])


@pytest.fixture
def hosted(monkeypatch):
    made_up = {"ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "secret", "REGION_NAME": "us-east-1"}
    for name, value in (made_up | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with HostedProvider() as provider:
        yield provider


def test_a_budget_sends_a_token_limit_near_the_replies_length(calls, hosted):
    hosted.reply = lambda _: {"content": "a", "usage": {"prompt_tokens": 10, "completion_tokens": 200}}
    requests = calls.requests(hosted, 100, model="openai/gpt-6-sol", max_concurrency=8)
    assert all(isinstance(reply, Reply) for reply in calls.ask(calls.client(budget_usd=5), requests))
    limits = [body["max_tokens"] for body in hosted.requests[40:]]
    assert 400 <= min(limits) <= max(limits) <= 700


@pytest.mark.parametrize(("name", "is_paced"), [("openai/gpt-6-luna", True), ("hosted_vllm/m", False)])
def test_the_limiter_counts_the_token_limit_where_the_provider_does(calls, hosted, name, is_paced):
    limit = 1000 if is_paced else 10**7  # at which a second call would wait for over eight minutes
    hosted.counts_token_limit, hosted.tokens_per_s, hosted.burst_s = is_paced, 22_000, 0.3
    requests = calls.requests(hosted, 12, model=name, tpm=60 * 20_000, params={"max_tokens": limit})
    assert all(isinstance(reply, Reply) for reply in calls.ask(calls.client(), requests))
    assert hosted.stats["refused"] == 0


@both_transports
def test_tools_are_sent_as_json_schema_with_properties(calls, hosted, transport):
    def nest(kinds):
        mapping, number, array, anything = kinds
        fields = {"type": {"type": number}, "points": array, "extra": anything}
        return {"type": mapping, "properties": fields, "default": {"type": "dict"}}

    bfcl = nest(["dict", "float", {"type": "tuple"}, {"type": "any"}])
    gemini = nest(["OBJECT", "NUMBER", {"type": "ARRAY"}, {}])
    given = [{"name": "now"}, {"name": "bfcl", "parameters": bfcl}, {"name": "gemini", "parameters": gemini}]
    [plain] = calls.requests(hosted, 1, transport=transport)
    request = replace(plain, tools=read_tool_context({"tools": given})["tools"])
    before = repr(request)
    calls.ask(calls.client(), [request])
    standard = nest(["object", "number", {"type": "array", "items": {}}, {}])
    sent = [tool["function"]["parameters"] for tool in hosted.requests[0]["tools"]]
    assert sent == [{"type": "object", "properties": {}}, standard, standard]
    assert repr(request) == before


@pytest.mark.parametrize(("name", "transport"), [("openai", "direct"), ("openai", "litellm"), ("azure", "litellm")])
def test_paid_cache_writes_are_off_except_in_an_episode(calls, hosted, name, transport):
    single, step = calls.requests(hosted, 2, model=f"{name}/gpt-6-luna", transport=transport)
    for request in (single, replace(step, most_later_calls=3)):
        calls.ask(calls.client(), [request])
    assert [body.get("prompt_cache_options") for body in hosted.requests] == [{"mode": "explicit"}, None]


def test_a_system_whose_gateway_refuses_the_cache_option_goes_without(calls, hosted):
    refusal = "Unrecognized request argument supplied: prompt_cache_options"
    hosted.reply = lambda body: openai_error(400, refusal) if "prompt_cache_options" in body else "Fine."
    assert calls.ask(calls.client(), calls.requests(hosted, 1, model="openai/gpt-6-luna"))[0].content == "Fine."


@pytest.mark.parametrize(
    ("name", "params", "tokens", "millionths"),
    [
        ("gpt-6-luna", {"service_tier": "priority"}, (1000, 100, 600), 400 * 0.2 + 600 * 0.02 + 100),
        ("gpt-6-luna", {"service_tier": "priority"}, (300_000, 100), 300_000 * 0.4 + 150),
        ("gpt-6-luna", {"extra_body": {"service_tier": "flex"}}, (1000, 100), 50 + 25),
        ("gpt-6-luna", {"service_tier": "auto"}, (1000, 100), 100 + 50),
        ("anthropic/claude-sonnet-5-5", {"inference_geo": "us"}, (1000, 100), 1.1 * 3000),
        ("anthropic/claude-sonnet-5-5", {"inference_geo": "global"}, (1000, 100), 3000),
        ("openrouter/anthropic/claude-sonnet-5.5", {}, (1000, 100), 3000),
        (f"bedrock/{BEDROCK_CLAUDE}", {}, (1000, 100), 1.1 * 3000),
    ],
)
def test_the_price_follows_the_tier_the_region_and_the_route(name, params, tokens, millionths):
    assert find_rates(Model(model=name, params=params)).cost(*tokens) == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize(
    ("name", "marker"),
    [(f"bedrock/{BEDROCK_CLAUDE}", "cachePoint"), ("openrouter/anthropic/claude-sonnet-5.5", "cache_control")],
)
def test_claude_elsewhere_has_a_cost_and_a_cache_marker(calls, hosted, name, marker):
    hosted.reply = lambda _: bedrock_message("Fine.") if "bedrock" in name else "Fine."
    [request] = calls.requests(hosted, 1, model=name)
    [reply] = calls.ask(calls.client(), [replace(request, shared_prefix_length=1)])
    assert reply.cost_usd > 0
    assert marker in str(hosted.requests[0]["messages"])


@pytest.mark.parametrize(
    ("name", "is_advised"),
    [("gemini/gemini-3.5-flash", False), ("deepseek/deepseek-flash", False), ("gemini/gemini-2.5-flash", True)],
)
def test_a_temperature_of_0_is_not_advised_where_its_maker_advises_against_it(name, is_advised):
    warnings = advise_on_model("m", Model(model=name), date(2026, 1, 1), is_judge=True, gets_tools=False)
    assert ("temperature: 0" in str(warnings)) == is_advised


@pytest.mark.parametrize(
    "message",
    [
        "The provided model identifier is invalid.",
        "Invocation of model ID m with on-demand throughput isn't supported. Retry your request with the ID or ARN of "
        "an inference profile that contains this model.",
        "This action doesn't support the model that you provided.",
    ],
)
def test_a_wrong_model_at_bedrock_stops_the_run(calls, hosted, message):
    hosted.reply = lambda _: web.json_response({"message": message}, status=400)
    requests = calls.requests(hosted, 5, max_concurrency=1, **hosted.declare("bedrock", "litellm"))
    assert {type(outcome) for outcome in calls.ask(calls.client(), requests)} == {RunStopped}
    assert len(hosted.requests) == 1


@pytest.mark.parametrize("delay_s", [0.1, 1000])
def test_a_batch_whose_file_is_not_found_yet_is_sent_again_later(calls, monkeypatch, delay_s):
    monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.003" if delay_s < 1 else "0.0003")
    uploads = []
    message = "Cannot find file file-0, or organization org-0 does not have access to it."
    error = {"code": "invalid_request", "message": message, "param": "file_id", "line": None}
    with BatchProvider() as server:
        server.intercept = lambda request, _: uploads.append(time.monotonic()) if request.path == "/v1/files" else None
        server.validate = lambda _: [error] if time.monotonic() - uploads[-1] < delay_s else []
        outcomes = calls.ask(calls.client(), calls.requests(server, 3, **server.model("openai")))
    assert {type(outcome) for outcome in outcomes} == {Reply if delay_s < 1 else RunStopped}
    assert list(server.paid.values()) == ([1, 1, 1] if delay_s < 1 else [])


@pytest.mark.parametrize("name", ["openai/gpt-5.5-pro", "gpt-5.3-codex", "openai/responses/gpt-6-luna"])
def test_a_model_with_only_the_responses_api_cannot_be_batched(name):
    with pytest.raises(InputError, match="only by the Responses API"):
        find_provider("m", Model(model=name, batch=True))


def test_claudes_empty_reply_is_its_answer_and_is_paid_for_once(calls, hosted):
    hosted.reply = lambda _: anthropic_message([])
    requests = calls.requests(hosted, 1, **hosted.declare("anthropic", "litellm"))
    for run_id in "ab":
        assert fail_if_no_answer(read_reply(calls.ask(calls.client(run_id), requests)[0])).failure == "empty"
    assert len(hosted.requests) == 1


def as_chat(text, reason):
    return {"content": text, "finish_reason": reason}


@pytest.mark.parametrize(
    ("name", "transport", "write", "reason", "failure"),
    [
        ("anthropic", "litellm", anthropic_message, "pause_turn", "provider_error"),
        ("anthropic", "litellm", anthropic_message, "a_new_reason", "provider_error"),
        ("bedrock", "litellm", bedrock_message, "a_new_reason", "provider_error"),
        ("gemini", "litellm", gemini_candidate, "MODEL_ARMOR", "filtered"),
        ("gemini", "litellm", gemini_candidate, "PUP_LIMITED_DISABLED", "provider_error"),
        ("openai", "litellm", as_chat, "a_new_reason", "provider_error"),
        ("openai", "direct", as_chat, "a_new_reason", "provider_error"),
    ],
)
def test_an_unknown_ending_gives_no_answer_and_no_verdict(calls, hosted, name, transport, write, reason, failure):
    hosted.reply = lambda _: write('{"score": 9}', reason)
    [reply] = calls.ask(calls.client(), calls.requests(hosted, 1, **hosted.declare(name, transport)))
    assert (read_reply(reply).failure, len(hosted.requests)) == (failure, 1)
    with pytest.raises(Unreadable):
        read_json(reply.content, reply.finish_reason)


def test_a_reply_whose_schema_was_not_enforced_is_discarded_live_and_in_a_batch(calls, hosted, monkeypatch):
    monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.0003")
    failed = {"content": [{"type": "text", "text": "Bad"}], "stop_reason": "schema_enforcement_failed"}
    answers = iter([anthropic_message(*failed.values()), anthropic_message("Good"), failed, "Good"])
    with BatchProvider() as server:
        hosted.reply = server.outcome = lambda _: next(answers)
        for declared in (hosted.declare("anthropic", "litellm"), server.model("anthropic")):
            assert calls.ask(calls.client(), calls.requests(hosted, 1, **declared))[0].content == "Good"


@pytest.mark.parametrize(
    ("reason", "failure"),
    [
        *((word, None) for word in ("eos", "Stop", "COMPLETE", "tool-calls", "FinishReason.STOP", "None", "-")),
        *(("pause_turn", "provider_error"), ("a_new_reason", "provider_error"), ("MODEL_ARMOR", "filtered")),
    ],
)
def test_a_recorded_ending_is_read_by_the_same_rule(reason, failure):
    assert fail_if_no_answer(read_response({"response": "Yes.", "finish_reason": reason})).failure == failure


@pytest.mark.parametrize(("name", "transport"), [("openai", "direct"), ("anthropic", "litellm")])
def test_a_reply_with_an_unknown_part_is_charged_and_not_scored_without_it(calls, hosted, name, transport):
    parts = [{"type": "text", "text": "See:"}, {"type": "hologram", "words": "18"}]
    hosted.reply = lambda _: anthropic_message(parts) if name == "anthropic" else {"content": parts}
    client = calls.client()
    [failure] = calls.ask(
        client, calls.requests(hosted, 1, price={"input": 1, "output": 1}, **hosted.declare(name, transport))
    )
    assert (failure.kind, len(hosted.requests)) == ("unreadable", 1)
    assert "hologram" in failure.detail and client.spent_usd > 0


def test_claudes_refusal_is_not_taken_for_a_filter(calls, hosted):
    hosted.reply = lambda _: anthropic_message("I will", "refusal")
    [reply] = calls.ask(calls.client(), calls.requests(hosted, 1, **hosted.declare("anthropic", "litellm")))
    assert fail_if_no_answer(read_reply(reply)).failure == "refused"
