"""The values that items and responses have in the columns that `slices` names."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from jmespath.exceptions import JMESPathError

from ..masking import find_secrets
from ..parsing.values import as_id, as_json
from ..schemas.base import as_list
from ..schemas.column_names import normalise_name
from ..schemas.records import Item
from .expressions import as_expression

MOST_VALUES = 100
FEW_VALUES = 20  # more distinct numbers are put in ranges
_BIN_EDGES = (0.2, 0.4, 0.6, 0.8)
_NUMBER = re.compile(r"-?(?!0\d)\d{1,15}(\.\d+)?([eE][-+]?\d{1,2})?")  # 007 is a code
_AS_TEXT = " as text"  # after a slice's name, it keeps numbers out of ranges
UNKNOWN = frozenset([""])  # the values of a response that failed before it could report any

Asked = tuple[str, str, int]  # an item's id, a system and a trial
SliceValues = dict[Asked, frozenset[str]]


def list_columns(name: str) -> set[str]:
    """The normalised names of the columns that a slice may read."""
    name = name.removesuffix(_AS_TEXT)
    expression = as_expression(name)
    return set(map(normalise_name, [name, *(expression.columns if expression else ())]))


def columns_of(item: Item) -> dict[str, Any]:
    own = {"input": item.input, "scenario": item.scenario, "language": item.language, "reference": item.reference}
    return item.context | own | {"item_id": item.item_id}


def read_values(name: str, row: dict[str, Any]) -> frozenset[str]:
    """One value for each entry of a list. They are the same whether the file had types or only text."""
    name = name.removesuffix(_AS_TEXT)
    cells = {normalise_name(column): cell for column, cell in row.items()}
    found = as_json(cells.get(normalise_name(name)))
    expression = as_expression(name)
    if found is None and expression:
        operands = {column: as_json(cells.get(normalise_name(column))) for column in expression.columns}
        with suppress(JMESPathError, TypeError):  # such as the length of a missing cell
            found = expression.search(operands)
    texts = filter(None, map(as_id, as_list(found)))
    return frozenset(
        text.lower() if text in ("True", "False", "TRUE", "FALSE") else re.sub(r"^(-?(?!0\d)\d+)\.0$", r"\1", text)
        for text in texts
    )


def read_slice(name: str, items: Iterable[Item], responses: Iterable[tuple[Asked, Any, bool]]) -> SliceValues:
    """`responses` has each one's metadata, which counts where the item has no value, and whether it failed."""
    of_items = {item.item_id: (read_values(name, columns_of(item)), "metadata" in item.withheld) for item in items}
    reads_metadata = "metadata" in list_columns(name)
    values = {}
    unknown = []
    reporting_systems = set()
    for asked, metadata, is_failed in responses:
        if asked[0] not in of_items:
            continue
        own, is_of_response = of_items[asked[0]]
        values[asked] = own
        if reads_metadata and (is_of_response or not own):
            reported = None if metadata is None else read_values(name, {"metadata": metadata})
            if reported:
                values[asked] = reported
                reporting_systems.add(asked[1])
            elif is_failed:
                unknown.append(asked)
    return values | {asked: UNKNOWN for asked in unknown if asked[1] in reporting_systems}


def count_values(values: SliceValues) -> Counter[str]:
    """How many items have each."""
    held = {(item_id, value) for (item_id, *_), found in values.items() for value in found - UNKNOWN}
    return Counter(value for _, value in held)


def are_quantities(name: str, values: Iterable[str]) -> bool:
    return not name.endswith(_AS_TEXT) and all(map(_NUMBER.fullmatch, values))


def choose_groups(name: str, values: SliceValues) -> Callable[[str], str]:
    """What each value is shown as: itself, one of five ranges of about equal size, or (other) if it is too rare."""
    counts = count_values(values)
    if len(counts) > FEW_VALUES and are_quantities(name, counts):
        numbers = np.array(list(counts.elements()), float)
        quantiles = np.quantile(numbers, _BIN_EDGES, method="higher")
        edges = np.unique(np.maximum(quantiles, np.unique(numbers)[1:2])).tolist()  # so the first range is not empty
        ranges = _name_ranges([f"{edge:.15g}" for edge in edges])
        return lambda value: ranges[bisect_right(edges, float(value))] if _NUMBER.fullmatch(value) else "(other)"
    common = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_VALUES]
    names = dict(zip(common, map(find_secrets().mask_known, common), strict=True))
    return lambda value: names.get(value, "(other)")


def _name_ranges(edges: Sequence[str]) -> list[str]:
    between = [f"{low} to under {high}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]


def group_responses(values: SliceValues, group_of: Callable[[str], str]) -> dict[str, dict[str, set[Asked]]]:
    """The responses in each group, by system. One of UNKNOWN value is in all, so that failing raises no score."""
    groups: dict[str, dict[str, set[Asked]]] = defaultdict(lambda: defaultdict(set))
    for asked, found in values.items():
        for group in map(group_of, found - UNKNOWN) if found else ["(none)"]:
            groups[asked[1]][group].add(asked)
    for asked, found in values.items():
        for held in groups[asked[1]].values() if found >= UNKNOWN else ():
            held.add(asked)
    return groups
