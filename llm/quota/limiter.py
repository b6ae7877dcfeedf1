"""Sending calls to one model as fast as its rate limit allows.

Two things hold a call back. The window is the most calls that may be in flight, and it grows until latency nears the
time-out. The pace spaces calls evenly, at the lowest of three rates: the one that the user declared (rpm, tpm), the
one that the provider states in its headers, and the one learned from its refusals (HTTP 429).
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ...schemas.model import Model
from .learned_rate import LearnedRate, SentCall

_FIRST_WINDOW = 16
_EARLY_CALLS_PER_S = 32  # to a hosted model, until its first reply or refusal
_MOST_EARLY_CALLS = 128
_WIDENING = 1.25  # per reply
_DEFAULT_MAX_CONCURRENCY = 256
_CATCH_UP_S = 0.05  # timers fire late, and the next calls may make up for it
_STATED_CATCH_UP_S = 0.3  # a stated limit is never probed, so nothing else makes up for a stall on a busy machine
_BURST_S = 1.0  # providers enforce a minute's quota over as little as a second, whatever they say remains
_BURST_MARGIN = 4  # calls, for those in flight and those that the pace lets through at once
_STATED_SHARE = 0.995  # calls arrive less evenly than they leave


class Attempt(NamedTuple):
    """One call in flight."""

    sent_at: float
    tokens: int
    token_limit: int
    knew_stated_limit: bool
    sent: SentCall


class Limiter:
    """Says when the next call may start. It is given the time and never waits, so it can be tested on any clock."""

    in_flight = 0
    _window: float = _FIRST_WINDOW
    _safe_window = 0.0  # even a server that queues would finish this many calls in half the time-out
    _max_concurrency: int | None = None
    _has_declared_limit = False
    _is_hosted = False
    _has_heard = False  # whether any call has ended
    _started = 0
    _replies = 0
    _first_sent_at = math.inf
    _next_at = -math.inf  # when the pace allows the next call
    _paused_until = -math.inf
    _shrunk_at = -math.inf
    _stated_gap_s = 0.0
    # The burst makes up, once, for the quota that went unused while the first reply was awaited.
    _first_remaining: float | None = None
    _burst_calls = 0
    _burst_at = -math.inf
    # These are moving averages.
    _latency_s = 0.0
    _best_latency_s = math.inf
    _used_tokens = 0.0
    _estimated_tokens = 0.0

    def __init__(self, workers: int, retry_base_s: float) -> None:
        self._workers = workers
        self._declared = {"requests": math.inf, "tokens": math.inf}  # per second, as are the stated limits
        self._stated = dict(self._declared)
        self._learned = LearnedRate(retry_base_s)

    def apply_limits(self, model: Model) -> None:
        """Use the limits of an entry under `models`. If several entries name one model, the lowest limits apply."""
        for name, per_minute in (("requests", model.rpm), ("tokens", model.tpm)):
            self._declared[name] = min(self._declared[name], (per_minute or math.inf) / 60 / self._workers)
        if model.rpm or model.tpm:
            self._has_declared_limit = True
        if model.max_concurrency:
            self.cap(model.max_concurrency // self._workers)

    def cap(self, concurrency: int) -> None:
        self._max_concurrency = max(1, min(concurrency, self._max_concurrency or concurrency))
        self._window = min(self._window, self._max_concurrency)

    def expect_hosted(self) -> None:
        """A hosted model refuses what it cannot take and does not queue it, so calls need not await its first reply."""
        self._is_hosted = True

    def find_delay(self, now: float) -> float | None:
        """Seconds until the next call may start, or None if one must end first."""
        room_at = now
        if self.in_flight >= int(self._window):
            most = min(_MOST_EARLY_CALLS, self._max_concurrency or _MOST_EARLY_CALLS)
            if not self._is_hosted or self._has_heard or self.in_flight >= most:
                return None
            room_at = self._first_sent_at + (self.in_flight + 1 - _FIRST_WINDOW) / _EARLY_CALLS_PER_S
        return max(0.0, room_at - now, 0.0 if self._burst_calls else self._next_at - now, self._paused_until - now)

    def start(self, tokens: int, now: float, token_limit: int = 0) -> Attempt:
        """`token_limit` is the reply's, if the provider takes at least that much from the quota."""
        self._stated_gap_s = self._find_gap(tokens, token_limit)
        learned_gap_s = 1 / self._learned.per_s
        gap_s = max(self._stated_gap_s, learned_gap_s)
        is_held_by_rate = learned_gap_s > self._stated_gap_s and now - self._next_at < _CATCH_UP_S
        if self._burst_calls and now < self._next_at:
            self._burst_calls -= 1
            self._burst_at = now
        else:
            self._next_at = max(self._next_at, now - self._find_catch_up()) + gap_s
        self._first_sent_at = min(self._first_sent_at, now)
        self.in_flight += 1
        self._started += 1
        if not self._has_heard:
            self._window = max(self._window, self.in_flight)
        sent = self._learned.note_sent(now, gap_s, is_bottleneck=is_held_by_rate)
        return Attempt(now, tokens, token_limit, self._knows_stated_limit, sent)

    def finish(self) -> None:
        self.in_flight -= 1
        self._has_heard = True

    def pause(self, until: float) -> None:
        self._paused_until = max(self._paused_until, until)

    def note_headers(self, headers: Mapping[str, str]) -> None:
        knew_stated_limit = self._knows_stated_limit
        for name in self._stated:
            amount = _read_quota(headers, "limit", name)
            if amount:
                period_s = _read_positive(headers.get(f"x-ratelimit-renewalperiod-{name}", "60")) or 60
                self._stated[name] = _STATED_SHARE * amount / period_s / self._workers
        if self._knows_stated_limit and not knew_stated_limit and not self._has_declared_limit:
            self._first_remaining = _read_quota(headers, "remaining", "requests")

    def note_success(self, attempt: Attempt, now: float, used_tokens: int | None, timeout_s: float) -> None:
        if used_tokens:
            self._used_tokens = 0.95 * self._used_tokens + used_tokens
            self._estimated_tokens = 0.95 * self._estimated_tokens + attempt.tokens
        self._replies += 1
        self._allow_burst(attempt, now)
        self._safe_window = timeout_s / 2 * self._replies / max(now - self._first_sent_at, 1e-9)
        latency_s = now - attempt.sent_at
        self._latency_s = 0.8 * (self._latency_s or latency_s) + 0.2 * latency_s
        self._best_latency_s = min(self._best_latency_s, self._latency_s)
        # At a server that queues, a reply shows the latency of a window half as large as today's.
        if max(latency_s, self._latency_s) < timeout_s / 4:
            self._widen(attempt)
        elif self._latency_s > max(timeout_s / 2, 2 * self._best_latency_s):
            self._window = max(1, self._window - 0.5)
        if self._replies <= _FIRST_WINDOW and latency_s > max(timeout_s / 4, 2 * self._best_latency_s):
            self._window = max(1, min(self._window, self._safe_window))

    def note_rate_limited(self, attempt: Attempt, now: float, *, is_repeat: bool, retry_after_s: float = 0) -> None:
        """A stray refusal delays only its own request. One that was refused before may itself be the cause."""
        self._burst_calls = 0
        self._first_remaining = None
        hold_s = 0.0
        if self._learned.note_if_stray(attempt.sent):
            return
        if is_repeat or self._learned.follows_refusal(attempt.sent):  # one alone may yet prove to be a stray
            self.pause(now + retry_after_s)
        was_unpaced = self._learned.per_s == math.inf
        is_explained = not attempt.knew_stated_limit and self._knows_stated_limit
        if attempt.sent_at <= self._burst_at + _BURST_S:
            since_s = now - self._burst_at
            is_explained = True
            hold_s = min(since_s, _BURST_S - since_s)
        if is_repeat or is_explained:
            self._learned.note_repeat(attempt.sent)
        else:
            hold_s = self._learned.cut(attempt.sent, now, 1 / self._stated_gap_s if self._stated_gap_s else math.inf)
        gap_s = self._find_pace(attempt)
        self._next_at = max(self._next_at, now + hold_s, attempt.sent_at + gap_s)
        if was_unpaced:
            self._open_window(gap_s)

    def note_timeout(self, attempt: Attempt, now: float) -> None:
        if attempt.sent_at > self._shrunk_at:
            self._window = max(1, self._window / 2)
            self._shrunk_at = now

    @property
    def _knows_stated_limit(self) -> bool:
        return min(self._stated.values()) < math.inf

    def _allow_burst(self, attempt: Attempt, now: float) -> None:
        if self._first_remaining is not None:
            gap_s = self._find_gap(attempt.tokens, attempt.token_limit)
            # What remains was counted when the call arrived, and the quota has refilled since.
            unused_s = self._first_remaining / self._workers * gap_s + now - attempt.sent_at
            unsent_s = _BURST_S + now - self._first_sent_at - self._started * gap_s
            self._burst_calls = max(0, int(min(unused_s, unsent_s, _BURST_S) / gap_s) - _BURST_MARGIN)
            self._first_remaining = None

    def _find_catch_up(self) -> float:
        """How far behind its pace the limiter may fall and still make it up."""
        is_stated_only = self._learned.per_s == math.inf and not self._has_declared_limit
        is_settled = self._replies > 2 * self._window
        return _STATED_CATCH_UP_S if is_stated_only and is_settled else _CATCH_UP_S

    def _widen(self, attempt: Attempt) -> None:
        is_queueing = self._replies <= _FIRST_WINDOW and self._window > self._safe_window
        if 2 * self.in_flight >= self._window and not is_queueing:
            self._grow_window(self._window + _WIDENING)
        if self._replies <= _FIRST_WINDOW or (self._knows_stated_limit and not attempt.knew_stated_limit):
            self._open_window(self._find_pace(attempt))

    def _open_window(self, gap_s: float) -> None:
        """Go straight to the window that a newly known pace needs."""
        if gap_s:
            self._grow_window(min(1.5 * self._latency_s / gap_s, self._safe_window))

    def _grow_window(self, size: float) -> None:
        self._window = min(max(self._window, size), self._max_concurrency or _DEFAULT_MAX_CONCURRENCY)

    def _find_pace(self, attempt: Attempt) -> float:
        """The seconds between calls like this one, at the lowest of the three rates."""
        return max(self._find_gap(attempt.tokens, attempt.token_limit), 1 / self._learned.per_s)

    def _find_gap(self, tokens: int, token_limit: int) -> float:
        """The seconds of quota that a call takes, scaled by what like calls really used, their replies included."""
        scale = self._used_tokens / self._estimated_tokens if self._estimated_tokens else 1
        return max(
            1 / min(self._declared["requests"], self._stated["requests"]),
            max(max(tokens, 1) * scale, token_limit) / min(self._declared["tokens"], self._stated["tokens"]),
        )


def _read_quota(headers: Mapping[str, str], field: str, name: str) -> float | None:
    text = headers.get(f"x-ratelimit-{field}-{name}") or headers.get(f"anthropic-ratelimit-{name}-{field}")
    return _read_positive(text) if text else None


def _read_positive(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
