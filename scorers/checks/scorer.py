"""All of a suite's checks as one scorer."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

from ...llm.caller import Caller
from ...llm.types import CallFailed
from ...parsing.verdicts import Score
from ...schemas.base import KeyProblem, Scale
from ...schemas.check import CHECK_JUDGE, Check
from ...schemas.records import Case, Item
from ...schemas.suite import Suite
from ...systems.environments.base import EnvironmentSource
from ..base import Scorer, Verdict
from ..function_call import FunctionCall, read_returned
from .code_check import CodeCheck
from .expected import BadExpected
from .fields import FieldsCheck
from .math_check import MathCheck
from .rules import Rule
from .state_check import StateCheck


class CheckScorer(Scorer):
    """Scores the rubrics that have a `check`. It is no candidate: it runs beside whichever judge is chosen."""

    name = CHECK_JUDGE

    def __init__(self, suite: Suite, base_dir: Path, environment: EnvironmentSource | None = None) -> None:
        """Raises KeyProblem, with its place in the suite, for a bad pattern, schema, function or sandbox."""
        self._required = {code for code in suite.checks if suite.rubrics[code].required}
        self._checks: dict[str, _AnyCheck] = {}
        for code, check in suite.checks.items():
            try:
                self._checks[code] = _make_check(check, suite.scale_of(suite.rubrics[code]), base_dir, environment)
            except KeyProblem as problem:
                raise KeyProblem(("rubrics", code, "check", *problem.path), str(problem)) from None
        self.is_immediate = all(isinstance(check, _Immediate) for check in self._checks.values())
        self._by_scenario = {
            name: [(code, self._checks[code]) for code in suite.rubrics_for("judge", name) if code in self._checks]
            for name in suite.scenarios
        }

    def identity(self) -> list[Any]:
        """The functions' code and the programs' time limits. All else about a check is hashed with its rubric."""
        calls = [check.call for check in self._checks.values() if isinstance(check, _Function)]
        limits = [check.identity() for check in self._checks.values() if isinstance(check, CodeCheck)]
        return [[call.target, call.code_hash] for call in calls] + limits

    def only_required(self) -> "CheckScorer | None":
        """A scorer of the required checks alone, if there are any."""
        if not self._required:
            return None
        scorer = copy(self)
        scorer._by_scenario = {
            scenario: [(code, check) for code, check in checks if code in self._required]
            for scenario, checks in self._by_scenario.items()
        }
        return scorer

    def find_problem(self, item: Item) -> str | None:
        """Why responses to this item could not be checked."""
        for code, check in self._by_scenario[item.scenario]:
            try:
                if not isinstance(check, _Function):
                    check.require_expected(item)
            except BadExpected as problem:
                return f'for the check "{code}", {problem}'
        return None

    async def score(self, case: Case, caller: Caller) -> list[Verdict]:
        checks = self._by_scenario[case.item.scenario]
        awaited = {code: await check.score(case, caller) for code, check in checks if not isinstance(check, _Immediate)}
        verdicts = self.score_now(case, awaited)
        caller.tally.failed += verdicts[0].has_failure
        return verdicts

    def score_now(self, case: Case, awaited: Mapping[str, Score] = {}) -> list[Verdict]:
        """`awaited` has the scores of the checks that run a program."""
        scores = {}
        criteria = {}
        for code, check in self._by_scenario[case.item.scenario]:
            if isinstance(check, Rule):
                scores[code] = check.score(case)
            elif isinstance(check, FieldsCheck):
                scores[code], criteria[code] = check.score(case)
            else:
                scores[code] = awaited[code]
        return [Verdict(scores, None, 0.0, criteria)]


def _make_check(check: Check, scale: Scale, base_dir: Path, environment: EnvironmentSource | None) -> "_AnyCheck":
    match check.type:
        case "python":
            return _Function(base_dir, check, scale, environment)
        case "state":
            return StateCheck(check, environment)
        case "fields":
            return FieldsCheck(check)
        case "math":
            return MathCheck(check)
        case "code":
            return CodeCheck(check, base_dir)
    return Rule(check)


class _Function:
    def __init__(self, base_dir: Path, check: Check, scale: Scale, environment: EnvironmentSource | None) -> None:
        self._scale = scale
        self._is_negated = check.negate
        try:
            self.call = FunctionCall(base_dir, check.function or "", check.timeout_s, environment=environment)
        except KeyProblem as problem:
            raise KeyProblem(("function",), str(problem)) from None

    async def score(self, case: Case, caller: Caller) -> Score:
        try:
            found = read_returned(await self.call.call(case, caller), self._scale)
        except CallFailed as failure:
            return Score(None, None, failure.kind, failure.detail)
        if found.score is None:
            return found
        score = self._scale.min + self._scale.max - found.score if self._is_negated else found.score
        return Score(score, found.reason or f"{self.call.target} gave {found.score:g}")


_Immediate = Rule | FieldsCheck
_AnyCheck = _Immediate | MathCheck | CodeCheck | StateCheck | _Function
