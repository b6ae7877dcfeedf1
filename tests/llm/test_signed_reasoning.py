"""Reasoning that a provider signed is cached with the reply, and goes back to that provider alone."""

import json
from dataclasses import replace

import pytest
from aiohttp import web

from saiten.parsing.conversations import for_provider
from saiten.schemas.messages import Message, ToolResult, from_chat
from support.episodes import play_user, set_up_till
from support.hosted import HostedProvider, anthropic_message

THINKING = {"type": "thinking", "thinking": "I should look.", "signature": "c2lnbmVk"}
ITEM = {"type": "reasoning", "id": "rs_1", "encrypted_content": "ZW5jcnlwdGVk", "summary": []}
SIGNATURE = {"google": {"thought_signature": "c2ln"}}
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object", "properties": {}}}}]


class ResponsesProvider(HostedProvider):
    def _add_routes(self, router):
        router.add_post("/v1/responses", self._handle)


def with_result(request, reply):
    result = Message.of("tool", ToolResult("Found.", "c1"))
    return replace(request, messages=for_provider([*from_chat(request.messages), reply.to_message(), result]))


def test_claude_gets_its_thinking_back_from_a_cached_reply(calls):
    content = [THINKING, {"type": "tool_use", "id": "c1", "name": "look", "input": {}}]
    message = json.loads(anthropic_message("", "tool_use").text) | {"content": content}
    with HostedProvider(lambda _: web.json_response(message)) as hosted:
        [request] = calls.requests(hosted, 1, **hosted.declare("anthropic", "litellm"))
        request.tools = TOOLS
        calls.ask(calls.client(), [request])
        client = calls.client("run-2")
        calls.ask(client, [with_result(request, client.peek(request))])
    assert hosted.requests[1]["messages"][1]["content"] == content


def test_openai_gets_its_reasoning_items_back_from_a_cached_reply(calls):
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look", "arguments": "{}"}
    usage = {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed", "usage": usage}
    with ResponsesProvider(lambda _: web.json_response(response | {"output": [ITEM, call]})) as hosted:
        [request] = calls.requests(hosted, 1, model="openai/responses/gpt-6-luna", transport="litellm")
        request.tools = TOOLS
        calls.ask(calls.client(), [request])
        client = calls.client("run-2")
        calls.ask(client, [with_result(request, client.peek(request))])
    assert hosted.requests[1]["input"][1] == ITEM


@pytest.mark.parametrize("name", ["openai/gemini-3-pro", "openai/m"])
def test_no_other_provider_is_sent_it_or_has_it_in_its_key(calls, name):
    signed_call = CALL | {"extra_content": SIGNATURE}
    provider = calls.provider(lambda _: {"tool_calls": [signed_call], "thinking_blocks": [THINKING]})
    client = calls.client()
    [request] = calls.requests(provider, 1, model=name)
    [reply] = calls.ask(client, [request])
    assert reply.signed_reasoning == [THINKING]
    calls.ask(client, [with_result(request, reply)])
    sent = provider.requests[1]["messages"]
    assert sent[1].keys() == {"role", "content", "tool_calls"}
    assert sent[1]["tool_calls"] == [signed_call if "gemini" in name else CALL]
    assert client.peek(replace(request, messages=sent))


@pytest.mark.slow
def test_in_an_episode_claude_gets_all_its_thinking_back_and_the_cache_marker_moves_forward(folder, provider):
    paying = [THINKING, {"type": "tool_use", "id": "c1", "name": "pay", "input": {"amount": 5}}]
    saying = [THINKING, {"type": "text", "text": "Done."}]

    def claude(body):
        content = paying if len(body["messages"]) == 1 else saying
        return web.json_response(json.loads(anthropic_message("").text) | {"content": content})

    with HostedProvider(claude) as hosted:
        set_up_till(folder, provider, user=lambda body: play_user(body).replace("###STOP", "Thanks. ###STOP"))
        folder.settings["models"]["agent"] = hosted.declare("anthropic", "litellm")
        folder.configure(systems=[{"model": "agent", "system_prompt": folder.write("policy.md", "Be kind.")}]).run()

    assert len(hosted.requests) == 3
    for body in hosted.requests:
        blocks = [block for message in body["messages"] for block in message["content"]]
        assert [block for block in blocks if "cache_control" in block] == blocks[-1:]
        assert "cache_control" in body["system"][0]
    assert [message["content"] for message in hosted.requests[-1]["messages"][1::2]] == [paying, saying]
    assert "I should look" not in str(folder.column("select messages from responses")) + str(provider.requests)


@pytest.mark.slow
def test_in_an_episode_openai_gets_its_reasoning_items_back(folder, provider):
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "pay", "arguments": '{"amount": 5}'}
    words = [{"type": "output_text", "text": "Done.", "annotations": []}]
    saying = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": words}
    usage = {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed", "usage": usage}

    def openai(body):
        output = [ITEM, call] if len(body["input"]) == 1 else [ITEM | {"id": "rs_2"}, saying]
        return web.json_response(response | {"output": output})

    with ResponsesProvider(openai) as hosted:
        set_up_till(folder, provider, user=lambda body: play_user(body).replace("###STOP", "Thanks. ###STOP"))
        folder.settings["models"]["agent"] |= {"model": "openai/responses/gpt-6-luna", "transport": "litellm"}
        folder.settings["models"]["agent"]["api_base"] = hosted.url
        folder.configure().run()

    sent = hosted.requests[-1]["input"]
    assert (sent[1], sent[2]["call_id"], sent[4]) == (ITEM, "c1", ITEM | {"id": "rs_2"})
    assert folder.value("select score from latest.leaderboard") == 1
