"""One model's waiting requests, the batches that they are sent in, and the replies of those."""

import asyncio
import math
import random
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator

from ...errors import RunStopped
from ..cost.budget import CostHistory, CostMeter
from ..journal.database import JournalRow
from ..shaping.tool_names import restore_names
from ..transports.completion import read_error
from ..transports.faults import Fault
from ..transports.retries import POLICIES
from ..types import Reply
from .allowance import WaitingRequest, choose_holds, forecast_cost
from .api import Json, NotRun
from .providers import PRICE_SHARE
from .records import Batch
from .remote import Remote

Faults = dict[str, Fault]  # by journal key. A request with neither a fault nor a reply is sent again as if it were new

_WRAPPING_BYTES = 160  # around each request's body
_SHORTEST_TICK_S = 0.02
_QUIET_TICKS = 4
# These times are in units of SAITEN_RETRY_BASE_S.
_TICK = 0.5
_FIRST_PAUSE = 15
_LONGEST_PAUSE = 900
_LONGEST_GIVING_WAY = 30
_MOST_ERRORS = 5
_MOST_TIMES_FULL = 100  # a queue that is full of other work should empty within a day
_BATCHES_WHEN_CAPPED = 2
_FILE_NOT_FOUND = re.compile(r"(?i)cannot find file|no such file|file[ _]not[ _]found")


class BatchQueue:
    """Sends all that is waiting once requests stop arriving, in as few batches as the limits and the budget allow."""

    _quiet_ticks = 0
    _n_refusals = 0
    _most_tokens = math.inf  # in one batch, once the provider has said that its queue is full
    _is_full = False
    _is_short_of_money = False

    def __init__(self, remote: Remote, meter: CostMeter) -> None:
        self.api = remote.api
        self.histories = defaultdict[bool, CostHistory](CostHistory)  # for requests with a schema, and without
        self.wasted = defaultdict[str, list[Reply]](list)
        self._remote = remote
        self._session = remote.session
        self._meter = meter
        self._waiting: list[WaitingRequest] = []
        self._running = set[Batch]()
        self._most_bytes: float = self.api.most_bytes

    def add(self, request: WaitingRequest) -> None:
        if _count_bytes(request) > self.api.most_bytes:
            raise Fault("too_long", f"The request is over a batch's limit of {self.api.most_bytes:,} bytes.")
        if not self._waiting:
            self._session.spawn(self._keep_sending())
        self._waiting.append(request)
        self._quiet_ticks = 0

    def follow(self, batch: Batch, requests: list[WaitingRequest] | None = None) -> asyncio.Task[Faults]:
        """The task that sees a batch to its end. With `requests`, it first creates the batch."""
        followed = self._session.batches.followed
        if batch not in followed:
            self._running.add(batch)
            self._session.budget.in_flight += 1
            followed[batch] = self._session.spawn(self._see_through(batch, requests))
        return followed[batch]

    async def _keep_sending(self) -> None:
        while self._waiting:
            await self._remote.pause(_TICK, _SHORTEST_TICK_S)
            self._quiet_ticks = 0 if self._session.batches.is_work_being_read else self._quiet_ticks + 1
            waits_for_money = self._is_short_of_money and self._session.budget.in_flight
            waits_for_room = self._running if self._is_full else self._is_at_cap()
            if self._quiet_ticks >= _QUIET_TICKS and not waits_for_money and not waits_for_room:
                await self._remote.pull()
                if self._quiet_ticks:
                    self._send()

    def _is_at_cap(self) -> bool:
        return self._most_tokens < math.inf and len(self._running) >= _BATCHES_WHEN_CAPPED

    def _send(self) -> None:
        for request in self._waiting:
            if not request.placed.done() and self._is_sent(request):
                request.placed.set_result(None)
        self._drop_placed()
        # Keys are hashes, so the first requests are a random sample, whose cost says what the rest will cost.
        self._waiting.sort(key=lambda request: request.call.key)
        self._is_full = False
        for group in self._split(self._afford()):
            entries = {request.call.key: request.entry._replace(held_usd=usd) for request, usd in group}
            batch = Batch(secrets.token_hex(8), self._session.settings.run_id, entries)
            self._session.batches.add(batch)
            following = self.follow(batch, [request for request, _ in group])
            for request, _ in group:
                request.placed.set_result(following)
            if self._is_at_cap():
                break
        self._drop_placed()

    def _drop_placed(self) -> None:
        self._waiting = [request for request in self._waiting if not request.placed.done()]

    def _is_sent(self, request: WaitingRequest, besides: Batch | None = None) -> bool:
        call = request.call
        is_fresh = call.request.is_fresh
        return bool(
            self._session.batches.find(call.key, is_fresh, besides)
            or (not is_fresh and self._session.claims.is_taken(call.key))  # another run's live call is in flight
            or call.find_stored()
        )

    def _afford(self) -> list[float]:
        """What to hold for each of the first waiting requests. Raises RunStopped if the budget is too small."""
        budget = self._session.budget
        left_usd = budget.unreserved_usd
        holds = choose_holds(self._waiting, left_usd)
        self._is_short_of_money = len(holds) < len(self._waiting)
        if not self._is_short_of_money:
            return holds
        if not budget.in_flight:
            needed_usd = forecast_cost(self._waiting)
            if needed_usd > max(left_usd, 0):
                raise budget.stop(
                    f"The {len(self._waiting):,} requests left for {self.api.name} would cost about ${needed_usd:.4f}."
                )
            if not holds and (left_usd <= 0 or self._meter.expected_cost(self._waiting[0].call.tokens) > left_usd):
                raise budget.stop()
            holds = holds or [left_usd]
        self._session.notify(
            f"The budget does not cover the worst case of all the requests to {self.api.name}, so their batches went "
            "one after another. To send them together, raise budget_usd or set a lower max_tokens."
        )
        return holds

    def _split(self, holds: list[float]) -> Iterator[list[tuple[WaitingRequest, float]]]:
        group = []
        n_bytes = n_tokens = 0
        for request, usd in zip(self._waiting, holds, strict=False):
            n_bytes += _count_bytes(request)
            n_tokens += request.call.tokens
            is_over = n_bytes > self._most_bytes or n_tokens > self._most_tokens or len(group) == self.api.most_requests
            if group and is_over:
                yield group
                group = []
                n_bytes = _count_bytes(request)
                n_tokens = request.call.tokens
            group.append((request, usd))
        if group:
            yield group

    async def _see_through(self, batch: Batch, requests: list[WaitingRequest] | None) -> Faults:
        session = self._session
        faults = {}
        if requests:
            faults = await self._create(batch, requests)
            requests.clear()  # they may take hundreds of megabytes, and the wait is long
        elif not batch.id and not await self._remote.find(batch):
            session.batches.note_end(batch)
        if batch.id:
            faults = await self._collect(batch)
        self._running.discard(batch)
        del session.batches.followed[batch]
        session.batches.remove(batch)
        session.budget.in_flight -= 1
        session.advance_queues()
        return faults

    async def _create(self, batch: Batch, requests: list[WaitingRequest]) -> Faults:
        """If the batch has no id after this, it is time to send its requests again."""
        encoded = {batch.custom_id(request.call.key): request.encoded for request in requests}
        try:
            await self._remote.create(batch, encoded, lambda: any(self._is_sent(each, batch) for each in requests))
        except Fault as fault:
            if fault.status == 413:
                if len(requests) == 1:
                    return dict.fromkeys(batch.entries, fault)
                self._most_bytes = min(self._most_bytes, sum(map(_count_bytes, requests)) / 2)
            elif _FILE_NOT_FOUND.search(fault.message):
                await self._allow_for_upload(fault)
            elif fault.kind not in POLICIES:
                raise self._remote.explain(fault) from None
            elif fault.status == 429:
                await self._make_room(batch, fault)
            else:
                await self._back_off(fault, _MOST_ERRORS)
            return {}
        if not batch.id:  # both runs may have given way, so they must not try again together
            await self._remote.pause(random.uniform(0, _LONGEST_GIVING_WAY))
        return {}

    async def _collect(self, batch: Batch) -> Faults:
        lines, errors = await self._remote.wait_for_results(batch)
        faults = self._record_results(batch, lines)
        self._session.batches.note_end(batch)
        if errors:
            return await self._read_refusal(batch, errors)
        if not self._is_full:  # the queue may have been full of other people's work
            self._most_tokens *= 2
        self._n_refusals = 0
        self._is_full = False
        return faults

    def _record_results(self, batch: Batch, lines: list[Json]) -> Faults:
        """Put each reply in the journal once, however many processes fetch it, under the run that sent the batch."""

        def record(key: str, stored_key: str, reply: Reply, wasted: list[Reply]) -> None:
            entry = batch.entries[key]
            usd = self._meter.charge(reply, entry.tokens, PRICE_SHARE)
            body = charges.write_body(reply, wasted)
            charges.add(JournalRow(stored_key, batch.run_id, entry.requested_by, batch.planned_at, usd, body))

        charges = self._session.charges
        faults: Faults = dict.fromkeys(
            batch.entries, NotRun(f"Batch {batch.id} ended with no result for this request.")
        )
        for line in lines:
            key = batch.key_of(line) or ""
            if key not in faults:
                continue
            try:
                reply = self.api.decode(line, batch.entries[key].notes)
            except Fault as fault:
                faults[key] = fault
                if fault.paid:
                    record(key, f"waste-{key}-{batch.token}", fault.paid, [])
                    self.wasted[key].append(fault.paid)
                continue
            restore_names(reply, batch.entries[key].tool_names)
            record(key, key, reply, self.wasted.pop(key, []))
            del faults[key]
        if len(faults) < len(batch.entries):  # the provider is getting through them, so running out of time is no fault
            return {key: fault for key, fault in faults.items() if not isinstance(fault, NotRun)}
        return faults

    async def _read_refusal(self, batch: Batch, errors: list[Json]) -> Faults:
        """The provider took the batch, and then refused it whole."""
        keys_by_line = dict(enumerate(batch.entries, 1))
        faults = {}
        for error in errors:
            if error.get("code") == "token_limit_exceeded":
                await self._make_room(batch, read_error(429, error))
                return {}
            fault = read_error(400, error)
            if _FILE_NOT_FOUND.search(fault.message):
                await self._allow_for_upload(fault)
                return {}
            key = keys_by_line.get(error.get("line", 0))
            if key:
                faults[key] = fault
        if not faults:
            reason = Fault("fatal", str(errors[0].get("message"))).quote(self.api.key)
            raise RunStopped(f"Batch {batch.id} of {self.api.name} failed. The provider says: {reason}")
        return faults

    async def _make_room(self, batch: Batch, fault: Fault) -> None:
        """The provider's queue is full. Wait for our other batches, and if there are none, send less at a time."""
        self._running.discard(batch)
        self._is_full = True
        if self._running:
            self._most_tokens = min(self._most_tokens, max(sent.tokens for sent in (batch, *self._running)))
        elif len(batch.entries) > 1:
            self._most_tokens = batch.tokens / 2
            await self._remote.pause(0, fault.retry_after_s)
        else:  # it is full of other work, which says nothing of how much it holds
            self._most_tokens = math.inf
            await self._back_off(fault, _MOST_TIMES_FULL)

    async def _allow_for_upload(self, fault: Fault) -> None:
        """The batch came too soon after its file, so later ones wait longer. Nothing was billed."""
        self._remote.upload_pause += _FIRST_PAUSE
        await self._back_off(fault, _MOST_ERRORS)

    async def _back_off(self, fault: Fault, most_times: int) -> None:
        self._n_refusals += 1
        if self._n_refusals >= most_times:
            raise self._remote.explain(fault)
        await self._remote.pause(min(_FIRST_PAUSE * 2**self._n_refusals, _LONGEST_PAUSE), fault.retry_after_s)


def _count_bytes(request: WaitingRequest) -> int:
    return len(request.encoded.data) + _WRAPPING_BYTES
