"""Keeping a user's program within the budget, by the costs that it reports."""

import asyncio
from collections.abc import Awaitable, Callable

from ..types import CallFailed, Reply
from .budget import Budget, CostHistory


class ProgramMeter:
    """A cost is known only afterwards, so calls start slowly, and each reserves the highest cost so far.

    A call waits only for the same program's others. A program that reports no cost is held up for one answer.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._history = CostHistory()
        self._is_silent = False
        self._n_running = 0
        self.queue = asyncio.Lock()
        self._has_ended = asyncio.Event()

    def observe(self, reply: Reply) -> None:
        self._history.observe(reply.cost_usd or 0, 0)
        self._is_silent = reply.cost_usd is None and not self._history.total_usd

    async def call(self, produce: Callable[[], Awaitable[Reply]]) -> Reply:
        """Raises RunStopped if the call would not fit."""
        history = self._history
        async with self.queue:
            while self._n_running and not self._has_room():
                self._has_ended.clear()
                await self._has_ended.wait()
            if history.total_usd and not self._budget.fits(history.total_usd / history.count):
                raise self._budget.stop()
        reserved_usd = history.highest_usd
        self._budget.reserved_usd += reserved_usd
        self._n_running += 1
        try:
            reply = await produce()
            self.observe(reply)
            return reply
        except CallFailed as failure:
            history.observe(failure.cost_usd or 0, 0)
            raise
        finally:
            self._budget.reserved_usd -= reserved_usd
            self._n_running -= 1
            self._has_ended.set()

    def _has_room(self) -> bool:
        history = self._history
        is_affordable = not history.highest_usd or history.highest_usd <= self._budget.unreserved_usd
        return self._is_silent or (self._n_running <= history.count and is_affordable)
