import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web

from saiten.errors import InputError, RunStopped
from saiten.llm.checks import check_model
from saiten.llm.types import Reply
from saiten.schemas.model import Model

both_transports = pytest.mark.parametrize("transport", ["direct", "litellm"])
TOOL_CALL = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}


@both_transports
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"content": "四", "reasoning_content": "2+2"}, {"content": "四", "reasoning": "2+2"}),
        ({"content": "4", "reasoning": "2+2"}, {"reasoning": "2+2"}),
        ({"refusal": "No."}, {"content": "No.", "reasoning": None, "finish_reason": "refusal"}),
        ({"tool_calls": [TOOL_CALL]}, {"content": None, "tool_calls": [TOOL_CALL]}),
        ({"finish_reason": "length"}, {"content": None, "finish_reason": "length"}),
        ({"finish_reason": "content_filter"}, {"content": None, "finish_reason": "content_filter"}),
        ({"content": "a\ud83db"}, {"content": "a\ufffdb"}),
        ({"content": "😀 \\ud83d \\\ud83d"}, {"content": "😀 \\ud83d \\\ufffd"}),
        ({"content": "a", "usage": None}, {"input_tokens": None, "cost_usd": None}),
        ({"content": "a", "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}, {"cost_usd": 0.0012}),
    ],
)
def test_a_reply_is_read_the_same_on_both_transports(calls, transport, answer, expected):
    provider = calls.provider(lambda _: answer)
    requests = calls.requests(provider, 1, transport=transport, price={"input": 1, "output": 2})
    [reply] = calls.ask(calls.client(), requests)
    assert {name: getattr(reply, name) for name in expected} == expected
    assert len(provider.requests) == 1


@both_transports
@pytest.mark.parametrize(
    ("more", "kind"),
    [({}, "provider_error"), ({"code": 422}, "bad_request"), ({"type": "context_length_exceeded"}, "too_long")],
)
def test_an_error_with_status_200_is_of_the_same_kind_on_both_transports(calls, transport, more, kind):
    failing = web.json_response({"error": {"message": "oops"} | more}).text
    provider = calls.provider(
        lambda body: web.json_response(text=failing) if body["messages"][0]["content"] == "q1" else {"content": "Yes."}
    )
    _, failure = calls.ask(calls.client(), calls.requests(provider, 2, transport=transport))
    assert failure.kind == kind


@both_transports
def test_the_request_arrives_as_asked(calls, transport):
    provider = calls.provider()
    params = {"temperature": 0, "stream": True, "extra_body": {"top_k": 3}, "extra_headers": {"X-Team": "a"}}
    schema = {"type": "object", "properties": {"b": {"type": "string"}, "a": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object", "properties": {}}}}]
    [request] = calls.requests(provider, 1, model="openai/org/m", transport=transport, params=params)
    request = replace(request, messages=[{"role": "user", "content": "採点\udc80"}], schema=schema, tools=tools)
    [reply] = calls.ask(calls.client(), [request])
    assert provider.requests == [
        {
            "model": "org/m",
            "messages": [{"role": "user", "content": "採点\ufffd"}],
            "temperature": 0,
            "top_k": 3,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            },
            "tools": tools,
        }
    ]
    assert provider.headers[0]["X-Team"] == "a"
    assert (reply.served_model, reply.cost_usd) == ("org/m", None)


@both_transports
@pytest.mark.parametrize("name", ["openai/m", "hosted_vllm/m"])
def test_the_ambient_key_is_not_sent_to_a_users_server(calls, monkeypatch, transport, name):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-ambient-value")
    provider = calls.provider()
    calls.ask(calls.client(), calls.requests(provider, 1, model=name, transport=transport))
    assert "ambient" not in str(provider.headers[0])


@both_transports
def test_a_named_key_is_sent_and_never_repeated(calls, monkeypatch, transport):
    monkeypatch.setenv("MINE", "made-up-value\n")
    provider = calls.provider(api_key="made-up-value")
    first, second = calls.requests(provider, 2, api_key_env="MINE", transport=transport)
    client = calls.client()
    assert isinstance(calls.ask(client, [first])[0], Reply)
    provider.api_key = "another"
    assert "Incorrect API key provided: [key]" in str(calls.ask(client, [second])[0])
    assert not any(b"made-up-value" in path.read_bytes() for path in calls.folder.glob("journal*"))


def test_a_local_server_starts_once_on_the_first_miss_and_stops_with_the_client(calls, monkeypatch):
    provider, events = calls.provider(latency_s=0.01, api_key="k"), []

    def start_server(*_):
        events.append("start")
        return SimpleNamespace(api_base=provider.url, api_key="k", slots=2, stop=lambda: events.append("stop"))

    monkeypatch.setattr("saiten.llm.local.serving.check_available", lambda *_: None)
    monkeypatch.setattr("saiten.llm.local.serving.start_server", start_server)
    requests = calls.requests(provider, 6, model="local/org/m", api_base=None)
    requests += calls.requests(provider, 6, model="local/org/m", api_base=None, params={"max_tokens": 5})
    for run_id in "ab":
        client = calls.client(run_id, budget_usd=0)
        assert [reply.cost_usd for reply in calls.ask(client, requests)] == [0] * 12
        client.close()
    assert events == ["start", "stop"]
    assert provider.stats["peak_in_flight"] <= 2
    assert [body["max_tokens"] for body in provider.requests].count(1024) == 6


def test_a_local_server_that_cannot_start_stops_the_run(calls, monkeypatch):
    def start_server(*_):
        raise InputError("Out of memory.")

    monkeypatch.setattr("saiten.llm.local.serving.check_available", lambda *_: None)
    monkeypatch.setattr("saiten.llm.local.serving.start_server", start_server)
    outcomes = calls.ask(calls.client(), calls.requests(calls.provider(), 3, model="local/org/m", api_base=None))
    assert [(type(outcome), str(outcome)) for outcome in outcomes] == [(RunStopped, "Out of memory.")] * 3


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"model": "openai/m", "api_key_env": "UNSET_FOR_SURE"}, "UNSET_FOR_SURE, which is not set"),
        ({"model": "openai/m", "api_key_env": "TWO_LINES"}, "line break"),
        ({"model": "openai/m", "transport": "direct"}, "no api_base"),
        ({"model": "local/org/m", "transport": "litellm"}, "serves it itself"),
        ({"model": "local/./missing.gguf"}, "missing.gguf"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused_beforehand(tmp_path, monkeypatch, declared, message):
    monkeypatch.setenv("TWO_LINES", "a\nb")
    with pytest.raises(InputError, match=message):
        check_model("judge", Model(**declared), tmp_path)


def test_prices_and_the_client_do_not_import_litellm():
    code = (
        "import sys, saiten.llm.client; from saiten.llm.cost.prices import find_price, Model;"
        "assert find_price(Model(model='openai/gpt-4o')); assert 'litellm' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@both_transports
def test_a_null_parameter_is_not_sent(calls, transport):
    provider = calls.provider()
    params = dict.fromkeys(["max_tokens", "max_completion_tokens", "temperature", "extra_body", "extra_headers"])
    [reply] = calls.ask(calls.client(budget_usd=10), calls.requests(provider, 1, transport=transport, params=params))
    assert isinstance(reply, Reply)
    assert provider.requests[0].keys() == {"model", "messages"}


@pytest.mark.parametrize(
    ("params", "limit"),
    [
        ({"max_tokens": None}, None),
        ({"max_tokens": -1}, None),
        ({"max_tokens": "512"}, 512),
        ({"max_tokens": 512.0, "max_completion_tokens": None}, 512),
        ({"max_tokens": 512, "max_completion_tokens": 64}, 64),
    ],
)
def test_the_token_limit_is_read_and_the_hashed_parameters_stay_as_written(params, limit):
    model = Model(model="m", params=params)
    assert (model.max_output_tokens, repr(model.params)) == (limit, repr(params))


@pytest.mark.parametrize(
    "params",
    [
        {"max_tokens": "many"},
        {"max_tokens": True},
        {"max_completion_tokens": [1]},
        {"max_completion_tokens": 0.5},
        {"extra_body": "top_k=3"},
        {"extra_headers": ["X-Team: a"]},
        {"extra_headers": {1: "a\n"}},
    ],
)
def test_a_parameter_of_the_wrong_type_is_refused_with_its_place(folder, params):
    folder.write_items(1)
    error = folder.configure(models={"a": {"model": "openai/a", "params": params}}, systems=["a"]).run(code=2).err
    assert "saiten.yaml:" in error
    assert next(iter(params)) in error


@both_transports
def test_a_huge_reply_fails_its_item_at_once_and_is_charged_but_not_cached(calls, transport, monkeypatch):
    monkeypatch.setattr("saiten.llm.transports.completion.MAX_REPLY_BYTES", 2**20)
    provider = calls.provider(lambda _: {"content": "word " * 2**18})
    requests = calls.requests(provider, 1, transport=transport, price={"input": 1, "output": 2})
    client = calls.client()
    [failure] = calls.ask(client, requests)
    assert str(failure) == "unreadable: The answer is over 1 MiB."
    assert len(provider.requests) == 1
    assert client.spent_usd > 0
    assert client.peek(requests[0]) is None
    assert not any("word word" in row.body for row in client.journal.read_run("run-1"))
