"""What a run evaluates: items, systems and scorers as plain objects."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from ..readers.inputs import Inputs, read_inputs
from ..readers.project import Project
from ..schemas.base import KeyProblem
from ..schemas.entries import JudgeEntry, SystemEntry
from ..schemas.labels import own_key
from ..schemas.records import Item
from ..schemas.state import ChosenExamples
from ..schemas.suite import OVERALL
from ..scorers.base import Scorer, ScorerSetup
from ..scorers.checks.scorer import CheckScorer
from ..scorers.recorded import RecordedJudge
from ..scorers.registry import make_judge
from ..systems.base import System, SystemSetup
from ..systems.environments.base import EnvironmentSource
from ..systems.environments.registry import make_environment
from ..systems.episodes.loop import EpisodeRules
from ..systems.episodes.user import SimulatedUser
from ..systems.recorded import RecordedSystem
from ..systems.registry import make_system
from .examples.judge_examples import choose_examples


@dataclass
class Evaluation:
    """`project` has the settings and the suite, and `inputs` the items and the labels. Neither needs a file.

    `judges` has the candidates of the `quality` and the `judge` stage. `examples` has, by stage, what a run stores of
    the examples that they are shown. `code_hashes` names the code of the user's own systems and judges.
    """

    project: Project
    inputs: Inputs
    systems: dict[str, System] = field(default_factory=dict)
    judges: dict[str, list[Scorer]] = field(default_factory=dict)
    checks: CheckScorer | None = None
    episodes: EpisodeRules | None = None
    examples: dict[str, dict[str, ChosenExamples]] = field(default_factory=dict)
    code_hashes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def assemble(cls, project: Project, inputs: Inputs) -> "Evaluation":
        """Make an object of each entry. Raises InputError, with the entry's place, for one that cannot be made."""
        entry = project.settings.environment
        with locating(project, "environment"):
            environment = make_environment(entry, project.base_dir) if entry else None
        evaluation = cls(project, inputs, checks=_make_checks(project, environment))
        if project.has_episodes:
            evaluation.episodes = EpisodeRules(environment, _make_user(project), project.settings.max_steps)
        evaluation._make_entries()
        return evaluation

    def take_generated(self, items: Iterable[Item]) -> None:
        """Read the labels and recorded files again, now that the items which they name exist."""
        chunks = self.inputs.chunks
        self.inputs = read_inputs(self.project, self.inputs.today, items, self.inputs.bindings.earlier)
        self.inputs.chunks = chunks
        self._make_entries()

    def checks_of(self, stage: str) -> list[Scorer]:
        """The one scorer of a stage's checks, if it has any."""
        return [self.checks] if self.checks and stage == "judge" else []

    def _make_entries(self) -> None:
        self.systems = {name: self._make_system(name, entry) for name, entry in self.inputs.systems.items()}
        for stage in ("quality", "judge"):
            self.examples[stage] = {}
            entries = self.inputs.judges[stage]
            self.judges[stage] = [self._make_judge(stage, name, entry) for name, entry in entries.items()]

    def _make_system(self, name: str, entry: SystemEntry) -> System:
        project = self.project
        if entry.file or self.inputs.is_stored:
            scratch = self.inputs.scratch
            return RecordedSystem(lambda item_id, trial: scratch.answer(item_id, name, trial))
        if name in self.systems:
            return self.systems[name]
        setup = SystemSetup(
            name,
            entry,
            project.suite,
            project.model_of(entry),
            project.prompt_of(entry),
            project.base_dir,
            project.settings.trials,
            project.prompts.get(entry.system_prompt or ""),
        )
        with locating(project, "systems", project.settings.systems.index(entry)):
            return make_system(setup)

    def _make_judge(self, stage: str, name: str, entry: JudgeEntry) -> Scorer:
        for judge in self.judges.get(stage, []):
            if judge.name == name and judge.code_hash:  # loading a user's code again may take minutes
                return judge
        project = self.project
        inputs = self.inputs
        scoring = project.settings.scoring(stage)
        setup = ScorerSetup(
            name,
            entry,
            project.suite,
            project.model_of(entry),
            project.prompt_of(entry),
            project.base_dir,
            stage,
            scoring.repeats,
        )
        if entry.file:
            unowned = {own_key(case) for case in inputs.labels[stage].cases if case.system not in inputs.systems}
            is_overall_only = inputs.recorded_rubrics[stage].get(name) == {OVERALL}
            return RecordedJudge(setup, partial(inputs.scratch.scores.find, stage, name), unowned, is_overall_only)
        with locating(project, "quality" if stage == "quality" else "judging", "judges", scoring.judges.index(entry)):
            if entry.examples:
                setup.examples, stored = choose_examples(setup, project, inputs)
                self.examples[stage] |= stored
            judge = make_judge(setup)
        if judge.code_hash:
            self.code_hashes[f"python:{entry.python}" if entry.python else f"plugin:{stage}:{name}"] = judge.code_hash
        return judge


@contextmanager
def locating(project: Project, *key: str | int) -> Iterator[None]:
    """Turn a KeyProblem into an InputError that gives its place below this key of the project."""
    try:
        yield
    except KeyProblem as problem:
        raise project.error((*key, *problem.path), str(problem)) from None


def _make_user(project: Project) -> SimulatedUser | None:
    entry = project.settings.user
    return entry and SimulatedUser(entry, project.settings.model(entry.model), project.prompt_of(entry))


def _make_checks(project: Project, environment: EnvironmentSource | None) -> CheckScorer | None:
    if not project.suite.checks:
        return None
    try:
        return CheckScorer(project.suite, project.base_dir, environment)
    except KeyProblem as problem:
        raise project.suite_error(problem.path, str(problem)) from None
