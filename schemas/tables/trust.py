"""The tables that say how far the judges can be trusted."""

# pyright: reportIncompatibleVariableOverride=false

from .base import Table, number, optional, required
from .scores import SCORING_STAGES


class JudgeAgreement(Table):
    """One row per stage, judge and rubric: the judge against the mean of the raters, on the cells that both scored."""

    stage: str = required("quality or judge.", isin=SCORING_STAGES)
    judge: str = required("A candidate's name, or panel, calibrated, constant, length or humans.")
    kind: str = required(
        "judge, panel, calibrated, baseline or human. What is fitted is scored out of fold; the human row sets the "
        "raters against each other.",
        isin=["judge", "panel", "calibrated", "baseline", "human"],
    )
    rubric: str = required("A rubric's code, all (every cell pooled) or overall.")
    n: int = required("The cells compared.", ge=0)
    mae: float = number("The mean absolute error; null where the labels are on another scale.")
    mae_low: float = number("The lower end of its 95% interval, resampling items.")
    mae_high: float = number("The upper end of its 95% interval.")
    bias: float = number("The mean of judge minus human.")
    pearson: float = number("Pearson's correlation.")
    spearman: float = number("Spearman's rank correlation.")
    kendall_w: float = number("Kendall's W between the two rankings of an item's responses. Chance is 0.5.")
    order_agreement: float = number("The share of pairs of responses to one item ordered as people did. Chance is 0.5.")
    mae_one_rater: float = number("The MAE against single raters, which is what compares with the human row.")
    order_one_rater: float = number("The order agreement with single raters, which compares with the human row.")
    cost_usd: float = number("What scoring the labelled sample costs at list prices, cached or not.")
    is_best: bool = optional("For a candidate: whether it is the best by `select`, on the cells that all scored.")
    is_tied: bool = optional("For a candidate: whether it is the best, or cannot be told from the best.")
    is_chosen: bool = required("Whether this is the judge or panel that scores everything.")
    detail: str = optional("What a panel or a calibration is made of, or why it has no figures.")

    class Config:
        name = "judge_agreement"
        unique = ["run_id", "stage", "judge", "kind", "rubric"]


class JudgePairs(Table):
    """One row per stage and pair of candidates: how far they agree with each other on the labelled sample."""

    stage: str = required("quality or judge.", isin=SCORING_STAGES)
    judge: str = required("One candidate.")
    other_judge: str = required("The other.")
    n: int = required("The cells that both scored.", ge=0)
    mae: float = number("The mean absolute difference.")
    spearman: float = number("Spearman's rank correlation.")
    kendall_w: float = number("Kendall's W between their rankings of an item's responses. Chance is 0.5.")

    class Config:
        name = "judge_pairs"
        unique = ["run_id", "stage", "judge", "other_judge"]


class Audits(Table):
    """One row per judge and audit, written by `saiten audit`."""

    judge: str = required("The judge that was audited.")
    audit: str = required("Which bias was measured.")
    value: float = number("The figure; null where it could not be measured.")
    low: float = number("The lower end of its 95% interval.")
    high: float = number("The upper end of its 95% interval.")
    n: int = required("The pairs or responses that it rests on.", ge=0)
    fair_value: float = number("What a judge without this bias would get.")
    is_biased: bool = optional("Whether the interval rules the fair value out; null where it was not measured.")
    meaning: str = required("What the figure means, or why there is none.")

    class Config:
        name = "audits"
        unique = ["run_id", "judge", "audit"]
