"""A Dask worker's side of a run. The run's own process, the driver, reaches it through driver.py."""

import asyncio
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import secede
from filelock import FileLock, Timeout
from prefect import task
from prefect.cache_policies import NO_CACHE

from ...errors import RunStopped
from ...llm import loop
from ...llm.client import Client
from ...paths import cache_dir
from ...tasks.run.shards import Job, Outcome, Shard, Worker, work_through
from ...warehouse.bucket import is_url
from ..orchestration import on_prefect  # noqa: F401 (its log filters keep our errors from being printed as crashes)

BEAT_S = 1
_SILENCE_S = 10  # a driver that has not beaten for this long is taken for dead
GRACE_S = 5


class ShareSpent(RunStopped):
    """This worker has used its share of the budget. The shard runs again when the rest has been divided."""


class LeaseLost(RunStopped):
    """This worker has restarted, or has given its driver up. The shard runs again."""


class WorkerLease:
    """This process's part in one driver's run: one client, with a journal of its own."""

    def __init__(self, driver: str, job: Job) -> None:
        warehouse = job.project.warehouse
        if not is_url(warehouse) and not Path(warehouse).is_dir():
            raise RunStopped(f"A Dask worker cannot see the warehouse, {warehouse}.\nMount it at that path on each.")
        self.driver, self.job = driver, job
        self._journal, self._claim = _claim_journal(job.calls.run_id)
        self.client = Client(replace(job.calls, journal_path=self._journal))
        self._worker = Worker(job.project, self.client)
        self._running: list[Future[Outcome]] = []
        self._lock = threading.Lock()
        self.is_closed = False

    def work(self, shard: Shard) -> Outcome:
        try:
            with self._lock:
                self._check_open()
                self.client.pull()  # another worker may have begun this shard
                future = loop.submit(work_through(self._worker, shard))
                self._running = [*(each for each in self._running if not each.done()), future]
            try:
                return future.result()
            finally:
                with self._lock:
                    self.client.flush()
        except Exception as error:
            self._check_open()
            if isinstance(error, RunStopped) and self.client.budget.is_spent:
                raise ShareSpent("This worker's share of the budget is spent.") from None
            raise

    def close(self, grace_s: float | None) -> None:
        """Start no more calls, and wait for those in flight. The journal goes once the warehouse has it all."""
        self.is_closed = True
        self.client.stop("Interrupted.")
        with self._lock:
            wait(self._running, grace_s)
            try:
                self.client.flush()
            finally:
                self.client.close()
                self._claim.release()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._journal}{suffix}").unlink(missing_ok=True)

    def _check_open(self) -> None:
        if self.is_closed:
            raise LeaseLost("This worker has left the run.") from None


_seats: dict[str, WorkerLease] = {}  # by run
_seating = threading.RLock()
_watchers: set[asyncio.Task[None]] = set()


@task(name="shard", cache_policy=NO_CACHE, persist_result=False)
def run_shard(run_id: str, driver: str, shard: Shard) -> Outcome:
    secede()  # this thread only waits, so it gives up its place in the worker's pool
    if (seat := _find_seat(run_id, driver)) is None:
        raise LeaseLost("This worker is not in the run.")
    return seat.work(shard)


async def join(driver: str, job: Job, dask_worker: Any) -> None:
    """Take a seat in the run, with no money yet, and keep it for as long as the driver lives."""
    if seat := await asyncio.to_thread(_take_seat, driver, job):
        watcher = asyncio.create_task(_watch(seat, lambda: dask_worker.scheduler.get_metadata(keys=[driver])))
        _watchers.add(watcher)
        watcher.add_done_callback(_watchers.discard)


def grant(run_id: str, driver: str, usd: float) -> None:
    if seat := _find_seat(run_id, driver):
        seat.client.budget.grant(usd)


def hand_back(run_id: str, driver: str) -> float | None:
    """Give up what is left of the last grant. None if this process did not get it."""
    if (seat := _find_seat(run_id, driver)) is None:
        return None
    left_usd = seat.client.budget.left_usd
    seat.client.budget.grant(0)
    return left_usd


async def leave(run_id: str, driver: str, grace_s: float | None) -> None:
    if seat := _find_seat(run_id, driver):
        await asyncio.to_thread(_give_up, seat, grace_s)


def _find_seat(run_id: str, driver: str) -> WorkerLease | None:
    seat = _seats.get(run_id)
    return seat if seat and seat.driver == driver else None


def _take_seat(driver: str, job: Job) -> WorkerLease | None:
    """The new seat, or None if the one held will do. A seat from before a resume, or of another quota, will not."""
    with _seating:
        if held := _seats.get(job.calls.run_id):
            if (held.driver, held.job.calls) == (driver, job.calls):
                return None
            _give_up(held)
        seat = WorkerLease(driver, job)
        if job.calls.budget_usd is not None:
            seat.client.budget.grant(0)
        _seats[job.calls.run_id] = seat
        return seat


def _give_up(seat: WorkerLease, grace_s: float | None = GRACE_S) -> None:
    with _seating:
        if not seat.is_closed:
            try:
                seat.close(grace_s)
            finally:
                del _seats[seat.job.calls.run_id]


async def _watch(seat: WorkerLease, read_beat: Callable[[], Any]) -> None:
    last_beat, heard_at = None, time.monotonic()
    while not seat.is_closed and time.monotonic() - heard_at < _SILENCE_S:
        await asyncio.sleep(BEAT_S)
        with suppress(OSError, KeyError):  # a scheduler that is gone is silence too
            if (beat := await asyncio.wait_for(read_beat(), _SILENCE_S)) != last_beat:
                last_beat, heard_at = beat, time.monotonic()
    await asyncio.to_thread(_give_up, seat)


def _claim_journal(run_id: str) -> tuple[Path, Any]:
    """The first of this run's journals that no process holds, so that a replaced worker finds its forerunner's."""
    folder = cache_dir() / "journals"
    for slot in itertools.count():
        path = folder / f"{run_id}-{slot}.sqlite"
        lock = FileLock(f"{path}.lock", thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            continue
        except OSError as error:
            raise RunStopped(f"A Dask worker cannot write to {folder} ({error}).\nSet SAITEN_CACHE there.") from None
        return path, lock
    raise AssertionError
