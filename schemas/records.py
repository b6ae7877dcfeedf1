"""The things that the stages hand to each other."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

from .base import hash_text, to_json

Message = dict[str, Any]


@dataclass(slots=True)
class Item:
    """One question. The `items` view describes the fields."""

    item_id: str
    scenario: str
    language: str
    input: str
    context: dict[str, Any] = field(default_factory=dict)
    reference: list[str] = field(default_factory=list)
    split: str = "test"
    position: int = 0
    dropped_reason: str | None = None

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        return cls(
            *(row["item_id"], row["scenario"], row["language"], row["input"]),
            *(json.loads(row["context"]), row["reference"] or []),
            *(row["split"], row["position"], row["dropped_reason"]),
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


@dataclass(slots=True)
class Answer:
    """What a system said, or why it said nothing."""

    text: str | None = None
    tool_calls: str | None = None  # as JSON
    reasoning: str | None = None
    finish_reason: str | None = None
    failure: str | None = None
    detail: str | None = None


@dataclass(slots=True)
class Case:
    """A text for a judge to score: an item alone, or a response to it."""

    item: Item
    system: str | None = None
    response: str | None = None
    tool_calls: str | None = None
    response_id: str | None = None

    @property
    def shown(self) -> str:
        return shown_response(self.response, self.tool_calls)


def shown_response(text: str | None, tool_calls: str | None) -> str:
    """A response as judges and people read it: its text, then its tool calls."""
    return "\n\n".join(filter(None, [text, tool_calls and f"Tool calls: {tool_calls}"]))


def response_id_of(input_text: str, response: str | None, tool_calls: str | None) -> str:
    """Names a text wherever it comes again. Outer white space and line ends, which spreadsheets alter, don't count."""
    return hash_text(_trim(input_text), _trim(response or ""), tool_calls or "")


def input_id_of(input_text: str) -> str:
    return hash_text(_trim(input_text))


def _trim(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def as_chat(input_text: str) -> list[Message] | None:
    """The messages of an input that is a conversation, or None for plain text."""
    if not input_text.startswith("[{"):
        return None
    try:
        messages = json.loads(input_text)
    except (ValueError, RecursionError):
        return None
    return messages if all(isinstance(message, dict) and "role" in message for message in messages) else None
