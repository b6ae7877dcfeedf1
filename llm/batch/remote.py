"""A batch's life at the provider: creating it once, finding it again, and waiting for it to end."""

import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...errors import RunStopped
from ..loop import run_in_thread
from ..session import CallSession
from ..transports.faults import Fault
from ..transports.retries import POLICIES
from .api import Encoded
from .providers import BatchApi
from .records import Batch

# Times are in units of SAITEN_RETRY_BASE_S.
_FIRST_POLL = 2
_LONGEST_POLL = 60
_SECOND_LOOK = 60
_ATTEMPTS = 16  # about ten minutes' worth


@dataclass
class Remote:
    """One model's batch API, with retries. Its methods raise RunStopped if the provider cannot be used."""

    api: BatchApi
    session: CallSession
    upload_pause: float = 0  # for a provider that does not find a file just after its upload

    async def pull(self) -> None:
        """Take in what other runs have recorded."""
        await run_in_thread(self.session.segments.pull)
        self.session.batches.refresh()

    async def create(self, batch: Batch, requests: dict[str, Encoded], is_contested: Callable[[], bool]) -> None:
        """Give the batch an id, unless it gives way to another run. Raises Fault if the provider did not create it.

        Each run writes its plan before it reads the others', so of two that plan one request, at least one gives way.
        """
        records = self.session.batches
        batch.file_id = await self._persist(self.api.upload, batch, requests, passing=413)
        if self.upload_pause:
            await self.pause(self.upload_pause)
        batch.planned_at = time.time()
        entries = {key: tuple(entry) for key, entry in batch.entries.items()}
        records.note(batch, "planned", entries=entries, file_id=batch.file_id)
        try:
            await self._push()
            await self.pull()
            self.session.stop_signal.check()
        except RunStopped:
            records.note_end(batch)
            raise
        if is_contested():
            records.note_end(batch)
            await self._push()
            return
        try:
            await self._note_id(batch, await self.api.create(batch, requests))
        except Fault as fault:
            is_refused = 0 < fault.status < 500 and fault.status not in (408, 409, 499)
            if is_refused or not await self.find(batch):
                records.note_end(batch)
                raise

    async def find(self, batch: Batch) -> bool:
        """Look for a batch whose id was never heard. It may take a while to be listed, so look twice."""
        read_events = self.session.batches.read_events
        ruled_out = set[str | None]()
        for is_last_look in (False, True):
            candidates = await self._persist(self.api.list_candidates, batch)
            for pause in _pauses():
                ruled_out |= {events.get("id") for events in read_events().values()}
                for batch_id in candidates.keys() - ruled_out:
                    is_ours = candidates[batch_id] or await self._is_ours(batch, batch_id)
                    if is_ours:
                        await self._note_id(batch, batch_id)
                        return True
                    if is_ours is not None:
                        ruled_out.add(batch_id)
                await self.pull()
                events = read_events()[batch.token]
                if "id" in events or "void" in events:  # the run that planned it has heard its id, or given way
                    batch.id = events.get("id")
                    return "id" in events
                if candidates.keys() <= ruled_out:
                    break
                await self.pause(pause)
            if not is_last_look:
                await self.pause(_SECOND_LOOK)
        return False

    async def wait_for_results(self, batch: Batch) -> tuple[list[dict], list[dict]]:
        """The lines of the results, and the errors for which the provider refused the whole batch, if it did."""
        pauses = _pauses()
        while not (status := await self._persist(self.api.read_status, batch.id, about=batch)).has_ended:
            batch.n_finished = status.n_finished
            await self.pause(next(pauses))
        try:
            return await self._persist(self.api.download, status, about=batch, passing=404), status.errors
        except Fault:
            self.session.notify(f"The results of batch {batch.id} were deleted, so its requests were sent again.")
            return [], status.errors

    async def pause(self, units: float, at_least_s: float = 0) -> None:
        await self.session.stop_signal.wait(seconds=max(units * self.session.retry_base_s, at_least_s))

    def explain(self, fault: Fault, batch: Batch | None = None) -> RunStopped:
        subject = f"Batch {batch.id} of" if batch else "The batch API for"
        message = f"{subject} {self.api.name} cannot be used. The provider says: {fault.quote(self.api.key)}"
        if fault.status in (404, 405):
            message += (
                "\nUse a key of the account that created it, or run with --fresh to pay for its requests again."
                if batch
                else "\nIf this server has no batch API, remove `batch: true` from the model."
            )
        return RunStopped(message)

    async def _is_ours(self, batch: Batch, batch_id: str) -> bool | None:
        """None until the candidate ends, since only its results can tell. It may be anyone's, so it is only read."""
        try:
            status = await self._persist(self.api.read_status, batch_id, passing=404)
            if not status.has_ended:
                return None
            return any(map(batch.key_of, await self._persist(self.api.download, status, passing=404)))
        except Fault:
            return False

    async def _note_id(self, batch: Batch, batch_id: str) -> None:
        batch.id = batch_id
        self.session.batches.note(batch, f"id:{batch_id}")
        await self._push()

    async def _push(self) -> None:
        await run_in_thread(self.session.segments.push)

    async def _persist(
        self, request: Callable[..., Awaitable], *arguments: Any, about: Batch | None = None, passing: int | None = None
    ) -> Any:
        """Retry a request that is safe to repeat. A fault with the status `passing` is raised as it is."""
        for attempt, pause in enumerate(_pauses(), 1):
            try:
                return await request(*arguments)
            except Fault as fault:
                if fault.status == passing:
                    raise
                if fault.kind not in POLICIES or attempt == _ATTEMPTS:
                    raise self.explain(fault, about) from None
                await self.pause(pause, fault.retry_after_s)
        return None


def _pauses() -> Iterator[float]:
    pause = _FIRST_POLL
    while True:
        yield pause
        pause = min(1.5 * pause, _LONGEST_POLL)
