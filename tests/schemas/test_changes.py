import json
import random
from copy import deepcopy

import pytest

from saiten.schemas.changes import apply_changes, describe_change, dump_changes, find_changes


def make_value(rng, depth=0):
    kind = rng.randrange(3 if depth < 3 else 1)
    if kind == 0:
        return rng.choice([None, True, False, 0, 1, 2.5, "", "a", 2**70])
    if kind == 1:
        return [make_value(rng, depth + 1) for _ in range(rng.randrange(7))]
    return {key: make_value(rng, depth + 1) for key in rng.sample(["a", "b", "a.b", "0", ""], rng.randrange(5))}


def test_the_stored_changes_rebuild_any_state_and_leave_the_first_as_it_was():
    rng = random.Random(24)
    for _ in range(1500):
        before, after = make_value(rng), make_value(rng)
        kept = deepcopy(before)
        rebuilt = apply_changes(before, json.loads(dump_changes(before, after)))
        assert json.dumps(rebuilt, sort_keys=True) == json.dumps(after, sort_keys=True)
        assert before == kept


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ({"a": 1, "b": 0.3}, {"b": 0.1 + 0.2, "a": 1.0}, []),
        ({"a": [1]}, {"a": [True]}, ["a[0]: 1 -> true"]),
        ({"a": None}, {}, ["a: null -> absent"]),
        ([10**18], [10**18 + 1], [f"[0]: {10**18} -> {10**18 + 1}"]),
        (
            list(range(5000)),
            [*range(1, 5000), "x", "y"],
            ["[0]: 0 -> absent", '[4999]: absent -> "x"', '[5000]: absent -> "y"'],
        ),
        (list(range(5000)), [*range(1, 5000), "x"], ["[0]: 0 -> absent", '[4999]: absent -> "x"']),
    ],
    ids=range(6),
)
def test_only_what_differs_is_a_change(before, after, lines):
    assert list(map(describe_change, find_changes(before, after))) == lines
