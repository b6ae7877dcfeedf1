"""The episode loop, with models and programs as the agent."""

import json
import sys

import pytest
from aiohttp import web

import saiten
from support.episodes import calling, play_user, requests_to, set_up_till
from support.provider import error_response


def read_episode(folder):
    (row,) = folder.sql("select * from latest.responses")
    return row | {"said": [(chat["role"], chat["content"]) for chat in json.loads(row["messages"] or "[]")]}


def test_an_episode_is_stored_whole_and_costs_only_the_agents_calls(folder, provider):
    system = {"model": "agent", "system_prompt": folder.write("policy.md", "Be {{ kind.")}
    set_up_till(folder, provider, systems=[system]).run()

    episode = read_episode(folder)
    assert episode["said"] == [
        ("system", "Be {{ kind."),
        ("user", "Pay 5"),
        ("assistant", "One moment."),
        ("tool", "paid 5"),
        ("assistant", "Done."),
    ]
    assert (episode["ending"], episode["n_steps"], episode["response"]) == ("user", 2, "Done.")
    assert json.loads(episode["state"]) == [{"path": ["paid", 0], "after": 5}]
    assert folder.value("select score from latest.leaderboard") == 1
    costs = folder.sql("select model, system, count(*) n, sum(cost_usd) usd from calls group by all order by model")
    assert [(row["system"], row["n"]) for row in costs] == [("agent", 2), (None, 2)]
    assert episode["cost_usd"] == pytest.approx(costs[0]["usd"])
    heard = requests_to(provider, "user")[-1]
    assert heard["messages"][2:] == [{"role": "assistant", "content": "Pay 5"}, {"role": "user", "content": "Done."}]
    assert "tools" not in heard


@pytest.mark.parametrize(("last_word", "paid"), [(False, 2), (True, 1)])
def test_words_that_come_with_the_stop_get_a_turn_unless_the_user_has_the_last_word(folder, provider, last_word, paid):
    def user(body):
        return "Pay 7 ###STOP###" if len(body["messages"]) > 2 else "Pay 5"

    set_up_till(folder, provider, user=user).configure(user={"model": "user", "last_word": last_word}).run()

    episode = read_episode(folder)
    assert (episode["ending"], len(json.loads(episode["state"]))) == ("user", paid)
    assert ("user", "Pay 7") in episode["said"]
    assert "STOP" not in json.dumps(requests_to(provider, "agent"))


def test_calls_run_in_order_and_bad_ones_go_back_as_errors_with_the_reasoning(folder, provider):
    def agent(body):
        if len(body["messages"]) > 1:
            return calling(("hand_over", {}), ("pay", {"amount": 9}))
        message = calling(("pay", '{"amount": '), ("steal", {}), ("pay", {"amount": 1}), ("pay", {"amount": 2}))
        message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "signed"}}
        return message

    set_up_till(folder, provider, agent=agent)
    folder.settings["models"]["agent"]["model"] = "openai/gemini"
    folder.configure().run()

    first, second = (body["messages"] for body in requests_to(provider, "gemini"))
    assert second[: len(first)] == first
    assert second[1]["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "signed"}}
    assert [chat["tool_call_id"] for chat in second[2:]] == ["id0", "id1", "id2", "id3"]
    assert [chat["content"][:8] for chat in second[2:]] == ["Bad argu", "There is", "paid 1", "paid 2"]
    episode = read_episode(folder)
    assert (episode["ending"], episode["failure"]) == ("environment", None)
    assert [change["after"] for change in json.loads(episode["state"])] == [1, 2]


def test_reaching_max_steps_is_the_systems_failure_and_keeps_the_episode(folder, provider):
    set_up_till(folder, provider, agent=lambda body: calling(("pay", {"amount": 5})), max_steps=1).saiten("run")

    episode = read_episode(folder)
    assert (episode["failure"], episode["ending"], episode["n_steps"]) == ("max_steps", "max_steps", 1)
    assert episode["said"][-1] == ("tool", "paid 5") and episode["state"] and episode["cost_usd"]
    assert folder.value("select score from latest.leaderboard") == 0


@pytest.mark.parametrize("reply", ["###STOP###", "", {"content": "Pay", "finish_reason": "length"}])
def test_a_simulated_user_that_fails_is_not_the_systems_failure(folder, provider, reply):
    set_up_till(folder, provider, user=lambda body: reply if isinstance(reply, str) else dict(reply)).saiten("run")
    assert read_episode(folder)["failure"] == "user_error"


def test_turns_are_a_scripted_user_and_a_prompt_rewrites_no_earlier_message(folder, provider):
    system = {"model": "agent", "prompt": folder.write("p.j2", "Q: {{ input }}")}
    set_up_till(folder, provider, systems=[system]).configure(user=None)
    folder.write("items.jsonl", [{"turns": ["Pay 1", "Pay 2"], "expected_state": {"paid": [1, 2]}}])
    folder.run()

    sent = [body["messages"] for body in provider.requests]
    assert sent[0] == [{"role": "user", "content": "Q: Pay 1"}]
    assert all(sent[-1][: len(messages)] == messages for messages in sent)
    assert (read_episode(folder)["ending"], folder.value("select score from latest.leaderboard")) == ("agent", 1)


def test_check_gives_a_range_and_a_run_is_cached_until_a_tools_result_differs(folder, provider, monkeypatch):
    set_up_till(folder, provider, amounts=(5, 6), trials=2, max_steps=10)
    assert "12 to 84 calls to make" in folder.saiten("check").out
    assert not provider.requests
    folder.run()
    assert len(provider.requests) == 16
    assert "0 calls to make" in folder.saiten("check").out

    monkeypatch.setenv("NOTE", ", thanks")
    folder.run()
    assert [body["messages"][-1]["content"][-6:] for body in provider.requests[16:]] == ["thanks"] * 4


@pytest.mark.parametrize(
    ("row", "settings", "problem"),
    [
        ({"goal": "Pay"}, {"user": None}, 'items.jsonl:1: has only a "goal"'),
        ({"input": "Pay"}, {}, 'items.jsonl:1: has no "goal"'),
        ({"goal": "Pay", "turns": ["Hi"]}, {}, 'has "turns", but `user`'),
        ({"goal": "Pay"}, {"systems": [{"model": "agent", "prompt": "p.j2"}]}, 'never given "goal"'),
        ({"goal": "Pay"}, {"user": {"model": "user", "prompt": "u.j2"}}, "mood"),
    ],
)
def test_a_project_that_could_not_be_played_is_refused(folder, provider, row, settings, problem):
    set_up_till(folder, provider).configure(**settings)
    folder.write("items.jsonl", [row | {"expected_calls": []}])
    folder.write("p.j2", "{{ goal }} {{ input }}")
    folder.write("u.j2", "Be {{ mood }}.")
    assert problem in folder.run(code=2).err
    assert not provider.requests


REMEMBERING = """
import json, sys
steps = {}
for line in sys.stdin:
    item = json.loads(line)
    step = steps[item["episode_id"]] = steps.get(item["episode_id"], 0) + 1
    amount = int(item["input"][0]["content"].split()[1])
    call = {"id": "mine", "name": "pay", "arguments": {"amount": amount}}
    reply = {"tool_calls": [call]} if step == 1 else {"response": item["input"][-1]["tool_call_id"]}
    print(json.dumps(reply | {"item_id": item["item_id"]}))
"""


@pytest.mark.slow
def test_a_command_gets_all_the_steps_of_an_episode_in_one_process(folder, provider):
    command = [sys.executable, folder.write("agent.py", REMEMBERING)]
    systems = [{"name": "mine", "command": command, "max_concurrency": 3}]
    set_up_till(folder, provider, amounts=range(4), systems=systems, trials=2).run()

    assert folder.sql("select distinct response, n_steps from responses") == [{"response": "mine", "n_steps": 2}]
    assert folder.value("select score from latest.leaderboard") == 1


OWN_LOOP = """
import mcp

async def agent(item):
    with open("asked.log", "a") as log:
        log.write(item["mcp_url"] + "\\n")
    async with mcp.Client(item["mcp_url"]) as client:
        result = await client.call_tool("pay", {"amount": int(item["input"][-1]["content"].split()[1])})
    return result.content[0].text
"""
OWN_TOOLS = """
paid = {}

def agent(item):
    with open("asked.log", "a") as log:
        log.write("asked\\n")
    paid.setdefault(item["episode_id"], []).append(int(item["input"][-1]["content"].split()[1]))
    messages = [*item["input"], {"role": "assistant", "content": "Done."}]
    return {"messages": messages, "state": {"paid": paid[item["episode_id"]]}}
"""


def stop_after_one_turn(folder, provider, program, **settings):
    """A run that ends as the user is about to ask for a second payment."""

    def user(body):
        turn = len(body["messages"]) // 2
        if turn == 2 and provider.is_down:
            return error_response(401, "Bad key.")
        return f"Pay {turn}" if turn < 3 else "###STOP###"

    set_up_till(folder, provider, user=user, systems=[{"name": "mine", "python": "mine:agent"}]).configure(**settings)
    folder.write("mine.py", program)
    folder.write("items.jsonl", [{"goal": "Pay twice", "expected_state": {"paid": [1, 2]}}])
    provider.is_down = True
    assert folder.saiten("run").code
    provider.is_down = False


@pytest.mark.slow
@pytest.mark.parametrize(("note", "n_asked"), [("", 2), ("!", 3)])
def test_a_resume_makes_an_agents_own_calls_again_and_asks_it_only_if_a_result_differs(
    folder, provider, monkeypatch, note, n_asked
):
    pytest.importorskip("mcp")
    monkeypatch.setenv("NOTE", "")
    stop_after_one_turn(folder, provider, OWN_LOOP)
    monkeypatch.setenv("NOTE", note)
    folder.run()

    assert len((folder.path / "asked.log").read_text().splitlines()) == n_asked
    results = [text for role, text in read_episode(folder)["said"] if role == "tool"]
    assert results == [f"paid 1{note}", f"paid 2{note}"]
    assert folder.value("select score from latest.leaderboard") == 1


@pytest.mark.slow
def test_an_agent_with_its_own_state_begins_an_unfinished_episode_again(folder, provider):
    stop_after_one_turn(folder, provider, OWN_TOOLS, environment=None)
    folder.run()

    assert [text for _, text in read_episode(folder)["said"]] == ["Pay 1", "Done.", "Pay 2", "Done."]
    assert folder.value("select score from latest.leaderboard") == 1


def test_evaluate_takes_a_class_and_a_function(folder):
    class Counter:
        def __init__(self, item):
            self.total = 0

        def add(self) -> int:
            """Add one."""
            self.total += 1
            return self.total

        def state(self):
            return {"total": self.total}

    def agent(item):
        return "Done." if item["input"][-1]["content"] == "2" else {"tool_calls": [{"name": "add", "arguments": {}}]}

    items = [{"input": "Count.", "expected_state": {"total": total}} for total in (2, 3)]
    run = saiten.evaluate(items, agent, rubrics={"right": "state"}, environment=Counter, warehouse=folder.results)
    assert run.leaderboard["score"].to_pylist() == [0.5]


def test_an_agent_that_withholds_its_state_fails(folder):
    def agent(item):
        return {"response": "Done.", "state": {"paid": 1}} if item["input"][0]["content"] == "Pay." else "Done."

    items = [{"input": text, "expected_state": {"paid": 1}} for text in ("Pay.", "Pay now.")]
    run = saiten.evaluate(items, agent, rubrics={"right": "state"}, max_failure_rate=1, warehouse=folder.results)
    assert run.leaderboard["score"].to_pylist() == [0.5]


@pytest.mark.slow
def test_a_url_is_an_agent_and_its_run_can_be_judged_again_and_erased(folder, provider):
    def serve(item):
        if item["input"][-1]["role"] == "tool":
            return web.json_response({"response": "Done."})
        return web.json_response({"tool_calls": [{"name": "pay", "arguments": {"amount": 5}}]})

    system = {"name": "mine", "url": f"{provider.url}/chat/completions"}
    set_up_till(folder, provider, systems=[system])
    provider.reply = lambda body: serve(body) if "episode_id" in body else play_user(body)
    assert "the simulated user" in folder.saiten("check", "--show").out
    folder.run("--name", "first")
    assert folder.saiten("rejudge", "first").code == 0
    assert folder.column("select score from leaderboard") == [1, 1]

    assert folder.saiten("rm", *folder.column("select run_id from runs"), "--yes").code == 0
    assert not [path for path in folder.results.rglob("*") if path.is_file() and b"Pay 5" in path.read_bytes()]
