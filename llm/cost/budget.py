"""Keeping a run within its budget, with the calls in flight counted."""

import math
from dataclasses import dataclass

from ...schemas.model import Model, Price
from ..stop_signal import StopSignal
from ..types import Reply
from .prices import compute_cost, estimate_json_tokens, find_max_output, find_price

_UNLISTED_MAX_OUTPUT = 16_384
_ASSUMED_HIGH_PRICE = Price(input=15, output=75)
_ROUNDING_USD = 1e-12


class CostMeter:
    """Tracks what one model's replies have cost, and predicts the cost of the next one."""

    def __init__(self, model: Model, *, has_budget: bool) -> None:
        self.price = find_price(model)
        self._assumed_price = self.price or (_ASSUMED_HIGH_PRICE if has_budget else Price(input=0, output=0))
        self._max_output = find_max_output(model) if has_budget else None
        self.is_free = self._assumed_price.input == self._assumed_price.output == 0
        self.count = self.in_flight = 0
        self._total_usd = self._highest_usd = 0.0
        self._total_tokens = 0

    def charge(self, reply: Reply, tokens: int) -> float:
        """What the budget counts for a reply to a request of about `tokens` tokens: its cost, or else an estimate."""
        if reply.cost_usd is not None:
            return reply.cost_usd
        output_tokens = reply.output_tokens or estimate_json_tokens([reply.content, reply.reasoning, reply.tool_calls])
        return compute_cost(self._assumed_price, reply.input_tokens or tokens, output_tokens)

    def observe(self, charge_usd: float, tokens: int) -> None:
        self.count += 1
        self._total_usd += charge_usd
        self._total_tokens += tokens
        self._highest_usd = max(self._highest_usd, charge_usd)

    def expected_cost(self, tokens: int) -> float:
        """The mean cost so far, adjusted for the length of this prompt."""
        count = self.count or 1
        return max(
            0, self._total_usd / count + compute_cost(self._assumed_price, tokens - self._total_tokens / count, 0)
        )

    def worst_case_cost(self, tokens: int, max_tokens: int | None) -> float:
        """The most that a call can cost. The prompt counts twice, since its length is only an estimate."""
        output_tokens = max_tokens or self._max_output or _UNLISTED_MAX_OUTPUT
        return max(compute_cost(self._assumed_price, 2 * tokens, output_tokens), 2 * self._highest_usd)


@dataclass(slots=True)
class Reservation:
    meter: CostMeter | None
    usd: float


class Budget:
    """Calls run in parallel while their worst-case costs all fit, then one at a time while the expected cost fits.

    Only a call that runs alone can exceed the budget, so it is exceeded by one reply at most.
    """

    def __init__(self, budget_usd: float | None, spent_usd: float, workers: int, stop_signal: StopSignal) -> None:
        self.spent_usd = spent_usd
        self._budget_usd, self._stop_signal = budget_usd, stop_signal
        self._stop_reason: str | None = None
        self._limit_usd = None if budget_usd is None else spent_usd + (budget_usd - spent_usd) / workers
        self._reserved_usd = 0.0
        self._in_flight = 0

    @property
    def left_usd(self) -> float:
        """Below zero if the last reply exceeded the limit."""
        return math.inf if self._limit_usd is None else self._limit_usd - self.spent_usd

    @property
    def is_spent(self) -> bool:
        """Whether it is this budget, and nothing else, that has stopped the calls."""
        return self._stop_reason is not None and self._stop_signal.reason == self._stop_reason

    def grant(self, usd: float) -> None:
        """Allow this much from now on, in place of what was left. No call may be in flight."""
        self._limit_usd = self.spent_usd + usd
        if self.is_spent:
            self._stop_signal.reason = None

    def reserve(self, meter: CostMeter, tokens: int, max_tokens: int | None) -> Reservation | None:
        """Set money aside for a call. None if another call must end first. Raises RunStopped if too little is left."""
        if self._limit_usd is None or meter.is_free:
            return Reservation(None, 0)
        left_usd = self.left_usd + _ROUNDING_USD
        worst_usd = meter.worst_case_cost(tokens, max_tokens)
        if self._in_flight:
            if self._reserved_usd + worst_usd > left_usd or (meter.in_flight and not meter.count):
                return None
        elif meter.expected_cost(tokens) > left_usd or self.spent_usd >= self._limit_usd:
            self._stop_reason = describe_stop(self._budget_usd or 0, self.spent_usd)
            raise self._stop_signal.stop(self._stop_reason)
        self._reserved_usd += worst_usd
        self._in_flight += 1
        meter.in_flight += 1
        return Reservation(meter, worst_usd)

    def release(self, reservation: Reservation) -> None:
        if reservation.meter is not None:
            self._reserved_usd -= reservation.usd
            self._in_flight -= 1
            reservation.meter.in_flight -= 1


def describe_stop(budget_usd: float, spent_usd: float) -> str:
    return (
        f"The next call would not fit in the budget of ${budget_usd:g}: ${spent_usd:.4f} is spent.\n"
        "Raise budget_usd and run the same command to go on from here."
    )
