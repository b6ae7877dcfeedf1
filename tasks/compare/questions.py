"""Which test items of two runs ask the same question."""

from itertools import zip_longest

import duckdb

from ...schemas.records import input_id_of
from ...warehouse.cases import load_items
from ...warehouse.run import Run
from ...warehouse.scores import register_texts
from ...warehouse.sql import run_query
from ..judge.averaging import Averaging


def match_questions(connection: duckdb.DuckDBPyConnection, base: Run, new: Run) -> None:
    """Create the table `questions`, which queries/gate_questions.sql describes."""
    averaging = Averaging.of_run(new.manifest)
    if _have_equal_items(base, new):  # no question has changed, so only the repeats are left to find
        items = load_items(base.warehouse, base.manifest, split=["test"])
        keys = (("base", item.item_id, None, averaging.input_key(item), None) for item in items)
    else:
        keys = (
            (side, item.item_id, averaging.question_key(item), averaging.input_key(item), input_id_of(item.input))
            for side, run in (("base", base), ("new", new))
            for item in load_items(run.warehouse, run.manifest, split=["test"])
        )
    register_texts(connection, "item_keys", ["side", "item_id", "question_key", "input_key", "prompt_key"], keys)
    run_query(connection, "gate_questions")


def _have_equal_items(base: Run, new: Run) -> bool:
    """The usual case, which is far quicker to find than each item's keys."""
    columns = ["item_id", "scenario", "input", "context", "reference"]
    batches = (run.warehouse.scan(run.manifest, "items", columns) for run in (base, new))
    return all(before == after for before, after in zip_longest(*batches))


def find_other_questions(base: Run, new: Run) -> list[str]:
    """The test items whose id stands for one question in the base and for another in the new run."""
    if _have_equal_items(base, new):
        return []
    with duckdb.connect() as connection:
        match_questions(connection, base, new)
        return [row[0] for row in connection.sql("select item_id from questions where is_other_question").fetchall()]
