"""The result of the gate. These fields are the keys of `saiten gate --json`, and so are public."""

from dataclasses import dataclass, field


@dataclass
class ComparedRun:
    """One of the two runs."""

    run_id: str
    name: str | None
    git_sha: str | None
    cost_usd: float | None


@dataclass
class ScoreChange:
    """A system's raw score in both runs, on the `n_paired` items that are scored in both."""

    system: str
    base: float | None
    new: float | None
    change: float | None
    low: float | None
    high: float | None
    n_paired: int


@dataclass
class SystemChange(ScoreChange):
    """`n_total` counts the base's test items, and `n_changed` those of them whose response has changed."""

    n_total: int
    n_changed: int
    verdict: str
    items_needed: int | None
    n_inputs: int = 0  # the distinct inputs among the paired items
    n_failed: int = 0  # the system's own failures in the new run, which are at the bottom of the scale
    doubts: list[str] = field(default_factory=list)  # why it is inconclusive, where the interval alone does not say


@dataclass
class PartChange(ScoreChange):
    """The change within one scenario or slice, or on one rubric. `part` is its name."""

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
class KindChange:
    """The share of a system's responses that have one kind of failure, on `n_paired` items of both runs."""

    system: str
    kind: str
    base: float
    new: float
    change: float
    n_paired: int


@dataclass
class ChangedResponse:
    """A response whose score changed. `reason` is the judge's reason for the new score on the most changed rubric.

    With trials, the scores are means, and the new response is that of the `trial` which shows the change best.
    """

    item_id: str
    system: str
    input: str
    base_response: str
    new_response: str
    base: float
    new: float
    rubric: str | None
    reason: str | None
    trial: int = 0
    other_changes: dict[str, list[str]] = field(default_factory=dict)  # such as Passages: the base's, and the new


@dataclass
class GateResult:
    """`measure` is "score", or a metric's name where there is no judge. A problem makes the gate fail.

    `pass_rates` names the rubrics whose figures are pass rates from 0 to 1, and `overall` if the score is one.
    """

    verdict: str
    base: ComparedRun
    new: ComparedRun
    measure: str
    tolerance: float
    level: float = 0.95  # of each interval's upper end, which is corrected for the number of systems
    order_agreement: float | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    systems: list[SystemChange] = field(default_factory=list)
    by_scenario: list[PartChange] = field(default_factory=list)
    by_slice: list[PartChange] = field(default_factory=list)
    by_rubric: list[PartChange] = field(default_factory=list)
    metrics: list[MetricChange] = field(default_factory=list)
    regressions: list[ChangedResponse] = field(default_factory=list)
    gains: list[ChangedResponse] = field(default_factory=list)
    pass_rates: list[str] = field(default_factory=list)
    cost_and_latency: list[MetricChange] = field(default_factory=list)  # shown, and no part of the verdict
    failure_kinds: list[KindChange] = field(default_factory=list)  # the same
    n_not_asked: int = 0  # the test items that `run --gate` left out

    def exit_code(self, is_strict: bool) -> int:
        return int(self.verdict == "fail" or (is_strict and self.verdict == "inconclusive"))
