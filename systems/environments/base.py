"""The protocols that every kind of environment implements."""

import asyncio
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from ...errors import suggest
from ...llm.client import Client
from ...llm.json_bytes import load_json
from ...masking import mask
from ...schemas.messages import Chat
from ...schemas.records import Item

ENVIRONMENT_ERROR = "environment_error"
START_S = 120  # for loading an environment, which a short `timeout_s` for its tools does not cut


def environment_input(item: Item) -> dict[str, Any]:
    """What an environment is made from: the same for an episode, and for a check of its state."""
    own = {"item_id": item.item_id, "scenario": item.scenario, "language": item.language, "input": item.input_value}
    return item.context | own


class Slots(asyncio.Semaphore):
    """A semaphore that a client can keep."""

    async def close(self) -> None:
        pass


@dataclass(frozen=True)
class ToolOutcome:
    """What a call gives the agent. Bad arguments, an unknown tool and a tool that raises are errors, not failures."""

    text: str
    is_error: bool = False
    ends_episode: bool = False


class Environment(Protocol):
    """One episode's. Its methods raise CallFailed("environment_error") if it hangs, dies or cannot give its state."""

    tools: list[Chat]  # as OpenAI's chat API takes them

    async def call(self, name: str, arguments: str) -> ToolOutcome:
        """`arguments` is what the agent wrote, which may not be JSON."""
        names = [tool["function"]["name"] for tool in self.tools]
        if name not in names:
            return ToolOutcome(f'There is no tool "{name}". {suggest(name, names)}', is_error=True)
        try:
            values = load_json(arguments.encode(errors="replace").strip() or b"{}")
        except (ValueError, RecursionError):
            values = None
        if not isinstance(values, dict):
            return ToolOutcome("Bad arguments. They must be a JSON object.", is_error=True)
        outcome = await self.run_tool(name, values)
        return replace(outcome, text=mask(outcome.text)) if outcome.is_error else outcome

    async def run_tool(self, name: str, arguments: dict[str, Any]) -> ToolOutcome: ...

    async def read_state(self) -> str | None:
        """The whole of it, as JSON. None if it has no state."""
        ...

    async def read_changes(self) -> str | None:
        """What differs from the state that it started with, as `responses.state` holds it. None if it has no state."""
        ...


class EnvironmentSource(Protocol):
    """Makes a fresh environment for each episode. It is pickled and sent to the process that runs the episode."""

    def open(self, item: dict[str, Any], client: Client) -> AbstractAsyncContextManager[Environment]:
        """`item` is from `environment_input`. What lasts between episodes is kept with `client.keep_open`."""
        ...

    def check(self) -> str:
        """Raise KeyProblem if it could not start. Returns a hash of its code, so that an edit starts a new run."""
        ...
