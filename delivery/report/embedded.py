"""The responses that a report holds: those most worth reading first, item by item, up to a size limit."""

from collections.abc import Iterator, Sequence

import orjson

from ...schemas.suite import Suite
from ...warehouse.run import Run
from ...warehouse.sql import run_query
from ...wording import printable
from ..cases import read_cases
from .assets import render
from .reading.item import render_case
from .response_list import PAGE_SIZE, ResponseList, preview

MOST_CHARACTERS = 20_000  # of one text
_NOTE_BYTES = 2000
_MOST_OF_AN_ITEM = "select max(n) from (select count(*) as n from listed group by item_id)"
_MOST_MISFITS = 10  # one huge item must not keep the rest out


def embed_responses(
    run: Run,
    suite: Suite | None,
    most_responses: int,
    most_bytes: int,
    base: Run | None = None,
    other_questions: Sequence[str] = (),
) -> Iterator[bytes]:
    """For each item, its rows of the list as JSON and itself as a template. Then a note on what is left out."""
    with ResponseList(run, base, other_questions) as responses:
        yield from _embed(responses, suite, most_responses, most_bytes)


def _embed(responses: ResponseList, suite: Suite | None, most_responses: int, most_bytes: int) -> Iterator[bytes]:
    about = {"choices": responses.choices | {"split": ["test"]}, "page_size": PAGE_SIZE}
    [(n_per_item,)] = responses.db.sql(_MOST_OF_AN_ITEM).fetchall()
    limit = most_responses // (n_per_item or 1)
    kept = {row["item_id"]: row for row in run_query(responses.db, "worth_keeping", limit=max(1, limit))}
    bytes_left = most_bytes - len(orjson.dumps(about)) - _NOTE_BYTES
    n_held = n_misfits = 0
    for case in read_cases(responses.db, responses.run, list(kept), suite, responses.base):
        data = {"preview": preview(case.item.input), "rows": orjson.Fragment(kept[case.item.item_id]["rows"])}
        piece = printable(render("held.html", data=data, article=render_case(case, MOST_CHARACTERS))).encode()
        if len(piece) <= bytes_left:
            bytes_left -= len(piece)
            n_held += 1
            yield piece
        else:
            n_misfits += 1
            if n_misfits > _MOST_MISFITS:
                break
    n_items = next((row["n_items"] for row in kept.values()), 0)
    yield render("left_out.html", about=about, n_held=n_held, n_items=n_items, run_id=responses.run.run_id).encode()
