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
        self._kind = RunStopped
        self.listeners: set[Callable[[], None]] = set()  # each is called on the loop when the run stops

    def stop(self, reason: str, kind: type[RunStopped] = RunStopped) -> RunStopped:
        """Wake every waiter, from any thread. Returns the error for the caller to raise."""
        if self.reason is None:
            self._kind = kind
            self.reason = reason
            get_loop().call_soon_threadsafe(self._tell_listeners)
        return self._kind(self.reason)

    def check(self) -> None:
        if self.reason is not None:
            raise self._kind(self.reason)

    async def wait(self, *, seconds: float = 0, until: asyncio.Future | None = None) -> Any:
        """Wait for some seconds, or for a future and return its result. Raises RunStopped if the run stops first."""
        self.check()
        woken = asyncio.Event()
        if until:
            until.add_done_callback(lambda _: woken.set())
        else:
            asyncio.get_running_loop().call_later(seconds, woken.set)
        self.listeners.add(woken.set)
        try:
            await woken.wait()
        finally:
            self.listeners.remove(woken.set)
        self.check()
        return until and until.result()

    def _tell_listeners(self) -> None:
        for listener in list(self.listeners):
            listener()
