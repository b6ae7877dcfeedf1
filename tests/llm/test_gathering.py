import asyncio
import random

import pytest

from saiten.errors import RunStopped
from saiten.llm.caller import gather_all


async def piece(number, n_waits, ended):
    for _ in range(n_waits):
        await asyncio.sleep(0)
    ended.append(number)
    return number


@pytest.mark.parametrize("seed", range(20))
def test_results_keep_their_order_whichever_pieces_wait(seed):
    waits = random.Random(seed).choices([0, 0, 1, 3], k=seed)
    pieces = [piece(number, n_waits, []) for number, n_waits in enumerate(waits)]
    assert asyncio.run(gather_all(pieces)) == list(range(seed))


def test_pieces_that_never_wait_get_no_task():
    async def find_task():
        return asyncio.current_task()

    assert len(set(asyncio.run(gather_all(find_task() for _ in range(5))))) == 1


def test_a_piece_that_waits_holds_up_no_other():
    async def meet():
        barrier = asyncio.Barrier(3)
        return await asyncio.wait_for(gather_all(barrier.wait() for _ in range(3)), 10)

    assert sorted(asyncio.run(meet())) == [0, 1, 2]


def test_an_error_waits_for_the_rest_and_a_bug_comes_before_a_stop():
    async def fail(error):
        raise error

    ended = []
    pieces = [fail(RunStopped("Stopped.")), piece(1, 1, ended), fail(KeyError()), piece(3, 9, ended)]
    with pytest.raises(KeyError):
        asyncio.run(gather_all(pieces))
    assert ended == [1, 3]


@pytest.mark.parametrize("n_turns", [1, 2, 5])
def test_cancelling_leaves_no_piece_running(n_turns):
    async def cancel_and_count():
        gathering = asyncio.gather(gather_all(asyncio.sleep(60) for _ in range(3)), return_exceptions=True)
        await piece(0, n_turns, [])
        gathering.cancel()
        await asyncio.wait([gathering])
        return len(asyncio.all_tasks())

    assert asyncio.run(cancel_and_count()) == 1
