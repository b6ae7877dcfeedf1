"""What providers are sent, directly and through litellm's code for each."""

import json
import threading
from dataclasses import replace
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import yaml

from saiten.errors import RunStopped
from saiten.llm.advice import advise_on_model
from saiten.llm.shaping.refusals import Refusals
from saiten.llm.shaping.tool_names import choose_names
from saiten.llm.types import Reply, Request
from saiten.schemas.model import Model
from support.data import ROOT
from support.provider import error_response

both_transports = pytest.mark.parametrize("transport", ["direct", "litellm"])
SCHEMA = {"type": "object", "properties": {"score": {"type": "integer"}}}
PROMPT = [{"role": "user", "content": "Rubrics.\n\nA case."}]


@pytest.fixture
def native():
    """A server on loopback that answers each path in `replies` with that JSON, and keeps the bodies by path."""
    replies, bodies = {}, {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.setdefault(self.path, []).append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(replies[self.path]).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", replies=replies, bodies=bodies)
        server.shutdown()


def tool(name):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": {}}}}


def call(name):
    return {"id": "c1", "type": "function", "function": {"name": name, "arguments": "{}"}}


def ask_in_turn(calls, client, requests):
    return [calls.ask(client, [request])[0] for request in requests]


@both_transports
def test_a_token_limit_that_is_too_large_is_lowered(calls, transport):
    refusal = "max_tokens is too large: 32768. This model supports at most 16384 completion tokens"
    provider = calls.provider(lambda body: error_response(400, refusal) if body["max_tokens"] > 16384 else None)
    client, requests = calls.client(), calls.requests(provider, 2, transport=transport, params={"max_tokens": 32768})
    assert {type(reply) for reply in ask_in_turn(calls, client, requests)} == {Reply}
    assert [body["max_tokens"] for body in provider.requests] == [32768, 16384, 16384]
    assert len(client.notices) == 1


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("max_tokens: 99999 > 64000, which is the maximum allowed", 64000),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        ("`max_tokens` must be less than or equal to `32,768`", 32768),
        ("maxOutputTokens is 99999 but the range is from 1 (inclusive) to 65537 (exclusive)", 65536),
        ("max_tokens is too large", 99999),
        ("max_tokens must be at most 99999", 99999),
        ("Unsupported parameter: max_tokens", None),
    ],
)
def test_a_token_limit_is_dropped_only_if_it_is_unsupported(message, limit):
    refusals, params = Refusals("m"), {"max_tokens": 99999}
    assert refusals.learn(message, params, False, print) == (limit != 99999)
    refusals.apply(params)
    assert params.get("max_tokens") == limit


@both_transports
@pytest.mark.parametrize(
    ("refuses", "schemas_sent", "notices"),
    [
        (lambda question, has_schema: has_schema, [True, False, False, False], 1),
        (lambda question, has_schema: question == "q0", [True, False, True, True], 0),
        (lambda question, has_schema: question == "q1" and has_schema, [True, True, False, True], 0),
    ],
    ids=["every schema", "one item", "one schema"],
)
def test_an_unexplained_400_is_tried_once_without_the_schema(calls, transport, refuses, schemas_sent, notices):
    def reply(body):
        if refuses(body["messages"][0]["content"], "response_format" in body):
            return error_response(400, "JSON mode is not enabled for models/gemma-3-27b-it")
        return "{}"

    provider, client = calls.provider(reply), calls.client()
    requests = [replace(one, schema=SCHEMA) for one in calls.requests(provider, 3, transport=transport)]
    assert isinstance(ask_in_turn(calls, client, requests)[-1], Reply)
    assert ["response_format" in body for body in provider.requests] == schemas_sent
    assert len(client.notices) == notices
    assert calls.client("run-2").peek(requests[-1])


@pytest.mark.parametrize("declared", [{}, {"model": "dashscope/qwen3-32b"}], ids=["direct", "litellm"])
def test_a_model_that_needs_streaming_stops_the_run_with_advice_that_works(calls, declared):
    refusal = "parameter.enable_thinking must be set to false for non-streaming calls"
    provider = calls.provider(
        lambda body: None if body.get("enable_thinking") is False else error_response(400, refusal)
    )
    [stop] = calls.ask(calls.client(), calls.requests(provider, 1, **declared))
    assert isinstance(stop, RunStopped)
    advised = yaml.safe_load(str(stop).split("`")[3])
    assert isinstance(calls.ask(calls.client("run-2"), calls.requests(provider, 1, **declared, **advised))[0], Reply)
    provider.reply = lambda _: error_response(400, "This model only support stream mode")
    assert "Choose another model" in str(calls.ask(calls.client("run-3"), calls.requests(provider, 1, **declared))[0])


@both_transports
def test_tools_are_renamed_without_collisions_and_their_calls_mapped_back(calls, transport):
    provider = calls.provider(lambda body: {"tool_calls": [call(one["function"]["name"]) for one in body["tools"]]})
    names, choice = ["math.add", "math_add", "math/add"], {"type": "function", "function": {"name": "math.add"}}
    [plain] = calls.requests(provider, 1, transport=transport, params={"tool_choice": choice})
    earlier = [
        {"role": "assistant", "tool_calls": [call("math/add")]},
        {"role": "tool", "tool_call_id": "c1", "content": "3"},
    ]
    request = replace(plain, messages=plain.messages + earlier, tools=[tool(name) for name in names])
    before = repr(request)
    [reply] = calls.ask(calls.client(), [request])
    [body] = provider.requests
    assert [one["function"]["name"] for one in body["tools"]] == ["math_add_2", "math_add", "math_add_3"]
    assert body["tool_choice"]["function"]["name"] == "math_add_2"
    assert body["messages"][1]["tool_calls"][0]["function"]["name"] == "math_add_3"
    assert [one["function"]["name"] for one in reply.tool_calls] == names
    assert repr(request) == before
    assert calls.ask(calls.client("run-2"), [request])[0].tool_calls == reply.tool_calls
    assert len(provider.requests) == 1


def test_long_and_japanese_tool_names_stay_apart():
    chosen = choose_names([], [tool(name) for name in ("x" * 70, "x" * 71, "天気", "検索", "fine")])
    assert list(chosen.values()) == ["x" * 64, "x" * 62 + "_2", "__", "___2"]


@both_transports
def test_the_starters_openai_models_get_their_settings_and_one_breakpoint(calls, transport):
    provider = calls.provider()
    starter = yaml.safe_load((ROOT / "cli/starters/suites/rag/saiten.yaml").read_text(encoding="utf-8"))
    for entry in starter["models"].values():
        model, client = Model(**entry, api_base=provider.url, transport=transport), calls.client()
        request = Request(model, PROMPT, "item", SCHEMA, shared_prefix_length=8)
        calls.ask(client, [request])
        body = provider.requests[-1]
        assert (body["temperature"], body["reasoning_effort"], client.notices) == (0, "none", [])
        assert body["prompt_cache_options"] == {"mode": "explicit"}
        assert body["messages"][0]["content"] == [
            {"type": "text", "text": "Rubrics.", "prompt_cache_breakpoint": {"mode": "explicit"}},
            {"type": "text", "text": "\n\nA case."},
        ]
        assert client.peek(replace(request, shared_prefix_length=0))


def test_a_marker_is_sent_only_where_it_is_taken(calls):
    refusal = "Unknown parameter: 'prompt_cache_options'."
    provider = calls.provider(lambda body: error_response(400, refusal) if "prompt_cache_options" in body else None)
    models = [Model(model=name, api_base=provider.url) for name in ("openai/gpt-5.5", "openai/gpt-6-luna")]
    ask_in_turn(calls, calls.client(), [Request(one, PROMPT, "item", SCHEMA, shared_prefix_length=8) for one in models])
    assert [body["messages"] == PROMPT for body in provider.requests] == [True, False, True]
    assert "response_format" in provider.requests[-1]


def test_claude_gets_cache_control_on_the_shared_text_alone(calls, native):
    usage, content = {"input_tokens": 5, "output_tokens": 1}, [{"type": "text", "text": "{}"}]
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    native.replies["/v1/messages"] = message | {"content": content, "usage": usage}
    model = Model(model="anthropic/claude-sonnet-5-5", api_base=native.url)
    [reply] = calls.ask(calls.client(), [Request(model, PROMPT, "item", SCHEMA, shared_prefix_length=8)])
    assert reply.content == "{}"
    assert native.bodies["/v1/messages"][0]["messages"][0]["content"] == [
        {"type": "text", "text": "Rubrics.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "\n\nA case."},
    ]


def test_ollama_gets_a_context_that_holds_the_prompt(calls, native, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_BASE", native.url)
    native.replies["/api/show"] = {"template": "", "model_info": {}}
    answer = {"model": "m", "message": {"role": "assistant", "content": "Yes."}, "done": True, "done_reason": "stop"}
    native.replies["/api/chat"] = answer | {"prompt_eval_count": 5, "eval_count": 1}
    free, fixed = (Model(model="ollama_chat/m", api_base=native.url, params=one) for one in ({}, {"num_ctx": 2048}))
    cases = [(free, 1), (free, 10_000), (free, 2), (fixed, 1), (fixed, 10_000)]
    requests = [Request(model, [{"role": "user", "content": "the " * words}], "item") for model, words in cases]
    assert ask_in_turn(calls, calls.client(), requests)[-1].kind == "too_long"
    assert [body["options"]["num_ctx"] for body in native.bodies["/api/chat"]] == [8192, 32768, 32768, 2048]


@pytest.mark.parametrize(
    ("name", "declared", "expected"),
    [
        ("openai/gpt-4o", {}, ["will be retired on 2027-01-14", "{temperature: 0}"]),
        ("deepseek/deepseek-chat", {"params": {"temperature": 0}}, ["was retired on 2026-07-24"]),
        ("openai/gpt-6-luna", {}, ["{reasoning_effort: none, temperature: 0}", "takes tools"]),
        ("openai/gpt-6-luna", {"params": {"temperature": 0}}, ["takes a temperature only with", "takes tools"]),
        ("openai/gpt-6-luna", {"params": {"temperature": 0, "reasoning_effort": "none"}}, []),
        ("anthropic/claude-sonnet-5-5", {}, []),
        ("anthropic/claude-sonnet-5-5", {"params": {"temperature": 0}}, ["takes no temperature"]),
        ("openai/m", {"api_base": "http://localhost:11434/v1"}, ["no temperature", "OLLAMA_CONTEXT_LENGTH"]),
    ],
)
def test_advice_on_a_model(name, declared, expected):
    model = Model(model=name, **declared)
    warnings = advise_on_model("m", model, date(2026, 12, 26), is_judge=True, gets_tools=True)
    assert all(words in warning for words, warning in zip(expected, warnings, strict=True))
