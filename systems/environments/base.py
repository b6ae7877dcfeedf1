"""The protocols that every kind of environment implements."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from ...llm.client import Client
from ...schemas.messages import Chat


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
        ...

    async def read_changes(self) -> str | None:
        """What differs from the state that it started with, as `responses.state` holds it. None if it has no state."""
        ...


class EnvironmentSource(Protocol):
    """Makes a fresh environment for each episode. It is pickled and sent to the process that runs the episode."""

    def open(self, item: dict[str, Any], client: Client) -> AbstractAsyncContextManager[Environment]:
        """`item` is the item's columns. What lasts between episodes is kept with `client.keep_open`."""
        ...

    def check(self) -> str:
        """Raise KeyProblem if it could not start. Returns a hash of its code, so that an edit starts a new run."""
        ...
