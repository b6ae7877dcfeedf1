import random

import pytest

from saiten.errors import RunStopped
from saiten.llm.cost.prices import estimate_tokens, find_price
from saiten.llm.types import Reply, Request
from saiten.schemas.model import Model, Price

DECLARED = {"price": {"input": 0, "output": 1000}, "params": {"max_tokens": 100}}  # at most 10 cents a reply


def costing(tokens):
    return {"content": "a", "usage": {"prompt_tokens": 10, "completion_tokens": tokens}}


def count_replies(outcomes):
    assert all(isinstance(outcome, Reply | RunStopped) for outcome in outcomes)
    return sum(isinstance(outcome, Reply) for outcome in outcomes)


def test_the_budget_is_used_up_and_spans_resumes(calls):
    provider = calls.provider(lambda _: costing(10), latency_s=0.005)
    requests = calls.requests(provider, 80, **DECLARED)
    for budget_usd, paid in [(0.505, 50), (0.505, 50), (0.7, 70), (0.8, 80)]:
        client = calls.client(budget_usd=budget_usd)
        assert count_replies(calls.ask(client, requests)) == len(provider.requests) == paid
        assert client.spent_usd == pytest.approx(paid / 100)
    assert provider.stats["peak_in_flight"] > 1


@pytest.mark.parametrize("seed", range(4))
def test_replies_of_any_cost_from_two_models_pass_the_budget_by_one_at_most(calls, seed):
    rng = random.Random(seed)
    provider = calls.provider(lambda _: costing(1 if len(provider.requests) < 20 else rng.randint(1, 100)), 0.003)
    requests = [each for name in "ab" for each in calls.requests(provider, 100, model=f"openai/{name}", **DECLARED)]
    client = calls.client(budget_usd=1)
    assert count_replies(calls.ask(client, requests)) < 200
    assert 0.9 <= client.spent_usd <= 1.1


def test_recorded_replies_are_served_after_the_budget_is_spent(calls):
    provider = calls.provider(lambda _: costing(10))
    old, new = calls.requests(provider, 2, **DECLARED)
    calls.ask(calls.client(), [old])
    client = calls.client("run-2", budget_usd=0)
    assert "Raise budget_usd" in str(calls.ask(client, [new])[0])
    assert calls.ask(client, [old])[0].is_cached


def test_each_worker_gets_an_equal_share_of_what_is_left(calls):
    provider = calls.provider(lambda _: costing(10))
    requests = calls.requests(provider, 40, **DECLARED)
    calls.ask(calls.client(), requests[:10])
    assert count_replies(calls.ask(calls.client(budget_usd=0.3, workers=2), requests[10:])) == 10


@pytest.mark.parametrize(("usage", "declared"), [({"usage": None}, DECLARED), ({}, {})])
def test_an_unknown_cost_is_null_and_still_counts_against_the_budget(calls, usage, declared):
    provider, client = calls.provider(lambda _: {"content": "word " * 60} | usage), calls.client(budget_usd=0.2)
    outcomes = calls.ask(client, calls.requests(provider, 100, **declared))
    assert 0 < count_replies(outcomes) < 100
    assert outcomes[0].cost_usd is None


def test_a_price_is_declared_free_listed_or_unknown():
    assert find_price(Model(model="gpt-4o", price=Price(input=1, output=2))) == Price(input=1, output=2)
    assert find_price(Model(model="local/org/m")) == Price(input=0, output=0)
    assert find_price(Model(model="openai/gpt-4o")) == find_price(Model(model="gpt-4o")) == Price(input=2.5, output=10)
    assert find_price(Model(model="hosted_vllm/gpt-4o")) is None


@pytest.mark.parametrize("text", ["four" * 1000, "採点" * 500])
def test_tokens_are_estimated_by_script(text):
    request = Request(Model(model="m"), [{"role": "user", "content": text}], "")
    assert estimate_tokens(request) == pytest.approx(1000, abs=20)
