"""What the gate finds. These fields are the keys of `saiten gate --json`, and so are public."""

from dataclasses import dataclass, field


@dataclass
class Side:
    """One of the two runs."""

    run_id: str
    name: str | None
    git_sha: str | None
    cost_usd: float | None


@dataclass
class Change:
    """A system's raw score in both runs, on the `n_paired` items that are scored in both."""

    system: str
    base: float | None
    new: float | None
    change: float | None
    low: float | None
    high: float | None
    n_paired: int


@dataclass
class SystemChange(Change):
    """`n_total` counts the base's test items, and `n_changed` those of them whose output is another now."""

    n_total: int
    n_changed: int
    verdict: str
    items_needed: int | None


@dataclass
class PartChange(Change):
    """The same within the scenario, or on the rubric, that `part` names."""

    part: str


@dataclass
class MetricChange:
    """`change` is null where the two values are not over the same items."""

    system: str
    metric: str
    base: float | None
    new: float | None
    change: float | None


@dataclass
class Example:
    """One item whose score moved. `reason` is the judge's, for the new output on the rubric that moved most."""

    item_id: str
    system: str
    input: str
    base_response: str
    new_response: str
    base: float
    new: float
    rubric: str | None
    reason: str | None


@dataclass
class Comparison:
    """`measure` is "score", or a metric's name where there is no judge. Any of `problems` fails the new run."""

    verdict: str
    base: Side
    new: Side
    measure: str
    tolerance: float
    level: float = 0.95
    order_agreement: float | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    systems: list[SystemChange] = field(default_factory=list)
    by_scenario: list[PartChange] = field(default_factory=list)
    by_rubric: list[PartChange] = field(default_factory=list)
    metrics: list[MetricChange] = field(default_factory=list)
    regressions: list[Example] = field(default_factory=list)
    gains: list[Example] = field(default_factory=list)
