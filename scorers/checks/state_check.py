"""The check `state`: whether an episode left its environment as the item expects."""

import json
from typing import Any

from ...llm.caller import Caller
from ...llm.types import CallFailed
from ...parsing.values import as_json, is_empty
from ...parsing.verdicts import Score
from ...schemas.changes import Change, find_changes, format_path, format_side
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
        wanted = _read_expected_state(item)
        written = {tuple(change["path"]): change["after"] for change in changes if "after" in change}
        if wanted is not None and not _was_written(wanted, written):
            differences += find_changes(wanted, _keep_named(await states.rebuild(item, changes), wanted))
        return differences


def _read_expected_state(item: Item) -> Any:
    wanted = as_json(item.context.get("expected_state"))
    if is_empty(wanted):
        return None
    if isinstance(wanted, str) and wanted.lstrip().startswith(("{", "[")):
        raise BadExpected("`expected_state` is not valid JSON.")
    return wanted


def _was_written(wanted: Any, written: dict[tuple[Any, ...], Any], path: tuple[str, ...] = ()) -> bool:
    """Whether the episode itself set all that is wanted, which then needs no fresh environment to confirm."""
    if path in written:
        return not any(find_changes(wanted, _keep_named(written[path], wanted)))
    if isinstance(wanted, dict) and wanted:
        return all(_was_written(part, written, (*path, key)) for key, part in wanted.items())
    return False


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
