"""Keeping a run within its budget, with the calls in flight counted."""

import math
from dataclasses import dataclass

from ...errors import RunStopped
from ...schemas.model import Model, Price
from ..stop_signal import StopSignal
from ..types import Reply
from .prices import estimate_json_tokens, find_max_output, find_price, find_rates
from .rates import Rates
from .reply_cap import ReplyCap

_UNLISTED_MAX_OUTPUT = 16_384
_ASSUMED_HIGH_PRICE = Price(input=15, output=75)
_ROUNDING_USD = 1e-12
_UNCAPPED_SHARE = 1 / 4  # of the money left, which calls may reserve before they are given a token limit
_SHARE_PER_CALL = 1 / 32  # of the unreserved money, which a capped call's reply may cost


class CostMeter:
    """Tracks what one model's replies have cost, and predicts the cost of the next one."""

    def __init__(self, model: Model, *, has_budget: bool) -> None:
        self.price, self._rates = find_price(model), find_rates(model)
        self._is_price_declared = model.price is not None
        self._assumed_rates = self._rates or Rates({0: _ASSUMED_HIGH_PRICE if has_budget else Price(input=0, output=0)})
        self._max_output = find_max_output(model) if has_budget else None
        self.is_free = not any(tier.input or tier.output for tier in self._assumed_rates.tiers.values())
        self.reply_cap = ReplyCap(self._max_output or _UNLISTED_MAX_OUTPUT)
        self.count = self.in_flight = 0
        self._total_usd = self._highest_usd = 0.0
        self._total_tokens = 0

    def find_cost(self, reply: Reply) -> float | None:
        """What a reply cost, or None if that is unknown. Only a declared price overrides litellm's own figure."""
        if self._rates is None or (reply.cost_usd is not None and not self._is_price_declared):
            return reply.cost_usd
        if reply.input_tokens is None or reply.output_tokens is None:
            return 0.0 if self.is_free else None
        return self._rates.cost(
            reply.input_tokens, reply.output_tokens, reply.cache_read_tokens, reply.cache_write_tokens
        )

    def charge(self, reply: Reply, tokens: int) -> float:
        """What the budget counts for a reply to a request of about `tokens` tokens: its cost, or else an estimate."""
        if reply.cost_usd is not None:
            return reply.cost_usd
        return self._assumed_rates.cost(reply.input_tokens or tokens, count_output_tokens(reply))

    def observe(self, charge_usd: float, tokens: int) -> None:
        self.count += 1
        self._total_usd += charge_usd
        self._total_tokens += tokens
        self._highest_usd = max(self._highest_usd, charge_usd)

    def expected_cost(self, tokens: int) -> float:
        """The mean cost so far, adjusted for the length of this prompt."""
        count = self.count or 1
        prompt_usd = self._assumed_rates.cost(tokens, 0) - self._assumed_rates.cost(self._total_tokens / count, 0)
        return max(0, self._total_usd / count + prompt_usd)

    def timeout_cost(self, tokens: int, guessed_output_tokens: int) -> float:
        """What a call that timed out is expected to be billed. The guess serves until there has been a reply."""
        return self.expected_cost(tokens) if self.count else self._assumed_rates.cost(tokens, guessed_output_tokens)

    def output_tokens_for(self, usd: float, tokens: int) -> float:
        """How long a reply this much money pays for, after a prompt of `tokens` tokens."""
        rate = self._assumed_rates.find_tier(tokens).output
        return usd * 1e6 / rate if rate else math.inf

    def worst_case_cost(self, tokens: int, max_tokens: int | None) -> float:
        """The most that a call can cost. The prompt counts twice, since its length is only an estimate."""
        output_tokens = max_tokens or self._max_output or _UNLISTED_MAX_OUTPUT
        return max(self._assumed_rates.cost(2 * tokens, output_tokens), 2 * self._highest_usd)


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
        self.held_usd = 0.0  # the part of `spent_usd` that is for calls which timed out
        self._budget_usd, self._stop_signal = budget_usd, stop_signal
        self._stop_reason: str | None = None
        self._limit_usd = None if budget_usd is None else spent_usd + (budget_usd - spent_usd) / workers
        self.batches_usd, self.n_batches = 0.0, 0  # held for uncollected batches, and how many are waited for
        self._reserved_usd = 0.0
        self._in_flight = 0

    @property
    def left_usd(self) -> float:
        """Below zero if the last reply exceeded the limit."""
        return math.inf if self._limit_usd is None else self._limit_usd - self.spent_usd - self.batches_usd

    @property
    def unreserved_usd(self) -> float:
        return self.left_usd - self._reserved_usd

    @property
    def is_in_use(self) -> bool:
        """Whether a call or a batch is in flight, whose end may free some money."""
        return bool(self._in_flight or self.n_batches)

    @property
    def is_spent(self) -> bool:
        """Whether it is this budget, and nothing else, that has stopped the calls."""
        return self._stop_reason is not None and self._stop_signal.reason == self._stop_reason

    def grant(self, usd: float) -> None:
        """Allow this much from now on, in place of what was left. No call may be in flight."""
        self._limit_usd = self.spent_usd + usd
        if self.is_spent:
            self._stop_signal.reason = None

    def choose_cap(self, meter: CostMeter, tokens: int) -> int | None:
        """A token limit for a call that has none, if reserving the model's longest reply would hold other calls up."""
        if self._limit_usd is None or meter.is_free:
            return None
        if self._reserved_usd + meter.worst_case_cost(tokens, None) <= _UNCAPPED_SHARE * self.left_usd:
            return None
        share_usd = (self.left_usd - self._reserved_usd) * _SHARE_PER_CALL
        cap = meter.reply_cap.choose(meter.output_tokens_for(share_usd, tokens))
        return cap if cap and meter.worst_case_cost(tokens, cap) <= self.left_usd else None  # or it runs alone anyway

    def reserve(self, meter: CostMeter, tokens: int, max_tokens: int | None) -> Reservation | None:
        """Set money aside for a call. None if another call must end first. Raises RunStopped if too little is left."""
        if self._limit_usd is None or meter.is_free:
            return Reservation(None, 0)
        left_usd = self.left_usd + _ROUNDING_USD
        worst_usd = meter.worst_case_cost(tokens, max_tokens)
        if self.is_in_use:
            if self._reserved_usd + worst_usd > left_usd or (meter.in_flight and not meter.count):
                return None
        elif meter.expected_cost(tokens) > left_usd or self.spent_usd >= self._limit_usd:
            raise self.stop()
        self._reserved_usd += worst_usd
        self._in_flight += 1
        meter.in_flight += 1
        return Reservation(meter, worst_usd)

    def stop(self, detail: str = "") -> RunStopped:
        """Stop the run for want of money. Returns the error for the caller to raise."""
        self._stop_reason = f"{detail}\n{describe_stop(self._budget_usd or 0, self.spent_usd, self.held_usd)}".lstrip()
        return self._stop_signal.stop(self._stop_reason)

    def release(self, reservation: Reservation) -> None:
        if reservation.meter is not None:
            self._reserved_usd -= reservation.usd
            self._in_flight -= 1
            reservation.meter.in_flight -= 1


def count_output_tokens(reply: Reply) -> int:
    """The provider's count, or else an estimate."""
    return reply.output_tokens or estimate_json_tokens([reply.content, reply.reasoning, reply.tool_calls])


def describe_stop(budget_usd: float, spent_usd: float, held_usd: float) -> str:
    held = f", counting ${held_usd:.4f} for calls that timed out and may be billed" if held_usd else ""
    return (
        f"The next call would not fit in the budget of ${budget_usd:g}: ${spent_usd:.4f} is spent{held}.\n"
        "Raise budget_usd and run the same command to go on from here."
    )
