"""The tables that track scores across scheduled runs."""

# pyright: reportInvalidTypeForm=false

from .base import Date, TableSchema, TextList, Timestamp, number, optional, required


class History(TableSchema, view="history", key="system"):
    """One row per scheduled run and system: the system's score over time. A replaced run of a night is left out."""

    started_at: Timestamp = required("When the run first started.")
    system: str = required("The system.")
    score: float = number("Its score on that run's leaderboard.")
    low: float = number("The lower end of its 95% interval, which leaves out variation between runs.")
    high: float = number("The upper end of its 95% interval.")
    raw_score: float = number("The score before calibration.")
    n_scored: int = required("The items that have a score.", ge=0)
    n_total: int = required("The test items that it was asked.", ge=0)
    judging_hash: str = required("Compare `score` only between runs that have the same value.")
    scoring_hash: str = optional("Compare `raw_score` between runs that share this or `judging_hash`.")
    date: Date = required("The day that the run stands for, as in `runs`.")
    n_failed: int = optional("The system's own failures, which are among the scored.", ge=0)


class DriftRows(TableSchema, view="drift", key="system reference measure"):
    """One row per scheduled run, system, reference and measure, where the project has `drift`."""

    system: str = required("The system.")
    reference: str = required("window (the recent scheduled runs) or baseline.", isin=["window", "baseline"])
    measure: str = required(
        "score (raw), or scored_share: the share of its items that have a score.", isin=["score", "scored_share"]
    )
    verdict: str = required(
        "drop, steady (a drop beyond the tolerance is ruled out), inconclusive or not_compared.",
        isin=["drop", "steady", "inconclusive", "not_compared"],
    )
    detail: str = optional("Why it was not compared.")
    value: float = number("The measure in this run, over the scenarios that the reference has too.")
    change: float = number("That value minus the reference's.")
    low: float = number("The lower end of the change's 95% interval, with any excess of unscored items at the bottom.")
    high: float = number("The upper end of that interval, corrected for multiple comparisons.")
    tolerance: float = required("Only a drop larger than this counts.", ge=0)
    reference_runs: TextList = required("The ids of the runs that it is compared with.")
    judge_change: float = number(
        "The change in the scores of unchanged texts, such as the labelled ones; null with under 5."
    )
    judge_low: float = number("The lower end of that paired change's 95% interval.")
    judge_high: float = number("The upper end of that interval.")
    has_judge_moved: bool = optional("Whether that change is significant and over half the tolerance.")
    cause: str = optional(
        "What caused a drop in score: system, judge, both or unknown.", isin=["system", "judge", "both", "unknown"]
    )


class DriftBySlice(DriftRows, view="drift_by_slice", key="system reference part"):
    """One row per scheduled run, system, reference and value of a slice: the score's row of `drift`, within it."""

    part: str = required("The slice and its value, such as `segment = enterprise`.")
