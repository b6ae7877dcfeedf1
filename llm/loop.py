"""The one event loop on which a process makes every call, so that all its shards share each model's limiter."""

import asyncio
import os
import threading
from collections.abc import Collection, Coroutine
from concurrent.futures import Future
from functools import cache, partial
from typing import Any, TypeVar

from anyio import to_thread

T = TypeVar("T")

_lock = threading.Lock()

# Unlike with asyncio.to_thread, Ctrl-C does not have to wait for the work, which may be a long download.
run_in_thread = partial(to_thread.run_sync, abandon_on_cancel=True)


def get_loop() -> asyncio.AbstractEventLoop:
    """The background loop, started on first use."""
    with _lock:
        return _start_loop(os.getpid())


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the background loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, get_loop())


async def cancel_all(tasks: Collection[asyncio.Future]) -> None:
    """Returns when they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@cache
def _start_loop(process_id: int) -> asyncio.AbstractEventLoop:
    """A forked child needs a loop of its own, since it does not inherit the thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="saiten-calls", daemon=True).start()
    return loop
