"""A command as a system: it reads items from stdin and writes answers to stdout, in JSON lines."""

from typing import Any

from ..llm.caller import gather_all
from ..llm.client import Client
from ..llm.types import Reply
from .child.code_files import hash_command
from .child.pool import CommandPool, ProcessPool
from .program import ProgramSystem


class CommandSystem(ProgramSystem):
    """`max_concurrency` is how many copies of the command run."""

    default_concurrency = 1

    def connect(self, client: Client, concurrency: int) -> CommandPool:
        return CommandPool(self.name, self.entry.command, self.folder, concurrency, self.timeout_s, client)

    def connect_for_episodes(self, client: Client, concurrency: int) -> "_PinnedProcesses":
        """Their input is never closed, since a command may keep an episode's state between its lines."""
        command = self.entry.command
        pools = [ProcessPool(self.name, command, self.folder, 1, self.timeout_s, client) for _ in range(concurrency)]
        return _PinnedProcesses(pools)

    def check(self) -> str:
        return hash_command(self.entry.command, self.folder)


class _PinnedProcesses:
    """Sends every step of an episode to the same copy of a command."""

    def __init__(self, pools: list[ProcessPool]) -> None:
        self.answered_item: dict[str, Any] | None = None
        self._pools = pools

    async def ask(self, item: dict[str, Any]) -> Reply:
        pool = self._pools[hash(item["episode_id"]) % len(self._pools)]
        pool.answered_item = self.answered_item
        return await pool.ask(item)

    async def close(self) -> None:
        await gather_all(pool.close() for pool in self._pools)
