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

_Line = asyncio.Future[str]


class InProcessCalls:
    """A call that takes too long fails its item, but cannot be ended, so another thread takes its place.

    The threads are our own: ThreadPoolExecutor's would keep Python from exiting, and anyio starts one for each call.
    One queue and one timer serve all calls, since a semaphore and a timeout for each cost more than a quick function.
    """

    def __init__(
        self, function: Callable[..., Any], concurrency: int, timeout_s: float, client: Client, read: ReadAnswer
    ) -> None:
        self.answered_item: dict[str, Any] | None = None
        self._function = function
        self._concurrency = concurrency
        self._timeout_s = timeout_s
        self._stop_signal = client.stop_signal
        self._read = read
        self._loop = asyncio.get_running_loop()
        self._users_loop = _get_users_loop()
        self._waiting: deque[tuple[dict[str, Any], _Line]] = deque()
        self._deadlines: dict[_Line, float] = {}  # of the calls under way
        self._calls: SimpleQueue[tuple[str, _Line] | None] = SimpleQueue()
        self._finished: deque[tuple[_Line, str | RunStopped]] = deque()
        self._is_delivery_due = False
        self._timer = self._loop.call_later(timeout_s, self._fail_overdue)
        for _ in range(concurrency):
            self._start_thread()

    async def ask(self, item: dict[str, Any]) -> Reply:
        outcome = self._loop.create_future()
        self._waiting.append((item, outcome))
        self._start_calls()
        line = await outcome
        data = json.loads(line)
        return self._read(data, line.encode(), item, data.get("_call_ms", 0.0))

    async def close(self) -> None:
        self._timer.cancel()
        self._calls.put(None)

    def _start_calls(self) -> None:
        while self._waiting and len(self._deadlines) < self._concurrency:
            item, outcome = self._waiting.popleft()
            if outcome.cancelled():
                continue
            try:
                self._stop_signal.check()
                self._calls.put((json.dumps(item, default=str), outcome))
                self._deadlines[outcome] = self._loop.time() + self._timeout_s
            except Exception as error:  # it belongs to this call, not to the one that made room for it
                outcome.set_exception(error)

    def _start_thread(self) -> None:
        threading.Thread(target=self._work, name="saiten-function", daemon=True).start()

    def _work(self) -> None:
        for item, outcome in iter(self._calls.get, None):
            try:
                result = function_server.answer(self._function, json.loads(item), self._users_loop)
            except KeyboardInterrupt:
                result = self._stop_signal.stop("Interrupted.", Interrupted)
            self._finished.append((outcome, result))
            if not self._is_delivery_due:  # waking the loop costs more than a quick call
                self._is_delivery_due = True
                self._loop.call_soon_threadsafe(self._deliver)
        self._calls.put(None)  # for the next thread

    def _deliver(self) -> None:
        self._is_delivery_due = False  # first, so that a call which finishes meanwhile is never missed
        while self._finished:
            self._settle(*self._finished.popleft())
        self._loop.call_soon(self._start_calls)  # after these answers are handed to the journal

    def _fail_overdue(self) -> None:
        self._deliver()
        now = self._loop.time()
        for outcome in [outcome for outcome, deadline in self._deadlines.items() if deadline <= now]:
            self._start_thread()
            self._settle(outcome, CallFailed("timeout", f"No answer came within {self._timeout_s:g} s (timeout_s)."))
        next_deadline = min(self._deadlines.values(), default=now + self._timeout_s)
        self._timer = self._loop.call_at(next_deadline, self._fail_overdue)

    def _settle(self, outcome: _Line, result: str | Exception) -> None:
        self._deadlines.pop(outcome, None)
        if outcome.done():
            return
        if isinstance(result, str):
            outcome.set_result(result)
        else:
            outcome.set_exception(result)
