"""A till as an environment, with an agent and a user for it, as models and as programs."""

import json
import re

from support.projects import served

TILL = '''
import os

import saiten

class Till:
    def __init__(self, item):
        self.paid = []

    def pay(self, amount: int) -> str:
        """Pay an amount."""
        self.paid.append(amount)
        return f"paid {amount}{os.environ.get('NOTE', '')}"

    def hand_over(self) -> str:
        """Call a person."""
        raise saiten.EpisodeEnded("handed over")

    def state(self):
        return {"paid": self.paid}
'''


def calling(*calls, **fields):
    """A model's message with these calls, each a name and its arguments."""
    written = [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)} for name, given in calls
    ]
    listed = [{"id": f"id{n}", "type": "function", "function": function} for n, function in enumerate(written)]
    return {"tool_calls": listed, **fields}


def play_agent(body):
    last = body["messages"][-1]
    amount = re.search(r"Pay (\d+)", last["content"])
    if amount:
        return calling(("pay", {"amount": int(amount[1])}), content="One moment.")
    return "Done." if last["role"] == "tool" else "Goodbye."


def play_user(body):
    amount = re.search(r"owes (\d+)", body["messages"][0]["content"])[1]
    return "###STOP###" if len(body["messages"]) > 2 else f"<think>Mind the goal.</think>Pay {amount}"


def set_up_till(folder, provider, amounts=(5,), agent=play_agent, user=play_user, **settings):
    """The item `tN` has the goal of paying N."""
    rows = [
        {
            "item_id": f"t{n}",
            "goal": f"HIDDEN: she owes {n}",
            "expected_calls": [{"name": "pay", "arguments": {"amount": n}}],
        }
        for n in amounts
    ]
    folder.write("items.jsonl", rows)
    folder.write("till.py", TILL)
    folder.write("suite.yaml", {"rubrics": {"right": {"check": "state"}}})
    provider.reply = lambda body: user(body) if body["model"] == "user" else agent(body)
    models = served(provider, "agent", "user", price={"input": 1, "output": 1})
    own = {"models": models, "environment": "till:Till", "user": "user", "systems": ["agent"], "max_failure_rate": 1}
    return folder.configure(**own | settings)


def requests_to(provider, model):
    return [body for body in provider.requests if body["model"] == model]
