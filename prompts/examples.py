"""Labelled texts as a judge's prompt shows them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from ..schemas.base import Scale
from ..schemas.records import Case, Criterion
from .evidence import Showing, fence, is_conversation
from .questions import ends_of, list_weighed
from .texts import say


class HumanScore(NamedTuple):
    """The raters' mean on one rubric, with their comments."""

    given: float
    given_on: Scale
    judged_on: Scale
    comments: tuple[str, ...]

    @property
    def share(self) -> float:
        """How far up the scale it is, from 0 to 1. For a judge that passes or fails, it is the majority's verdict."""
        share = (self.given - self.given_on.min) / self.given_on.span
        return float(share > 0.5) if self.judged_on.is_pass_fail else share

    @property
    def score(self) -> float:
        """On the judge's scale."""
        return self.judged_on.min + self.share * self.judged_on.span


@dataclass(frozen=True, eq=False)
class LabelledExample:
    """One labelled text."""

    case: Case
    scores: dict[str, HumanScore]  # by rubric
    criteria: dict[str, list[Criterion]]  # by checklist


def show_example(case: Case, evidence: Collection[str], answer_key: str, language: str) -> list[str]:
    """The lines of an example's text. `evidence` has any of tools, contexts and messages."""
    showing = Showing(language)
    lines = []

    def add(name: str, value: object) -> None:
        lines.extend([say(f"examples.{name}", language), showing.fenced(name, value)])

    in_turns = is_conversation(case)
    if "tools" in evidence and case.offered_tools:
        add("tools", case.offered_tools)
    question = case.before_response if in_turns else case.item.input
    lines += [say("examples.input", language), showing.opening(case) if case.ending else showing.request(question)]
    if "contexts" in evidence:
        lines += showing.passages(case)
    if "messages" in evidence and not in_turns:
        lines += showing.steps(case)
    if answer_key:
        add("reference", answer_key)
    if case.response_id:
        lines += [say("examples.response", language), showing.response(case)]
    return lines


def show_scores(example: LabelledExample, rubrics: Collection[str], language: str) -> list[str]:
    """The lines of its scores on `rubrics`, and of the comments that came with those."""
    scores = {code: score for code, score in example.scores.items() if code in rubrics}
    lines = []
    for code in scores:
        if code in example.criteria:
            lines += [say("examples.criteria", language, code=code), list_weighed(example.criteria[code])]
    lines.append(say("examples.scores", language))
    codes_by_comment = defaultdict[str, list[str]](list)
    for code, human in scores.items():
        line = f"{code}: {round(human.score, 2):g}"
        ends = ends_of(human.given_on)
        if ends != ends_of(human.judged_on):
            line += " " + say("examples.converted", language, score=f"{round(human.given, 2):g}", **ends)
        lines.append(line)
        for comment in human.comments:
            codes_by_comment[comment].append(code)
    if codes_by_comment:
        lines.append(say("examples.comments", language))
    for comment, codes in codes_by_comment.items():
        lines.append(fence("comment", comment if len(codes) == len(scores) else f"{', '.join(codes)}: {comment}"))
    return lines
