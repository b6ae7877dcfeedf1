"""The tables of results: how the systems did, and how far the judges can be trusted."""

# pyright: reportIncompatibleVariableOverride=false, reportInvalidTypeForm=false

from .score_tables import SCORING_STAGES
from .table import Table, number, optional, required


class JudgeAgreement(Table):
    """One row per stage, judge and rubric: the judge against the mean of the raters, on the cells that both scored."""

    stage: str = required("quality or judge.", isin=SCORING_STAGES)
    judge: str = required("The judge's name.")
    kind: str = required(
        "What is compared with the raters: judge, for a candidate.",
        isin=["judge", "panel", "calibrated", "baseline", "human"],
    )
    rubric: str = required("A rubric's code, all (every cell pooled) or overall.")
    n: int = required("The cells compared.", ge=0)
    mae: float = number("The mean absolute error.")
    bias: float = number("The mean of judge minus human.")
    is_chosen: bool = required("Whether its scores are the final ones.")

    class Config:
        name = "judge_agreement"


class _Standing(Table):
    system: str = required("The system.")
    score: float = number("The mean over scenarios of the mean score.")
    low: float = number("The lower end of its 95% interval; null with too few items.")
    high: float = number("The upper end of its 95% interval.")
    raw_score: float = number("The score before calibration.")
    n_scored: int = required("The responses that have a score.", ge=0)
    n_total: int = required("The test items that it was asked.", ge=0)


class Leaderboard(_Standing):
    """One row per system, on the test items."""

    rank: int = optional("1 for the highest score; null if nothing was scored.")
    human_score: float = number("What people would have given, estimated from a labelled random sample; else null.")
    human_low: float = number("The lower end of that estimate's 95% interval.")
    human_high: float = number("The upper end of that estimate's 95% interval.")

    class Config:
        name = "leaderboard"


class LeaderboardByScenario(_Standing):
    """One row per system and scenario."""

    scenario: str = required("The scenario.")

    class Config:
        name = "leaderboard_by_scenario"


class LeaderboardByRubric(_Standing):
    """One row per system and rubric, over the scenarios that have that rubric."""

    rubric: str = required("The rubric's code.")

    class Config:
        name = "leaderboard_by_rubric"


class LeaderboardByLanguage(_Standing):
    """One row per system and language."""

    language: str = required("The language.")

    class Config:
        name = "leaderboard_by_language"
