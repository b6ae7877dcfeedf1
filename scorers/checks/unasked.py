"""Keeping a judge from being asked in the scenarios whose rubrics are all checks."""

from collections.abc import Collection, Sequence
from typing import Any

from ...llm.caller import Caller
from ...llm.types import Request
from ...schemas.records import Case
from ..base import Scorer, Verdict


class UnaskedIn(Scorer):
    """A judge that gives an empty verdict in these scenarios, and is itself in the others."""

    def __init__(self, scenarios: Collection[str], judge: Scorer) -> None:
        self._scenarios, self._judge = scenarios, judge
        self.name, self.model_name = judge.name, judge.model_name
        self.is_live, self.is_overall_only = judge.is_live, judge.is_overall_only

    def identity(self) -> list[Any]:
        return self._judge.identity()

    async def score(self, case: Case, caller: Caller) -> list[Verdict]:
        return await self._judge.score(case, caller) if self._is_asked(case) else [Verdict({})]

    def requests(self, case: Case) -> Sequence[Request]:
        return self._judge.requests(case) if self._is_asked(case) else ()

    def evidence_shown(self, case: Case) -> set[str]:
        return self._judge.evidence_shown(case) if self._is_asked(case) else set()

    def for_worker(self, case: Case) -> Scorer:
        return UnaskedIn(self._scenarios, self._judge.for_worker(case))

    def _is_asked(self, case: Case) -> bool:
        return case.item.scenario not in self._scenarios
