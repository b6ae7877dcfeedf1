"""The answers to the train items: on disk so that memory stays flat, and read back in one fixed order."""

import pickle
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ...schemas.records import Answer, Case, Item

_TABLE = """
pragma journal_mode = off;
create table answers (
    position, item_id, system, trial, score, flaw, body, primary key (position, item_id, system, trial)
);
"""


class Offer(NamedTuple):
    """One system's answer to an item, with its raw overall score if it has one.

    One with a `flaw`, such as a required rubric that it fails, can only be the rejected side of a pair.
    """

    case: Case
    score: float | None
    flaw: str | None


class AnswerPool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_TABLE)
        self.has_episodes = False

    def __len__(self) -> int:
        return self._db.execute("select count(*) from answers").fetchone()[0]

    def close(self) -> None:
        self._db.close()

    def add(self, item: Item, system: str, answer: Answer) -> None:
        case = replace(Case.of(item, system, answer), reasoning=answer.reasoning)
        self.has_episodes |= bool(answer.ending)
        self._db.execute("insert into answers values (?, ?, ?, ?, null, null, ?)", (*_key_of(case), pickle.dumps(case)))

    def set_score(self, case: Case, score: float | None, flaw: str | None) -> None:
        query = "update answers set score = ?, flaw = ? where position = ? and item_id = ? and system = ? and trial = ?"
        self._db.execute(query, (score, flaw, *_key_of(case)))

    def cases(self) -> Iterator[Case]:
        """The answers as they are judged, which is without their reasoning."""
        return (replace(offer.case, reasoning=None) for offer in self._offers())

    def by_item(self) -> Iterator[list[Offer]]:
        return (list(offers) for _, offers in groupby(self._offers(), lambda offer: offer.case.item.item_id))

    def _offers(self) -> Iterator[Offer]:
        rows = self._db.execute("select body, score, flaw from answers order by position, item_id, system, trial")
        return (Offer(pickle.loads(body), score, flaw) for body, score, flaw in rows)


def _key_of(case: Case) -> tuple[object, ...]:
    return case.item.position, case.item.item_id, case.system, case.trial
