"""The tables of scores, from judges and from people."""

# pyright: reportInvalidTypeForm=false

from collections.abc import Callable
from typing import Any

from .base import TableSchema, number, optional, required, row_number, trial_number

SCORING_STAGES = ["quality", "judge"]


def has_score_or_failure(data: Any) -> bool:
    """A judge's failure is never a score, and no score is missing without a reason."""
    return data.table["score"].is_null().equals(data.table["failure"].is_valid())


class _Verdicts(TableSchema):
    @staticmethod
    def list_checks() -> list[Callable[[Any], bool]]:
        return [has_score_or_failure]


class ItemScores(_Verdicts, view="item_scores", key="item_id judge rubric"):
    """One row per item, judge and quality rubric."""

    item_id: str = required("The item that was scored.")
    judge: str = required("The judge.")
    rubric: str = required("The quality rubric's code.")
    score: float = number("The mean over the repeats; null after a failure.")
    reason: str = optional("The judge's reason.")
    failure: str = optional("Why there is no score.")


class Scores(_Verdicts, view="scores", key="item_id system trial judge rubric repeat"):
    """One row per response, judge, rubric and repeat."""

    item_id: str = required("The item that was answered.")
    system: str = required("The system that answered.")
    judge: str = required("The judge.")
    rubric: str = required("The rubric's code.")
    repeat: int = required("Which of the judge's repeated verdicts this is, from 0.", ge=0)
    score: float = number("The judge's score; null after a failure.")
    reason: str = optional("The judge's reason.")
    failure: str = optional("Why there is no score.")
    trial: int = trial_number()


class CriterionScores(_Verdicts, view="criterion_scores", key="item_id system trial judge rubric repeat position"):
    """One row per response, judge, repeat and criterion of a checklist, or field of a `fields` check."""

    item_id: str = required("The item that was answered.")
    system: str = required("The system that answered.")
    judge: str = required("The judge.")
    rubric: str = required("The rubric's code.")
    repeat: int = required("Which of the judge's repeated verdicts this is, from 0.", ge=0)
    position: int = required("The criterion's place in the item's list, from 1.", ge=1)
    criterion: str = required("The criterion's text, or the field's path.")
    weight: float = required("Its weight. A negative one is a penalty.")
    score: float = number("1 if the response does what it describes, a fault too, and 0 if not; null after a failure.")
    reason: str = optional("The judge's reason.")
    failure: str = optional("Why there is no score.")
    trial: int = trial_number()


class FailureKinds(TableSchema, view="failure_kinds", key="item_id system trial"):
    """One row per low-scoring response to a test item: the kind of failure that it was sorted into."""

    item_id: str = required("The item that was answered.")
    system: str = required("The system that answered.")
    kind: str = required("A kind of failure-kinds.yaml, `other`, `(unsorted)`, or such as `(failed: timeout)`.")
    quote: str = optional("Words that show it, which code found in the response or in a scorer's reason.")
    trial: int = trial_number()
    description: str = required("What the kind meant when the response was sorted.")
    failure: str = optional("quote_not_found, or why the response is unsorted.")


class LabelRows(TableSchema, view="labels", key="row_id"):
    """One row per score that a person gave."""

    stage: str = required("quality for an item, judge for a response.", isin=SCORING_STAGES)
    item_id: str = required("The item, or a hash of the input where it is not one of this run's.")
    system: str = optional("The system that the label names, if any.")
    response_id: str = optional("A hash of the input, the response, and any passages and trace; null for an item.")
    rater: str = optional("Who gave it.")
    rubric: str = required("A rubric's code, or overall.")
    score: float = required("The score that the person gave.")
    selection: str = required("How the text was chosen for labelling: random, or a reason such as regression.")
    row_id: int = row_number()
    comment: str = optional("What the person wrote about the text.")


class LabelScores(_Verdicts, view="label_scores", key="row_id"):
    """One row per labelled text, judge and rubric: what agreement is computed from."""

    stage: str = required("quality for an item, judge for a response.", isin=SCORING_STAGES)
    item_id: str = required("The item, or a hash of the input where it is not one of this run's.")
    system: str = optional("The system that the label names, if any.")
    response_id: str = optional("A hash of the input, the response, and any passages and trace; null for an item.")
    judge: str = required("The candidate judge.")
    rubric: str = required("A rubric's code, or overall.")
    score: float = number("The mean over the repeats; null after a failure.")
    reason: str = optional("The judge's reason.")
    failure: str = optional("Why there is no score.")
    human_score: float = number("The mean of people's labels for it; null if the judge's prompt quotes the text.")
    row_id: int = row_number()


class FinalScores(TableSchema, view="final_scores", key="item_id system trial rubric"):
    """One row per response and rubric: the chosen judge's or the panel's score, or the bottom if the system failed."""

    item_id: str = required("The item that was answered.")
    system: str = required("The system that answered.")
    rubric: str = required("The rubric's code.")
    raw_score: float = number("The mean over repeats, then over the panel's judges; null if none scored it.")
    score: float = number("The raw score, calibrated if the project asks for that.")
    trial: int = trial_number()


class ResponseScores(TableSchema, view="response_scores", key="item_id system trial"):
    """One row per response or system's failure, with its overall score. That is null if any rubric is unscored."""

    item_id: str = required("The item that was answered.")
    system: str = required("The system that answered.")
    scenario: str = required("The item's scenario.")
    language: str = required("The item's language.")
    split: str = required("test or train. The leaderboard counts test items only.", isin=["test", "train"])
    raw_score: float = number("The overall score from the raw final scores.")
    score: float = number("The same, calibrated if the project asks for that.")
    is_failed: bool = optional("Whether it is the system's own failure, at the bottom.")
    trial: int = trial_number()
    is_passed: bool = optional("Whether it passes every rubric that counts; null if unscored, or with no pass rate.")
