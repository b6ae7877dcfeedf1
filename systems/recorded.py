"""A file of recorded responses as a system."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..llm.caller import Caller
from ..llm.types import Reply
from ..schemas.records import Answer, Item
from .base import System, SystemSetup

_NOT_RECORDED = "The file of recorded responses has none from this system for this item."


class RecordedSystem(System):
    """Looks each response up in the run's copy of the file, which only the run's own process can read."""

    takes_turns = False

    def __init__(self, setup: SystemSetup) -> None:
        self._name, self._scratch = setup.name, setup.inputs.scratch

    async def answer(self, item: Item, caller: Caller) -> Answer:
        return self.known_answer(item)

    def known_answer(self, item: Item, replies: Sequence[Reply] = ()) -> Answer:
        return self._scratch.answer(item.item_id, self._name) or Answer(failure="missing", detail=_NOT_RECORDED)

    def can_answer(self, item: Item) -> bool:
        return self._scratch.place_of_answer(item.item_id, self._name) is not None

    def for_worker(self, item: Item) -> System:
        return _OneAnswer(self.known_answer(item))


@dataclass
class _OneAnswer(System):
    recorded: Answer
    takes_turns = False

    async def answer(self, item: Item, caller: Caller) -> Answer:
        return self.recorded
