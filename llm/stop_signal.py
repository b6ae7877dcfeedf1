"""Ending every wait as soon as the run stops."""

import asyncio
from collections.abc import Callable
from typing import Any

from ..errors import RunStopped
from .loop import get_loop


class StopSignal:
    """Tells all calls that the run has stopped, and why. Only the first reason is kept."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._listeners: list[Callable[[], None]] = [self._wake_all]
        self._sleepers: set[asyncio.Future[None]] = set()

    def listen(self, listener: Callable[[], None]) -> None:
        """Have a function called on the loop when the run stops."""
        self._listeners.append(listener)

    def stop(self, reason: str) -> RunStopped:
        """Wake every waiter, from any thread. Returns the error for the caller to raise."""
        if self.reason is None:
            self.reason = reason
            for listener in list(self._listeners):
                get_loop().call_soon_threadsafe(listener)
        return RunStopped(self.reason)

    def check(self) -> None:
        if self.reason is not None:
            raise RunStopped(self.reason)

    async def wait(self, *, seconds: float | None = None, until: asyncio.Future[Any] | None = None) -> None:
        """Return when the time is up or the future is done. Raises RunStopped if the run stops first."""
        self.check()
        loop = asyncio.get_running_loop()
        sleeper = loop.create_future()
        if seconds is not None:
            loop.call_later(seconds, _wake, sleeper)
        if until is not None:
            until.add_done_callback(lambda _: _wake(sleeper))
        self._sleepers.add(sleeper)
        try:
            await sleeper
        finally:
            self._sleepers.discard(sleeper)
        self.check()

    def _wake_all(self) -> None:
        for sleeper in self._sleepers:
            _wake(sleeper)


def _wake(sleeper: asyncio.Future[None]) -> None:
    if not sleeper.done():
        sleeper.set_result(None)
