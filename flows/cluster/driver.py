"""Shards on a Dask cluster, each a Prefect task on a worker that this process chooses.

Work goes in rounds. Within one, the workers and their shares of the quota and the budget are fixed. When a worker
comes, goes or runs out of money, the shards that are running finish, and all is divided again.
"""

import itertools
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from distributed import KilledWorker
from prefect_dask.client import PrefectDaskClient

from ...delivery.terminal.progress import say
from ...errors import InputError, RunStopped
from ...llm.client import Client
from ...llm.cost.budget import describe_stop
from ...tasks.run.shards import Executor, Job, Outcome, Pending, Shard, find_window
from . import worker as dask_worker
from .budget import WorkerBudget
from .worker import LeaseLost, ShareSpent

_CONNECT_S = 5
_POLL_S = 0.25
_NO_WORKER_S = 60
_MOST_LOSSES = 3


def _connect(address: str) -> Any:
    try:
        return PrefectDaskClient(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}).\n"
            "Start one with `dask scheduler`, correct executor.dask, or remove `executor`."
        ) from None


def check_cluster(address: str) -> None:
    with _connect(address) as dask:
        found = dask.run(version, "saiten", on_error="return")
    if not found:
        raise InputError(f"The Dask scheduler at {address} has no worker.\nStart one with: dask worker {address}")
    for worker, theirs in found.items():
        if theirs != (ours := version("saiten")):
            has = f"Saiten {theirs}" if isinstance(theirs, str) else f"no Saiten that answers ({theirs})"
            raise InputError(f"The Dask worker {worker} has {has}.\nInstall Saiten {ours} there, with its dask extra.")


@dataclass(eq=False)
class _Order:
    """A shard, from its submission to its outcome, over however many workers that takes."""

    shard: Shard
    context: Context = field(default_factory=copy_context)  # tells Prefect which flow run the task belongs to
    outcome: Future[Outcome] = field(default_factory=Future)
    worker: str = ""
    losses: int = 0


class _OnDask:
    """`submit` only queues. One thread, in `dispatch`, does the rest."""

    def __init__(self, dask: Any, job: Job, calls: Client) -> None:
        self._dask, self._job, self._calls = dask, job, calls
        self._run_id, self._driver = job.calls.run_id, f"saiten-{uuid.uuid4().hex}"
        self.workers = max(1, len(dask.nthreads()))
        # Twice a process's own, since a shard here counts in full until its last reply.
        self.window = 2 * self.workers * find_window(job.project)
        self._waiting: deque[_Order] = deque()
        self._running: dict[_Order, Any] = {}
        self._members: list[str] = []
        self._takers: list[str] = []  # the members that take shards in this round; none once it is ending
        self._purse: WorkerBudget | None = None
        self._is_short = False
        self._error: BaseException | None = None
        self._lock, self._wake, self._closing = threading.Lock(), threading.Event(), threading.Event()

    def submit(self, shard: Shard) -> Pending:
        order = _Order(shard)
        with self._lock:
            if self._error:
                order.outcome.set_exception(self._error)
            else:
                self._waiting.append(order)
        self._wake.set()
        return order.outcome

    def beat(self) -> None:
        """Show the workers that this process lives."""
        with suppress(Exception):  # `dispatch` reports a scheduler that is gone
            for count in itertools.count():
                self._dask.set_metadata([self._driver], count)
                if self._closing.wait(dask_worker.BEAT_S):
                    return

    def dispatch(self) -> None:
        try:
            while not self._closing.is_set():
                self._wake.clear()
                self._step()
                self._wake.wait(_POLL_S)
        except BaseException as error:
            if isinstance(error, OSError) or self._dask.status != "running":
                error = RunStopped(f"The Dask cluster was lost ({error}).\nRun the same command when it is back.")
            with self._lock:
                self._error = error
            for order in [*self._waiting, *self._running]:
                order.outcome.set_exception(error)

    def close(self) -> None:
        """Stop the workers' calls, and count what they spent."""
        grace_s = None if self._error else dask_worker.GRACE_S  # a run that stops by itself has nobody waiting
        self._closing.set()
        self._wake.set()
        with suppress(Exception, KeyboardInterrupt):  # a worker that is not told stops when the beat does
            if self._dask.status == "running":
                self._dask.run(dask_worker.leave, self._run_id, self._driver, grace_s, on_error="ignore")
        self._calls.recount()

    def _step(self) -> None:
        alive = sorted(self._dask.nthreads())
        if alive != self._members:
            self._takers = []
        for order, future in list(self._running.items()):
            if future.done():
                self._receive(order, future)
            elif order.worker not in alive:
                future.cancel()
                self._count_loss(order)
        if self._waiting and not self._takers and not self._running:
            self._begin_round()
        while self._waiting and self._takers and not self._closing.is_set():
            self._send(self._waiting[0])
            self._waiting.popleft()

    def _send(self, order: _Order) -> None:
        order.worker = min(self._takers, key=lambda w: sum(len(o.shard.units) for o in self._running if o.worker == w))
        self._running[order] = future = order.context.run(
            self._dask.submit,
            dask_worker.run_shard,
            parameters={"run_id": self._run_id, "driver": self._driver, "shard": order.shard},
            key=f"shard-{uuid.uuid4().hex}",
            workers=[order.worker],
            return_type="state",
        )
        future.add_done_callback(lambda _: self._wake.set())

    def _receive(self, order: _Order, future: Any) -> None:
        try:
            # A result that dies with its worker is never computed again, since its task is tied to that worker.
            state = future.result(timeout=_NO_WORKER_S)
            outcome = state.result(_sync=True)
        except ShareSpent:
            self._is_short = True
            self._put_back(order)
        except (LeaseLost, KilledWorker, TimeoutError):
            self._count_loss(order)
        else:
            del self._running[order]
            order.outcome.set_result(outcome)

    def _count_loss(self, order: _Order) -> None:
        order.losses += 1
        if order.losses >= _MOST_LOSSES:
            raise RunStopped(f"One shard has lost its Dask worker {order.losses} times.\nSee the workers' logs.")
        self._put_back(order)

    def _put_back(self, order: _Order) -> None:
        del self._running[order]
        self._waiting.appendleft(order)
        self._takers = []

    def _begin_round(self) -> None:
        members = self._wait_for_workers()
        if self._members and members != self._members:
            say(f"The Dask workers have changed. Going on with {len(members)}.")
        unused = self._tell(members, dask_worker.hand_back, self._run_id, self._driver) if self._purse else {}
        self._members, self.workers = members, len(members)
        self.window = 2 * self.workers * find_window(self._job.project)
        job = replace(self._job, calls=replace(self._job.calls, workers=len(members)))
        self._tell(members, dask_worker.join, self._driver, job)
        self._takers = self._fund(members, {name: usd for name, usd in unused.items() if usd is not None})

    def _fund(self, members: list[str], unused: dict[str, float]) -> list[str]:
        """Give out the next shares of the budget, and return the workers that may take shards."""
        if (budget_usd := self._job.calls.budget_usd) is None:
            return members
        if self._purse is None:
            self._calls.recount()  # the workers of a driver that was killed may have gone on until now
            self._purse = WorkerBudget(budget_usd, self._calls.spent_usd)
        shares, self._is_short = self._purse.divide(members, unused, self._is_short), False
        if not shares:
            self._calls.recount()
            message = describe_stop(budget_usd, self._calls.spent_usd)
            if self._purse.has_lost_a_share:
                lost_usd = max(0, budget_usd - self._purse.left_usd - self._calls.spent_usd)
                message += f"\nA lost worker may have spent ${lost_usd:.4f} more. A resume takes that as unspent."
            raise RunStopped(message)
        self._tell(list(shares), dask_worker.grant, self._run_id, self._driver, next(iter(shares.values())))
        return list(shares)

    def _tell(self, workers: list[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """The answers of the workers that could be reached."""
        answers = self._dask.run(function, *arguments, workers=workers, on_error="return")
        for answer in answers.values():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise answer
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}

    def _wait_for_workers(self) -> list[str]:
        deadline = time.monotonic() + _NO_WORKER_S
        while not (members := sorted(self._dask.nthreads())):
            if time.monotonic() > deadline or self._closing.wait(_POLL_S):
                raise RunStopped(f"The Dask cluster has had no worker for {_NO_WORKER_S} s.\nStart one, and run again.")
        return members


@contextmanager
def open_cluster(address: str, job: Job, calls: Client) -> Iterator[Executor]:
    """However the block ends, the workers have stopped and `calls.spent_usd` is the whole run's."""
    with _connect(address) as dask:
        executor = _OnDask(dask, job, calls)
        for work in (executor.beat, executor.dispatch):
            threading.Thread(target=work, name=f"saiten-{work.__name__}", daemon=True).start()
        try:
            yield executor
        finally:
            executor.close()
