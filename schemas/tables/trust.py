"""The tables that say how far the judges can be trusted."""

from .base import TableSchema, number, optional, required, row_number
from .scores import SCORING_STAGES


class JudgeAgreement(TableSchema, view="judge_agreement", key="stage judge kind rubric"):
    """One row per stage, judge and rubric: how well the judge agrees with the mean of people's labels."""

    stage: str = required("quality or judge.", isin=SCORING_STAGES)
    judge: str = required("A candidate's name, or panel, calibrated, constant, length or humans.")
    kind: str = required(
        "judge, panel, calibrated, pairwise, baseline or human. Anything fitted to the labels is measured out of "
        "fold. The human row compares the raters with each other.",
        isin=["judge", "panel", "calibrated", "pairwise", "baseline", "human"],
    )
    rubric: str = required("A rubric's code, all (every judged rubric pooled, on one scale) or overall.")
    n: int = required("How many scores were compared, one per text and rubric.", ge=0)
    mae: float = number("The mean absolute error; null where the labels are on another scale.")
    mae_low: float = number("The lower end of its 95% interval, resampling items.")
    mae_high: float = number("The upper end of its 95% interval.")
    bias: float = number("The mean of judge minus human.")
    pearson: float = number("Pearson's correlation.")
    spearman: float = number("Spearman's rank correlation.")
    kendall_w: float = number("Kendall's W between the two rankings of an item's responses. Chance is 0.5.")
    order_agreement: float = number("The share of pairs of responses to one item ordered as people did. Chance is 0.5.")
    mae_one_rater: float = number("The MAE against single raters, to compare with the human row.")
    order_one_rater: float = number("The order agreement with single raters, to compare with the human row.")
    cost_usd: float = number("What scoring the labelled sample costs at list prices, cached or not.")
    is_best: bool = optional("For a candidate: whether it is the best by `select`, on what every candidate scored.")
    is_tied: bool = optional("For a candidate: whether it is the best, or is not significantly worse.")
    is_chosen: bool = required("Whether this is the judge or panel that scores everything.")
    detail: str = optional("What a panel or a calibration is made of, or why it has no figures.")
    adjusted_mae: float = number(
        "The MAE that is left, out of fold, after fitting one offset for each rubric and one slope that is not "
        "negative. It is in points of the labels' scale."
    )
    adjusted_mae_low: float = number("The lower end of its 95% interval, resampling items.")
    adjusted_mae_high: float = number("The upper end of its 95% interval.")
    order_low: float = number("The lower end of order_agreement's 95% interval, resampling items.")
    order_high: float = number("The upper end of its 95% interval.")
    n_pairs: int = optional("How many pairs it is of: those that people ordered, by scores or by preference.", ge=0)
    kappa: float = number("Cohen's kappa against the raters' majority, on the rubrics that pass or fail. Chance is 0.")
    kappa_low: float = number("The lower end of its 95% interval, resampling items.")
    kappa_high: float = number("The upper end of its 95% interval.")
    recall_pass: float = number("The share of people's passes that the judge passes too.")
    recall_pass_low: float = number("The lower end of its 95% interval.")
    recall_pass_high: float = number("The upper end of its 95% interval.")
    recall_fail: float = number("The share of people's fails that the judge fails too.")
    recall_fail_low: float = number("The lower end of its 95% interval.")
    recall_fail_high: float = number("The upper end of its 95% interval.")
    n_true_pass: int = optional("The confusion matrix: people pass it, and so does the judge.", ge=0)
    n_false_fail: int = optional("People pass it, and the judge fails it.", ge=0)
    n_false_pass: int = optional("People fail it, and the judge passes it.", ge=0)
    n_true_fail: int = optional("People fail it, and so does the judge.", ge=0)


class JudgePairs(TableSchema, view="judge_pairs", key="stage judge other_judge"):
    """One row per stage and pair of candidates: how far they agree with each other on the labelled sample."""

    stage: str = required("quality or judge.", isin=SCORING_STAGES)
    judge: str = required("One candidate.")
    other_judge: str = required("The other.")
    n: int = required("How many scores both gave, one per text and rubric.", ge=0)
    mae: float = number("The mean absolute difference.")
    spearman: float = number("Spearman's rank correlation.")
    kendall_w: float = number("Kendall's W between their rankings of an item's responses. Chance is 0.5.")


class JudgePanels(TableSchema, view="judge_panels", key="stage size"):
    """One row per stage and size of panel. Each item is measured with the judges that other items' labels choose."""

    stage: str = required("quality or judge.", isin=SCORING_STAGES)
    size: int = required("How many judges: 1, 2, 3, `panel_size` or all.", ge=1)
    judges: str = required("The best by adjusted MAE on all the labels, which this `panel_size` takes.")
    adjusted_mae: float = number("As in judge_agreement, over all rubrics.")
    kappa: float = number("As in judge_agreement.")
    order_agreement: float = number("As in judge_agreement.")
    order_low: float = number("The lower end of order_agreement's 95% interval.")
    order_high: float = number("The upper end of its 95% interval.")
    cost_per_text_usd: float = number("What the panel costs for one text, at list prices; null if unknown.")


class PreferenceRows(TableSchema, view="preferences", key="row_id"):
    """One row per choice that a person made between two responses. The judges' scores of both are in label_scores."""

    item_id: str = required("The item, or a hash of the input where it is not one of this run's.")
    system_a: str = optional("The system that the label names first, if any.")
    system_b: str = optional("The system that it names second.")
    response_id_a: str = required("The first response's response_id.")
    response_id_b: str = required("The second response's.")
    rater: str = optional("Who chose.")
    rubric: str = required("What they were compared on: overall, or a rubric's code.")
    winner: str = required("a, b or tie.", isin=["a", "b", "tie"])
    selection: str = required("How the pair was chosen for labelling: random, or another reason.")
    row_id: int = row_number()
    comment: str = optional("What the person wrote about the pair.")


class ScoreBindings(TableSchema, view="score_bindings", key="row_id"):
    """One row per label or recorded score that a run has read: the text and the scale that it belongs to."""

    scorer: str = required("A hash of the name of the rater or judge.")
    topic: str = required("A hash of the stage, the kind of row, the item and the system.")
    rubric: str = required("A rubric's code, or overall.")
    value: str = required("The score as the file gives it, or the winner of a preference.")
    remarks: str = optional("A hash of the row's comment, reason, repeat and texts; empty if it has none.")
    input_id: str = optional("A hash of the input that the row first met.")
    response_id: str = optional("The response that the row first met; null for an item.")
    scale_min: float = number("The lowest score of the scale that it was read on; null for a preference.")
    scale_max: float = number("The highest score of that scale.")
    log_date: str = optional("The run's date, if the row is in a file with a date in its name.")
    row_id: int = row_number()


class Audits(TableSchema, view="audits", key="judge audit"):
    """One row per judge and audit, written by `saiten audit`."""

    judge: str = required("The judge that was audited.")
    audit: str = required("Which bias was measured.")
    value: float = number("The figure; null where it could not be measured.")
    low: float = number("The lower end of its 95% interval.")
    high: float = number("The upper end of its 95% interval.")
    n: int = required("The pairs or responses that it was measured on.", ge=0)
    fair_value: float = number("What a judge without this bias would get.")
    is_biased: bool = optional("Whether the interval excludes fair_value; null where it was not measured.")
    meaning: str = required("What the figure means, or why there is none.")
