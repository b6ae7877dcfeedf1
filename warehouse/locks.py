"""Telling a live run from a dead one."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from .store import Warehouse


@contextmanager
def try_lock(warehouse: Warehouse, run_id: str) -> Iterator[bool]:
    """Hold a run, unless a live process does. The system frees the lock of a killed one."""
    folder = warehouse.local_dir / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f"{run_id}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
