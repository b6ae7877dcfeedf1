"""The kinds of scorer, by the key that names each in the project file."""

from collections.abc import Callable

from ..readers.inputs import Inputs
from ..readers.project import Project
from .base import Scorer, ScorerSetup
from .llm_judge import LlmJudge
from .recorded import RecordedJudge

KINDS: dict[str, Callable[[ScorerSetup], Scorer]] = {
    "model": LlmJudge,
    "file": RecordedJudge,
}


def make_judges(project: Project, inputs: Inputs, stage: str, *, is_labelled_sample: bool = False) -> list[Scorer]:
    """The candidate judges of the `quality` or the `judge` stage, in the project file's order."""
    return [
        KINDS[entry.kind](ScorerSetup(name, entry, project, inputs, stage, is_labelled_sample))
        for name, entry in inputs.judges[stage].items()
    ]
