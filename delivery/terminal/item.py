"""What `saiten show` prints: one item in full, with every response, score and reason."""

from pathlib import Path
from typing import Any

import jinja2

from ... import wording
from ...errors import InputError, suggest
from ...schemas.readable_calls import as_values
from ...warehouse import catalog
from ...warehouse.run import Run
from .. import conversations
from ..cases import read_cases

_MOST_SUGGESTED_FROM = 5000  # finding the closest id takes a while


def describe_item(run: Run, item_id: str) -> str:
    manifest = run.manifest
    manifest.require_texts("shown item by item")
    if "items" not in manifest.parts:
        raise InputError(f"Run {manifest.title} ended before it had any items. Name another with --run.")
    with catalog.connect_to_runs(run.warehouse, [manifest]) as db:
        case = next(read_cases(db, run, [item_id]), None)
    if not case:
        known = [row["item_id"] for row in run.rows("items", ["item_id"])[:_MOST_SUGGESTED_FROM]]
        raise InputError(f'Run {manifest.title} has no item "{item_id}". {suggest(item_id, known)}')
    tables = ("item_scores", "labels", "failures")
    rows = {table: run.rows(table, item_id=[item_id]) for table in tables}
    source = Path(__file__).with_suffix(".j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, trim_blocks=True, lstrip_blocks=True)
    shown = template.render(rows, case=case, wording=wording, conversations=conversations, as_values=_as_values)
    return wording.printable(shown.rstrip())


def _as_values(value: Any) -> str:
    return as_values(wording.readable_text(value))
