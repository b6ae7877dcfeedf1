"""A call that is sent at once: wait for the rate limiter and the budget, send the request, and record the reply."""

import time
from typing import Any, NamedTuple

from ..errors import RunStopped
from .attempts import ModelCall
from .checks import check_model
from .credentials import read_key
from .journal.charges import StoredReply
from .local import serving
from .loop import run_in_thread
from .quota.limiter import Attempt
from .shaping.shaper import ShapedRequest, has_token_limit
from .shaping.tool_names import restore_names
from .transports.faults import Fault
from .transports.retries import POLICIES
from .transports.send import DirectTransport, LitellmTransport, Transport, import_litellm, is_direct
from .types import CallFailed, Reply

_LONGEST_RETRY_AFTER_S = 900
_TEST_MESSAGES = [{"role": "user", "content": "Reply with OK."}]
_TEST_TOKENS = 12
_ITEM_PARAMS = ("tools", "tool_choice", "parallel_tool_calls", "response_format")
_CLAIM_POLL_S = 0.1


class _Admission(NamedTuple):
    """An attempt's place in the limiter and in the budget, and the parameters that those were reckoned for."""

    attempt: Attempt
    reserved_usd: float
    params: dict[str, Any]


class LiveCall(ModelCall):
    """An attempt counts as in flight from its admission until its reply is recorded."""

    _admission: _Admission | None = None
    _is_claimed = False
    _may_cap = True
    _cap: int | None = None  # the token limit that the budget put on this attempt
    _refused_cap: int | None = None

    async def make_attempts(self) -> StoredReply | None:
        session = self.session
        self.endpoint.health.untried += 1
        try:
            transport = self.route.transport or await session.stop_signal.wait(
                until=session.spawn_once(self.route, self._open_transport)
            )
            while True:
                outcome = await self._try_once(transport)
                if isinstance(outcome, StoredReply):
                    return outcome
                if outcome is None or not session.pending.waiters[self.key]:
                    return None
                await session.stop_signal.wait(seconds=outcome)
        finally:
            self.endpoint.health.untried -= not self.failures
            if self._is_claimed:
                session.claims.release(self.key)

    async def _open_transport(self) -> Transport:
        """This is done once for each route. It may mean downloading a model and starting its server."""
        route = self.route
        model = route.model
        limiter = self.endpoint.limiter
        limiter.apply_limits(model)
        check_model(model.model, model, self.session.settings.base_dir)
        if model.is_local:
            server = await self.session.spawn_once(self.endpoint, lambda: run_in_thread(self._start_server))
            limiter.cap(server.slots)
            route.transport = DirectTransport(model.model, server.api_base, server.api_key, route.timeout_s)
        else:
            if route.meter.known_rates and not route.meter.is_free:
                limiter.expect_hosted()
            key = read_key(model.model, model)
            if model.api_base and is_direct(model):
                route.transport = DirectTransport(model.model, model.api_base, key, route.timeout_s)
            else:
                await run_in_thread(import_litellm)
                route.transport = LitellmTransport(model, key, route.timeout_s)
        self.session.connections.append(route.transport)
        return route.transport

    def _start_server(self) -> serving.LocalServer:
        server = serving.start_server(self.endpoint.name, self.session.settings.base_dir)
        self.session.servers.append(server)
        if self.session.is_closed:  # it was closed while the server started
            server.stop()
        return server

    async def _try_once(self, transport: Transport) -> StoredReply | float | None:
        """The recorded reply, or the seconds to wait before the next attempt, or None if a batch has the request."""
        session = self.session
        try:
            await self.endpoint.queue.join(self._admit)
            if not self._admission:
                return await self._wait_for_other_run()
            session.stop_signal.check()
            session.pending.in_flight.add(self.key)
            return await self._send(transport, self._admission.attempt, self._admission.params)
        except RunStopped as error:
            raise session.stop_signal.stop(str(error)) from None  # before another call can start in this one's place
        finally:
            session.pending.in_flight.discard(self.key)
            self._release()

    def _admit(self) -> bool:
        """False if the budget has no room yet. True with no admission if another run has this call, or has made it."""
        session = self.session
        if not self._is_claimed and not self.request.is_fresh:
            self._is_claimed = session.claims.take(self.key)
            # A batch is recorded before its run looks for claims, so one of the two runs always sees the other.
            if not self._is_claimed or session.batches.holds(self.key) or self.find_stored():
                return True
        params = self.route.shaper.make_params(self.request)
        has_limit = has_token_limit(params)
        self._cap = self._add_cap(params) if self._may_cap and not has_limit else None
        max_tokens = self.route.shaper.max_output_tokens if has_limit else self._cap
        reserved_usd = session.budget.reserve(self.route.meter, self.tokens, max_tokens)
        if reserved_usd is None:
            return False
        counted_limit = max_tokens if max_tokens and self.route.meter.is_limit_counted else 0
        attempt = self.endpoint.limiter.start(self.tokens, time.monotonic(), counted_limit)
        self._admission = _Admission(attempt, reserved_usd, params)
        return True

    def _add_cap(self, params: dict[str, Any]) -> int | None:
        cap = self.session.budget.choose_cap(self.route.meter, self.tokens)
        if not cap:
            return None
        limit = {"max_tokens": cap}
        self.endpoint.refusals.apply(limit)
        params |= limit
        return next(iter(limit.values()), None)

    def _release(self) -> None:
        if not self._admission:
            return
        reserved_usd = self._admission.reserved_usd
        self._admission = None
        self.endpoint.limiter.finish()
        if reserved_usd:
            self.session.budget.release(self.route.meter, reserved_usd)
            self.session.advance_queues(last=self.endpoint)
        else:
            self.endpoint.queue.advance()

    async def _wait_for_other_run(self) -> StoredReply | float | None:
        """That run's reply, or None if it is in a batch. If that run got none, there is no wait before trying here."""
        while not self._is_claimed:
            await self.session.stop_signal.wait(seconds=_CLAIM_POLL_S)
            self._is_claimed = self.session.claims.take(self.key)
        return None if self.session.batches.holds(self.key) else self.find_stored() or 0

    async def _send(self, transport: Transport, attempt: Attempt, params: dict[str, Any]) -> StoredReply | float:
        sent = self.route.shaper.shape(self.request, params)
        try:
            reply, headers = await transport.send(sent.messages, sent.params)
        except Fault as fault:
            self._record_unusable(fault.paid, attempt)
            fault = await self._confirm_fault(fault, transport, params)
            return self._handle_fault(fault, fault.quote(transport.key), attempt, sent)
        restore_names(reply, sent.original_names)
        self.note_success(sent)
        used_tokens = (reply.input_tokens or 0) + (reply.output_tokens or 0)
        self.endpoint.limiter.note_headers(headers)
        self.endpoint.limiter.note_success(attempt, time.monotonic(), used_tokens, self.route.timeout_s)
        self.endpoint.health.note_success()
        if self._cap and _is_cut_by(self._cap, reply):
            self._record_unusable(reply, attempt)
            self._may_cap = False
            self.session.notify(
                f"Some replies of {self.endpoint.name} reached a token limit that the budget had set, and were asked "
                "for again without it. A higher budget_usd, or params.max_tokens, avoids this."
            )
            return 0
        if self._refused_cap and not self.schema_error:
            self.route.meter.note_refused_cap(self._refused_cap)
        charge_usd = self._price_reply(reply, attempt)
        return await self.session.charges.record(self.key, self.request.requested_by, reply, charge_usd, self.wasted)

    def _price_reply(self, reply: Reply, attempt: Attempt) -> float:
        """Fill in a reply's latency and cost, and return what the budget is charged."""
        reply.latency_ms = (time.monotonic() - attempt.sent_at) * 1000
        charge_usd = self.route.meter.charge(reply, self.tokens)
        self.route.meter.observe(reply, charge_usd, self.tokens)
        return charge_usd

    def _record_unusable(self, reply: Reply | None, attempt: Attempt | None = None) -> None:
        """The test prompt's reply has no `attempt`. It is kept out of the mean cost, which it would make too low."""
        if reply:
            self.wasted.append(reply)
            usd = self._price_reply(reply, attempt) if attempt else self.route.meter.charge(reply, _TEST_TOKENS)
            self.session.charges.record_unusable(self.request.requested_by, reply, usd)

    async def _confirm_fault(self, fault: Fault, transport: Transport, params: dict[str, Any]) -> Fault:
        """The fault to act on. If this item's text may have caused a fatal one, a harmless prompt settles that.

        It is sent in this attempt's place in the queue and the budget, so that a dead key stops the run at once.
        """
        item_kind = self.find_item_kind(fault)
        if not item_kind:
            return fault
        plain_params = {name: value for name, value in params.items() if name not in _ITEM_PARAMS}
        try:
            reply, _ = await transport.send(_TEST_MESSAGES, plain_params)
            self._record_unusable(reply)
        except Fault as second:
            self._record_unusable(second.paid)
            if second.kind == "fatal" or second.kind in POLICIES:
                return second
        message = f"The provider answers other prompts, but not this one. {fault.quote(transport.key)}"
        if item_kind in POLICIES:
            return Fault(item_kind, message)
        raise CallFailed(item_kind, message)

    def _handle_fault(self, fault: Fault, message: str, attempt: Attempt, sent: ShapedRequest) -> float:
        """The seconds to wait before trying again, unless the fault ends the item or the run."""
        if fault.kind == "timeout" and not fault.paid and not fault.is_unreachable:
            self._hold_expected_cost()
        if self._cap and fault.kind in ("bad_request", "too_long"):  # the budget's own limit must not fail an item
            if not self.learn_refusal(message, sent):
                self._may_cap = False
                self._refused_cap = self._cap
            return 0
        if self.adapt(fault, message, sent):
            return 0
        self._slow_down(fault, attempt)
        policy = POLICIES[fault.kind]
        n_failures = self.failures.count(fault.kind) + 1
        is_last = n_failures >= policy.attempts
        self._stop_if_down(fault, message, is_last)
        self.count_failure(fault, message, is_last)
        return max(policy.draw_wait(n_failures) * self.session.retry_base_s, fault.retry_after_s)

    def _hold_expected_cost(self) -> None:
        """A provider usually finishes and bills a call that its client gave up on."""
        guess = self.request.guessed_output_tokens
        usd = self.route.meter.timeout_cost(self.tokens, min(guess, self.route.shaper.max_output_tokens or guess))
        if usd:
            self.session.charges.hold(self.request.requested_by, usd)
            self.session.notify(
                f"Calls to {self.endpoint.name} timed out, and may be billed. The run's cost leaves them out, "
                "but a budget counts each at its expected cost."
            )

    def _slow_down(self, fault: Fault, attempt: Attempt) -> None:
        limiter = self.endpoint.limiter
        now = time.monotonic()
        wait_s = fault.retry_after_s
        limiter.note_headers(fault.headers)
        self.endpoint.retry_at = max(self.endpoint.retry_at, now + wait_s)
        if fault.kind == "rate_limited":
            limiter.note_rate_limited(attempt, now, is_repeat=fault.kind in self.failures, retry_after_s=wait_s)
            return
        limiter.pause(now + wait_s)
        if fault.kind == "timeout":
            limiter.note_timeout(attempt, now)
        elif self.endpoint.health.is_failing_widely(limiter.in_flight):
            limiter.pause(now + self.session.retry_base_s)  # or every queued call would fail on a server that is down

    def _stop_if_down(self, fault: Fault, message: str, is_last: bool) -> None:
        name = self.endpoint.name
        health = self.endpoint.health
        wait_s = fault.retry_after_s
        if wait_s > _LONGEST_RETRY_AFTER_S:
            raise RunStopped(f"{name} accepts no calls for the next {wait_s:.0f} s. The provider says: {message}")
        failing_s = health.note_failure(time.monotonic(), is_first=not self.failures)
        is_down = fault.is_unreachable or health.is_down(self.endpoint.limiter.in_flight)
        if is_down and (is_last or failing_s >= POLICIES[fault.kind].outage_limit * self.session.retry_base_s + wait_s):
            raise RunStopped(f"Every call to {name} has failed for {failing_s:.0f} s. The last error: {message}")


def _is_cut_by(cap: int, reply: Reply) -> bool:
    """Providers count a little differently, and some give `tool_calls` as the reason for a call that was cut off."""
    if reply.finish_reason == "length":
        return reply.output_tokens is None or reply.output_tokens >= cap / 2
    return reply.output_tokens == cap
