"""Refusing items that a checklist could not score, before any call."""

from typing import Any

from ...parsing.criteria import read_criteria
from ...schemas.records import Item
from ...schemas.suite import Suite
from ..problems import BadRow


def check_criteria(suite: Suite, item: Item, values: dict[str, Any]) -> None:
    """Raises BadRow. `values` are the item's row."""
    for code, column in suite.checklists("judge", item.scenario).items():
        if column not in values:
            raise BadRow(
                f'has no "{column}", the criteria of the rubric "{code}" (its columns: {", ".join(values)}). '
                f"Add them, or map a column with `columns: {{{column}: YOUR_COLUMN}}`."
            )
        try:
            read_criteria(item.context.get(column))
        except ValueError as problem:
            raise BadRow(f'"{column}" {problem}.') from None
