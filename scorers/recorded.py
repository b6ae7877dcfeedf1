"""A file of recorded scores as a judge."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from ..parsing.verdicts import Score
from ..schemas.labels import RecordedScore, own_key, text_key, twins_key
from ..schemas.records import Case
from ..schemas.suite import OVERALL
from .base import Scorer, ScorerSetup, Verdict

_NOT_RECORDED = Score(None, None, "missing", "No score is recorded for it.")


class RecordedJudge(Scorer):
    """`find` gives the scores under a key and a text's key, and may only work in the run's own process.

    `unowned` has the keys of the labelled texts that name no system of the run. Such a label is about a text, so a
    score of that text serves, whichever system it names.
    """

    is_live = False
    is_immediate = True

    def __init__(
        self,
        setup: ScorerSetup,
        find: Callable[[str | None, str], list[RecordedScore]],
        unowned: Collection[str],
        is_overall_only: bool,
    ) -> None:
        self.name = setup.name
        self.is_overall_only = is_overall_only
        self._setup = setup
        self._find = find
        self._unowned = unowned

    def identity(self) -> list[Any]:
        return [None, None]  # no model and no prompt. A file that gains each night's scores is still the same judge

    def score_now(self, case: Case) -> list[Verdict]:
        rubrics = self._setup.suite.judged_rubrics(self._setup.stage, case.item.scenario)
        if not rubrics:
            return [Verdict({})]
        # Its ids may have named another text when they were read.
        found = self._find(own_key(case), text_key(case)) or self._find(twins_key(case), text_key(case))
        found = found or self._find(None if own_key(case) in self._unowned else text_key(case), text_key(case))
        if not found and (case.contexts is not None or case.messages):  # a row may leave the trace or passages out
            for part in (replace(case, messages=None), replace(case, messages=None, contexts=None)):
                found = found or self._find(part.make_id(), part.make_id())
        by_rubric = defaultdict(list)
        for recorded in found:
            by_rubric[recorded.rubric].append(recorded)
        codes = [OVERALL] if self.is_overall_only else rubrics
        verdicts = [Verdict(dict.fromkeys(codes, _NOT_RECORDED))]
        for rubric, repeats in by_rubric.items():
            verdicts += [Verdict({}) for _ in range(len(repeats) - len(verdicts))]
            for verdict, recorded in zip(verdicts, repeats, strict=False):
                verdict.scores[rubric] = Score(recorded.score, recorded.reason, recorded.failure, recorded.detail)
        return verdicts
