"""The protocol that every kind of system implements."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..llm.caller import Caller
from ..llm.types import Reply
from ..schemas.base import hash_text
from ..schemas.entries import SystemEntry
from ..schemas.messages import Chat, Message
from ..schemas.model import Model
from ..schemas.records import Item
from ..schemas.suite import Suite
from .episodes.replay import ProgramLink


@dataclass(frozen=True)
class SystemSetup:
    """What a system is made from. `model` and `prompt` are those that its entry names."""

    name: str
    entry: SystemEntry
    suite: Suite
    model: Model | None
    prompt: str | None
    base_dir: Path
    n_trials: int = 1
    system_prompt: str | None = None


@dataclass(frozen=True)
class EpisodeStep:
    """Marks a call as part of an episode. The item's messages are then the whole conversation, to be sent as it is."""

    link: ProgramLink
    n_left: int  # how many more steps may follow
    written: list[Chat]  # the messages as a provider has been sent them so far, so that each is converted once


class System(Protocol):
    """What gives a response: a `LiveSystem`, or a file of recorded ones."""

    can_retrieve: bool = True  # whether its answers may come with passages of their own

    def can_answer(self, item: Item) -> bool:
        """Only a system that can answer a scenario's train items may be its teacher."""
        return True

    def check(self) -> str | None:
        """Raise KeyProblem if it could not start. Returns a hash of its code, so that an edit starts a new run."""
        return None


class LiveSystem(System):
    """A system that is asked, one step at a time."""

    is_program = True

    def __init__(self, setup: SystemSetup) -> None:
        self._setup = setup
        self.opening = [Message.of("system", setup.system_prompt)] if setup.system_prompt else []

    def introduce(self, item: Item) -> list[Message]:
        """The item's messages in the system's own prompts."""
        return self.opening + item.messages

    @abstractmethod
    async def ask(self, item: Item, caller: Caller, step: EpisodeStep | None = None) -> Reply:
        """Raises CallFailed if this item fails, and RunStopped if the whole run cannot go on."""


def sample_of(item: Item) -> int:
    """Keeps the episodes of two items apart in the cache, also where they begin with the same words."""
    return int(hash_text(item.item_id)[:12], 16)
