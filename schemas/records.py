"""The things that the stages hand to each other."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self

from .base import as_list, hash_text, text_or_json, to_json
from .images import without_images
from .messages import Chat, Message, as_messages, load_conversation, stored_text, to_chat

DOCUMENT_FIELDS = ("question", "answer", "quotation")  # what a generator writes about a chunk of a document
DOCUMENT_COLUMNS = ("contexts", "quotation", "source")  # where such an item is from. They are withheld from systems


@dataclass
class Item:
    """One question. The `items` view describes the fields.

    `context` has every column, for judges and checks. A system is given the item that `asking.for_system` makes of it.
    """

    item_id: str
    scenario: str
    language: str
    question: str | list[Message]  # change it with `replace`, since `input` is kept once it is made
    context: dict[str, Any] = field(default_factory=dict)
    reference: list[str] = field(default_factory=list)
    split: str = "test"
    position: int = 0
    dropped_reason: str | None = None
    withheld: tuple[str, ...] = ()  # columns of `context` that hold a response, label or score. It is not stored
    turn: int = 0  # counts from 1 while a system is taken through the item's `turns`. It is not stored

    def __post_init__(self) -> None:
        if isinstance(self.question, str):
            self.input = self.question
            self.question = load_conversation(self.question) or self.question

    @cached_property
    def input(self) -> str:
        """The question as it is stored, and as ids are made from it."""
        return stored_text(self.question)

    @property
    def messages(self) -> list[Message]:
        return as_messages(self.question)

    @property
    def is_conversation(self) -> bool:
        return not isinstance(self.question, str)

    @property
    def input_value(self) -> str | list[Chat]:
        """The question as users' own code gets it."""
        return self.question if isinstance(self.question, str) else to_chat(self.question)

    @property
    def source_passage(self) -> dict[str, Any]:
        """Its `contexts`, if it was generated from a document. Only a model's prompt that names them is given them."""
        return {"contexts": self.context["contexts"]} if set(DOCUMENT_COLUMNS) <= set(self.withheld) else {}

    @property
    def n_turns(self) -> int:
        """How many user messages at the end of the question are to be sent one at a time. 0 for any other item."""
        turns = self.context.get("turns")
        return len(turns) if isinstance(turns, list) and self.is_conversation else 0

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        return cls(
            row["item_id"],
            row["scenario"],
            row["language"],
            row["input"],
            json.loads(row["context"]),
            row["reference"] or [],
            row["split"],
            row["position"],
            row["dropped_reason"],
        )

    def to_row(self) -> dict[str, Any]:
        return {
            "item_id": self.item_id,
            "scenario": self.scenario,
            "language": self.language,
            "split": self.split,
            "input": self.input,
            "context": to_json(self.context) if self.context else "{}",
            "reference": self.reference or None,
            "position": self.position,
            "is_kept": self.dropped_reason is None,
            "dropped_reason": self.dropped_reason,
        }


class Criterion(NamedTuple):
    """One line of an item's checklist. A negative weight is a penalty."""

    text: str
    weight: float = 1.0


# The fields of an answer that the `responses` table holds as they are.
_PLAIN_FIELDS = ("tool_calls", "reasoning", "finish_reason", "failure", "contexts", "cost_usd", "latency_ms")
_PLAIN_FIELDS += ("ending", "n_steps", "state", "tools")


@dataclass
class Answer:
    """What a system said, or why it said nothing."""

    text: str | None = None
    tool_calls: str | None = None  # as JSON
    reasoning: str | None = None
    finish_reason: str | None = None
    failure: str | None = None
    detail: str | None = None
    contexts: list[str] | None = None  # the passages that it retrieved
    messages: list[Message] | None = None  # an agent's steps, or the whole conversation of an item with `turns`
    metadata: Any = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    trial: int = 0  # which of the system's answers to the item it is
    ending: str | None = None  # who or what ended it, if it is an episode
    n_steps: int | None = None
    state: str | None = None  # what the episode changed, as JSON
    tools: str | None = None  # those that the episode's environment offered, as JSON

    @staticmethod
    def from_row(row: dict[str, Any]) -> "Answer":
        """From a row of the `responses` table."""
        return Answer(*_read_answer_values(row))

    @property
    def shown(self) -> str:
        return shown_response(self.text, self.tool_calls)


_ANSWER_FIELDS = [field.name for field in fields(Answer)]
answer_values = attrgetter(*_ANSWER_FIELDS)  # in the order of its arguments
_pick_answer_values = itemgetter(*_ANSWER_FIELDS)


def _read_answer_values(row: dict[str, Any]) -> tuple[Any, ...]:
    messages = load_conversation(row["messages"]) if row["messages"] else None
    metadata = json.loads(row["metadata"]) if row["metadata"] else None
    return _pick_answer_values(
        row | {"text": row["response"], "detail": None, "messages": messages, "metadata": metadata}
    )


@dataclass
class _AskedOf:
    """A base of its own, so that these come first among the arguments of a `Case`."""

    item: Item
    system: str | None = None


@dataclass
class Case(Answer, _AskedOf):
    """Everything that a scorer may read: an item alone, or a system's answer with its item."""

    response_id: str | None = None

    @classmethod
    def of(cls, item: Item, system: str | None, answer: Answer) -> Self:
        """The reasoning is left out, since it is never judged."""
        case = cls(item, system, *answer_values(answer))
        case.reasoning = None
        case.response_id = case.make_id()
        return case

    @classmethod
    def from_row(cls, item: Item, row: dict[str, Any]) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        case = cls(item, row["system"], *_read_answer_values(row), response_id=row["response_id"])
        case.reasoning = None
        return case

    @property
    def key_columns(self) -> dict[str, Any]:
        """What names it in every table that has rows about responses."""
        return {"item_id": self.item.item_id, "system": self.system, "trial": self.trial}

    @property
    def response(self) -> str | None:
        return self.text

    @property
    def passages(self) -> list[str]:
        """The response's own passages, or else the item's."""
        if self.contexts is not None:
            return self.contexts
        given = self.item.context.get("contexts") or []  # a stored run may hold the cell as it was in the file
        return list(map(text_or_json, as_list(given)))

    @property
    def offered_tools(self) -> list[Any] | None:
        """The environment's tools, or else the item's."""
        return json.loads(self.tools) if self.tools else self.item.context.get("tools")

    @property
    def trace(self) -> list[Message]:
        """An agent's steps, or the conversation of an item with `turns`, unless it only repeats input and response."""
        if not self.messages or self.item.messages in (self.messages, self.before_response):
            return []
        return self.messages

    @property
    def before_response(self) -> list[Message]:
        """`messages`, without a last one that is the response itself."""
        messages = self.messages or []
        if messages and messages[-1].role == "assistant" and (messages[-1].chat.get("content") or "") == self.text:
            return messages[:-1]
        return messages

    @property
    def may_have_evidence(self) -> bool:
        """A quick test, which is false for a case that is only plain text."""
        is_plain = self.contexts is None and not (self.messages or self.metadata or self.state or self.item.context)
        return not is_plain or any("image" in text for text in (self.item.input, self.shown, *self.item.reference))

    @property
    def words_id(self) -> str:
        """Names the input and the response alone, whatever the evidence."""
        return response_id_of(self.item.input, self.text, self.tool_calls)

    def make_id(self) -> str:
        """The `response_id`: the same words are another case with other passages, steps, replies or outcome."""
        if not (self.contexts or self.messages or self.ending or self.state or self.item.context.get("contexts")):
            return self.words_id
        evidence: list[Any] = [list(map(_trim, self.passages)), to_chat(self.trace)]
        if self.ending or self.state:
            evidence += [self.ending, self.state, self.item.context.get("goal")]
        return hash_text(self.words_id, to_json(evidence)) if any(evidence) else self.words_id


def response_columns(answered: Sequence[tuple[Item, str, Answer]]) -> Mapping[str, Sequence[Any]]:
    """The columns of the `responses` table, from each item, system and answer."""
    items, systems, answers = zip(*answered, strict=True)
    given = dict(zip(_ANSWER_FIELDS, zip(*map(answer_values, answers), strict=True), strict=True))
    return {name: given[name] for name in (*_PLAIN_FIELDS, "trial")} | {
        "item_id": [item.item_id for item in items],
        "system": systems,
        "response_id": [
            None if answer.failure else Case.of(item, name, answer).response_id for item, name, answer in answered
        ],
        "response": given["text"],
        "messages": [None if messages is None else stored_text(messages) for messages in given["messages"]],
        "metadata": [None if metadata is None else to_json(metadata) for metadata in given["metadata"]],
    }


def weigh_trials(cases: Sequence[Case]) -> list[float]:
    """A weight for each of one system's responses, so that every item weighs 1 however many trials it has."""
    n_trials = Counter(case.item.item_id for case in cases)
    return [1 / n_trials[case.item.item_id] for case in cases]


def shown_response(text: str | None, tool_calls: str | None) -> str:
    """A response as judges and people read it: its text, then its tool calls."""
    return "\n\n".join(filter(None, [text, tool_calls and f"Tool calls: {tool_calls}"]))


def readable_input(input_text: str) -> str:
    """An item's input with a mark in place of each image."""
    messages = load_conversation(input_text) if "image" in input_text else None
    return to_json(without_images(to_chat(messages))) if messages else without_images(input_text)


def response_id_of(input_text: str, response: str | None, tool_calls: str | None) -> str:
    """Names a text wherever it comes again. Outer white space and line ends, which spreadsheets alter, don't count."""
    return hash_text(_trim(input_text), _trim(response or ""), tool_calls or "")


def input_id_of(input_text: str) -> str:
    return hash_text(_trim(input_text))


def _trim(text: str) -> str:
    return text.replace("\r\n", "\n").strip()
