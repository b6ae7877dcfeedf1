"""A row's whole question: its input or conversation, with its instruction, options, images and system prompt."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from ...parsing.choices import choice_columns, read_choices
from ...parsing.conversations import read_conversation
from ...parsing.values import as_text, is_empty
from ...prompts.question_parts import with_system_prompt
from ...schemas.column_names import SYSTEM_PROMPTS, plain_name
from ...schemas.messages import Chat, ImagePart, Message, as_messages, find_user_turns, stored_text
from ..problems import BadRow

CONVERSATION_COLUMNS = ("messages", "conversations", "conversation")
_INPUT_COLUMNS = ("input", *CONVERSATION_COLUMNS)

Question = str | list[Message]  # it is empty where a row gives none


class GivenInput(NamedTuple):
    """What a row's `input` or conversation holds."""

    column: str = ""
    question: Question = ""
    answer: Chat | None = None  # the assistant's turn that closed the conversation


class WholeQuestion(NamedTuple):
    """An input with what other columns add to it."""

    question: Question
    columns: list[str]  # those that it now shows
    system: str | None = None  # the one that became its system prompt


def read_given(values: dict[str, Any]) -> GivenInput:
    for name in _INPUT_COLUMNS:
        value = values.get(name)
        if is_empty(value):
            continue
        try:
            chat = read_conversation(value)
        except ValueError as error:
            raise BadRow(f'in "{name}", {error}.') from None
        if chat:
            return _split_answer(name, chat)
        if name == "input":
            return GivenInput(name, as_text(value) or "")
        if name == "messages":
            raise BadRow('"messages" must be a list such as [{"role": "user", "content": "Hello"}].')
    if not is_empty(values.get("question")) and read_choices(values):
        return GivenInput("question", as_text(values["question"]) or "")
    return GivenInput()


def _split_answer(column: str, chat: list[Message]) -> GivenInput:
    """The question is empty if only the assistant speaks, as in the trace beside a response."""
    closing: list[Message] = []
    while chat and chat[-1].role == "assistant":
        closing.insert(0, chat.pop())
    text = "\n\n".join(message.text for message in closing if message.text)
    calls = [call for message in closing for call in message.chat.get("tool_calls") or ()]
    reasoning = "\n\n".join(message.reasoning for message in closing if message.reasoning)
    answer = {"role": "assistant", "content": text, "tool_calls": calls, "reasoning": reasoning}
    return GivenInput(column, chat or "", answer if closing else None)


@lru_cache(maxsize=256)
def part_columns(names: tuple[str, ...]) -> list[str]:
    """The columns that are named like a part of the question."""
    lists, singles = choice_columns(names)
    return [*(name for name in names if plain_name(name) in {"instruction", *SYSTEM_PROMPTS}), *lists, *singles]


def filled_columns(values: dict[str, Any], plain_names: Collection[str]) -> list[str]:
    return [name for name, value in values.items() if plain_name(name) in plain_names and not is_empty(value)]


def whole_question(question: Question, parts: dict[str, Any]) -> WholeQuestion:
    """The input between its instruction and its options, after its system prompt. Nothing is said twice."""
    if not parts:
        return WholeQuestion(question, [])
    columns = filled_columns(parts, ["instruction"])
    for name in columns:
        question = _add(question, _text_of(parts[name]), is_first=True)
    if not question:
        return WholeQuestion("", [])
    choices = read_choices(parts)
    if choices:
        columns += choices.columns
        if not choices.options:
            question = _add(question, _text_of(parts[choices.columns[0]]), is_first=False)
        elif not choices.are_listed_in(stored_text(question)):
            question = _add(question, "\n".join(map(choices.line, choices.options)), is_first=False)
    for name in filled_columns(parts, SYSTEM_PROMPTS)[:1]:
        columns.append(name)
        prompt = _text_of(parts[name])
        if isinstance(question, str) or all(message.text.strip() != prompt for message in question):
            return WholeQuestion(with_system_prompt(question, prompt), columns, name)
    return WholeQuestion(question, columns)


def _text_of(cell: Any) -> str:
    """A cell may hold a message's parts, as Anthropic's system prompt does."""
    has_parts = isinstance(cell, list) and all(isinstance(part, dict) for part in cell)
    return (Message.from_chat({"role": "user", "content": cell}).text if has_parts else as_text(cell) or "").strip()


def _add(question: Question, part: str, *, is_first: bool) -> Question:
    """Put a part before or after a text. In a conversation that is the user's first or last turn."""
    if isinstance(question, str):
        paragraphs = [part, question] if is_first else [question, part]
        return question if part in question else "\n\n".join(filter(None, paragraphs))
    chat, index = _find_user_turn(question, is_first)
    chat[index] = chat[index].with_text(stored_text(_add(chat[index].text, part, is_first=is_first)))
    return chat


def with_images(question: Question, images: list[ImagePart], is_first: bool) -> Question:
    """The question with images after the words of the user's first or last turn."""
    if not (question and images):
        return question
    chat, index = _find_user_turn(as_messages(question), is_first)
    chat[index] = chat[index].with_parts(*chat[index].parts, *images)
    return chat


def _find_user_turn(chat: list[Message], is_first: bool) -> tuple[list[Message], int]:
    """A copy of the conversation, with an empty turn if the user has none, and the turn's place in it."""
    turns = find_user_turns(chat)
    return (list(chat), turns[0 if is_first else -1]) if turns else ([*chat, Message.of("user")], -1)


def read_input(values: dict[str, Any]) -> str | None:
    """The question that a row of any file gives, by which its item is found."""
    parts = {name: values[name] for name in part_columns(tuple(values))}
    if not parts and values.keys().isdisjoint(_INPUT_COLUMNS):
        return None
    return stored_text(whole_question(read_given(values).question, parts).question) or None
