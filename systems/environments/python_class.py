"""A Python class as an environment. Each episode has its own process, so not even globals are shared."""

import asyncio
import json
import os
import pickle
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...llm.client import Client
from ...llm.json_bytes import load_json
from ...llm.types import CallFailed
from ...parsing.tool_calls import read_tool_context
from ...schemas.given import Given
from ..child.code_files import hash_importable
from ..child.process import TICK_S, Process
from ..function_state import hash_behaviour
from .base import ENVIRONMENT_ERROR, START_S, Environment, EnvironmentSource, ToolOutcome
from .pickling import pickle_by_value

_SERVER = [sys.executable, "-P", "-m", f"{__package__}.fork_server"]
_MOST_LINE_BYTES = 2**30


class ClassSource(EnvironmentSource):
    def __init__(self, target: str, folder: Path, timeout_s: float) -> None:
        self._name = str(target)
        self._folder = folder
        self._timeout_s = timeout_s
        self._pickled = pickle_by_value(target.value) if isinstance(target, Given) else None
        self._code_hash = hash_behaviour(target.value) if isinstance(target, Given) else None

    def check(self) -> str:
        command = [*_SERVER, self._name]
        self._code_hash = self._code_hash or hash_importable(self._name, self._folder, START_S, command)
        return self._code_hash

    @asynccontextmanager
    async def open(self, item: dict[str, Any], client: Client) -> AsyncIterator[Environment]:
        server = client.keep_open("environment", lambda: _ForkServer(self._name, self._folder, self._pickled))
        environment = ForkedEnvironment(*await server.connect(), self._timeout_s)
        try:
            await environment.start(item)
            yield environment
        finally:
            await environment.close()


class _ForkServer:
    """Started when it is first needed, and again if a tool has killed it."""

    def __init__(self, name: str, folder: Path, pickled: bytes | None) -> None:
        self._place = TemporaryDirectory(prefix="saiten-")
        self._socket = Path(self._place.name, "socket")
        self._command = [*_SERVER, name, self._place.name]
        self._folder = folder
        self._processes: list[Process] = []  # one that was killed may still have episodes going
        self._starting = asyncio.Lock()
        self._failure: str | None = None
        if pickled:
            Path(self._place.name, "pickle").write_bytes(pickle.dumps((sys.path, pickled)))

    async def connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        async with self._starting:
            if not self._failure and all(process.exit_code is not None for process in self._processes):
                await self._start()
            try:
                return await asyncio.open_unix_connection(self._socket, limit=_MOST_LINE_BYTES)
            except OSError as error:
                raise CallFailed(ENVIRONMENT_ERROR, self._failure or f"It could not be reached: {error}") from None

    async def _start(self) -> None:
        self._socket.unlink(missing_ok=True)
        ready: list[bytes] = []
        process = Process(self._command, self._folder, lambda line: not ready.append(line))
        self._processes.append(process)
        with suppress(TimeoutError):
            async with asyncio.timeout(START_S):
                while not ready and process.exit_code is None:
                    await asyncio.sleep(TICK_S)
        if not ready:
            self._failure = f"It could not be loaded.{process.describe_output()}"

    async def close(self) -> None:
        for process in self._processes:
            await process.end(0)
        self._place.cleanup()


class ForkedEnvironment(Environment):
    """Asks the `Toolbox` in the episode's process, one request at a time."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, timeout_s: float) -> None:
        self._reader = reader
        self._writer = writer
        self._timeout_s = timeout_s
        self._process_id = 0
        self._is_idle = False

    async def start(self, item: dict[str, Any]) -> None:
        self._process_id = await self._receive("Starting", START_S)
        tools = await self._ask("Starting", max(START_S, self._timeout_s), "start", item)
        try:
            self.tools = read_tool_context({"tools": tools}).get("tools", [])
        except ValueError as error:
            raise CallFailed(ENVIRONMENT_ERROR, str(error)) from None

    async def run_tool(self, name: str, arguments: dict[str, Any]) -> ToolOutcome:
        return ToolOutcome(**await self._ask(f'The tool "{name}"', self._timeout_s, "call", name, arguments))

    async def read_state(self) -> str | None:
        return await self._ask("state()", self._timeout_s, "read_state")

    async def read_changes(self) -> str | None:
        return await self._ask("state()", self._timeout_s, "read_changes")

    async def close(self) -> None:
        """A `close()` that fails takes nothing from an episode that is over."""
        try:
            if self._is_idle:
                with suppress(CallFailed):
                    await self._ask("close()", self._timeout_s, "close")
        finally:
            if self._process_id and not (self._is_idle or self._reader.at_eof()):
                with suppress(ProcessLookupError):
                    os.kill(self._process_id, signal.SIGKILL)
            self._writer.close()

    async def _ask(self, what: str, timeout_s: float, *request: Any) -> Any:
        self._is_idle = False
        self._writer.write(json.dumps(request, default=str).encode() + b"\n")
        reply = await self._receive(what, timeout_s)
        self._is_idle = True
        if "error" in reply:
            raise CallFailed(ENVIRONMENT_ERROR, f"{what} failed:\n{reply['error'][-4000:]}")
        return reply["result"]

    async def _receive(self, what: str, timeout_s: float) -> Any:
        try:
            async with asyncio.timeout(timeout_s):
                return load_json(await self._reader.readuntil())
        except TimeoutError:
            raise CallFailed(ENVIRONMENT_ERROR, f"{what} took over {timeout_s:g} s (timeout_s).") from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise CallFailed(ENVIRONMENT_ERROR, f"{what} ended the environment's process.") from None
