"""The reference of the views, from their schemas: `python -m saiten.warehouse.reference docs/warehouse.md`."""

import sys
from pathlib import Path

from ..errors import InputError
from ..schemas.tables.base import columns_of, key_of
from ..schemas.tables.registry import TABLES

START, END = "<!-- views: start -->", "<!-- views: end -->"


def _describe(view: str) -> str:
    rows = [
        f"| `{name}` | {sql} | {description} |"
        for name, (_, sql, description) in columns_of(TABLES[view]).items()
        if name != "run_id"
    ]
    key = ", ".join(f"`{name}`" for name in key_of(TABLES[view]))
    heading = f"### `{view}`\n\n{TABLES[view].__doc__}\n\nKey: {key}.\n"
    return "\n".join([heading, "| Column | Type | Meaning |", "|---|---|---|", *rows])


def with_reference(page: str) -> str:
    """The page, with the current reference between its two markers."""
    before, _, rest = page.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise InputError(f"The page needs the lines {START} and {END}, in that order.")
    return "\n\n".join([before + START, *map(_describe, TABLES), END + after])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m saiten.warehouse.reference PAGE")
    path = Path(sys.argv[1])
    try:
        path.write_text(with_reference(path.read_text(encoding="utf-8")), encoding="utf-8")
    except (InputError, OSError) as error:
        sys.exit(f"{path}: {error}")
