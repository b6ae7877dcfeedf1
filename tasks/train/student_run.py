"""The run that evaluates a student: the project's items and judges, with the student, its base and its teachers."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ...errors import InputError
from ...llm.local.weights import identify, locate
from ...readers.inputs import Inputs
from ...readers.paths import display_name
from ...readers.project import Project
from ...schemas.entries import SystemEntry
from ...schemas.model import Model
from ...schemas.training import Student
from ...warehouse.run import Run
from ...wording import listed
from ..evaluation import Evaluation
from ..generate.items import generation_key

_FEWEST_MAX_TOKENS = 1024


def local_name(source: Path | str, base_dir: Path) -> str:
    """What the project file would call a folder or a hub model."""
    name = source if isinstance(source, str) else display_name(source.resolve(), base_dir.resolve())
    return f"local/{name}"


@dataclass(frozen=True)
class Lineup:
    """The systems that are compared. `exporting` is the run whose export the student learnt from."""

    exporting: Run
    teachers: list[str]

    @property
    def names(self) -> tuple[str, str]:
        """Of the student and its base, as systems."""
        taken = {row["system"] for row in self.exporting.rows("leaderboard", ["system"])} | set(self.teachers)
        return _unused("student", taken), _unused("base", taken)

    def keep_teachers(self, project: Project) -> Project:
        """Recorded systems stay too: they cost nothing, and labels may name them."""
        systems = [entry for entry in project.settings.systems if entry.file or entry.title in self.teachers]
        return project.with_settings(systems=systems, explain=None, export=None, publish=None, executor=None)

    def add_student(self, project: Project, student: Student, folder: Path) -> Project:
        project = self.keep_teachers(project)
        settings = project.settings
        params = {"temperature": 0, "seed": 0, "max_tokens": self._find_max_tokens(project, student)}
        models = dict(settings.models)
        systems = list(settings.systems)
        in_use = {n for _, n in settings.model_names()}
        for name, source in zip(self.names, (folder, _find_base(student)), strict=True):
            key = _unused(name, in_use)
            models[key] = Model.model_validate({"model": local_name(source, project.base_dir), "params": params})
            systems.append(SystemEntry.model_validate({"name": name, "model": key}))
        return project.with_settings(models=models, systems=systems)

    def _find_max_tokens(self, project: Project, student: Student) -> int:
        """The teachers' limit where all have one, and otherwise room for the longest answer that was taught."""
        settings = project.settings
        limits = [(entry.model and settings.model(entry.model).max_output_tokens) or 0 for entry in settings.systems]
        return max(max(limits) if limits and all(limits) else _FEWEST_MAX_TOKENS, student.longest_answer_tokens)

    def check(self, evaluation: Evaluation) -> None:
        """Raise InputError where the run could not give a fair comparison. Calls nothing."""
        run = self.exporting.manifest
        project = evaluation.project
        inputs = evaluation.inputs
        missing = [name for name in self.teachers if name not in inputs.systems]
        if missing:
            raise InputError(
                f"--evaluate: `systems` no longer has {listed(missing)}, which wrote training answers. Put it back."
            )
        clash = [name for name in self.names if name in inputs.systems]
        if clash:
            raise InputError(f'--evaluate: a recorded system is called "{clash[0]}". Give it another name.')
        candidates = evaluation.judges["judge"]
        chosen = self.exporting.chosen_judges("judge")
        if not candidates and project.suite.needing_judge:
            raise InputError("--evaluate: the project has no judge. List a model under judging.judges.")
        recorded = {judge.name for judge in candidates if not judge.is_live}
        if 0 < len(recorded) == len(candidates) or recorded.intersection(chosen):
            raise InputError(
                "--evaluate: recorded scores cannot judge a student's new answers. List only models under "
                "judging.judges, or leave out --evaluate."
            )
        if self._has_new_test_items(project, inputs):
            raise InputError(
                f"--evaluate: the project has test items that were not test items of run {run.title}, so the student "
                "may have been trained on them.\nPut `items` back as it was, or export and train again."
            )

    def _has_new_test_items(self, project: Project, inputs: Inputs) -> bool:
        run = self.exporting.manifest
        items = project.settings.items
        if items.generate:
            is_same = generation_key(project, items.generate, inputs.chunks) == run.state.generate.key
            return not is_same or (items.test or items.generate.count) > run.config["items"].get("test", 0)
        rows = self.exporting.warehouse.rows(run, "items", ["item_id", "input"], split=["test"])
        tested = {(row["item_id"], row["input"]) for row in rows}
        return any((item.item_id, item.input) not in tested for item in inputs.scratch.items("test"))


def _find_base(student: Student) -> Path | str:
    if not os.path.isabs(student.base):  # noqa: PTH117 (it may be a hub name)
        return student.base
    if identify(locate(student.base, Path.cwd())) != student.plan.base_weights:
        raise InputError(
            f"--evaluate: {student.base} is no longer the model that the student started from. Restore it."
        )
    return Path(student.base)


def _unused(name: str, taken: Collection[str]) -> str:
    return name if name not in taken else next(f"{name}-{n}" for n in count(2) if f"{name}-{n}" not in taken)
