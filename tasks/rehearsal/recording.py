"""A `Caller` that answers from the cache, and records the calls that a run would have to make."""

import hashlib
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ...llm.batch.providers import PRICE_SHARE
from ...llm.caller import Caller
from ...llm.client import Client
from ...llm.cost.prices import estimate_tokens, find_rates
from ...llm.types import CallFailed, Reply, Request
from ...schemas.model import Model
from ...schemas.plan import PlannedCalls

_ANSWER_TOKENS = 500
_NOT_SENT = CallFailed("provider_error", "Not sent.")  # made once, since masking its message is slow


@dataclass
class _ModelCalls:
    model: Model
    max_output_tokens: int | None
    n_recorded: int = 0
    cached_output_tokens: list[int] = field(default_factory=list)
    sizes: Counter[tuple[int, int]] = field(default_factory=Counter)  # the calls to make, by tokens in and out
    later: dict[str, tuple[int, int, int]] = field(
        default_factory=dict
    )  # by episode: the same, and how many may follow


class Recording:
    """The calls of each stage and model. While `kept` is a list, every request is added to it."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.kept: list[Request | dict[str, Any]] | None = None
        self._calls: dict[tuple[str, str], _ModelCalls] = {}
        self._counted: set[int] = set()

    def add(self, stage: str, request: Request, key: str) -> Reply | None:
        """Count a request, which has this key in the journal. Returns its reply if that is cached."""
        if (stage, request.model_name) not in self._calls:
            self._calls[stage, request.model_name] = _ModelCalls(request.model, request.model.max_output_tokens)
        calls = self._calls[stage, request.model_name]
        reply = self.client.peek(request, key)
        if reply and reply.output_tokens:
            calls.cached_output_tokens.append(reply.output_tokens)
        if reply or self.client.batches.find(key, request.is_fresh):
            calls.n_recorded += 1
            return reply
        guess = request.guessed_output_tokens
        size = estimate_tokens(request), min(guess, calls.max_output_tokens or guess)
        if request.most_later_calls is not None:
            calls.later[request.requested_by] = (*size, request.most_later_calls)
        if hash(key) not in self._counted:  # identical requests share a call
            self._counted.add(hash(key))
            calls.sizes[size] += 1
        return None

    def list_totals(self) -> Iterator[PlannedCalls]:
        for (stage, name), calls in self._calls.items():
            planned = PlannedCalls(stage, name, calls.sizes.total(), calls.n_recorded, is_batched=calls.model.batch)
            mean_output = round(fmean(calls.cached_output_tokens or [0]))
            rates = find_rates(calls.model)
            cost_usd = 0.0
            for (tokens, guess), number in calls.sizes.items():
                planned.input_tokens += number * tokens
                planned.output_tokens += number * (mean_output or guess)
                cost_usd += number * rates.cost(tokens, mean_output or guess) if rates else 0
            later_usd = 0.0
            for tokens, guess, number in calls.later.values():
                planned.may_follow += number
                mean_input = tokens + _ANSWER_TOKENS * (number + 1) // 2  # each step makes the conversation longer
                later_usd += number * rates.cost(mean_input, mean_output or guess) if rates else 0
            if rates:
                share = PRICE_SHARE if calls.model.batch else 1
                planned.cost_usd = cost_usd * share
                planned.may_add_usd = later_usd * share
            yield planned


@dataclass(kw_only=True)
class RecordingCaller(Caller):
    """Sends nothing and starts no program. A text that is not cached is a placeholder, and such a score is a failure.

    Placeholders are equal only where the real texts must be, so later stages share just the calls that a run would.
    """

    recording: Recording
    is_rehearsal = True

    async def send(self, request: Request) -> Reply:
        if self.recording.kept is not None:
            self.recording.kept.append(request)
        key = self.client.key_of(request)
        return self.recording.add(self.stage, request, key) or self._stand_in(key, request)

    async def remember(
        self,
        key: str,
        values: dict[str, Any],
        produce: Callable[[], Awaitable[Reply]] | None,
        *,
        is_shared: bool = False,
    ) -> Reply:
        if self.recording.kept is not None:
            self.recording.kept.append(values)
        return self._stand_in(self.key_for_trial(key))

    async def ask_program(
        self, program: str, connect: Any, key: str, values: dict[str, Any], watch: Any = None
    ) -> Reply:
        return await self.remember(key, values, None)

    def _stand_in(self, key: str, request: Request | None = None) -> Reply:
        self.tally.unsent += 1
        if self.prefix:  # only scorers have one
            raise _NOT_SENT.with_traceback(None)
        if request and request.schema:
            fields = request.schema["properties"]
            n_tokens = request.guessed_output_tokens // len(fields)
            text = json.dumps({name: _make_placeholder(f"the generated {name}", key, n_tokens) for name in fields})
        else:
            writer = request.model_name if request else self.system
            text = _make_placeholder(f"the response of {writer}", key, _ANSWER_TOKENS)
        return Reply(text, finish_reason="stop")


def _make_placeholder(label: str, key: str, n_tokens: int) -> str:
    """Its `FILLER` has about four characters to a token, and is random enough that none counts as a copy of another."""
    filler = hashlib.shake_128(f"{label} {key}".encode()).digest(n_tokens * 16 // 9)
    return f"[{label} ~{filler.hex(' ', 4)}]"
