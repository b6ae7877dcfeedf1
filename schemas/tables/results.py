"""The tables of results: how the systems did."""

# pyright: reportInvalidTypeForm=false

from .base import TableSchema, number, optional, required, trial_number

_N_FAILED = "The responses that are the system's own failures, at the bottom of the scale."


class _SystemScore(TableSchema):
    system: str = required("The system.")
    score: float = number("The mean score over items, or over scenarios if the suite's `average` says so.")
    low: float = number("The lower end of its 95% interval; null with too few items.")
    high: float = number("The upper end of its 95% interval.")
    raw_score: float = number("The score before calibration.")
    n_scored: int = required("The items that have a score, the system's own failures among them.", ge=0)
    n_total: int = required("The test items that it was asked.", ge=0)


class Leaderboard(_SystemScore, view="leaderboard", key="system"):
    """One row per system, on the test items."""

    rank: int = optional("1 for the best, by paired comparison; null with no score.")
    human_score: float = number("The score that people would give, estimated from a labelled random sample, if any.")
    human_low: float = number("The lower end of that estimate's 95% interval.")
    human_high: float = number("The upper end of that estimate's 95% interval.")
    lead: float = number("The score minus the next system's, on the items scored for both; null for the last.")
    lead_low: float = number("The lower end of that lead's 95% interval; null with too few items.")
    lead_high: float = number("The upper end of that lead's 95% interval.")
    is_tied_with_next: bool = optional(
        "True unless the lead is clear, also with unscored responses at the bottom; null for the last."
    )
    cost_per_item_usd: float = number("The mean cost of a response when first made; null if any is unknown.")
    latency_p50_ms: float = number("The median time that a response took when first made, without failures.")
    latency_p95_ms: float = number("The time within which 95% of those responses came.")
    n_failed: int = optional(_N_FAILED, ge=0)
    n_trials: int = optional("The responses that it was asked for, over all trials of those items.", ge=0)
    n_trials_scored: int = optional("Those of them that have a score.", ge=0)


class Leads(TableSchema, view="leads", key="system other"):
    """One row per ordered pair of systems, from the differences on each test item."""

    system: str = required("The system.")
    other: str = required("The system that it is compared with.")
    lead: float = number("Its score minus the other's, on the items scored for both; null if there are none.")
    low: float = number("The lower end of that lead's 95% interval; null with too few items.")
    high: float = number("The upper end of its 95% interval.")
    is_clear: bool = required("Whether `low` is above 0, also with unscored responses at the bottom.")
    human_lead: float = number("The lead that people would give, from a random sample labelled for both, if any.")
    human_low: float = number("The lower end of that estimate's 95% interval.")
    human_high: float = number("The upper end of that estimate's 95% interval.")


class LeaderboardByScenario(_SystemScore, view="leaderboard_by_scenario", key="system scenario"):
    """One row per system and scenario."""

    scenario: str = required("The scenario.")
    n_failed: int = optional(_N_FAILED, ge=0)


class LeaderboardByRubric(_SystemScore, view="leaderboard_by_rubric", key="system rubric"):
    """One row per system and rubric, over the scenarios that have that rubric."""

    rubric: str = required("The rubric's code.")
    n_failed: int = optional(_N_FAILED, ge=0)


class LeaderboardByLanguage(_SystemScore, view="leaderboard_by_language", key="system language"):
    """One row per system and language."""

    language: str = required("The language.")
    n_failed: int = optional(_N_FAILED, ge=0)


class LeaderboardBySlice(_SystemScore, view="leaderboard_by_slice", key="system slice value"):
    """One row per system, slice and value."""

    slice: str = required("The column or path, as `slices` names it.")
    value: str = required("One of its values, a range of numbers, `(none)` or `(other)`.")
    n_failed: int = optional(_N_FAILED, ge=0)
    rest_score: float = number("The system's score on the responses that lack this value.")
    stands_out: bool = required("Whether the two scores clearly differ, corrected for the number of rows.")
    leader: str = optional("Where it stands out: the system with the largest clear lead over this one, if any.")


class ItemSlices(TableSchema, view="item_slices", key="item_id system trial slice value"):
    """One row per test item, system that was asked it, trial, slice and value."""

    item_id: str = required("The item.")
    system: str = required("The system, whose responses may give the value.")
    slice: str = required("The column or path, as `slices` names it.")
    value: str = required("As in `leaderboard_by_slice`.")
    trial: int = trial_number()


class PassAtK(TableSchema, view="pass_at_k", key="system k"):
    """One row per system and k, up to the fewest trials that it has of any test item. Only for a pass rate."""

    system: str = required("The system.")
    k: int = required("How many trials of an item are drawn.", ge=1)
    pass_at_k: float = number("The chance that at least one of k trials passes, averaged over items as `score` is.")
    pass_at_k_low: float = number("The lower end of its 95% interval, which counts items; null with too few.")
    pass_at_k_high: float = number("The upper end of its 95% interval.")
    pass_all_k: float = number("The chance that all k trials pass, which is also written pass^k.")
    pass_all_k_low: float = number("The lower end of its 95% interval.")
    pass_all_k_high: float = number("The upper end of its 95% interval.")
    n_scored: int = required("The items that have k scored trials or more, which these figures are over.", ge=0)
    n_total: int = required("The test items that it was asked.", ge=0)


class Metrics(TableSchema, view="metrics", key="system metric"):
    """One row per system and metric, on the test items that have what the metric needs."""

    system: str = required("The system.")
    metric: str = required("The metric, as the suite names it.")
    value: float = number("The metric over all scored responses, if any. It is not always the mean of item_metrics.")
    n_scored: int = required("The items that it was computed from.", ge=0)
    n_total: int = required("The test items that have what the metric needs.", ge=0)
    n_failed: int = optional(_N_FAILED, ge=0)


class ItemMetrics(TableSchema, view="item_metrics", key="item_id system trial metric"):
    """One row per metric and response to a test item that has what the metric needs."""

    item_id: str = required("The item that was asked.")
    system: str = required("The system that was asked.")
    metric: str = required("The metric, as the suite names it.")
    value: float = number("The metric for this response alone; 0 for the system's failure, null for someone else's.")
    trial: int = trial_number()


class ConfusionRows(TableSchema, view="confusion", key="system expected predicted"):
    """One row per system, expected class and predicted class that occur together, for the metric `macro_f1`."""

    system: str = required("The system.")
    expected: str = required("The class that the answer key gives.")
    predicted: str = required("The class that the response names: `(other)` for none, `(failed)` for a failure.")
    n: int = required("How many responses, counting each trial.", ge=1)
