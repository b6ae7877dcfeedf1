"""Waiting that ends as soon as the run stops."""

import asyncio

from ..errors import RunStopped
from .loop import get_loop


class Halt:
    """Why no further call may start, once there is a reason. The first reason stands."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._bells: list[Bell] = []

    def make_bell(self) -> "Bell":
        self._bells.append(bell := Bell(self))
        return bell

    def stop(self, reason: str) -> RunStopped:
        """Wake every waiter, from any thread. Returns the error for the caller to raise."""
        if self.reason is None:
            self.reason = reason
            for bell in list(self._bells):
                get_loop().call_soon_threadsafe(bell.ring)
        return RunStopped(self.reason)

    def check(self) -> None:
        if self.reason is not None:
            raise RunStopped(self.reason)


class Bell:
    """Something to wait for on the loop."""

    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._waiters: set[asyncio.Future[None]] = set()

    def ring(self) -> None:
        for waiter in self._waiters:
            _wake(waiter)

    async def wait(self, timeout_s: float | None = None) -> None:
        """Return when the bell rings or the time is up. Raises RunStopped if the run stops first."""
        self._halt.check()
        loop = asyncio.get_running_loop()
        waiter = loop.create_future()
        timer = None if timeout_s is None else loop.call_later(timeout_s, _wake, waiter)
        self._waiters.add(waiter)
        try:
            await waiter
        finally:
            self._waiters.discard(waiter)
            if timer is not None:
                timer.cancel()
        self._halt.check()


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
