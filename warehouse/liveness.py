"""Whether any process still works on a run. Unlike taking the run's lock, asking this writes nothing."""

import fcntl
from datetime import UTC, datetime
from pathlib import Path

from . import lease
from .bucket import Bucket

DIED = (
    "Its process ended without saying why: it was killed, ran out of memory, or lost its machine. "
    "The same command resumes it."
)
_CLOCK_ERROR_S = 240  # a reader cannot ask for the store's time, and its own clock may be ahead


def is_alive(run_id: str, local_dir: Path, bucket: Bucket | None) -> bool:
    if _is_locked(local_dir / "locks" / f"{run_id}.lock"):
        return True
    if bucket is None:
        return False
    claims = bucket.list(f"locks/{run_id}")
    claims.pop(lease.own_claim(local_dir / "locks" / f"{run_id}.claim"), None)  # its process would hold the lock
    now = datetime.now(UTC)
    return any((now - at).total_seconds() < lease.EXPIRE_S + _CLOCK_ERROR_S for at in claims.values())


def _is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # it is locked, or this user cannot tell
        return True
    return False
