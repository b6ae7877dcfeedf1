"""Labels beside logs, whose ids and texts come and go."""

from functools import cached_property
from typing import Any

from ...schemas.records import Case
from ..items import read_input
from ..problems import BadRow
from ..responses import has_response
from ..scratch import Scratch
from .scored_text import TextFinder


class LabelFinder(TextFinder):
    """While `stands_alone` is set, a row is never matched with the night's items.

    An id that comes again would move its label to another text. A text that comes again would take the night's
    context into the judge's prompt and change `judging_hash`, and so cut that night off from the others.
    """

    stands_alone = False

    @cached_property
    def _outside(self) -> TextFinder:
        return TextFinder(self._parser, Scratch(), (), ())

    def find(self, stage: str, values: dict[str, Any]) -> tuple[Case, str]:
        if not self.stands_alone:
            return super().find(stage, values)
        if read_input(values) is None or (stage == "judge" and not has_response(values)):
            columns = '"input" and "response" columns' if stage == "judge" else 'an "input" column'
            raise BadRow(f"the items are logs that change by the day, so a label needs its text. Give it in {columns}.")
        return self._outside.find(stage, values | {"item_id": None})
