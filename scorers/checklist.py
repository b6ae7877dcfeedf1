"""A checklist's score, from a judge's verdicts on its criteria."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..parsing.criteria import read_criteria, share_met
from ..parsing.verdicts import Score
from ..prompts.questions import Questions
from ..schemas.records import Criterion, Item
from ..schemas.suite import Suite
from .base import Verdict

_NO_CRITERIA = Score(None, None, "missing", "The item has no usable criteria.")


def criteria_of(suite: Suite, stage: str, item: Item) -> dict[str, list[Criterion]]:
    """By checklist. One is left out if the item has no usable criteria, as a labelled text from outside may not."""
    criteria = {}
    for code, column in suite.checklists(stage, item.scenario).items():
        with suppress(ValueError):
            criteria[code] = read_criteria(item.context.get(column))
    return criteria


def score_checklists(verdict: Verdict, questions: Questions, rubrics: list[str]) -> Verdict:
    """The verdict by rubric, in which each checklist's score stands in place of its criteria's."""
    found = verdict.scores
    scores = {}
    criteria = {}
    for code in rubrics:
        if code in questions.checklists:
            criteria[code] = [(criterion, found[own]) for own, criterion in questions.checklists[code].items()]
        scores[code] = _combine(criteria[code]) if code in criteria else found.get(code, _NO_CRITERIA)
    return replace(verdict, scores=scores, criteria=criteria)


def criterion_rows(verdict: Verdict) -> list[dict[str, Any]]:
    """For the table `criterion_scores`."""
    return [
        {"rubric": code, "position": position, "criterion": criterion.text, "weight": criterion.weight}
        | {"score": result.score, "reason": result.reason, "failure": result.failure}
        for code, criteria in verdict.criteria.items()
        for position, (criterion, result) in enumerate(criteria, 1)
    ]


def _combine(verdicts: list[tuple[Criterion, Score]]) -> Score:
    """A criterion without a verdict leaves the checklist unscored: counted as unmet, it would be a low score."""
    failed = [result for _, result in verdicts if result.failure]
    if failed:
        detail = f"There is no verdict on {len(failed)} of {len(verdicts)} criteria. {failed[0].detail}"
        return Score(None, None, failed[0].failure, detail)
    lost = [f"Not met: {criterion.text}" for criterion, result in verdicts if criterion.weight > 0 and not result.score]
    lost += [f"Penalised: {criterion.text}" for criterion, result in verdicts if criterion.weight < 0 and result.score]
    share = share_met([criterion for criterion, _ in verdicts], [result.score == 1 for _, result in verdicts])
    return Score(share, "\n".join(lost) or "It earns every point.")
