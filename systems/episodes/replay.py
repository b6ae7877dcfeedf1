"""What a user's program is told about its episode, and what a resume needs to put its recorded replies back."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ...llm.caller import Produce
from ...llm.types import Reply
from ...schemas.base import hash_text
from ...schemas.messages import ToolCall
from ...schemas.records import Item
from ..environments.base import Environment, ToolOutcome

if TYPE_CHECKING:
    from ..environments.serving import ServedTools

ServedCalls = list[tuple[ToolCall, ToolOutcome]]

# The episode whose step a program is being asked, for the code that would ask it a second time.
ASKING_LINK = ContextVar["ProgramLink | None"]("asking_link", default=None)


class CannotReplay(Exception):
    """The episode must begin again in a fresh environment, and ask the program anew from this step."""

    def __init__(self, step: int, is_retry: bool = False) -> None:
        self.step = step
        self.is_retry = is_retry


@dataclass
class ProgramLink:
    """One attempt at an episode. `restarts` has each CannotReplay that ended an earlier one."""

    name: str
    restarts: list[CannotReplay]
    served: "ServedTools | None" = None
    _step: int = 0
    _is_live: bool = False
    _has_replayed_state: bool = False

    @property
    def values(self) -> dict[str, Any]:
        episode_id = hash_text(self.name, str(len(self.restarts)))
        return {"episode_id": episode_id} | ({"mcp_url": self.served.url} if self.served else {})

    @property
    def has_acted(self) -> bool:
        """Whether this step has made a call over `mcp_url`, which asking it again here would repeat."""
        return bool(self.served and (self.served.calls or self.served.turn.locked()))

    @property
    def n_retries(self) -> int:
        return sum(stop.is_retry and stop.step == self._step for stop in self.restarts)

    def retry_afresh(self) -> CannotReplay:
        return CannotReplay(self._step, is_retry=True)

    def begin_step(self, item: Item) -> str:
        """The step's name in the journal. A tool's result that differs gives another, so the episode goes on live."""
        self._step = item.turn
        self._is_live = False
        return hash_text(item.input, str(sum(stop.step <= item.turn for stop in self.restarts)))

    async def watch(self, produce: Produce) -> Reply:
        """The program's reply, with the calls that it made over `mcp_url`, so that the journal has both or neither."""
        if self._has_replayed_state:  # this process has never had the state that those replies left
            raise CannotReplay(1)
        self._is_live = True
        token = ASKING_LINK.set(self)
        try:
            reply = await produce()
        finally:
            ASKING_LINK.reset(token)
        if not self.served:
            return reply
        async with self.served.turn:
            if self.served.failure:
                raise self.served.failure
            calls = [[name, arguments, hash_text(outcome.text)] for name, arguments, outcome in self.served.calls]
        return replace(reply, served_calls=calls)

    async def replay(self, reply: Reply, environment: Environment | None) -> ServedCalls:
        """Make a recorded reply's calls again. Raises CannotReplay if one now has another result."""
        if self._is_live:
            return []
        self._has_replayed_state |= environment is None and "state" in (reply.reported or {})
        calls = []
        for name, arguments, result_hash in reply.served_calls or ():
            assert environment
            outcome = await environment.call(name, arguments)
            if hash_text(outcome.text) != result_hash:
                raise CannotReplay(self._step)
            calls.append((ToolCall(name, arguments), outcome))
        return calls

    def take_calls(self) -> ServedCalls:
        """Those that came over `mcp_url` since the last step."""
        if not self.served:
            return []
        calls, self.served.calls = self.served.calls, []
        return [(ToolCall(name, arguments), outcome) for name, arguments, outcome in calls]
