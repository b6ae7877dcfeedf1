"""Counting and pricing requests without sending them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...delivery.terminal.plan import PlannedCalls
from ...llm.client import Client
from ...llm.cost.prices import compute_cost, estimate_tokens, find_price
from ...llm.types import Reply, Request
from ...schemas.project import Settings

UNKNOWN_WORD = "\0?? "  # stands for one token of a text that is not written yet. No cached request can hold it


class CallCount:
    """The calls of each stage and model: those that are cached, and those still to make."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._planned: dict[tuple[str, str], PlannedCalls] = {}
        self._cached_output_tokens: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._to_make: set[int] = set()

    def add(self, stage: str, requests: Iterable[Request], *, is_fresh: bool = False) -> list[Reply]:
        """Count the requests. Returns the replies to those that are cached."""
        replies = (self._add(stage, replace(request, is_fresh=is_fresh)) for request in requests)
        return [reply for reply in replies if reply]

    def totals(self) -> Iterator[PlannedCalls]:
        for key, planned in self._planned.items():
            if seen := self._cached_output_tokens[key]:
                planned.output_tokens = round(sum(seen) / len(seen) * planned.to_make)
            if price := find_price(self._settings.model(planned.model)):
                planned.cost_usd = compute_cost(price, planned.input_tokens, planned.output_tokens)
            yield planned

    def _add(self, stage: str, request: Request) -> Reply | None:
        key = (stage, request.model_name)
        planned = self._planned.setdefault(key, PlannedCalls(*key))
        if reply := self._client.peek(request):
            planned.recorded += 1
            self._cached_output_tokens[key] += [reply.output_tokens] if reply.output_tokens else []
            return reply
        if (identity := hash(self._client.key_of(request))) not in self._to_make:  # identical requests share a call
            self._to_make.add(identity)
            n_unknown, guess = repr(request.messages).count(r"\x00?? "), request.guessed_output_tokens
            planned.to_make += 1
            planned.input_tokens += estimate_tokens(request) - n_unknown * 5 // 4
            planned.output_tokens += min(guess, request.model.max_output_tokens or guess)
        return None
