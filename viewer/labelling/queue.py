"""The order in which a run's responses are put before a rater."""

import random
from collections import defaultdict
from itertools import chain, combinations, zip_longest
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from ...delivery.workbook.cells import ReviewRow
from ...schemas.base import hash_text
from ...schemas.records import Case, Item
from ...tasks.review.order import draw_order

_MOST_PAIRS = 10  # of one item
_TEXTS = """
select distinct item_id, scenario, language, response_id
from responses join items using (item_id)
where response_id is not null and split = 'test' and dropped_reason is null
"""


class QueueEntry(NamedTuple):
    """One response to an item, or two, by their stored ids. Several systems may have written one."""

    item_id: str
    scenario: str
    texts: tuple[str, ...]


def make_queue(db: DuckDBPyConnection, *, is_pairs: bool) -> list[QueueEntry]:
    """Items come in the order of a review workbook's sample, so any start of the queue is a random sample.

    An item's responses follow each other, which lets their labels test how a judge ranks them. Every item gives one
    pair before any gives a second.
    """
    items, texts = {}, defaultdict(list)
    for item_id, scenario, language, text in db.execute(_TEXTS).fetchall():
        items[item_id] = (item_id, scenario, language)
        texts[item_id].append(text)
    order = [items[item_id][:2] for item_id in draw_order(items.values())]
    if is_pairs:
        rounds = zip_longest(*(_draw_pairs(item_id, scenario, texts[item_id]) for item_id, scenario in order))
        return list(filter(None, chain.from_iterable(rounds)))
    return [
        QueueEntry(item_id, scenario, (text,))
        for item_id, scenario in order
        for text in sorted(texts[item_id], key=lambda text: hash_text("row", text))
    ]


def _draw_pairs(item_id: str, scenario: str, texts: list[str]) -> list[QueueEntry]:
    pairs = list(combinations(sorted(texts), 2))
    chance = random.Random(hash_text(item_id, *sorted(texts)))
    drawn = chance.sample(pairs, min(len(pairs), _MOST_PAIRS))
    return [QueueEntry(item_id, scenario, pair if chance.random() < 0.5 else pair[::-1]) for pair in drawn]


def select_rows(db: DuckDBPyConnection, query: str, *parameters: Any) -> list[dict[str, Any]]:
    result = db.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def load_texts(db: DuckDBPyConnection, item_id: str) -> dict[str, ReviewRow]:
    """An item's distinct responses, by their stored ids, each with the systems that wrote it."""
    texts: dict[str, ReviewRow] = {}
    for item in map(Item.from_row, select_rows(db, "from items where item_id = ?", item_id)):
        for row in select_rows(db, "from responses where item_id = ? order by system", item_id):
            if row["response_id"]:
                text = texts.setdefault(row["response_id"], ReviewRow(Case.from_row(item, row), []))
                text.systems.append(row["system"])
    return texts
