"""The kinds of scorer, by the key that names each in the project file."""

from collections.abc import Callable

from ..readers.inputs import Inputs
from ..readers.project import Project
from .base import Scorer, ScorerSetup
from .checks.scorer import CheckScorer
from .checks.unasked import UnaskedIn
from .llm_judge import LlmJudge
from .python import PythonJudge
from .recorded import RecordedJudge

KINDS: dict[str, Callable[[ScorerSetup], Scorer]] = {
    "model": LlmJudge,
    "file": RecordedJudge,
    "python": PythonJudge,
}


def make_judges(project: Project, inputs: Inputs, stage: str, *, is_labelled_sample: bool = False) -> list[Scorer]:
    """The candidate judges of the `quality` or the `judge` stage, in the project file's order."""
    judges = [
        KINDS[entry.kind](ScorerSetup(name, entry, project, inputs, stage, is_labelled_sample))
        for name, entry in inputs.judges[stage].items()
    ]
    unjudged = {name for name in project.suite.scenarios if not project.suite.judged_rubrics(stage, name)}
    return [UnaskedIn(unjudged, judge) for judge in judges] if unjudged else judges


def make_checks(project: Project, stage: str) -> list[Scorer]:
    """The one scorer of a stage's checks, if it has any."""
    return [CheckScorer(project)] if stage == "judge" and project.suite.checks else []
