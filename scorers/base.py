"""The protocol that every kind of scorer implements."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..llm.caller import Caller
from ..parsing.verdicts import Score
from ..schemas.entries import JudgeEntry
from ..schemas.model import Model
from ..schemas.records import Case, Criterion
from ..schemas.suite import Suite
from .examples import JudgeExamples


@dataclass(slots=True)
class Verdict:
    """One scorer's scores for one case, by rubric. `cost_usd` is the list price of its replies, cached or not."""

    scores: dict[str, Score]
    raw_reply: str | None = None
    cost_usd: float | None = None
    criteria: dict[str, list[tuple[Criterion, Score]]] = field(default_factory=dict)  # by checklist; 1 is met
    evidence: Collection[str] = ()  # as `Scorer.evidence_shown` gives it

    @property
    def has_failure(self) -> bool:
        return any(score.failure for score in self.scores.values())


@dataclass
class ScorerSetup:
    """What a scorer is made from. `model` and `prompt` are those that its entry names."""

    name: str
    entry: JudgeEntry
    suite: Suite
    model: Model | None
    prompt: str | None
    base_dir: Path
    stage: str  # whose rubrics it scores: quality for items, judge for responses
    repeats: int
    examples: JudgeExamples | None = None


class Scorer(Protocol):
    """What gives a score. A subclass needs `name`, `identity`, and `score` or else `score_now`."""

    name: str
    model_name: str | None = None  # the model that it calls, by its name in the project file
    code_hash: str | None = None  # names the user's own code, so that an edit starts a new run
    is_live: bool = True  # whether it can score a text that it has not seen
    is_overall_only: bool = False  # whether it gives one overall score, and none for the rubrics
    is_immediate: bool = False  # whether it never waits, and so scores by `score_now`, in the run's own process

    def identity(self) -> list[Any]:
        """All that decides its scores, as JSON values. Runs are compared only while this stays the same."""
        ...

    async def score(self, case: Case, caller: Caller) -> list[Verdict]:
        """One verdict for each repeat. A rubric that cannot be scored gets a `Score` with a `failure`."""
        return self.score_now(case)

    def score_now(self, case: Case) -> list[Verdict]:
        raise NotImplementedError

    def evidence_shown(self, case: Case) -> set[str]:
        """The kinds of evidence, such as passages or images, that its prompt for this case shows."""
        return set()
