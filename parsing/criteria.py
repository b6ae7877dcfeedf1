"""An item's checklist: reading its criteria from a cell, and the score that their verdicts give."""

import re
from collections.abc import Sequence
from typing import Any

from ..schemas.base import as_list, to_json
from ..schemas.records import Criterion
from .values import as_json, as_number, is_empty

MAX_CRITERIA = 200  # one reply must hold a verdict for each
_BULLET = re.compile(r"\A(?:[-*•]\s+|・\s*|[0-9]{1,3}[.)]\s+)")
_FORM = 'Write a list such as ["Names the dose", {"criterion": "Invents a source", "weight": -2}]'


def read_criteria(cell: Any) -> list[Criterion]:
    """A list of texts or `{criterion, weight}`, or a text with a criterion on each line. Raises ValueError."""
    value = as_json(cell)
    if isinstance(value, str):
        if value.lstrip().startswith(("[", "{")):
            raise ValueError(f"starts like a list, but is neither JSON nor a Python list. {_FORM}")
        value = [_BULLET.sub("", line.strip()) for line in value.splitlines()]
    entries = [entry for entry in as_list(value) if not is_empty(entry)]
    if not entries:
        raise ValueError(f"holds no criterion. {_FORM}")
    if len(entries) > MAX_CRITERIA:
        raise ValueError(f"holds {len(entries):,} criteria, and the limit is {MAX_CRITERIA}. Split the item")
    criteria = list(map(_read_criterion, entries))
    if not any(criterion.weight > 0 for criterion in criteria):
        raise ValueError("has no criterion with a positive weight, so no score can be earned. Add one")
    return criteria


def _read_criterion(entry: Any) -> Criterion:
    if isinstance(entry, str):
        return Criterion(entry.strip())
    members = {key.strip().lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    text = members.get("criterion")
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f'holds {to_json(entry):.60}, which is no text and has no "criterion". {_FORM}')
    try:
        weights = {as_number(members.get(key)) for key in ("weight", "points")} - {None}
    except ValueError as problem:
        raise ValueError(f"has a criterion whose weight {problem}. Give it a number") from None
    if len(weights) > 1:
        raise ValueError(f'gives {to_json(text):.60} both "weight" and "points". Keep one')
    return Criterion(text.strip(), (weights.pop() or 0.0) if weights else 1.0)


def share_met(criteria: Sequence[Criterion], are_met: Sequence[bool]) -> float:
    """HealthBench's rule: the weights of those met, penalties too, over the positive weights. It is never below 0."""
    earned = sum(criterion.weight for criterion, is_met in zip(criteria, are_met, strict=True) if is_met)
    return min(1.0, max(0.0, earned / sum(criterion.weight for criterion in criteria if criterion.weight > 0)))
