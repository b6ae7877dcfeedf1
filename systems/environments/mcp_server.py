"""An MCP server as an environment, started anew for each episode. Its tool or resource `state` is never the agent's."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mcp
from mcp.types import CallToolResult, TextContent

from ...llm.client import Client
from ...llm.json_bytes import dump_json, load_json
from ...llm.types import CallFailed
from ...parsing.tool_calls import read_tool_context
from ...schemas.base import KeyProblem
from ...schemas.changes import dump_changes
from ..child.code_files import hash_command
from ..child.process import child_environment
from .base import ENVIRONMENT_ERROR, START_S, Environment, EnvironmentSource, Slots, ToolOutcome

_MOST_SERVERS = 16  # one in Python takes 80 MB


class McpSource(EnvironmentSource):
    def __init__(self, command: list[str], folder: Path, timeout_s: float) -> None:
        self._command = command
        self._folder = folder
        self._timeout_s = timeout_s

    def check(self) -> str:
        try:
            return hash_command(self._command, self._folder)
        except KeyProblem as problem:
            raise KeyProblem(("mcp",), str(problem)) from None

    @asynccontextmanager
    async def open(self, item: dict[str, Any], client: Client) -> AsyncIterator[Environment]:
        async with client.keep_open("mcp servers", lambda: Slots(_MOST_SERVERS)):
            client.stop_signal.check()
            stack = AsyncExitStack()
            try:
                yield await self._start(item, stack)
            finally:
                await stack.aclose()  # without the episode's error, which the SDK would wrap in a group

    async def _start(self, item: dict[str, Any], stack: AsyncExitStack) -> Environment:
        place = Path(stack.enter_context(TemporaryDirectory(prefix="saiten-")))
        (place / "item.json").write_bytes(dump_json(item))
        stderr = stack.enter_context((place / "stderr").open("w"))
        program, *arguments = self._command
        variables = child_environment() | {"SAITEN_ITEM_FILE": str(place / "item.json")}
        parameters = mcp.StdioServerParameters(command=program, args=arguments, cwd=self._folder, env=variables)
        environment = McpEnvironment(mcp.Client(mcp.stdio_client(parameters, stderr), cache=None), self._timeout_s)
        try:
            async with asyncio.timeout(max(START_S, self._timeout_s)):
                await stack.enter_async_context(environment.session)
                await environment.start()
        except CallFailed:
            raise
        except Exception as error:
            output = (place / "stderr").read_text(errors="replace")[-4000:]
            raise CallFailed(ENVIRONMENT_ERROR, f"The MCP server did not start.\n{output or repr(error)}") from None
        return environment


class McpEnvironment(Environment):
    def __init__(self, session: mcp.Client, timeout_s: float) -> None:
        self.session = session
        self._timeout_s = timeout_s
        self._state_uri: str | None = None

    async def start(self) -> None:
        tools = await _list_all(self.session.list_tools, "tools")
        schemas = [tool.model_dump(include={"name", "description", "input_schema"}) for tool in tools]
        offered = [schema for schema in schemas if schema["name"] != "state"]
        self.tools = read_tool_context({"tools": offered}).get("tools", [])
        self._has_state_tool = len(offered) < len(tools)
        if self.session.server_capabilities.resources:
            resources = await _list_all(self.session.list_resources, "resources")
            self._state_uri = next((resource.uri for resource in resources if resource.name == "state"), None)
        self._first_state = await self.read_state() or "null"

    async def run_tool(self, name: str, arguments: dict[str, Any]) -> ToolOutcome:
        try:
            result = await self._wait(f'The tool "{name}"', self.session.call_tool(name, arguments))
        except _Refusal as refusal:
            return ToolOutcome(refusal.detail, is_error=True)
        return ToolOutcome(_read_text(result), result.is_error)

    async def read_state(self) -> str | None:
        if self._state_uri:
            resource = await self._wait("Reading the state", self.session.read_resource(self._state_uri))
            return _as_json("".join(getattr(part, "text", "") for part in resource.contents))
        if not self._has_state_tool:
            return None
        result = await self._wait("Reading the state", self.session.call_tool("state", {}))
        if result.is_error:
            raise CallFailed(ENVIRONMENT_ERROR, f"Reading the state failed: {_read_text(result)}")
        return _as_json(_read_text(result))

    async def read_changes(self) -> str | None:
        state = await self.read_state()
        return state and dump_changes(load_json(self._first_state.encode()), load_json(state.encode()))

    async def _wait(self, what: str, request: Awaitable[Any]) -> Any:
        try:
            async with asyncio.timeout(self._timeout_s):
                return await request
        except TimeoutError:
            raise CallFailed(ENVIRONMENT_ERROR, f"{what} took over {self._timeout_s:g} s (timeout_s).") from None
        except Exception as error:
            is_refusal = isinstance(error, mcp.MCPError) and error.code != mcp.types.CONNECTION_CLOSED
            raise (_Refusal if is_refusal else CallFailed)(ENVIRONMENT_ERROR, f"{what} failed: {error}") from None


class _Refusal(CallFailed):
    """The server is alive, and answered with an error, as some do for bad arguments."""


async def _list_all(list_page: Callable[..., Awaitable[Any]], kind: str) -> list[Any]:
    pages = [await list_page()]
    while pages[-1].next_cursor:
        pages.append(await list_page(cursor=pages[-1].next_cursor))
    return [entry for page in pages for entry in getattr(page, kind)]


def _read_text(result: CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(
        part.text if isinstance(part, TextContent) else f"[{part.type} left out]" for part in result.content
    )


def _as_json(text: str) -> str:
    try:
        json.loads(text)
    except ValueError:
        raise CallFailed(ENVIRONMENT_ERROR, f"The state must be a JSON object, and is: {text[:200]!r}") from None
    return text
