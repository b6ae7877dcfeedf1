"""For a suite with `needs_passages`: no response is judged without the passages that it rests on."""

from collections.abc import Mapping

from ..errors import InputError
from ..readers.inputs import Inputs
from ..schemas.records import Answer, Item
from .base import System

_FIX = 'Give a list of them as "contexts", or [] if none was retrieved.'


def lacks_passages(item: Item, answer: Answer) -> bool:
    return not answer.failure and answer.contexts is None and item.context.get("contexts") is None


def fail_without_passages(item: Item, answer: Answer) -> Answer:
    if lacks_passages(item, answer):
        return Answer(failure="unreadable", detail=f"The suite needs the passages of each response. {_FIX}")
    return answer


def check_passages(systems: Mapping[str, System], inputs: Inputs) -> None:
    """Refuse, before any call, a system that is already known to have no passages for an item."""
    for item in inputs.scratch.items("test"):
        for name, system in systems.items():
            answer = system.known_answer(item, ()) if system.can_retrieve else Answer()
            if answer and lacks_passages(item, answer):
                place = inputs.scratch.place_of_answer(item.item_id, name) or inputs.scratch.place_of(item.item_id)
                raise InputError(
                    f'{place}: the suite judges by passages, and "{name}" has none for this item. {_FIX} '
                    "If they are in another column, map it with `columns: {contexts: YOUR_COLUMN}`."
                )
