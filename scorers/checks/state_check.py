"""The check `state`: whether an episode left its environment as the item expects."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...llm.caller import Caller
from ...llm.types import CallFailed
from ...parsing.values import as_json, is_empty
from ...parsing.verdicts import Score
from ...schemas.changes import ABSENT, Change, Steps, apply_changes, find_changes, format_path, format_side
from ...schemas.check import Check
from ...schemas.records import Case, Item
from ...systems.environments.base import EnvironmentSource
from ...systems.environments.states import States
from .expected import BadExpected

_SHOWN_DIFFERENCES = 10
_SHOWN_CHARACTERS = 300


class StateCheck:
    """An item with both `expected_calls` and `expected_state` must meet both. The calls need an environment."""

    def __init__(self, check: Check, source: EnvironmentSource | None) -> None:
        self._is_negated = check.negate
        self._source = source

    def require_expected(self, item: Item) -> None:
        if _read_expected_state(item) is not None or self._replays(item):
            return
        if "expected_calls" in item.context:
            raise BadExpected("`expected_calls` needs an `environment` to run in. Add one, or give `expected_state`.")
        raise BadExpected(
            "there is no `expected_calls` or `expected_state`. If nothing may change, expect the calls []."
        )

    async def score(self, case: Case, caller: Caller) -> Score:
        if caller.is_rehearsal:
            return Score(1.0, None)
        if case.state is None:
            fix = "Give the environment a `state`, or have the system return one."
            return Score(None, None, "missing", f"The response has no state. {fix}")
        states = States.of(self._source, caller.client)
        try:
            self.require_expected(case.item)
            async with states.slots:
                differences = await self._compare(case.item, json.loads(case.state), states)
        except BadExpected as problem:
            return Score(None, None, "missing", f"For this item, {problem}")
        except CallFailed as failure:
            return Score(None, None, failure.kind, failure.detail)
        return Score(float(bool(differences) == self._is_negated), _describe(differences))

    def _replays(self, item: Item) -> bool:
        return self._source is not None and "expected_calls" in item.context

    async def _compare(self, item: Item, changes: list[Change], states: States) -> list[Change]:
        """From what was expected to what is there."""
        differences: list[Change] = []
        if self._replays(item):
            expected = await states.replay(item)
            if any(find_changes(expected, changes)):  # else the whole state need not be read
                differences += find_changes(await states.rebuild(item, expected), await states.rebuild(item, changes))
            if differences:
                await states.require_repeatable(item)
        wanted = _read_expected_state(item)
        if wanted is None:
            return differences
        unknown: list[Steps] = []
        known = list(_compare_written(wanted, changes, unknown))
        if unknown and self._source:
            known = find_changes(wanted, _keep_named(await states.rebuild(item, changes), wanted))
        elif unknown and not known:
            cause = f"the recorded changes do not say what {format_path(unknown[0])} is."
            raise BadExpected(f"{cause} Record the final state, or add an `environment`.")
        return [*differences, *known]


def _read_expected_state(item: Item) -> Any:
    wanted = as_json(item.context.get("expected_state"))
    if is_empty(wanted):
        return None
    if isinstance(wanted, str) and wanted.lstrip().startswith(("{", "[")):
        raise BadExpected("`expected_state` is not valid JSON.")
    return wanted


def _compare_written(wanted: Any, changes: list[Change], unknown: list[Steps], path: Steps = ()) -> Iterator[Change]:
    """The differences that the changes under `path` prove alone. What they leave open is added to `unknown`."""
    depth = len(path)
    start = max((index for index, change in enumerate(changes) if len(change["path"]) == depth), default=-1)
    inner = changes[start + 1 :]
    if start >= 0 and ("after" in changes[start] or not inner):
        state = changes[start].get("after", None if wanted is None else ABSENT)
        try:
            state = apply_changes(state, [change | {"path": change["path"][depth:]} for change in inner])
            yield from find_changes(wanted, _keep_named(state, wanted), path)
        except (LookupError, TypeError):
            unknown.append(path)
        return
    by_step = defaultdict[Any, list[Change]](list)
    for change in inner:
        by_step[change["path"][depth]].append(change)
    if isinstance(wanted, dict) and wanted:
        for key, part in wanted.items():
            yield from _compare_written(part, by_step[key], unknown, (*path, key))
        return
    unknown.append(path)
    indexes = [step for change in inner if isinstance(step := change["path"][depth], int)]
    if indexes != sorted(indexes):  # a later change may have moved a row
        return
    rows = dict(enumerate(wanted)) if isinstance(wanted, list) else {}
    for step, group in by_step.items():
        if "after" in group[-1] and step in rows:
            yield from _compare_written(rows[step], group, unknown, (*path, step))
        elif "after" in group[-1]:
            yield {"path": group[-1]["path"], "after": group[-1]["after"]}


def _keep_named(state: Any, wanted: Any) -> Any:
    """The state without the keys that `wanted` does not name. There, {} is itself, and null is also what is absent."""
    if isinstance(state, dict) and isinstance(wanted, dict) and wanted:
        keys = [key for key in wanted if key in state or wanted[key] is None]
        return {key: _keep_named(state.get(key), wanted[key]) for key in keys}
    if isinstance(state, list) and isinstance(wanted, list):
        return [*map(_keep_named, state, wanted), *state[len(wanted) :]]
    return state


def _describe(differences: list[Change]) -> str:
    lines = []
    for difference in differences[:_SHOWN_DIFFERENCES]:
        expected, found = (format_side(difference, side)[:_SHOWN_CHARACTERS] for side in ("before", "after"))
        lines.append(f"{format_path(difference['path'])} is {found}, and should be {expected}")
    if len(differences) > len(lines):
        lines.append(f"and {len(differences) - len(lines):,} more")
    return "; ".join(lines) or "the state is as expected"
