"""A lock on a run in a bucket. It must be renewed, since nothing frees the lock of a machine that has died.

Whoever wants the run writes a claim of their own and then lists the claims. Listings are consistent, so if two
machines try at once, at least one sees the other. No conditional write is needed.
Ages come from the store's clock alone.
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
    """Only the holder of the run's lock on this machine may use it. `claim_file` holds the name of its claim."""

    def __init__(self, bucket: Bucket, run_id: str, claim_file: Path, on_lapse: Callable[[str], None]) -> None:
        self._bucket, self._run_id, self._claim_file, self._on_lapse = bucket, run_id, claim_file, on_lapse
        self._folder, self._machine = f"locks/{run_id}", _this_machine()
        self._name, self._renewed_at, self._last_error = "", _now(), ""
        self._has_lapsed, self._is_released, self._writing = False, threading.Event(), threading.Lock()

    def acquire(self, tell: Callable[[str], None]) -> bool:
        """Wait until every other claim has expired (True) or one is renewed (False)."""
        self._remove_own_stale_claim()
        seen: dict[str, datetime] = {}
        while other_claims := self._claim():
            self._bucket.remove(f"{self._folder}/{self._name}")
            if any(seen.get(name, at) != at for name, (at, _) in other_claims.items()):
                tell(f"Run {self._run_id} is alive on another machine, and is left to it.")
                return False
            if not seen:
                left_s = max(1, EXPIRE_S - min(age_s for _, age_s in other_claims.values()))
                tell(f"Another machine held run {self._run_id}. Waiting up to {left_s:.0f} s to see if it is alive.")
            seen |= {name: at for name, (at, _) in other_claims.items()}
            time.sleep(RENEW_S * random.uniform(0.2, 0.6))  # random, so that two machines do not keep colliding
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
                f"The lock on run {self._run_id} in {self._bucket.url} could not be renewed for {GIVE_UP_S:g} s, so "
                f"another machine may take the run over.\n{self._last_error}".rstrip()
            )

    def release(self) -> None:
        """A claim that cannot be removed expires."""
        self._is_released.set()
        with suppress(StorageError):
            self.check()
            with self._writing:
                self._bucket.remove(f"{self._folder}/{self._name}")
            self._claim_file.unlink(missing_ok=True)

    def _remove_own_stale_claim(self) -> None:
        """This process holds the local lock, so an earlier claim from this machine belongs to a dead process."""
        if name := own_claim(self._claim_file):
            self._bucket.remove(f"{self._folder}/{name}")

    def _claim(self) -> dict[str, tuple[datetime, float]]:
        """The other claims that have not expired, each with when it was written and its age."""
        self._name = f"{self._machine}-{uuid.uuid4().hex}"  # new each time, so that waiting never looks like renewing
        self._claim_file.write_text(self._name, encoding="utf-8")
        self._renewed_at = _now()
        self._bucket.write(f"{self._folder}/{self._name}", b"held\n")
        claims = self._bucket.list(self._folder)
        if (now := claims.pop(self._name, None)) is None:
            raise StorageError(
                f"{self._bucket.url} does not list an object just written, so runs cannot be locked there."
            )
        ages = {name: (at, (now - at).total_seconds()) for name, at in claims.items()}
        for name in [name for name, (_, age_s) in ages.items() if age_s > EXPIRE_S]:
            self._bucket.remove(f"{self._folder}/{name}")
            del ages[name]
        return ages

    def _keep_renewing(self) -> None:
        while not self._is_released.wait(RENEW_S):
            with self._writing:
                if self._is_released.is_set() or not self._is_valid():
                    return
                started = _now()
                try:
                    self._bucket.write(f"{self._folder}/{self._name}", b"held\n")
                except StorageError as error:
                    self._last_error = str(error)
                    continue
                if self._is_valid():  # a renewal that came too late does not count
                    self._renewed_at, self._last_error = started, ""

    def _watch(self) -> None:
        """Runs in a thread of its own, since a renewal may hang."""
        while not self._is_released.wait(RENEW_S / 5):
            try:
                self.check()
            except StorageError as error:
                self._on_lapse(str(error))
                return

    def _is_valid(self) -> bool:
        with suppress(StorageError):
            self.check()
        return not self._has_lapsed


def own_claim(claim_file: Path) -> str:
    """The name of this machine's last claim on a run, or an empty string."""
    name = claim_file.read_text(encoding="utf-8") if claim_file.exists() else ""
    return name if name.startswith(_this_machine()) else ""


def _this_machine() -> str:
    return hash_text(socket.gethostname())[:8]


def _now() -> tuple[float, float]:
    return time.time(), time.monotonic()
