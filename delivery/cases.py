"""Reading an item's page from the warehouse: the item, each system's answer, and how that was scored."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from duckdb import DuckDBPyConnection

from ..schemas.base import Scale
from ..schemas.messages import as_messages, last_user_message
from ..schemas.records import Item
from ..schemas.suite import OVERALL, Suite, in_language
from ..warehouse.cases import load_items
from ..warehouse.run import Run
from ..warehouse.sql import run_query
from .blocks import Row
from .conversations import read_conversation

_ITEMS_AT_ONCE = 500
_TASK = ("goal", "expected_calls", "expected_state")


@dataclass
class ShownCase:
    """`answers` has, by system and trial, the row of queries/item_answers.sql, and what `read_conversation` adds."""

    run: Run
    item: Item
    answers: dict[tuple[str, int], Row]
    scale_of: Callable[[str], Scale]
    label_scale_of: Callable[[str], Scale]
    suite: Suite | None
    base: "ShownCase | None"
    has_base: bool  # whether the run is compared with another, which may lack this item
    is_comparable: bool

    def find_base_answer(self, system: str, trial: int) -> Row | None:
        """The base's response in the same trial, or its first if it has fewer."""
        earlier = self.base.answers if self.base else {}
        return earlier.get((system, trial)) or earlier.get((system, 0))

    @property
    def episodes(self) -> dict[tuple[str, int], Row]:
        return {place: answer for place, answer in self.answers.items() if answer["ending"]}

    @property
    def fields(self) -> dict[str, Any]:
        """The item's columns. A file of episodes leaves its first trial among them, which is shown as an answer."""
        repeated = (*self.item.withheld, "question_parts", "trial") if self.episodes else ()
        return {name: value for name, value in self.item.context.items() if name not in repeated or name in _TASK}

    def comments_on(self, answer: Row) -> list[tuple[str | None, str]]:
        """Each rater and comment once, though a comment is stored with each score of its label."""
        labels = [*(label for rubric in answer["rubrics"] for label in rubric["raters"]), *answer["preferences"]]
        return list(dict.fromkeys((label["rater"], label["comment"]) for label in labels if label["comment"]))

    def title_of(self, system: str, trial: int) -> str:
        return f"{system}, trial {trial}" if (system, 1) in self.answers else system

    def name_of(self, code: str) -> str:
        """A rubric's name, in the item's language."""
        rubric = self.suite and self.suite.rubrics.get(code)
        if rubric and rubric.name:
            return in_language(rubric.name, self.item.language)
        return "Overall" if code == OVERALL else code


def read_cases(
    db: DuckDBPyConnection, run: Run, item_ids: Sequence[str], suite: Suite | None = None, base: Run | None = None
) -> Iterator[ShownCase]:
    """Each item that the run has, in the order given. `db` has the views of the run and the base.

    Items are read a few at a time, so stopping early saves the rest of the work.
    """
    scales = cache(run.scale_of), cache(run.label_scale_of)
    is_comparable = not base or base.manifest.judging_hash == run.manifest.judging_hash or run.is_comparable_with(base)
    for start in range(0, len(item_ids), _ITEMS_AT_ONCE):
        ids = list(item_ids[start : start + _ITEMS_AT_ONCE])
        items = {item.item_id: item for item in load_items(run.warehouse, run.manifest, item_id=ids)}
        earlier = {case.item.item_id: case for case in read_cases(db, base, ids)} if base else {}
        answers = defaultdict(dict)
        rubrics = [OVERALL, *run.scales()]
        for row in run_query(
            db, "item_answers", run=run.run_id, items=ids, judges=run.final_scorers(), rubrics=rubrics
        ):
            row |= read_conversation(row, items[row["item_id"]])
            answers[row["item_id"]][row["system"], row["trial"]] = row
        for item_id in filter(items.get, ids):
            yield ShownCase(
                run, items[item_id], answers[item_id], *scales, suite, earlier.get(item_id), bool(base), is_comparable
            )


def last_question(stored_input: str) -> str:
    """The user's last message, or the whole of an input that is no conversation."""
    return last_user_message(as_messages(stored_input)).readable
