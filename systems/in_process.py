"""Calling a function that was passed from Python, in this process, just as the function server would."""

import asyncio
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any

from ..errors import Interrupted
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
        self._calls: SimpleQueue[tuple[str, Future[str]] | None] = SimpleQueue()
        for _ in range(concurrency):
            self._start_thread()

    async def ask(self, item: dict[str, Any]) -> Reply:
        async with self._turns:
            self._stop_signal.check()
            outcome = Future[str]()
            self._calls.put((json.dumps(item, default=str), outcome))
            try:
                async with asyncio.timeout(self._timeout_s):
                    line = await asyncio.wrap_future(outcome)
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
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function_server.answer(self._function, json.loads(item), self._users_loop))
                except KeyboardInterrupt:
                    outcome.set_exception(self._stop_signal.stop("Interrupted.", Interrupted))
        self._calls.put(None)  # for the next thread
