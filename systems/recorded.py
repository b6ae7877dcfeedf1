"""Recorded responses as a system."""

from collections.abc import Callable
from dataclasses import dataclass

from ..parsing.failed_replies import fail_if_no_answer
from ..schemas.records import Answer, Item
from .base import System

_NOT_RECORDED = "The file of recorded responses has none from this system for this item."


@dataclass
class RecordedSystem(System):
    """`find` gives the response to an item's id in a trial. It works only in the run's own process."""

    find: Callable[[str, int], Answer | None]

    def answer(self, item: Item, trial: int) -> Answer:
        answer = self.find(item.item_id, trial) or Answer(failure="missing", detail=_NOT_RECORDED)
        return answer if answer.ending else fail_if_no_answer(answer, item.reference)

    def can_answer(self, item: Item) -> bool:
        return self.find(item.item_id, 0) is not None
