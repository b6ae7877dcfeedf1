"""Getting a reply: from the journal if it is cached there, and otherwise by one call, which is then recorded."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from ..schemas.model import Model
from .batch.call import BatchCall
from .cost.prices import estimate_tokens
from .cost.programs import ProgramMeter
from .journal.charges import OnPaid, StoredReply
from .journal.segments import Segments
from .json_bytes import dump_json
from .live_call import LiveCall
from .loop import cancel_all, submit
from .quota.limiter import Limiter
from .routes import Endpoint, Route, find_address, make_memo_key
from .session import CallSession, ClientSettings
from .types import CallFailed, Reply, Request

T = TypeVar("T")

_MOST_MODEL_OBJECTS = 1024


class Client(CallSession):
    """`ask`, `keep_open` and `remember` run on the loop of `loop.submit`. The other methods are for any other thread.

    A read-only client creates and writes nothing, and can only `peek`.
    """

    def __init__(self, settings: ClientSettings, *, read_only: bool = False) -> None:
        super().__init__(settings, read_only)
        self._meters: defaultdict[Hashable, ProgramMeter] = defaultdict(lambda: ProgramMeter(self.budget))
        self._is_stopped = False
        self._routes: dict[bytes, Route] = {}
        self._route_by_id: dict[int, tuple[Model, Route]] = {}  # holding the model keeps its id from being reused
        self._routing = threading.Lock()
        self._kept_open: dict[str, Any] = {}
        if not read_only:
            self.segments.start()

    @property
    def spent_usd(self) -> float:
        """What this run has spent, across resumes, with an estimate for each reply that came without its usage."""
        return self.budget.spent_usd

    @property
    def held_usd(self) -> float:
        """The part of `spent_usd` that is held for calls which timed out, and which may never be billed."""
        return self.budget.held_usd

    @property
    def is_holding_back(self) -> bool:
        """Whether the budget keeps a program's call waiting."""
        return any(meter.queue.locked() for meter in self._meters.values())

    async def ask(self, request: Request, on_paid: OnPaid | None = None) -> Reply:
        """Raises CallFailed if this item has no reply, and RunStopped if no item will.

        `on_paid` gets each reply that this request was billed for but that was unusable, again on a resume.
        Cancelling an ask does not cancel an attempt in flight, whose reply is paid for and so is still recorded.
        """
        self._check_usable()
        route = self._find_route(request.model)
        key = route.make_key(request)
        stored = self.charges.find(key, is_own_only=request.is_fresh)
        if stored:
            route.endpoint.health.answered += 1
            if self.settings.budget_usd is not None and stored.row.run_id == self.settings.run_id:
                route.meter.history.observe(stored.row.charge_usd, estimate_tokens(request))
        else:
            is_batched = request.model.batch or self.batches.find(key, request.is_fresh)
            kind = BatchCall if is_batched else LiveCall
            stored = await self.pending.share(key, lambda: kind(key, request, route, self).run(on_paid))
        return self.charges.read(stored, request.requested_by, on_paid) if stored else await self.ask(request, on_paid)

    def peek(self, request: Request, key: str | None = None) -> Reply | None:
        """The reply that `ask` would return without a call, if there is one. `key` is the request's, if it is known."""
        stored = self.charges.find(key or self.key_of(request), is_own_only=request.is_fresh)
        return stored and self.charges.read(stored, request.requested_by)

    def key_of(self, request: Request) -> str:
        """The key that the request's reply is cached under."""
        return self._find_route(request.model).make_key(request)

    def find_longest_wait(self) -> tuple[float, str]:
        """The time until which a provider has asked calls to wait, by `time.monotonic`, and the model's name."""
        waits = [(endpoint.retry_at, endpoint.name) for endpoint in list(self.endpoints.values())]
        return max(waits, default=(0.0, ""))

    def keep_open(self, name: str, open_new: Callable[[], T]) -> T:
        """One object for each name, such as a program's processes. Its `close` is awaited when the client is closed."""
        if name not in self._kept_open:
            self._kept_open[name] = open_new()
        return self._kept_open[name]

    async def remember(
        self, name: str, produce: Callable[[], Awaitable[Reply]], is_shared: bool = False, program: Hashable = None
    ) -> Reply:
        """The reply that this run recorded under `name`, or any run if it `is_shared`, or else `produce`'s."""
        self._check_usable()
        key = make_memo_key(name)
        meter = self._meters[program]

        async def produce_unless_stopped() -> Reply:
            self.stop_signal.check()
            return await produce()

        async def produce_and_record() -> StoredReply:
            try:
                has_budget = self.settings.budget_usd is not None
                reply = await (meter.call(produce_unless_stopped) if has_budget else produce_unless_stopped())
            except CallFailed as failure:
                if failure.cost_usd:
                    self.charges.record_unusable(key, Reply(None, cost_usd=failure.cost_usd), failure.cost_usd)
                raise
            return await self.charges.record(key, key, reply, reply.cost_usd or 0.0)

        stored = self.charges.find(key, is_own_only=not is_shared)
        if stored:
            meter.observe(stored.reply)
        else:
            stored = await self.pending.share(key, produce_and_record)
        return self.charges.read(stored, key) if stored else await self.remember(name, produce, is_shared, program)

    def stop(self, reason: str) -> None:
        """Make waiting and later asks raise RunStopped. Calls in flight finish and are recorded."""
        self.stop_signal.stop(reason)
        self._is_stopped = True

    def flush(self) -> None:
        """Copy the replies so far to the warehouse. Raises RunStopped if it cannot be written."""
        if not self.journal.is_read_only and not self.is_closed:
            self.segments.push()

    def note_reused(self) -> None:
        """For a run that stops in a stage, whose rows of `calls` are then never written."""
        self.charges.note_reused()

    def pull(self) -> None:
        """Import the replies that other processes have copied to the warehouse since this client was opened."""
        self.segments.pull()

    def import_segments(self, url: str) -> None:
        """Take in another warehouse's replies. No call may be in flight."""
        Segments(url, self.journal, self.notify).pull(home=self.segments)
        self.batches.refresh()

    def recount(self) -> None:
        """Make `spent_usd` the whole run's, with what other processes have spent. No call may be in flight."""
        self.pull()
        self.charges.recount()

    def close(self) -> None:
        """Cancel what is in flight, flush, and let go of servers, connections and the journal."""
        if self.is_closed:
            return
        self.is_closed = True
        try:
            if not self.journal.is_read_only:
                self.stop("The run was closed.")
                submit(self._cancel_all()).result()
                self.segments.close()
            elif self._kept_open:
                submit(self._cancel_all()).result()
        finally:
            for server in self.servers:
                server.stop()
            self.journal.close()

    def _check_usable(self) -> None:
        if self.journal.is_read_only:
            raise RuntimeError("A read-only client can only peek.")
        if self._is_stopped:  # a spent budget or a dead provider, unlike `stop`, still lets recorded replies through
            self.stop_signal.check()

    def _find_route(self, model: Model) -> Route:
        known = self._route_by_id.get(id(model))
        if known:
            return known[1]
        declaration = dump_json(model.model_dump())
        with self._routing:
            if declaration not in self._routes:
                self._routes[declaration] = self._make_route(model)
            if len(self._route_by_id) >= _MOST_MODEL_OBJECTS:
                self._route_by_id.clear()
            self._route_by_id[id(model)] = model, self._routes[declaration]
            return self._routes[declaration]

    def _make_route(self, model: Model) -> Route:
        place = model.model, find_address(model, self.settings.base_dir)
        if place not in self.endpoints:
            limiter = Limiter(self.settings.workers, self.retry_base_s)
            self.endpoints[place] = Endpoint(*place, limiter, self.stop_signal)
        has_budget = self.settings.budget_usd is not None
        route = Route(model, self.endpoints[place], has_budget)
        if has_budget and not route.meter.known_rates:
            self.notify(
                f"{model.model} has no known price, so the budget assumes a high one. Give it a `price` under `models`."
            )
        return route

    async def _cancel_all(self) -> None:
        await cancel_all([*self.pending.tasks.values(), *self.background])
        await asyncio.gather(*(opened.close() for opened in [*self._kept_open.values(), *self.connections]))
