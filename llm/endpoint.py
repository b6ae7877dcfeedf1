"""The state that is shared by all the calls to one model at one address."""

import asyncio
import threading
from pathlib import Path

from .local import serving
from .loop import run_in_thread
from .quota.limiter import Limiter
from .quota.waiting import CallQueue
from .shaping.refusals import Refusals
from .stop_signal import StopSignal
from .transports.retries import ProviderHealth


class Endpoint:
    """A model's queue, rate limiter, recent failures and rejected parameters, and its server if it is local."""

    def __init__(self, name: str, address: str, limiter: Limiter, stop_signal: StopSignal) -> None:
        self.name, self.address, self.limiter = name, address, limiter
        self.queue = CallQueue(limiter, stop_signal)
        self.health = ProviderHealth()
        self.retry_at = 0.0  # when the longest Retry-After so far ends, by `time.monotonic`
        self.refusals = Refusals(name)
        self._starting: asyncio.Future[serving.LocalServer] | None = None
        self._server: serving.LocalServer | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    async def start_server(self, base_dir: Path) -> serving.LocalServer:
        if self._starting is None:
            self._starting = run_in_thread(lambda: self._start_server(base_dir))
        server = await self._starting
        self.limiter.cap(server.slots)
        return server

    def stop_server(self) -> None:
        """A server that is still starting is stopped as soon as it is up."""
        with self._lock:
            server, self._server, self._is_closed = self._server, None, True
        if server is not None:
            server.stop()

    def _start_server(self, base_dir: Path) -> serving.LocalServer:
        server = serving.start_server(self.name, base_dir)
        with self._lock:
            self._server = server
        if self._is_closed:
            self.stop_server()
        return server
