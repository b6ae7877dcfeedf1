"""A system's reply, and the steps that it took by itself, as messages of its conversation."""

import json

from ...llm.types import Reply
from ...parsing.conversations import name_call
from ...schemas.messages import Message, Reasoning, find_user_turns, load_calls
from ...schemas.records import Answer


def write_reply(reply: Reply, answer: Answer, position: int) -> Message:
    """With its signed reasoning as it came, and an id for each call. `position` is its place in the conversation."""
    if not (answer.tool_calls or reply.signed_reasoning):
        return Message.of("assistant", answer.text or "")
    given = reply.to_message()
    calls = given.tool_calls or load_calls(json.loads(answer.tool_calls or "[]"))  # they may be written in its text
    reasoning = [part for part in given.parts if isinstance(part, Reasoning)]
    named = [name_call(call, position, index) for index, call in enumerate(calls)]
    return Message.of("assistant", *reasoning, *filter(None, [answer.text]), *named)


def find_own_steps(trace: list[Message], history: list[Message], reply: Message) -> list[Message]:
    """An agent's steps in one call. Its trace may repeat the conversation before them, and the reply after them."""
    steps = _after_user(trace)
    if len(steps) < len(trace):
        steps = steps[len(_after_user(history)) :]
    if steps and steps[-1].role == "assistant":
        is_reply = (steps[-1].chat.get("content") or "") == reply.text or (steps[-1].tool_calls and reply.tool_calls)
        return steps[:-1] if is_reply else steps
    return steps


def _after_user(messages: list[Message]) -> list[Message]:
    start = max(find_user_turns(messages), default=-1) + 1
    return messages[start:]
