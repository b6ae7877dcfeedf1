"""What the systems that are a user's own program share: a command, a Python function and a URL."""

from abc import abstractmethod
from functools import partial
from typing import Any

from ..llm.caller import Caller, Connection
from ..llm.client import Client
from ..llm.json_bytes import dump_json
from ..llm.retry_count import count_retries
from ..llm.types import Reply
from ..prompts.asking import system_input
from ..prompts.question_parts import with_system_prompt
from ..schemas.messages import load_conversation, to_chat
from ..schemas.records import Item
from .base import EpisodeStep, LiveSystem, SystemSetup

_TIMEOUT_S = 120


class ProgramSystem(LiveSystem):
    """Each answer is kept for a resume of the run. Other runs ask again, since the program may have changed."""

    default_concurrency = 8

    def __init__(self, setup: SystemSetup) -> None:
        super().__init__(setup)
        self.name = setup.name
        self.entry = setup.entry
        self.folder = setup.base_dir
        self.timeout_s = setup.entry.timeout_s or _TIMEOUT_S

    @abstractmethod
    def connect(self, client: Client, concurrency: int) -> Connection:
        """Called once in each process, on the event loop."""

    def connect_for_episodes(self, client: Client, concurrency: int) -> Connection:
        """The same, where all the steps of an episode must reach one process."""
        return self.connect(client, concurrency)

    async def ask(self, item: Item, caller: Caller, step: EpisodeStep | None = None) -> Reply:
        client = caller.client
        concurrency = max(1, (self.entry.max_concurrency or self.default_concurrency) // client.settings.workers)
        connect = partial(self.connect_for_episodes if step else self.connect, concurrency=concurrency)
        turn = step.link.begin_step(item) if step else item.turn
        key = dump_json([self.name, item.item_id, *filter(None, [turn])]).decode()
        count_retries(caller.retries, self.name)
        values = make_input(self._setup, item, caller.trial, step)
        return await caller.ask_program(f"system/{self.name}", connect, key, values, step and step.link.watch)


def make_input(setup: SystemSetup, item: Item, trial: int, step: EpisodeStep | None) -> dict[str, Any]:
    """What a user's own code is given for an item. A column of the item that is called "trial" stays as it is."""
    values = system_input(setup.suite, item)
    if setup.n_trials > 1:
        values.setdefault("trial", trial)
    if step:
        return {"tools": []} | values | step.link.values | {"input": item.input_value}
    turn = {"turn": item.turn} if item.turn else {}
    conversation = load_conversation(values["input"])
    if setup.system_prompt:
        conversation = with_system_prompt(values["input"], setup.system_prompt)
    if conversation:
        values["input"] = to_chat(conversation)
    return values | turn
