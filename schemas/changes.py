"""What an episode changed in its environment's state, as `responses.state` holds it.

A change is `{"path": [keys and indexes], "before": ..., "after": ...}`. What was added has no `before`, and what was
removed has no `after`. An index counts in the list as the earlier changes left it.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from copy import copy
from difflib import SequenceMatcher
from itertools import zip_longest
from operator import ne
from typing import Any

import orjson

Change = dict[str, Any]
Steps = Sequence[str | int]

ABSENT: Any = object()
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)")
_MOST_UNALIGNED = 8  # with so few rows changed, they are taken as edited in place


def dump_changes(before: Any, after: Any) -> str:
    return json.dumps(list(find_changes(before, after)), ensure_ascii=False)


def find_changes(before: Any, after: Any, path: Steps = ()) -> Iterator[Change]:
    """Between two JSON values. The order of keys does not count, nor does a float's rounding error."""
    if before is after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        if _fingerprint(before) != _fingerprint(after):
            for key in sorted(before.keys() | after.keys()):
                yield from find_changes(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _find_list_changes(before, after, path)
    elif not _is_same(before, after):
        sides = {"before": before, "after": after}
        yield {"path": list(path)} | {side: value for side, value in sides.items() if value is not ABSENT}


def _find_list_changes(before: list[Any], after: list[Any], path: Steps) -> Iterator[Change]:
    """Rows are aligned first, so that removing one does not change all that follow it."""
    old_rows = list(map(_fingerprint, before))
    rows = list(map(_fingerprint, after))
    spans = [("replace", 0, len(before), 0, len(after))]
    if len(old_rows) != len(rows) or sum(map(ne, old_rows, rows)) > _MOST_UNALIGNED:
        spans = SequenceMatcher(None, old_rows, rows).get_opcodes()
    for kind, old_start, old_end, start, end in spans:
        if kind != "equal":
            pairs = zip_longest(before[old_start:old_end], after[start:end], fillvalue=ABSENT)
            for index, (old, new) in enumerate(pairs, start):
                yield from find_changes(old, new, (*path, min(index, end)))


def _fingerprint(value: Any) -> bytes:
    """Python's own comparison takes True for 1."""
    try:
        return orjson.dumps(value)
    except TypeError:  # an integer of over 64 bits, or a lone surrogate
        return json.dumps(value).encode()


def _is_same(before: Any, after: Any) -> bool:
    if {type(before), type(after)} in ({float}, {int, float}):
        return math.isclose(before, after, rel_tol=1e-13, abs_tol=1e-10)
    if before != after and all(isinstance(side, str) and _MOMENT.fullmatch(side) for side in (before, after)):
        return before.replace("Z", "+00:00") == after.replace("Z", "+00:00")  # libraries write UTC either way
    return type(before) is type(after) and before == after


def apply_changes(state: Any, changes: list[Change]) -> Any:
    """A new state, which shares with the old what is unchanged. Raises LookupError or TypeError if they do not fit."""
    root = [state]
    copies = {}
    for change in changes:
        *steps, last = [0, *change["path"]]
        holder: Any = root
        for step in steps:
            if id(holder[step]) not in copies:
                holder[step] = copy(holder[step])
                copies[id(holder[step])] = holder[step]
            holder = holder[step]
        if "after" not in change:
            del holder[last]
        elif "before" not in change and isinstance(holder, list):
            holder.insert(last, change["after"])
        else:
            holder[last] = change["after"]
    return root[0]


def is_whole_state(changes: list[Change]) -> bool:
    """Whether they give all of the state, with no need of the one that they started from."""
    return bool(changes) and not changes[0]["path"]


def format_path(path: Steps) -> str:
    """As in orders.A1.items[0]."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "the state"


def describe_change(change: Change) -> str:
    before, after = (format_side(change, side) for side in ("before", "after"))
    return f"{format_path(change['path'])}: {before} -> {after}"


def format_side(change: Change, side: str) -> str:
    return json.dumps(change[side], ensure_ascii=False) if side in change else "absent"
