"""Calling a function that was passed from Python, in this process, just as the function server would."""

import asyncio
import json
import threading
from collections import deque
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import Any

from ..errors import Interrupted, RunStopped
from ..llm.client import Client
from ..llm.types import CallFailed, Reply
from .child import function_server
from .child.pool import ReadAnswer

# Apart from Saiten's loop, which a function that blocks would hold up. It lasts, since users' clients bind to it.
_get_users_loop = cache(function_server.start_loop)


class InProcessCalls:
    """A call that takes too long fails its item, but cannot be ended, so another thread takes its place.

    The threads are our own: ThreadPoolExecutor's would keep Python from exiting, and anyio starts one for each call.
    """

    def __init__(
        self, function: Callable[..., Any], concurrency: int, timeout_s: float, client: Client, read: ReadAnswer
    ) -> None:
        self.answered_item: dict[str, Any] | None = None
        self._function = function
        self._turns = asyncio.Semaphore(concurrency)
        self._timeout_s = timeout_s
        self._stop_signal = client.stop_signal
        self._read = read
        self._users_loop = _get_users_loop()
        self._calls: SimpleQueue[tuple[str, asyncio.Future[str]] | None] = SimpleQueue()
        self._finished: deque[tuple[asyncio.Future[str], str | RunStopped]] = deque()
        self._is_delivery_due = False
        for _ in range(concurrency):
            self._start_thread()

    async def ask(self, item: dict[str, Any]) -> Reply:
        async with self._turns:
            self._stop_signal.check()
            outcome = asyncio.Future[str]()
            self._calls.put((json.dumps(item, default=str), outcome))
            try:
                async with asyncio.timeout(self._timeout_s):
                    line = await outcome
            except TimeoutError:
                self._start_thread()
                raise CallFailed("timeout", f"No answer came within {self._timeout_s:g} s (timeout_s).") from None
        data = json.loads(line)
        return self._read(data, line.encode(), item, data.get("_call_ms", 0.0))

    async def close(self) -> None:
        self._calls.put(None)

    def _start_thread(self) -> None:
        threading.Thread(target=self._work, name="saiten-function", daemon=True).start()

    def _work(self) -> None:
        for item, outcome in iter(self._calls.get, None):
            if outcome.cancelled():
                continue
            try:
                result = function_server.answer(self._function, json.loads(item), self._users_loop)
            except KeyboardInterrupt:
                result = self._stop_signal.stop("Interrupted.", Interrupted)
            self._finished.append((outcome, result))
            if not self._is_delivery_due:  # waking the loop costs more than a quick call
                self._is_delivery_due = True
                outcome.get_loop().call_soon_threadsafe(self._deliver)
        self._calls.put(None)  # for the next thread

    def _deliver(self) -> None:
        self._is_delivery_due = False  # first, so that a call which finishes meanwhile is never missed
        while self._finished:
            outcome, result = self._finished.popleft()
            if outcome.cancelled():
                continue
            if isinstance(result, RunStopped):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)
