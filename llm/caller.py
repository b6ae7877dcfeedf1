"""What systems and scorers call models and programs through, so that every reply is counted and kept."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, Self

from ..errors import RunStopped
from ..schemas.progress import Tally
from .client import Client
from .loop import cancel_all
from .retry_count import count_retries
from .types import CallFailed, Reply, Request, changed

Produce = Callable[[], Awaitable[Reply]]
Watch = Callable[[Produce], Awaitable[Reply]]  # runs around a program's call, so not where its reply is recorded


class Connection(Protocol):
    """A running program. `answered_item` is one that it has answered, which tells a bad item from a dead program."""

    answered_item: dict[str, Any] | None

    async def ask(self, item: dict[str, Any]) -> Reply: ...
    async def close(self) -> None: ...


@dataclass
class Caller:
    """Makes the calls of one shard, and collects its rows for the `calls` table."""

    client: Client
    stage: str
    tally: Tally
    calls: list[dict[str, Any]] = field(default_factory=list)
    prefix: str = ""
    is_fresh: bool = False
    item_id: str | None = None
    system: str | None = None
    trial: int = 0
    retries: Counter[str] = field(default_factory=Counter)  # by the system or the model that was asked
    is_rehearsal = False

    def for_step(self, prefix: str = "", *, is_fresh: bool = False) -> Self:
        """A caller that puts `prefix` before each `requested_by`. A fresh one ignores earlier runs' replies."""
        return changed(self, prefix=prefix, is_fresh=is_fresh)

    def about(self, item_id: str, system: str | None, trial: int = 0) -> Self:
        """A caller whose calls are recorded under this item, system and trial."""
        return changed(self, item_id=item_id, system=system, trial=trial)

    @property
    def _asked_trial(self) -> int:
        """A system is asked anew in each trial. A scorer gives equal texts one verdict, whichever trials they are."""
        return self.trial if self.stage in ("collect", "export") and not self.prefix else 0

    def key_for_trial(self, key: str) -> str:
        return f"{key}/trial {self.trial}" if self._asked_trial else key

    async def ask(self, request: Request) -> Reply:
        """Raises CallFailed if this request gets no reply, and RunStopped if no request will."""
        if self.trial:
            requested_by = f"{request.requested_by}/trial {self.trial}"
            request = changed(request, requested_by=requested_by, trial=self._asked_trial)
        if self.prefix or self.is_fresh:
            is_fresh = self.is_fresh or request.is_fresh
            request = changed(request, requested_by=self.prefix + request.requested_by, is_fresh=is_fresh)
        return await self.send(request)

    async def send(self, request: Request) -> Reply:
        asked = self.system if self.stage == "collect" and self.system else request.model_name
        count_retries(self.retries, asked)
        reply = await self.client.ask(request, partial(self._record, request.model_name))
        self._record(request.model_name, reply)
        return reply

    async def remember(self, key: str, values: dict[str, Any], produce: Produce, *, is_shared: bool = False) -> Reply:
        """What some code makes of `values`. It is kept under `key` for a resume, and if `is_shared` for all runs."""
        program = self.stage, self.system
        try:
            reply = await self.client.remember(
                self.key_for_trial(key), produce, is_shared and not self.is_fresh, program
            )
        except CallFailed as failure:
            if failure.cost_usd:
                self._record(self.system or "", Reply(None, cost_usd=failure.cost_usd))
            raise
        if reply.cost_usd and not reply.is_cached:
            self._record(self.system or "", reply)
        return reply

    async def ask_program(
        self,
        program: str,
        connect: Callable[[Client], Connection],
        key: str,
        values: dict[str, Any],
        watch: Watch | None = None,
    ) -> Reply:
        """The same from a program, which `connect` starts once in each process."""
        connection = self.client.keep_open(program, lambda: connect(self.client))
        produce = partial(connection.ask, values)
        reply = await self.remember(key, values, partial(watch, produce) if watch else produce)
        connection.answered_item = values  # also if it was answered before a resume, which leaves only bad items to ask
        return reply

    def _record(self, model: str, reply: Reply) -> None:
        self.tally.cached += reply.is_cached
        self.tally.paid += not reply.is_cached
        self.tally.unpriced += reply.cost_usd is None
        self.tally.cost_usd += reply.cost_usd or 0.0
        row = {
            "stage": self.stage,
            "model": model,
            "item_id": self.item_id,
            "system": self.system,
            "trial": self.trial,
            "served_model": reply.served_model,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "cost_usd": reply.cost_usd,
            "latency_ms": reply.latency_ms,
            "is_cached": reply.is_cached,
            "cache_key": reply.cache_key,
        }
        self.calls.append(row)


async def gather_all(work: Iterable[Awaitable[Any]]) -> list[Any]:
    """Like asyncio.gather, but an error waits for the rest, whose replies are paid for.

    The work is done in turn until a piece waits. Only then do the rest get a task each, so cached replies need none.
    """
    unstarted = deque(work)
    if len(unstarted) == 1:
        return [await unstarted[0]]
    results: list[Any] = []
    tasks: list[asyncio.Future] = []

    def start_the_rest() -> None:
        while unstarted:
            tasks.append(asyncio.ensure_future(unstarted.popleft()))

    asyncio.get_running_loop().call_soon(start_the_rest)
    while unstarted:
        try:
            results.append(await unstarted.popleft())
        except asyncio.CancelledError:
            start_the_rest()
            await cancel_all(tasks)
            raise
        except Exception as error:
            results.append(error)
    if tasks:
        results += await asyncio.gather(*tasks, return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, RunStopped))  # a bug says more than the stop it caused
    return results
