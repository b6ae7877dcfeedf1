"""Shards: batches of calls, each of which is one Prefect task where there is a server."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from ...errors import RunStopped
from ...llm.caller import Caller, gather_all
from ...llm.client import Client, ClientSettings
from ...readers.project import Project
from ...schemas.progress import Tally
from .text_size import count_chars, in_groups

SHARD_SIZE = 250
_DEFAULT_CONCURRENCY = 256
_CHARS_PER_UNIT = 32_000  # of the window. Where units are longer than this, fewer are in flight
_BATCH_WINDOW = 64_000  # a batch may take a day, so a step's requests must all be made before any is answered
_MOST_CHARS = 250_000_000  # in any window, which is about what one batch holds
_POLL_S = 0.05


@dataclass(frozen=True)
class Job:
    """What any process needs to work on a run."""

    project: Project
    calls: ClientSettings


Work = Callable[[Caller, Any], Awaitable[Any]]


class Shard:
    """Units of work. Like Outcome it is no dataclass, since Prefect would walk through every field of one."""

    def __init__(self, stage: str, work: Work | None, units: list[Any], chars: int) -> None:
        self.stage = stage
        self.work = work
        self.units = units
        self.chars = chars
        self.tally = Tally()


class Outcome:
    """A shard's result for each unit, in order, and its rows for the `calls` table."""

    def __init__(
        self, results: list[Any], calls: list[dict[str, Any]], tally: Tally, notices: list[str], retries: dict[str, int]
    ) -> None:
        self.results = results
        self.calls = calls
        self.tally = tally
        self.notices = notices
        self.retries = retries


async def work_through(client: Client, shard: Shard, make_caller: Callable[..., Caller] = Caller) -> Outcome:
    caller = make_caller(client, shard.stage, shard.tally)
    work = shard.work
    assert work

    async def work_on(unit: Any) -> Any:
        result = await work(caller, unit)
        shard.tally.done += 1
        return result

    results = await gather_all(map(work_on, shard.units))
    return Outcome(results, caller.calls, shard.tally, list(client.notices), dict(caller.retries))


Pending = Future[Outcome]


class Executor(Protocol):
    """Runs shards somewhere. `window` is how many unfinished units keep its `workers` processes busy."""

    window: int
    workers: int

    def submit(self, shard: Shard) -> Pending: ...


def find_window(project: Project) -> int:
    """How many unfinished units keep one process busy."""
    if any(model.batch for model in project.settings.called_models()):
        return _BATCH_WINDOW
    limits = (model.max_concurrency or 0 for model in project.settings.models.values())
    return SHARD_SIZE + 2 * max([_DEFAULT_CONCURRENCY, *limits])


def in_shards(stage: str, work: Work | None, units: Iterable[Any]) -> Iterator[Shard]:
    return (Shard(stage, work, group, chars) for group, chars in in_groups(units, SHARD_SIZE))


def _spread(shards: Iterator[Shard], workers: int) -> Iterator[Shard]:
    """The same units, with the first shards cut evenly, so that even a small step uses every worker."""
    first = list(islice(shards, workers))
    units = [unit for shard in first for unit in shard.units]
    count = min(workers, len(units))
    for index in range(count):
        yield Shard(first[0].stage, first[0].work, units[index::count], count_chars(units[index::count]))
    del first, units
    yield from shards


def _has_room(executor: Executor, running: Collection[Shard]) -> bool:
    """A shard holds all its texts until its last unit is done."""
    unfinished = sum(len(shard.units) - shard.tally.done for shard in running)
    most_chars = min(executor.window * _CHARS_PER_UNIT, _MOST_CHARS)
    return unfinished < executor.window and sum(shard.chars for shard in running) < most_chars


def run_shards(
    executor: Executor, shards: Iterator[Shard], show: Callable[[list[Tally]], None]
) -> Iterator[tuple[Shard, Outcome]]:
    """Each shard as it finishes. Unfinished units are counted, not shards, so one slow call holds nothing up."""
    running: dict[Shard, Pending] = {}
    finished: SimpleQueue[Shard] = SimpleQueue()
    shards = _spread(shards, executor.workers)
    upcoming = next(shards, None)
    stop = None
    while running or upcoming:
        if upcoming and not upcoming.work:
            show([])
            yield upcoming, Outcome([None] * len(upcoming.units), [], Tally(done=len(upcoming.units)), [], {})
            upcoming = next(shards, None)
            continue
        if upcoming and finished.empty() and _has_room(executor, running):
            running[upcoming] = executor.submit(upcoming)
            running[upcoming].add_done_callback(lambda _, shard=upcoming: finished.put(shard))
            upcoming = next(shards, None)
            continue
        show([shard.tally for shard in running])
        try:
            shard = finished.get(timeout=_POLL_S)
        except Empty:
            continue
        try:
            outcome = running.pop(shard).result()
        except RunStopped as error:  # the other shards have calls in flight, which must reach the journal
            upcoming = None
            stop = stop or error
        else:
            yield shard, outcome
    if stop:
        raise stop
