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

from ...errors import RunStopped, quieten_prefect
from ...llm import loop
from ...llm.client import Client
from ...masking import note_project
from ...paths import cache_dir, is_url
from ...tasks.run.shards import Job, Outcome, Shard, work_through
from ..orchestration.withholding import withholding_errors

HEARTBEAT_S = 1
_SILENCE_S = 10  # a driver that has sent no heartbeat for this long is assumed dead
GRACE_S = 5

quieten_prefect()


class ShareSpent(RunStopped):
    """This worker has used its share of the budget. The shard runs again when the rest has been divided."""


class LeaseLost(RunStopped):
    """This worker has restarted, or has lost contact with its driver. The shard runs again."""


class WorkerLease:
    """A worker's client and journal for one run, held for as long as the run's driver is alive."""

    def __init__(self, driver: str, job: Job) -> None:
        warehouse = job.project.warehouse
        if not is_url(warehouse) and not Path(warehouse).is_dir():
            raise RunStopped(f"A Dask worker cannot see the warehouse, {warehouse}.\nMount it at that path on each.")
        self.driver = driver
        self.job = job
        note_project(job.project.settings.model_dump(mode="json", exclude_defaults=True), job.project.base_dir)
        self._journal, self._journal_lock = _claim_journal(job.calls.run_id)
        self.client = Client(replace(job.calls, journal_path=self._journal))
        self._running: list[Future[Outcome]] = []
        self._lock = threading.Lock()
        self.is_closed = False

    def work(self, shard: Shard) -> Outcome:
        try:
            with self._lock:
                self._check_open()
                self.client.pull()  # another worker may have begun this shard
                future = loop.submit(work_through(self.client, shard))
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
        """Start no more calls, and wait for those in flight. Delete the journal once it is in the warehouse."""
        self.is_closed = True
        self.client.stop("Interrupted.")
        with self._lock:
            wait(self._running, grace_s)
            try:
                self.client.flush()
            finally:
                self.client.close()
                self._journal_lock.release()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._journal}{suffix}").unlink(missing_ok=True)

    def _check_open(self) -> None:
        if self.is_closed:
            raise LeaseLost("This worker has left the run.") from None


_leases: dict[str, WorkerLease] = {}  # by run
_leases_lock = threading.RLock()
_watchers: set[asyncio.Task[None]] = set()


@task(name="shard", cache_policy=NO_CACHE, persist_result=False)
def run_shard(run_id: str, driver: str, shard: Shard) -> Outcome:
    secede()  # this thread only waits, so it gives up its place in the worker's pool
    lease = _find_lease(run_id, driver)
    if lease is None:
        raise LeaseLost("This worker is not in the run.")
    with withholding_errors():
        return lease.work(shard)


async def join(driver: str, job: Job, dask_worker: Any) -> None:
    """Join the run, with no share of the budget yet, and leave it when the driver's heartbeat stops."""
    lease = await asyncio.to_thread(_take_lease, driver, job)
    if lease:
        watcher = asyncio.create_task(_watch(lease, lambda: dask_worker.scheduler.get_metadata(keys=[driver])))
        _watchers.add(watcher)
        watcher.add_done_callback(_watchers.discard)


def grant(run_id: str, driver: str, usd: float) -> None:
    lease = _find_lease(run_id, driver)
    if lease:
        lease.client.budget.grant(usd)


def return_unspent(run_id: str, driver: str) -> float | None:
    """Give back the rest of this worker's share of the budget. None if it has restarted since it got one."""
    lease = _find_lease(run_id, driver)
    if lease is None:
        return None
    left_usd = lease.client.budget.left_usd
    lease.client.budget.grant(0)
    return left_usd


async def leave(run_id: str, driver: str, grace_s: float | None) -> None:
    lease = _find_lease(run_id, driver)
    if lease:
        await asyncio.to_thread(_end_lease, lease, grace_s)


def _find_lease(run_id: str, driver: str) -> WorkerLease | None:
    lease = _leases.get(run_id)
    return lease if lease and lease.driver == driver else None


def _take_lease(driver: str, job: Job) -> WorkerLease | None:
    """A new lease, or None if the current one has the same driver and the same share of the quota."""
    with _leases_lock:
        held = _leases.get(job.calls.run_id)
        if held:
            if (held.driver, held.job.calls) == (driver, job.calls):
                return None
            _end_lease(held)
        lease = WorkerLease(driver, job)
        if job.calls.budget_usd is not None:
            lease.client.budget.grant(0)
        _leases[job.calls.run_id] = lease
        return lease


def _end_lease(lease: WorkerLease, grace_s: float | None = GRACE_S) -> None:
    with _leases_lock:
        if not lease.is_closed:
            try:
                lease.close(grace_s)
            finally:
                del _leases[lease.job.calls.run_id]


async def _watch(lease: WorkerLease, read_heartbeat: Callable[[], Any]) -> None:
    last_heartbeat = None
    heard_at = time.monotonic()
    while not lease.is_closed and time.monotonic() - heard_at < _SILENCE_S:
        await asyncio.sleep(HEARTBEAT_S)
        with suppress(OSError, KeyError):  # a scheduler that is gone counts as a missed heartbeat
            heartbeat = await asyncio.wait_for(read_heartbeat(), _SILENCE_S)
            if heartbeat != last_heartbeat:
                last_heartbeat = heartbeat
                heard_at = time.monotonic()
    await asyncio.to_thread(_end_lease, lease)


def _claim_journal(run_id: str) -> tuple[Path, Any]:
    """The first of this run's journals that no process holds, so that a restarted worker finds its old one."""
    folder = cache_dir() / "journals"
    for number in itertools.count():
        path = folder / f"{run_id}-{number}.sqlite"
        lock = FileLock(f"{path}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        except OSError as error:
            raise RunStopped(f"A Dask worker cannot write to {folder} ({error}).\nSet SAITEN_CACHE there.") from None
        return path, lock
    raise AssertionError
