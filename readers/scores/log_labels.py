"""Labels in a project whose items are logs, and so change from day to day."""

from functools import cached_property
from typing import Any

from ...schemas.records import Case
from ..columns.question import read_input
from ..problems import BadRow
from ..responses import has_response
from ..scratch import Scratch
from .scored_text import TextFinder


class LabelFinder(TextFinder):
    """While `stands_alone` is set, a row is never matched with the current log's items.

    A reused id would attach its label to another text. A repeated text would bring that day's context into the
    judge's prompt and change `judging_hash`, so that the run could not be compared with those of other days.
    """

    stands_alone = False

    @cached_property
    def _without_items(self) -> TextFinder:
        return TextFinder(self._parser, Scratch(), (), ())

    def find(self, stage: str, values: dict[str, Any]) -> tuple[Case, str]:
        if not self.stands_alone:
            return super().find(stage, values)
        if read_input(values) is None or (stage == "judge" and not has_response(values)):
            columns = '"input" and "response" columns' if stage == "judge" else 'an "input" column'
            raise BadRow(f"the items are logs that change by the day, so a label needs its text. Give it in {columns}.")
        return self._without_items.find(stage, values | {"item_id": None})
