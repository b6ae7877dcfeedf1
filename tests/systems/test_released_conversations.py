"""Conversations and responses keep the ids, the stored texts and the requests that f44ba57 gave them.

`released-conversations.json` holds what `observe` returned with that release.
"""

import hashlib
import json
from pathlib import Path

from support.projects import served, verdict

RELEASED = Path(__file__).parents[1] / "data" / "released-conversations.json"
PIXELS = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
PICTURE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}", "detail": "low"}}
CLAUDE_PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
USE = {"type": "tool_use", "id": "c1", "name": "find", "input": {"q": "茶"}}
CALL_ITEM = {"type": "function_call", "id": "f", "call_id": "c2", "name": "find", "arguments": '{"q":"tea"}'}
SEARCH = {"type": "web_search_call", "id": "w", "action": {"query": "tea"}}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def user(content, **more):
    return {"role": "user", "content": content, **more}


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


RESULT = user([{"type": "tool_result", "tool_use_id": "c1", "content": [text("Sencha"), CLAUDE_PICTURE]}, text("So?")])
ITEMS = [
    {"input": "Plain?", "answer": "Yes."},
    {"input": "Which?", "instruction": "Choose.", "choices": ["Tea", "Milk"], "system_prompt": "Be brief."},
    {"messages": [{"content": [text("a"), PICTURE, text("b")], "name": "Al", "role": "Human", "id": None}]},
    {"messages": [user([CLAUDE_PICTURE, text("What?")])], "instruction": "Look."},
    {"messages": [user([text("Read."), {"type": "file", "file": {"file_id": "f1"}}])]},
    {"messages": {"system": [text("Sell.")], "messages": [user("Tea?"), said([THINKING, text("Wait."), USE]), RESULT]}},
    {
        "messages": [
            user([text("Tea", "input_text"), text("?", "input_text")], type="message"),
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "secret"},
            *(CALL_ITEM, CALL_ITEM | {"call_id": "c3"}),
            *({"type": "function_call_output", "call_id": name, "output": "Sencha"} for name in ("c2", "c3")),
        ]
    },
    {
        "messages": [
            user("Milk?"),
            said(None, tool_calls=[{"name": "find", "args": {"q": "milk"}}]),
            {"role": "tool", "content": {"stock": 3}},
        ],
        "tools": [{"name": "find", "parameters": {"type": "object"}}],
    },
    {
        "conversations": [
            {"from": "human", "value": "Rice?"},
            {"from": "function_call", "value": '{"name": "find", "arguments": {"q": "rice"}}'},
            {"from": "observation", "value": "None left."},
            {"from": "gpt", "value": "Sold out."},
        ]
    },
    {"turns": ["A fruit?", "Its colour?"]},
]
RESPONSES = [
    {"response": "<think>Hm.</think>Yes.", "contexts": ["A passage."]},
    {"response": [THINKING, text("Te"), text("a."), CLAUDE_PICTURE]},
    {"response": {"choices": [{"message": said("Both.", reasoning_content="Hm."), "finish_reason": "stop"}]}},
    {"response": {"object": "response", "output": [SEARCH, said([text("A dot.", "output_text")], type="message")]}},
    {"response": said([text("First."), {"type": "server_tool_use", "name": "search"}, text("Done.")])},
    {"response": [user("Tea?"), said([THINKING, USE]), RESULT, said([THINKING, text("Sencha.")])]},
    {"response": [CALL_ITEM]},
    {"response": "Three.", "messages": [said("Counting.", id="m"), {"role": "tool", "content": [{"stock": 3}]}]},
    {"response": {"rice": None}},
    {"response": ["Plum.", "Purple."]},
]


def observe(folder, provider):
    provider.reply = lambda body: verdict(body, 7) if body["model"] in ("judge", "own") else "Fine."
    folder.write("items.jsonl", ITEMS)
    folder.configure(systems=["m"], models=served(provider, "m")).run()
    ids = folder.column("select item_id from items order by position")
    folder.write("old.jsonl", [{"item_id": item_id} | row for item_id, row in zip(ids, RESPONSES, strict=True)])
    worded = {"name": "worded", "model": "m", "prompt": folder.write("ask.j2", "Say: {{ input }}")}
    own = {"name": "own", "model": "own", "prompt": folder.write("own.j2", "{{ input }}{{ messages }}{{ response }}")}
    folder.configure(
        models=served(provider, "m", "judge", "own"),
        systems=["m", worded, {"name": "old", "file": "old.jsonl"}],
        judging={"judges": ["judge", own], "select": "panel"},
    ).run()
    columns = "item_id, system, response_id, response, tool_calls, reasoning, messages"
    for tool in (tool for body in provider.requests for tool in body.get("tools", ())):
        assert tool["function"]["parameters"].pop("properties") == {}  # OpenAI demands it, and the release left it out
    bodies = {json.dumps(body, sort_keys=True) for body in provider.requests}
    return {
        "items": folder.sql("select item_id, input, context, reference from latest.items order by position"),
        "responses": folder.sql(f"select {columns} from latest.responses order by all"),
        "requests": sorted(hashlib.sha256(body.encode()).hexdigest()[:12] for body in bodies),
    }


def test_ids_stored_texts_and_requests_are_those_of_the_release(folder, provider):
    observed = observe(folder, provider)
    for name, released in json.loads(RELEASED.read_text()).items():
        assert observed[name] == released
