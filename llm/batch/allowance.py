"""How many requests the budget allows in the next batches, which cannot be stopped part of the way through."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MARGIN = 2
_REQUESTS_PER_REPLY_SEEN = 20
_ENOUGH_TO_FORECAST = 10


class Demand(NamedTuple):
    """A request's prompt tokens and worst-case cost. Requests of one `kind` are expected to cost about the same."""

    kind: Hashable
    tokens: int
    worst_usd: float


@dataclass(slots=True)
class _Seen:
    count: int = 0
    tokens: int = 0
    total_usd: float = 0.0
    highest_usd: float = 0.0


class Allowance:
    """Holding every request at its worst case would turn a tight budget into hundreds of small batches, a day each.

    So each reply that has been seen lets twenty requests be held at twice the highest cost so far.
    """

    def __init__(self) -> None:
        self._seen: dict[Hashable, _Seen] = defaultdict(_Seen)

    def observe(self, demand: Demand, charge_usd: float) -> None:
        seen = self._seen[demand.kind]
        seen.count += 1
        seen.tokens += demand.tokens
        seen.total_usd += charge_usd
        seen.highest_usd = max(seen.highest_usd, charge_usd)

    def fit(self, demands: Sequence[Demand], left_usd: float) -> list[float]:
        """What to hold for each of the first requests, as many as fit."""
        if sum(demand.worst_usd for demand in demands) <= left_usd:
            return [demand.worst_usd for demand in demands]
        holds, counts = [], Counter[Hashable]()
        for demand in demands:
            seen, usd = self._seen[demand.kind], demand.worst_usd
            counts[demand.kind] += 1
            if counts[demand.kind] <= _REQUESTS_PER_REPLY_SEEN * seen.count:
                usd = min(usd, _MARGIN * seen.highest_usd * max(1, demand.tokens * seen.count / max(seen.tokens, 1)))
            if (left_usd := left_usd - usd) < 0:
                break
            holds.append(usd)
        return holds

    def forecast(self, demands: Sequence[Demand]) -> float:
        """What the requests are likely to cost, leaving out the kinds of which too few have been seen."""
        all_seen = (self._seen[demand.kind] for demand in demands)
        return sum(seen.total_usd / seen.count for seen in all_seen if seen.count >= _ENOUGH_TO_FORECAST)
