"""How much work is held in memory at once."""

import asyncio
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from saiten.schemas.messages import Message
from saiten.schemas.progress import Tally
from saiten.schemas.records import Case, Item
from saiten.tasks.run.shards import Outcome, in_shards, run_shards, work_through

LONG = "x" * 500_000


class HeldExecutor:
    """Finishes a shard only when the run has nothing more to submit."""

    window, workers = 762, 1

    def __init__(self):
        self.held, self.most_units = [], 0

    def submit(self, shard):
        self.held.append((shard, Future()))
        self.most_units = max(self.most_units, sum(len(each.units) for each, _ in self.held))
        return self.held[-1][1]

    def finish_one(self, _):
        shard, future = self.held.pop(0)
        future.set_result(Outcome(shard.units, [], Tally(), [], {}))


def item(text="Why?", **context):
    return Item("q", "default", "en", text, context)


@pytest.mark.parametrize(
    ("unit", "most_units"),
    [
        ((Case(item(), "a", "Because."), []), 1000),
        ((Case(item(), "a", LONG), []), 52),
        ((Case(item(), "a", "Because.", messages=[Message.of("user", LONG)]), []), 52),
        ((item(document=[LONG]), "a", None), 52),
        ((item(LONG * 60), "a", None), 1),
    ],
)
def test_fewer_units_are_in_flight_when_their_texts_are_long(unit, most_units):
    executor = HeldExecutor()
    shards = in_shards("judge", asyncio.sleep, [unit] * 1500)
    assert sum(len(outcome.results) for _, outcome in run_shards(executor, shards, executor.finish_one)) == 1500
    assert executor.most_units == most_units


def work_on(work, units):
    (shard,) = in_shards("judge", work, units)
    return asyncio.run(work_through(SimpleNamespace(notices=[]), shard))


def test_units_that_never_wait_share_one_task():
    async def name_task(caller, unit):
        return unit, asyncio.current_task()

    outcome = work_on(name_task, range(50))
    assert [unit for unit, _ in outcome.results] == list(range(50))
    assert (len({task for _, task in outcome.results}), outcome.tally.done) == (1, 50)


def test_units_that_wait_all_wait_together_and_an_error_stops_no_other():
    together = asyncio.Barrier(20)
    finished = []

    async def meet(caller, unit):
        if unit == 7:
            raise ValueError("a bug")
        if unit >= 10 and unit % 2:
            await asyncio.wait_for(together.wait(), 10)
        finished.append(unit)

    with pytest.raises(ValueError, match="a bug"):
        work_on(meet, range(50))
    assert sorted(finished) == [unit for unit in range(50) if unit != 7]
