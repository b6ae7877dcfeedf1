"""Keeping a run within its budget, with the calls in flight counted."""

import math
from dataclasses import dataclass

from ...errors import RunStopped
from ...schemas.model import Model, Price
from ..stop_signal import StopSignal
from ..types import Reply
from .prices import estimate_json_tokens, find_entry, find_rates, is_at_openai
from .rates import Rates

_UNLISTED_MAX_OUTPUT = 16_384
_FEWEST_TOKENS = 16  # OpenAI refuses a lower limit
_ASSUMED_HIGH_PRICE = Price(input=15, output=75)
_ROUNDING_USD = 1e-12
_UNCAPPED_SHARE = 1 / 4  # of the money left, which calls may reserve before they are given a token limit


@dataclass(eq=False)
class CostHistory:
    """What some replies have cost, and how long their prompts were."""

    count: int = 0
    tokens: int = 0
    total_usd: float = 0
    highest_usd: float = 0

    def observe(self, charge_usd: float, tokens: int) -> None:
        self.count += 1
        self.tokens += tokens
        self.total_usd += charge_usd
        self.highest_usd = max(self.highest_usd, charge_usd)


class CostMeter:
    """Prices one model's replies, and predicts the cost of the next one."""

    in_flight = 0
    _n_replies = 0  # of this process, which unlike `history` leaves out those from before a resume
    _longest_reply = 0

    def __init__(self, model: Model, has_budget: bool) -> None:
        self.known_rates = find_rates(model)
        self.rates = self.known_rates or Rates({0: _ASSUMED_HIGH_PRICE if has_budget else Price(input=0, output=0)})
        self.is_free = not any(tier.input or tier.output for tier in self.rates.tiers.values())
        self.is_limit_counted = is_at_openai(model)  # against the quota, however short the reply is
        self.history = CostHistory()
        self._is_price_declared = model.price is not None
        listed_max_output = has_budget and not model.is_local and find_entry(model.model).get("max_output_tokens")
        self._max_output = self._highest_cap = listed_max_output or _UNLISTED_MAX_OUTPUT

    def charge(self, reply: Reply, tokens: int, share: float = 1) -> float:
        """Set a reply's cost, at this share of the price. Returns that, or an estimate for the budget if it is unknown.

        Only a declared price overrides litellm's own figure.
        """
        if self.known_rates and (reply.cost_usd is None or self._is_price_declared):
            if reply.input_tokens is None or reply.output_tokens is None:
                reply.cost_usd = 0.0 if self.is_free else None
            else:
                reply.cost_usd = self.rates.cost(
                    reply.input_tokens, reply.output_tokens, reply.cache_read_tokens, reply.cache_write_tokens
                )
        if reply.cost_usd is None:
            return share * self.rates.cost(reply.input_tokens or tokens, _count_output_tokens(reply))
        reply.cost_usd *= share
        return reply.cost_usd

    def observe(self, reply: Reply, charge_usd: float, tokens: int) -> None:
        self.history.observe(charge_usd, tokens)
        self._n_replies += 1
        self._longest_reply = max(self._longest_reply, _count_output_tokens(reply))

    def expected_cost(self, tokens: int) -> float:
        """The mean cost so far, adjusted for the length of this prompt."""
        count = self.history.count or 1
        prompt_usd = self.rates.cost(tokens, 0) - self.rates.cost(self.history.tokens / count, 0)
        return max(0, self.history.total_usd / count + prompt_usd)

    def timeout_cost(self, tokens: int, guessed_output_tokens: int) -> float:
        """What a call that timed out is expected to be billed. The guess serves until there has been a reply."""
        return self.expected_cost(tokens) if self.history.count else self.rates.cost(tokens, guessed_output_tokens)

    def worst_case_cost(self, tokens: int, max_tokens: int | None) -> float:
        """The most that a call can cost. The prompt counts twice, since its length is only an estimate."""
        return max(self.rates.cost(2 * tokens, max_tokens or self._max_output), 2 * self.history.highest_usd)

    def choose_cap(self) -> int | None:
        """Twice the longest reply, and more while few were seen. A higher limit would use up OpenAI's quota."""
        if not self._n_replies:
            return None
        cap = max(_FEWEST_TOKENS, int(self._longest_reply * (2 + 32 / self._n_replies)))
        return cap if cap < self._highest_cap else None

    def note_refused_cap(self, cap: int) -> None:
        """A call failed with this limit and succeeded without it, as when prompt and limit overfill the context."""
        self._highest_cap = min(self._highest_cap, cap // 2)


class Budget:
    """Calls run in parallel while their worst-case costs all fit, then one at a time while the expected cost fits.

    Only a call that runs alone can exceed the budget, so it is exceeded by one reply at most.
    """

    held_usd = 0.0  # the part of `spent_usd` that is for calls which timed out
    batches_usd = 0.0  # held for batches that are not collected yet
    in_flight = 0  # the calls and batches whose end may free some money
    reserved_usd = 0.0
    _stop_reason: str | None = None

    def __init__(self, budget_usd: float | None, spent_usd: float, workers: int, stop_signal: StopSignal) -> None:
        self.spent_usd = spent_usd
        self._budget_usd = budget_usd or 0
        self._stop_signal = stop_signal
        self._limit_usd = math.inf if budget_usd is None else spent_usd + (budget_usd - spent_usd) / workers

    @property
    def left_usd(self) -> float:
        """Below zero if the last reply exceeded the limit."""
        return self._limit_usd - self.spent_usd - self.batches_usd

    @property
    def unreserved_usd(self) -> float:
        return self.left_usd - self.reserved_usd

    @property
    def is_spent(self) -> bool:
        """Whether it is this budget, and nothing else, that has stopped the calls."""
        return self._stop_reason is not None and self._stop_signal.reason == self._stop_reason

    def fits(self, usd: float) -> bool:
        return usd <= self.left_usd + _ROUNDING_USD

    def grant(self, usd: float) -> None:
        """Allow this much from now on, in place of what was left. No call may be in flight."""
        self._limit_usd = self.spent_usd + usd
        if self.is_spent:
            self._stop_signal.reason = None

    def choose_cap(self, meter: CostMeter, tokens: int) -> int | None:
        """A token limit for a call that has none, if reserving the model's longest reply would hold other calls up."""
        if self._limit_usd == math.inf or meter.is_free:
            return None
        if self.reserved_usd + meter.worst_case_cost(tokens, None) <= _UNCAPPED_SHARE * self.left_usd:
            return None
        cap = meter.choose_cap()
        return cap if meter.worst_case_cost(tokens, cap) <= self.left_usd else None  # or it runs alone anyway

    def reserve(self, meter: CostMeter, tokens: int, max_tokens: int | None) -> float | None:
        """The money set aside for a call, or None if another call must end first. Raises RunStopped if none is left."""
        if self._limit_usd == math.inf or meter.is_free:
            return 0
        worst_usd = max(meter.worst_case_cost(tokens, max_tokens), _ROUNDING_USD)
        if self.in_flight:
            if not self.fits(self.reserved_usd + worst_usd) or (meter.in_flight and not meter.history.count):
                return None
        elif not self.fits(meter.expected_cost(tokens)) or self.spent_usd >= self._limit_usd:
            raise self.stop()
        self.reserved_usd += worst_usd
        self.in_flight += 1
        meter.in_flight += 1
        return worst_usd

    def release(self, meter: CostMeter, reserved_usd: float) -> None:
        self.reserved_usd -= reserved_usd
        self.in_flight -= 1
        meter.in_flight -= 1

    def stop(self, detail: str = "") -> RunStopped:
        """Stop the run for want of money. Returns the error for the caller to raise."""
        self._stop_reason = f"{detail}\n{describe_stop(self._budget_usd, self.spent_usd, self.held_usd)}".lstrip()
        return self._stop_signal.stop(self._stop_reason)


def describe_stop(budget_usd: float, spent_usd: float, held_usd: float) -> str:
    held = f", counting ${held_usd:.4f} for calls that timed out and may be billed" if held_usd else ""
    return (
        f"The next call would not fit in the budget of ${budget_usd:g}: ${spent_usd:.4f} is spent{held}.\n"
        "Raise budget_usd and run the same command to go on from here."
    )


def _count_output_tokens(reply: Reply) -> int:
    """The provider's count, or else an estimate."""
    return reply.output_tokens or estimate_json_tokens([reply.content, reply.reasoning, reply.tool_calls])
