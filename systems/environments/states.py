"""An episode's whole final state, and the state that some calls give. Both are rebuilt from a fresh environment."""

import asyncio
import json
import re
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from ...llm.client import Client
from ...llm.types import CallFailed
from ...parsing.values import without_nulls
from ...schemas.base import to_json
from ...schemas.changes import Change, apply_changes, find_changes, format_path, is_whole_state
from ...schemas.records import Item
from .base import ENVIRONMENT_ERROR, EnvironmentSource, environment_input

_MOST_WHOLE_STATES = 4  # each may be a database
_MOST_REPLAYS = 4096


class _RecentResults:
    """The work for each of the latest keys is done once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._tasks = OrderedDict[str, asyncio.Future[Any]]()

    async def get(self, key: str, work: Callable[[], Awaitable[Any]]) -> Any:
        self._tasks[key] = self._tasks.pop(key, None) or asyncio.ensure_future(work())
        if len(self._tasks) > self._size:
            self._tasks.popitem(last=False)
        return await self._tasks[key]


class States:
    """A process has one. Hold `slots` while you use it, so that few whole states are in memory."""

    def __init__(self, source: EnvironmentSource | None, client: Client) -> None:
        self.slots = asyncio.Semaphore(_MOST_WHOLE_STATES)
        self._source = source
        self._client = client
        self._first_states = _RecentResults(_MOST_WHOLE_STATES)
        self._replays = _RecentResults(_MOST_REPLAYS)

    @staticmethod
    def of(source: EnvironmentSource | None, client: Client) -> "States":
        return client.keep_open("states", lambda: States(source, client))

    async def rebuild(self, item: Item, changes: list[Change]) -> Any:
        """The whole state after these changes. Do not edit it. Raises CallFailed."""
        is_whole = is_whole_state(changes)
        first = None if is_whole else await self._first_states.get(item.item_id, lambda: self._read_first(item))
        try:
            return apply_changes(first, changes)
        except (LookupError, TypeError):
            detail = "A fresh environment lacks what this episode changed. It must start the same way each time."
            raise CallFailed(ENVIRONMENT_ERROR, detail) from None

    async def replay(self, item: Item) -> list[Change]:
        """What the item's expected calls change. Raises CallFailed, also if one of them is an error."""
        return await self._replays.get(item.item_id, lambda: self._replay(item))

    async def require_repeatable(self, item: Item) -> None:
        """Raise CallFailed if the expected calls give another state the second time."""
        first = await self.replay(item)
        # A clock in whole seconds has not moved yet if the changes show the present one, as a number or as a time.
        if re.search(f"{int(time.time()) // 100}|{time.strftime(':%S|%M%S')}", json.dumps(first)):
            await asyncio.sleep(1)
        second = await self._replays.get(f"\0{item.item_id}", lambda: self._replay(item))
        if first == second:
            return
        for difference in find_changes(await self.rebuild(item, first), await self.rebuild(item, second)):
            cause = f"The expected calls were run twice, and {format_path(difference['path'])} differed."
            raise CallFailed(ENVIRONMENT_ERROR, f"{cause} Leave times and random ids out of `state`, or fix them.")

    async def close(self) -> None:
        pass

    async def _read_first(self, item: Item) -> Any:
        assert self._source
        self._client.stop_signal.check()
        async with self._source.open(environment_input(item), self._client) as environment:
            return json.loads(await environment.read_state() or "null")

    async def _replay(self, item: Item) -> list[Change]:
        assert self._source
        self._client.stop_signal.check()
        async with self._source.open(environment_input(item), self._client) as environment:
            for call in item.context["expected_calls"]:
                outcome = await environment.call(call["name"], to_json(call["arguments"]))
                if outcome.is_error and (given := without_nulls(call["arguments"])) != call["arguments"]:
                    outcome = await environment.call(call["name"], to_json(given))  # a table's export has such nulls
                if outcome.is_error:
                    raise CallFailed("missing", f'The expected call to "{call["name"]}" failed. {outcome.text}')
            return json.loads(await environment.read_changes() or "[]")
