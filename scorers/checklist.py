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
    found, scores, criteria = verdict.scores, {}, {}
    for code in rubrics:
        if code in questions.checklists:
            criteria[code] = [(one, found[own]) for own, one in questions.checklists[code].items()]
        scores[code] = _combine(criteria[code]) if code in criteria else found.get(code, _NO_CRITERIA)
    return replace(verdict, scores=scores, criteria=criteria)


def criterion_rows(repeats: list[Verdict]) -> list[dict[str, Any]]:
    """One judge's verdicts on one response, for the table `criterion_scores`."""
    return [
        {"rubric": code, "repeat": repeat, "position": position, "criterion": one.text, "weight": one.weight}
        | {"score": result.score, "reason": result.reason, "failure": result.failure}
        for repeat, verdict in enumerate(repeats)
        for code, criteria in verdict.criteria.items()
        for position, (one, result) in enumerate(criteria, 1)
    ]


def _combine(verdicts: list[tuple[Criterion, Score]]) -> Score:
    """A criterion without a verdict leaves the checklist unscored: counted as unmet, it would be a low score."""
    if failed := [result for _, result in verdicts if result.failure]:
        detail = f"There is no verdict on {len(failed)} of {len(verdicts)} criteria. {failed[0].detail}"
        return Score(None, None, failed[0].failure, detail)
    criteria, are_met = [one for one, _ in verdicts], [result.score == 1 for _, result in verdicts]
    lost = {
        "Not met": [one.text for one, result in verdicts if one.weight > 0 and not result.score],
        "Penalised": [one.text for one, result in verdicts if one.weight < 0 and result.score],
    }
    reason = "\n".join(f"{title}: {text}" for title, texts in lost.items() for text in texts)
    return Score(share_met(criteria, are_met), reason or "It earns every point.")
