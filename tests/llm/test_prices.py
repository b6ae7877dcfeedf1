from dataclasses import replace

import pytest

from saiten.llm.cost.prices import _load_price_list, find_rates
from saiten.llm.cost.rates import read_listed_rates
from saiten.llm.types import Reply
from saiten.schemas.model import Model
from saiten.tasks.rehearsal.recording import Recording
from support.hosted import HostedProvider, anthropic_message, gemini_candidate

FLAT = {"input": 1, "output": 2}
CACHING = FLAT | {"cache_read": 0.1, "cache_write": 1.25}
TIERED = FLAT | {"cache_read": 0.5, "above": {1000: {"input": 3, "output": 4}}}


@pytest.mark.parametrize(
    ("name", "price", "tokens", "millionths"),
    [
        ("gpt-6-luna", None, (1000, 100, 600, 200), 200 * 0.1 + 600 * 0.01 + 200 * 0.125 + 100 * 0.5),
        ("gpt-6-luna", None, (272_000, 100), 272_000 * 0.1 + 100 * 0.5),
        ("gpt-6-luna", None, (272_001, 100, 1), 272_000 * 0.2 + 0.02 + 100 * 0.75),
        ("dashscope/qwen3-max", None, (32_000, 10), 32_000 * 1.2 + 10 * 6),
        ("dashscope/qwen3-max", None, (32_001, 10, 500), 32_001 * 2.4 + 10 * 12),
        ("dashscope/qwen3-max", None, (255_000, 10), 255_000 * 3 + 10 * 15),
        ("deepseek/deepseek-flash", None, (100, 0, 0, 100), 100 * 0.3),
        ("gpt-6-luna", FLAT, (1000, 100, 600, 200), 200 + 60 + 250 + 200),
        ("gpt-6-luna", FLAT, (300_000, 100), 600_000 + 300),
        ("gpt-6-luna", TIERED, (300_000, 100), 900_000 + 400),
        ("unlisted", FLAT, (1000, 100, 600, 200), 1200),
        ("unlisted", TIERED, (1000, 100, 600), 400 + 300 + 200),
        ("unlisted", TIERED, (1001, 100, 600), 3003 + 400),
    ],
)
def test_a_call_is_priced_by_its_prompt_length_and_cached_tokens(name, price, tokens, millionths):
    assert find_rates(Model(model=name, price=price)).cost(*tokens) == pytest.approx(millionths / 1e6)


def test_every_listed_model_with_a_token_price_has_rates():
    for name, entry in _load_price_list().items():
        is_flat = all(entry.get(f"{side}_cost_per_token") is not None for side in ("input", "output"))
        assert read_listed_rates(entry) or not is_flat, name


@pytest.mark.parametrize("transport", ["direct", "litellm"])
def test_cached_tokens_and_reasoning_in_the_total_alone_are_charged(calls, transport):
    details = {"cached_tokens": 600, "cache_write_tokens": 200}
    usage = {"prompt_tokens": 1000, "completion_tokens": 5, "total_tokens": 21_000, "prompt_tokens_details": details}
    provider, client = calls.provider(lambda _: {"content": "a", "usage": usage}), calls.client(budget_usd=0.055)
    outcomes = calls.ask(client, calls.requests(provider, 20, model="openai/gpt-6-luna", transport=transport))
    replies = [outcome for outcome in outcomes if isinstance(outcome, Reply)]
    assert len(replies) == len(provider.requests) == 5
    assert (replies[0].output_tokens, replies[0].cost_usd) == (20_000, pytest.approx((51 + 10_000) / 1e6))


def test_an_estimate_puts_each_call_in_its_own_tier(calls):
    requests = calls.requests(
        calls.provider(), 200, price={"input": 0, "output": 2, "above": {1000: {"input": 0, "output": 20}}}
    )
    requests[0].messages[0]["content"] = "word" * 2000

    recording = Recording(calls.client())
    for request in requests:
        recording.add("collect", request, recording.client.key_of(request))
    assert next(recording.list_totals()).cost_usd == pytest.approx(500 * (199 * 2 + 20) / 1e6)


def chat_with(**usage):
    return {
        "content": "Fine.",
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100} | usage,
    }


def list_usages():
    """Each as (provider, transports, response, millionths of a dollar at the rates of `CACHING`)."""
    both, native = ("direct", "litellm"), ("litellm",)
    thoughts = {"completion_tokens_details": {"reasoning_tokens": 400}}
    at_anthropic = {"input_tokens": 200, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 200}
    at_gemini = {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 100}
    at_gemini |= {"thoughtsTokenCount": 400, "totalTokenCount": 1500}
    return [
        ("xai", both, lambda: chat_with(total_tokens=1500, **thoughts), 1000 + 1000),
        ("openai", both, lambda: chat_with(completion_tokens=500, total_tokens=1500, **thoughts), 1000 + 1000),
        ("dashscope", both, lambda: chat_with(prompt_tokens_details={"cached_tokens": 600}), 400 + 60 + 200),
        ("deepseek", both, lambda: chat_with(prompt_cache_hit_tokens=600, prompt_cache_miss_tokens=400), 660),
        (
            "anthropic",
            native,
            lambda: anthropic_message("Fine.", **at_anthropic, output_tokens=100),
            200 + 60 + 250 + 200,
        ),
        ("gemini", native, lambda: gemini_candidate("Fine.", **at_gemini), 400 + 60 + 1000),
        ("gemini", native, lambda: gemini_candidate(None, "MALFORMED_FUNCTION_CALL", **at_gemini), 400 + 60 + 1000),
    ]


def test_each_providers_usage_is_charged_in_full_and_once(calls):
    costs, expected = {}, {}
    for row, (name, transports, respond, millionths) in enumerate(list_usages()):
        with HostedProvider(lambda _, respond=respond: respond()) as hosted:
            for transport in transports:
                requests = calls.requests(hosted, 1, price=CACHING, **hosted.declare(name, transport))
                client = calls.client(f"{row}-{transport}")
                costs[row, name, transport] = calls.ask(client, [replace(requests[0], is_fresh=True)])[0].cost_usd
                expected[row, name, transport] = millionths / 1e6
    assert costs == pytest.approx(expected)


@pytest.mark.parametrize("transport", ["direct", "litellm"])
def test_a_model_that_is_listed_only_by_tier_takes_a_budget(calls, transport):
    provider = calls.provider(lambda _: chat_with(prompt_tokens=40_000, total_tokens=40_100))
    client = calls.client(budget_usd=1)
    [reply] = calls.ask(client, calls.requests(provider, 1, model="dashscope/qwen3-max", transport=transport))
    assert (reply.cost_usd, client.notices) == (pytest.approx((40_000 * 2.4 + 100 * 12) / 1e6), [])
