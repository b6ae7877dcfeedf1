"""Rows on their way to the journal, so that identical requests wait for one purchase."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from .journal.database import Row


@dataclass(slots=True)
class _PendingCall:
    task: asyncio.Task[Row]
    abandon: Callable[[], bool]
    askers: list[asyncio.Future[Row | None]]


class PendingCalls:
    """Each order runs in a task of its own, so that it can outlive an asker who is cancelled."""

    def __init__(self) -> None:
        self._by_key: dict[str, _PendingCall] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._by_key

    def place(self, key: str, work: Coroutine[Any, Any, Row], abandon: Callable[[], bool]) -> None:
        """`abandon` is called when the last asker leaves, and says whether the work may be cancelled."""
        task = asyncio.create_task(work, name=key)
        task.add_done_callback(self._deliver)
        self._by_key[key] = _PendingCall(task, abandon, [])

    async def wait_for(self, key: str) -> Row | None:
        """None if the order was cancelled under this asker, by `cancel_all` or by an earlier asker who left."""
        pending = self._by_key[key]
        pending.askers.append(asker := asyncio.get_running_loop().create_future())
        try:
            return await asker
        except asyncio.CancelledError:
            if all(each.cancelled() for each in pending.askers) and pending.abandon():
                pending.task.cancel()
            raise

    async def cancel_all(self) -> None:
        tasks = [pending.task for pending in self._by_key.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _deliver(self, task: asyncio.Task[Row]) -> None:
        error = None if task.cancelled() else task.exception()
        for asker in self._by_key.pop(task.get_name()).askers:
            if asker.cancelled():
                continue
            if error is not None:
                asker.set_exception(error)
            else:
                asker.set_result(None if task.cancelled() else task.result())
