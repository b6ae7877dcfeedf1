"""Holding a run in a bucket, where no system frees a dead machine's lock.

Whoever wants the run writes a claim of their own and then lists the claims. Listings are consistent, so of two
rivals at least one sees the other, and no conditional write is needed. Ages come from the store's clock alone.
"""

import random
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..schemas.base import hash_text
from .bucket import Bucket, StorageError

RENEW_S = 5.0
GIVE_UP_S = 40.0  # a holder that has not renewed for this long stops, well before anyone may take its place
EXPIRE_S = 60.0


class Lease:
    """Only the holder of the run's lock on this machine may use it. The file `note` names this machine's claim."""

    def __init__(self, bucket: Bucket, run_id: str, note: Path, on_lapse: Callable[[str], None]) -> None:
        self._bucket, self._run_id, self._note, self._on_lapse = bucket, run_id, note, on_lapse
        self._folder, self._machine = f"locks/{run_id}", hash_text(socket.gethostname())[:8]
        self._name, self._renewed_at, self._fault = "", _now(), ""
        self._has_lapsed, self._is_released, self._writing = False, threading.Event(), threading.Lock()

    def acquire(self, tell: Callable[[str], None]) -> bool:
        """Wait until every other claim has expired (True) or one is renewed (False)."""
        self._drop_forerunner()
        seen: dict[str, datetime] = {}
        while rivals := self._claim():
            self._bucket.remove(f"{self._folder}/{self._name}")
            if any(seen.get(name, at) != at for name, (at, _) in rivals.items()):
                tell(f"Run {self._run_id} is alive on another machine, and is left to it.")
                return False
            if not seen:
                left_s = max(1, EXPIRE_S - min(age_s for _, age_s in rivals.values()))
                tell(f"Another machine held run {self._run_id}. Waiting up to {left_s:.0f} s to see if it is alive.")
            seen |= {name: at for name, (at, _) in rivals.items()}
            time.sleep(RENEW_S * random.uniform(0.2, 0.6))  # unevenly, so that two that wait fall out of step
        for work in (self._keep_renewing, self._watch):
            threading.Thread(target=work, name="saiten-lease", daemon=True).start()
        return True

    def check(self) -> None:
        """Raise StorageError if another machine may have the run by now."""
        # The wall clock counts the time that a laptop slept, and the monotonic one cannot be set back.
        silent_s = max(now - then for now, then in zip(_now(), self._renewed_at, strict=True))
        self._has_lapsed |= silent_s > GIVE_UP_S
        if self._has_lapsed:
            raise StorageError(
                f"The hold on run {self._run_id} in {self._bucket.url} could not be renewed for {GIVE_UP_S:g} s, so "
                f"another machine may take the run over.\n{self._fault}".rstrip()
            )

    def release(self) -> None:
        """A claim that cannot be removed expires."""
        self._is_released.set()
        with suppress(StorageError):
            self.check()
            with self._writing:
                self._bucket.remove(f"{self._folder}/{self._name}")
            self._note.unlink(missing_ok=True)

    def _drop_forerunner(self) -> None:
        """A claim made under the lock that this process now holds is a dead process's, so there is no need to wait."""
        name = self._note.read_text(encoding="utf-8") if self._note.exists() else ""
        if name.startswith(self._machine):
            self._bucket.remove(f"{self._folder}/{name}")

    def _claim(self) -> dict[str, tuple[datetime, float]]:
        """The other claims that have not expired, each with when it was written and its age."""
        self._name = f"{self._machine}-{uuid.uuid4().hex}"  # new each time, so that waiting never looks like renewing
        self._note.write_text(self._name, encoding="utf-8")
        self._renewed_at = _now()
        self._bucket.write(f"{self._folder}/{self._name}", b"held\n")
        claims = self._bucket.list(self._folder)
        if (now := claims.pop(self._name, None)) is None:
            raise StorageError(f"{self._bucket.url} does not list an object just written, so it cannot hold a run.")
        ages = {name: (at, (now - at).total_seconds()) for name, at in claims.items()}
        for name in [name for name, (_, age_s) in ages.items() if age_s > EXPIRE_S]:
            self._bucket.remove(f"{self._folder}/{name}")
            del ages[name]
        return ages

    def _keep_renewing(self) -> None:
        while not self._is_released.wait(RENEW_S):
            with self._writing:
                if self._is_released.is_set() or not self._is_good():
                    return
                started = _now()
                try:
                    self._bucket.write(f"{self._folder}/{self._name}", b"held\n")
                except StorageError as error:
                    self._fault = str(error)
                    continue
                if self._is_good():  # a renewal that came too late does not count
                    self._renewed_at, self._fault = started, ""

    def _watch(self) -> None:
        """Apart from the renewals, since one of them may hang."""
        while not self._is_released.wait(RENEW_S / 5):
            try:
                self.check()
            except StorageError as error:
                self._on_lapse(str(error))
                return

    def _is_good(self) -> bool:
        with suppress(StorageError):
            self.check()
        return not self._has_lapsed


def _now() -> tuple[float, float]:
    return time.time(), time.monotonic()
