"""The one event loop on which a process makes every call, so that all its shards share each model's limiter."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop_by_pid: dict[int, asyncio.AbstractEventLoop] = {}  # a forked child inherits the loop, but not its thread


def get_loop() -> asyncio.AbstractEventLoop:
    """The background loop, started on first use."""
    with _lock:
        if (loop := _loop_by_pid.get(os.getpid())) is None:
            loop = _loop_by_pid[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="saiten-calls", daemon=True).start()
        return loop


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the background loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, get_loop())


def run_in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Like asyncio.to_thread, but Ctrl-C does not have to wait for the work, which may be a long download."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)
