"""What `saiten check` finds out about a run before it is made."""

import re
from dataclasses import dataclass, field
from typing import Any

FILLER = re.compile(r" ~[0-9a-f ]+(?=\])")  # the part of a placeholder that only gives it a length


@dataclass
class PlannedCalls:
    """One model's calls in one stage. The tokens and the cost are estimates, for those still to make."""

    stage: str
    model: str
    to_make: int = 0
    recorded: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    is_batched: bool = False
    may_follow: int = 0  # more calls, if every episode goes on to `max_steps`
    may_add_usd: float = 0.0


@dataclass
class ShownRequest:
    """The `messages` to a model, with its name and settings as `values`; or else the object that a program is given."""

    item_id: str
    receiver: str
    values: dict[str, Any]
    messages: list[dict[str, Any]] | None = None


@dataclass
class Plan:
    """`columns` has, by file and column, where each goes. `requests` are those about the first item.

    `n_scheduled` is how many calls a scheduled run would make, if the plan is for another kind of run.
    """

    title: str
    suite: str
    counts: dict[str, int]  # by what is counted, such as "item"
    columns: dict[str, dict[str, list[str]]]
    notes: list[str]
    model_warnings: list[str]
    budget_usd: float | None
    schedule: str | None
    calls: list[PlannedCalls] = field(default_factory=list)
    n_scheduled: int = 0
    requests: list[ShownRequest] = field(default_factory=list)
