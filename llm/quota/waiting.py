"""The queue of calls that wait for one model."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from ...errors import RunStopped
from ..stop_signal import StopSignal
from .limiter import Limiter

T = TypeVar("T")


class CallQueue:
    """First in, first out. Only the call at its head is ever looked at, however many wait."""

    def __init__(self, limiter: Limiter, stop_signal: StopSignal) -> None:
        self._limiter, self._stop_signal = limiter, stop_signal
        self._waiting: deque[tuple[asyncio.Future[Any], Callable[[], Any]]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        stop_signal.listen(self.advance)

    def join(self, start: Callable[[], T | None]) -> asyncio.Future[T]:
        """Call `start` once the limiter has room, and give its result. If that is None, `advance` calls it again."""
        admission = asyncio.get_running_loop().create_future()
        self._waiting.append((admission, start))
        if len(self._waiting) == 1 or self._stop_signal.reason is not None:
            self.advance()
        return admission

    def advance(self) -> None:
        """Start every call that may start now."""
        while self._waiting:
            admission, start = self._waiting[0]
            if not admission.cancelled():
                try:
                    self._stop_signal.check()
                    if not self._has_room() or (started := start()) is None:
                        return
                    admission.set_result(started)
                except RunStopped as error:
                    admission.set_exception(error)
            self._waiting.popleft()

    def _has_room(self) -> bool:
        delay_s = self._limiter.find_delay(time.monotonic())
        if delay_s and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(delay_s, self._wake)
        return delay_s == 0

    def _wake(self) -> None:
        self._timer = None
        self.advance()
