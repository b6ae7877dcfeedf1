"""Locking a run, so that only one process works on it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from ..errors import InputError
from .bucket import StorageError
from .lease import Lease
from .store import Warehouse


@contextmanager
def try_lock(warehouse: Warehouse, run_id: str, tell: Callable[[str], None] = lambda _: None) -> Iterator[bool]:
    """Lock a run. Yields False if a live process has it locked.

    The operating system frees the lock of a process killed on this machine. In a bucket, this waits for another
    machine's lease to expire, and passes `tell` a message that says so.
    """
    with ExitStack() as held:
        yield _lock_here(warehouse, run_id, held) and _lease(warehouse, run_id, held, tell)


def _lock_here(warehouse: Warehouse, run_id: str, held: ExitStack) -> bool:
    folder = warehouse.local_dir / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f"{run_id}.lock", thread_local=False)
    try:
        lock.acquire(timeout=0.25)  # a reader that asks whether the run is alive holds it for an instant
    except Timeout:
        return False
    held.callback(lock.release)
    return True


def _lease(warehouse: Warehouse, run_id: str, held: ExitStack, tell: Callable[[str], None]) -> bool:
    if warehouse.bucket is None:
        return True
    claim_file = warehouse.local_dir / "locks" / f"{run_id}.claim"
    lease = Lease(warehouse.bucket, run_id, claim_file, lambda reason: warehouse.on_lapse(reason))
    try:
        if not lease.acquire(tell):
            return False
    except StorageError as error:  # the first write, so nothing has begun that could stop early
        raise InputError(str(error)) from None
    warehouse.leases[run_id] = lease
    held.callback(warehouse.leases.pop, run_id)
    held.callback(lease.release)
    return True
