"""Recorded responses as a system."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..schemas.records import Answer, Item
from .base import System

_NOT_RECORDED = "The file of recorded responses has none from this system for this item."


@dataclass
class RecordedSystem(System):
    """`find` gives the response to an item's id in a trial. It may only work in the run's own process."""

    find: Callable[[str, int], Answer | None]

    def answer(self, item: Item, trial: int) -> Answer:
        return self.find(item.item_id, trial) or Answer(failure="missing", detail=_NOT_RECORDED)

    def can_answer(self, item: Item) -> bool:
        return self.find(item.item_id, 0) is not None

    def for_worker(self, item: Item, trial: int) -> System:
        return RecordedSystem(partial(_give, self.find(item.item_id, trial)))


def _give(answer: Answer | None, item_id: str, trial: int) -> Answer | None:
    return answer
