"""For a suite with `needs_passages`: no response is judged without the passages that it rests on."""

from ...errors import InputError
from ...schemas.records import Answer, Item
from ...systems.base import System
from ..evaluation import Evaluation

_FIX = 'Give a list of them as "contexts", or [] if none was retrieved.'


def _lacks_passages(item: Item, answer: Answer, system: System) -> bool:
    """The passage that an item was generated from is not what a system with a search of its own has read."""
    is_unseen = item.context.get("contexts") is None or (system.can_retrieve and bool(item.source_passage))
    return not answer.failure and answer.contexts is None and is_unseen


def fail_without_passages(item: Item, answer: Answer, system: System) -> Answer:
    if _lacks_passages(item, answer, system):
        return Answer(failure="unreadable", detail=f"The suite needs the passages of each response. {_FIX}")
    return answer


def check_passages(evaluation: Evaluation) -> None:
    """Refuse, before any call, a system that is already known to have no passages for an item."""
    scratch = evaluation.inputs.scratch
    for item in scratch.items("test") if evaluation.project.suite.needs_passages else ():
        for name, system in evaluation.systems.items():
            for answer in scratch.answers(item.item_id, name) if system.can_retrieve else [Answer()]:
                if _lacks_passages(item, answer, system):
                    place = scratch.place_of_answer(item.item_id, name, answer.trial) or scratch.place_of(item.item_id)
                    raise InputError(
                        f'{place}: the suite judges by passages, and "{name}" has none for this item. {_FIX} '
                        "If they are in another column, map it with `columns: {contexts: YOUR_COLUMN}`."
                    )
