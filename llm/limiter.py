"""Finding and filling one model's quota.

Two things hold a call back. The window bounds the calls in flight, and grows until latency nears the time-out.
The pace spaces them evenly, at the lowest of the user's limits, the provider's stated limits and a learned rate.
"""

import itertools
import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from ..schemas.model import Model

_FIRST_WINDOW = 16
_DEFAULT_MAX_CONCURRENCY = 256
_MEMORY_S = 2.0  # how far back the first refusal looks for the rate that was accepted
_CATCH_UP_S = 0.05  # timers fire late, and that time is not to be lost
_CUT, _DEEP_CUT = 0.85, 0.5
_STREAK = 5  # this many refusals with nothing accepted between them earn the deep cut
_FIRST_GROWTH = 0.4  # per second, from the first refusal to the second
_GROWTH = 0.002  # per success from then on, so that the same small share is refused at any quota
_CALM_CALLS = 150  # this many successes without a refusal suggest that the limit has risen


@dataclass(slots=True)
class Ticket:
    """One call in flight."""

    sent_at: float
    tokens: int
    was_told_limit: bool
    is_refused: bool = False


class LearnedRate:
    """Requests a second, found from refusals alone: no limit until the first, then a sawtooth about the quota."""

    def __init__(self, floor: float) -> None:
        self.per_s = math.inf
        self._floor = floor
        self._recent: deque[Ticket] = deque()
        self._cuts = 0
        self._cut_at = self._grown_at = -math.inf
        self._last_good = 0.0
        self._has_worked = False
        self._calm_calls = 0

    def note_sent(self, ticket: Ticket) -> None:
        self._recent.append(ticket)
        while len(self._recent) > _STREAK and self._recent[0].sent_at < ticket.sent_at - _MEMORY_S:
            self._recent.popleft()

    def cut(self, ticket: Ticket, now: float, stated_per_s: float) -> None:
        """Slow down, once for all the calls that were sent too fast together."""
        is_new_episode = ticket.sent_at > self._cut_at
        if not self._cuts or (self._cuts == 1 and not is_new_episode):
            accepted = sum(not sent.is_refused and sent.sent_at >= now - _MEMORY_S for sent in self._recent)
            self._cuts, self.per_s = 1, max(accepted / _MEMORY_S, 20 * self._floor)
        elif is_new_episode:
            per_s = min(self.per_s, stated_per_s)
            if self._has_worked or self._cuts == 1:
                self._last_good = per_s
            latest = itertools.islice(reversed(self._recent), _STREAK)
            factor = _DEEP_CUT if all(sent.is_refused for sent in latest) else _CUT
            self._cuts, self.per_s = self._cuts + 1, max(per_s * factor, self._floor)
        if is_new_episode:
            self._cut_at = self._grown_at = now
            self._has_worked, self._calm_calls = False, 0

    def grow(self, ticket: Ticket, now: float, *, is_wanted: bool) -> None:
        """Speed up after a success, but only while this rate is what holds calls back."""
        elapsed_s, self._grown_at = min(now - self._grown_at, 1), now
        self._has_worked |= ticket.sent_at > self._cut_at
        if not is_wanted or not self._cuts:
            return
        self._calm_calls += 1
        if self._has_worked and self.per_s < self._last_good * _CUT**4:
            # A spell in which everything was refused, like the end of a quota's minute, says little about the rate.
            self.per_s = min(2 * self.per_s, self._last_good * _CUT**4)
        elif self._cuts == 1:
            self.per_s *= (1 + _FIRST_GROWTH) ** elapsed_s
        else:
            self.per_s *= 1 + _GROWTH * max(1, self._calm_calls / _CALM_CALLS)


class Limiter:
    """Says when the next call may start. It is given the time and never waits, so it can be tested on any clock."""

    def __init__(self, workers: int, retry_base_s: float) -> None:
        self.in_flight = 0
        self._workers = workers
        self._window = float(_FIRST_WINDOW)
        self._max_concurrency: int | None = None
        self._declared = {"requests": math.inf, "tokens": math.inf}  # per second, as are the stated limits
        self._stated = {"requests": math.inf, "tokens": math.inf}
        self._learned = LearnedRate(floor=0.05 / retry_base_s)
        self._next_at = self._paused_until = self._shrunk_at = -math.inf
        self._was_held_by_rate = False
        self._stated_gap_s = 0.0
        self._latency_s, self._best_latency_s = 0.0, math.inf
        self._used_tokens = self._estimated_tokens = 0.0

    def obey(self, model: Model) -> None:
        """Take on a declaration's limits. Where several declare the same model, the lowest of each stands."""
        for name, per_minute in (("requests", model.rpm), ("tokens", model.tpm)):
            self._declared[name] = min(self._declared[name], (per_minute or math.inf) / 60 / self._workers)
        if model.max_concurrency is not None:
            self.cap(model.max_concurrency // self._workers)

    def cap(self, concurrency: int) -> None:
        self._max_concurrency = max(1, min(concurrency, self._max_concurrency or concurrency))
        self._window = min(self._window, self._max_concurrency)

    def find_delay(self, now: float) -> float | None:
        """Seconds until the next call may start, or None if one must end first."""
        if self.in_flight >= int(self._window):
            return None
        return max(0.0, self._next_at - now, self._paused_until - now)

    def start(self, tokens: int, now: float) -> Ticket:
        ticket = Ticket(now, tokens, was_told_limit=min(self._stated.values()) < math.inf)
        self._stated_gap_s = self._find_gap(tokens)
        learned_gap_s = 1 / self._learned.per_s
        self._was_held_by_rate = learned_gap_s > self._stated_gap_s and now - self._next_at < _CATCH_UP_S
        self._next_at = max(self._next_at, now - _CATCH_UP_S) + max(self._stated_gap_s, learned_gap_s)
        self._learned.note_sent(ticket)
        self.in_flight += 1
        return ticket

    def finish(self) -> None:
        self.in_flight -= 1

    def pause(self, until: float) -> None:
        self._paused_until = max(self._paused_until, until)

    def note_headers(self, headers: Mapping[str, str]) -> None:
        for name in self._stated:
            limit = headers.get(f"x-ratelimit-limit-{name}") or headers.get(f"anthropic-ratelimit-{name}-limit")
            if limit and (amount := _read_positive(limit)):
                period_s = _read_positive(headers.get(f"x-ratelimit-renewalperiod-{name}", "60")) or 60
                self._stated[name] = amount / period_s / self._workers

    def note_success(self, ticket: Ticket, now: float, used_tokens: int | None, timeout_s: float) -> None:
        if used_tokens:
            self._used_tokens = 0.95 * self._used_tokens + used_tokens
            self._estimated_tokens = 0.95 * self._estimated_tokens + ticket.tokens
        self._learned.grow(ticket, now, is_wanted=self._was_held_by_rate)
        latency_s = now - ticket.sent_at
        self._latency_s = 0.8 * (self._latency_s or latency_s) + 0.2 * latency_s
        self._best_latency_s = min(self._best_latency_s, self._latency_s)
        # At a server that queues, a reply shows the latency of a window half as large as today's.
        if max(latency_s, self._latency_s) < timeout_s / 4:
            self._widen(ticket)
        elif self._latency_s > max(timeout_s / 2, 2 * self._best_latency_s):
            self._window = max(1, self._window - 0.5)

    def note_refusal(self, ticket: Ticket, now: float, *, is_repeat: bool) -> None:
        """A request that was refused before may be refused for its own sake, so it does not slow the others."""
        ticket.is_refused = True
        is_explained = not ticket.was_told_limit and min(self._stated.values()) < math.inf
        if not is_repeat and not is_explained:
            self._learned.cut(ticket, now, 1 / self._stated_gap_s if self._stated_gap_s else math.inf)
        self._next_at = max(self._next_at, now + max(self._find_gap(ticket.tokens), 1 / self._learned.per_s))

    def note_timeout(self, ticket: Ticket, now: float) -> None:
        if ticket.sent_at > self._shrunk_at:
            self._window, self._shrunk_at = max(1, self._window / 2), now

    def _widen(self, ticket: Ticket) -> None:
        if 2 * self.in_flight >= self._window:
            self._window += 1
        if not ticket.was_told_limit and min(self._stated.values()) < math.inf:
            self._window = max(self._window, 1.25 * self._latency_s / self._find_gap(ticket.tokens))
        self._window = min(self._window, self._max_concurrency or _DEFAULT_MAX_CONCURRENCY)

    def _find_gap(self, tokens: int) -> float:
        """The seconds of quota that a call takes, scaled by what like calls really used, their replies included."""
        scale = self._used_tokens / self._estimated_tokens if self._estimated_tokens else 1
        return max(
            1 / min(self._declared["requests"], self._stated["requests"]),
            max(tokens, 1) * scale / min(self._declared["tokens"], self._stated["tokens"]),
        )


def _read_positive(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
