"""A question that was put together from several columns, as templates and programs are given it."""

from collections.abc import Collection

from ..schemas.messages import Message, as_messages, load_conversation
from ..schemas.records import Item

# In an item's context: {"input": the input before anything was added, "columns": [the added ones], "system": a column}
QUESTION_PARTS = "question_parts"


def own_input(item: Item) -> str:
    """The input without what other columns added to it. A program gets those columns beside it."""
    return item.context[QUESTION_PARTS]["input"] if QUESTION_PARTS in item.context else item.input


def has_only_goal(item: Item) -> bool:
    """Whether its `goal` stands in for its input. It is then the simulated user who says the first words."""
    return QUESTION_PARTS in item.context and "goal" in item.context[QUESTION_PARTS]["columns"]


def question_for(item: Item, variables: Collection[str]) -> str | list[Message]:
    """`input` for a template. One that places an added column itself does not get that text a second time."""
    parts = item.context.get(QUESTION_PARTS)
    if not parts or not any(name in variables for name in parts["columns"]):
        return item.question
    if parts["system"] and parts["system"] not in variables:
        return with_system_prompt(parts["input"], item.context[parts["system"]])
    return load_conversation(parts["input"]) or parts["input"]


def with_system_prompt(question: str | list[Message], prompt: str) -> list[Message]:
    return [Message.of("system", prompt), *as_messages(question)]
