"""A finished conversation as an episode."""

import json
from collections.abc import Mapping
from typing import Any

from ..schemas.base import to_json
from ..schemas.changes import describe_change, dump_changes
from ..schemas.messages import Message, find_user_turns
from ..schemas.records import Answer
from .values import as_id, as_json, is_empty

ENDINGS = ("user", "agent", "environment", "max_steps")
STOP = "###STOP###"
EPISODE_COLUMNS = ("ending", "state")


def last_words(messages: list[Message]) -> str:
    """What the agent last said to the user, which stands as an episode's response."""
    return next((message.text for message in reversed(messages) if message.role == "assistant" and message.text), "")


def split_opening(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """What an episode starts from, up to the user's first words, and all the rest."""
    end = min(find_user_turns(messages), default=-1) + 1
    return messages[:end], messages[end:]


def read_episode(messages: list[Message], row: Mapping[str, Any], max_steps: int) -> Answer:
    """Where the row gives no `ending`, the last message shows it. Raises ValueError."""
    n_steps = sum(message.role == "assistant" for message in messages)
    *earlier, last = messages
    ending = {"user": "user", "assistant": "agent"}.get(last.role, "environment")
    if last.role == "user" and STOP in last.text:
        words = last.text.replace(STOP, "").strip()
        messages = [*earlier, last.with_text(words)] if words else earlier
    elif n_steps == max_steps and last.role != "assistant":
        ending = "max_steps"
    ending = as_id(row.get("ending")) or ending
    if ending not in ENDINGS:
        raise ValueError(f'"ending" is "{ending}", not one of {", ".join(ENDINGS)}. Map it with `values`')
    answer = Answer(last_words(messages), messages=messages, ending=ending, n_steps=n_steps)
    state = as_json(row.get("state"))
    if not is_empty(state):
        answer.state = _write_state(state)
    if ending == "max_steps":
        answer.text = None
        answer.failure = "max_steps"
        answer.detail = f"The episode was stopped after {n_steps} steps."
    return answer


def _write_state(state: Any) -> str:
    """A row has either a list of changes, as the `responses` view does, or the whole final state."""
    is_changes = isinstance(state, list) and all(isinstance(change, dict) and "path" in change for change in state)
    return to_json(state) if is_changes else dump_changes(None, state)


def describe_changes(state: str) -> list[str]:
    """A line for each change in an episode's `state`."""
    return list(map(describe_change, json.loads(state)))
