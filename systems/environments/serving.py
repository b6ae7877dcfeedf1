"""One episode's tools as an MCP server on loopback, for an agent that runs its own loop."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server

from ...llm.types import CallFailed
from .base import Environment, ToolOutcome


class ServedTools:
    """`calls` has the name, arguments and outcome of each. They run one at a time, and none after the episode's end."""

    def __init__(self, environment: Environment, url: str) -> None:
        self.url = url
        self.calls: list[tuple[str, str, ToolOutcome]] = []
        self.failure: CallFailed | None = None
        self.is_over = False
        self.turn = asyncio.Lock()
        self._environment = environment

    async def list_tools(self, context: Any, request: Any) -> types.ListToolsResult:
        functions = [tool["function"] for tool in self._environment.tools]
        tools = [
            types.Tool(name=tool["name"], description=tool.get("description"), input_schema=tool["parameters"])
            for tool in functions
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = json.dumps(request.arguments or {}, ensure_ascii=False)
        outcome = await asyncio.shield(self._call(request.name, arguments))  # it acts even if the agent stops waiting
        return types.CallToolResult(content=[types.TextContent(text=outcome.text)], is_error=outcome.is_error)

    async def _call(self, name: str, arguments: str) -> ToolOutcome:
        async with self.turn:
            if not (self.is_over or self.failure):
                try:
                    outcome = await self._environment.call(name, arguments)
                    self.calls.append((name, arguments, outcome))
                    self.is_over |= outcome.ends_episode
                    return outcome
                except CallFailed as failure:
                    self.failure = failure
            return ToolOutcome("The episode is over.", is_error=True)


@asynccontextmanager
async def serve_tools(environment: Environment) -> AsyncIterator[ServedTools]:
    """If the environment failed, leaving raises that, in place of whatever the agent then made of it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        path = f"/{secrets.token_urlsafe(24)}/mcp"
        served = ServedTools(environment, f"http://127.0.0.1:{listener.getsockname()[1]}{path}")
        tools = Server("saiten", on_list_tools=served.list_tools, on_call_tool=served.call_tool)
        app = tools.streamable_http_app(streamable_http_path=path, stateless_http=True, json_response=True)
        server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1)
        )
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield served
        finally:
            served.is_over = server.should_exit = True
            async with served.turn:  # a call that is under way ends before the state is read
                await serving
            if served.failure:
                raise served.failure
